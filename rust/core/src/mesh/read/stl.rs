//! STL: loose triangles, as text or in records of 50 bytes.

use super::text::Text;
use super::{Parsed, Polygons, check_claim};
use crate::{Cancel, ensure};

const HEADER: usize = 84;
const RECORD: usize = 50;

pub fn read(bytes: &[u8], cancel: &Cancel) -> Parsed {
    // Binary files may begin with "solid" too. But text has no zero bytes, and a binary file has
    // them in its count or its first record; failing that, its length gives it away.
    let Some((header, records)) = bytes.split_first_chunk::<HEADER>() else {
        return read_text(bytes, cancel);
    };
    let count = u32::from_le_bytes([header[80], header[81], header[82], header[83]]) as usize;
    let begins_as_text = Text::new(bytes).word().to_ascii_lowercase().starts_with(b"solid");
    if begins_as_text
        && !bytes[80..].iter().take(4 + RECORD).any(|&byte| byte == 0)
        && count.saturating_mul(RECORD) != records.len()
    {
        return read_text(bytes, cancel);
    }
    check_claim(count, "triangles", RECORD, records.len().saturating_sub(1))?;
    let mut vertices = Vec::with_capacity(3 * count);
    for record in records.as_chunks::<RECORD>().0.iter().take(count) {
        let corners = record[12..48].as_chunks::<4>().0.as_chunks::<3>().0;
        vertices.extend(corners.iter().map(|xyz| xyz.map(|x| f64::from(f32::from_le_bytes(x)))));
    }
    let polygons = Polygons::soup(vertices.len() / 3);
    Ok((vertices, polygons))
}

fn read_text(bytes: &[u8], cancel: &Cancel) -> Parsed {
    let mut text = Text::new(bytes);
    let (mut vertices, mut polygons) = (Vec::new(), Polygons::default());
    let mut ended = false;
    while text.has_more() {
        cancel.check()?;
        let word = text.word();
        let is = |keyword: &[u8]| word.eq_ignore_ascii_case(keyword);
        if is(b"vertex") {
            polygons.push_corner(vertices.len());
            vertices.push(text.point()?);
            ended = false;
        } else if is(b"endloop") {
            polygons.close();
        } else if is(b"solid") {
            text.skip_line();
        } else if is(b"end") || word.get(..8).is_some_and(|w| w.eq_ignore_ascii_case(b"endsolid")) {
            text.skip_line();
            polygons.close();
            ended = true;
        }
    }
    ensure!(ended || vertices.is_empty(), "it is cut off before its endsolid line");
    Ok((vertices, polygons))
}
