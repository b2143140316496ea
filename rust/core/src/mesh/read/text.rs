//! A cursor over the words and lines of a text file.

use super::Point;
use crate::{Error, Result};

pub struct Text<'a> {
    all: &'a [u8],
    rest: &'a [u8],
}

#[inline(always)]
fn ends_word(byte: Option<&u8>) -> bool {
    byte.is_none_or(|&byte| byte <= b' ' || byte == b'#' || byte == b'\\')
}

impl<'a> Text<'a> {
    pub fn new(all: &'a [u8]) -> Self {
        Self { all, rest: all.strip_prefix(b"\xEF\xBB\xBF").unwrap_or(all) }
    }

    /// The bytes not yet read.
    pub fn rest(&self) -> &'a [u8] {
        self.rest
    }

    pub fn advance(&mut self, bytes: usize) {
        self.rest = &self.rest[bytes..];
    }

    /// Moves to the next word of this line, if it has one. A backslash continues a line.
    #[inline(always)]
    pub fn line_has_more(&mut self) -> bool {
        loop {
            self.rest = match self.rest {
                [b' ' | b'\t', rest @ ..] => rest,
                [b'\\', b'\r', b'\n', rest @ ..] | [b'\\', b'\n' | b'\r', rest @ ..] => rest,
                [] | [b'\n' | b'\r' | b'#', ..] => return false,
                _ => return true,
            }
        }
    }

    /// Moves to the next word of the file, past comments, if it has one.
    #[inline(always)]
    pub fn has_more(&mut self) -> bool {
        loop {
            match self.rest {
                [] => return false,
                [b'#', ..] => self.skip_line(),
                [..=b' ', rest @ ..] => self.rest = rest,
                _ => return true,
            }
        }
    }

    /// Moves to the end of this line.
    #[inline(always)]
    pub fn skip_line(&mut self) {
        let end = self.rest.iter().position(|byte| matches!(byte, b'\n' | b'\r'));
        self.advance(end.unwrap_or(self.rest.len()));
    }

    /// Moves to the end of this word.
    #[inline(always)]
    pub fn finish_word(&mut self) -> &'a [u8] {
        let end = self.rest.iter().position(|&byte| byte <= b' ');
        let word;
        (word, self.rest) = self.rest.split_at(end.unwrap_or(self.rest.len()));
        word
    }

    /// The next word, which is empty at the end of the file.
    #[inline(always)]
    pub fn word(&mut self) -> &'a [u8] {
        self.has_more();
        self.finish_word()
    }

    #[inline(always)]
    pub fn real(&mut self) -> Result<f64> {
        self.has_more();
        match fast_float2::parse_partial(self.rest) {
            Ok((value, length)) if ends_word(self.rest.get(length)) => {
                self.advance(length);
                Ok(value)
            }
            _ => Err(self.expected("a number such as -1.5")),
        }
    }

    /// Three numbers on one line.
    #[inline(always)]
    pub fn point(&mut self) -> Result<Point> {
        let mut point = [self.real()?, 0.0, 0.0];
        for coordinate in &mut point[1..] {
            if !self.line_has_more() {
                return Err(self.expected("three coordinates"));
            }
            *coordinate = self.real()?;
        }
        Ok(point)
    }

    /// The digits at the cursor, which a slash may follow.
    #[inline(always)]
    pub fn digits(&mut self) -> Result<usize> {
        let (mut value, mut length) = (0u64, 0);
        while let Some(digit @ b'0'..=b'9') = self.rest.get(length).filter(|_| length < 18) {
            value = value * 10 + u64::from(digit - b'0');
            length += 1;
        }
        let next = self.rest.get(length);
        if length == 0 || !(ends_word(next) || next == Some(&b'/')) {
            return Err(self.expected("a whole number"));
        }
        self.advance(length);
        Ok(usize::try_from(value).unwrap_or(usize::MAX))
    }

    /// The next word, as a count or an index.
    #[inline(always)]
    pub fn whole(&mut self) -> Result<usize> {
        self.has_more();
        self.digits()
    }

    /// The error for finding something else than `wanted` at the cursor.
    #[cold]
    pub fn expected(&self, wanted: &str) -> Error {
        if self.rest.is_empty() {
            return Error::Invalid(format!("it is cut off where {wanted} should follow"));
        }
        let before = &self.all[..self.all.len() - self.rest.len()];
        let line = 1 + before.iter().filter(|&&byte| byte == b'\n').count();
        let word: Vec<u8> = self.rest.iter().copied().take_while(|&b| b > b' ').take(24).collect();
        let found = String::from_utf8_lossy(&word);
        Error::Invalid(format!("line {line} has {found:?} where {wanted} should be"))
    }
}
