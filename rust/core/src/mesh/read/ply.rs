//! PLY: a header that declares elements and their properties, then their values.

use super::text::Text;
use super::{Parsed, Polygons, check_claim};
use crate::{Cancel, Error, Result, ensure};

#[derive(Clone, Copy)]
enum Scalar {
    Signed(usize),
    Unsigned(usize),
    Float(usize),
}

struct Property<'a> {
    name: &'a [u8],
    scalar: Scalar,
    /// The type of a list's length.
    list: Option<Scalar>,
}

struct Element<'a> {
    name: &'a [u8],
    count: usize,
    properties: Vec<Property<'a>>,
}

#[derive(Clone, Copy, PartialEq)]
enum Encoding {
    Text,
    LittleEndian,
    BigEndian,
}

pub fn read(bytes: &[u8], cancel: &Cancel) -> Parsed {
    let mut text = Text::new(bytes);
    let (encoding, elements) = read_header(&mut text)?;
    let (mut vertices, mut polygons) = (Vec::new(), Polygons::default());
    for Element { name, count, properties } in elements.iter().filter(|e| !e.properties.is_empty())
    {
        let what = format!("{} records", String::from_utf8_lossy(name));
        check_claim(*count, &what, properties.len(), text.rest().len())?;
        let column = |names: &[&[u8]]| properties.iter().position(|p| names.contains(&p.name));
        let axes = [b"x", b"y", b"z"].map(|axis| column(&[axis]));
        let corners = column(&[b"vertex_indices", b"vertex_index"]);
        let (is_vertex, is_strip) = (*name == b"vertex", *name == b"tristrips");
        let is_face = *name == b"face";
        ensure!(!is_vertex || !axes.contains(&None), "its vertices lack x, y or z");
        ensure!(!is_face || corners.is_some() || *count == 0, "its faces lack vertex_indices");
        let mut row = vec![0.0; properties.len()];
        let usual = is_face && encoding == Encoding::LittleEndian && is_plain_list(properties);
        let done = if usual { read_triangles(&mut text, *count, &mut polygons) } else { 0 };
        for _ in done..*count {
            cancel.check()?;
            for (index, property) in properties.iter().enumerate() {
                let mut next = |scalar| value(&mut text, encoding, scalar);
                let Some(length) = property.list else {
                    row[index] = next(property.scalar)?;
                    continue;
                };
                let list = (0..next(length)? as usize).map(|_| next(property.scalar));
                match corners == Some(index) {
                    true if is_face => read_face(list, &mut polygons)?,
                    true if is_strip => read_strips(list, &mut polygons)?,
                    _ => list.into_iter().try_for_each(|item| item.map(drop))?,
                }
            }
            if is_vertex {
                vertices.push(axes.map(|axis| row[axis.unwrap_or(0)]));
            }
        }
    }
    Ok((vertices, polygons))
}

/// Whether a record is only a list of 32-bit integers, with its length in a byte.
fn is_plain_list(properties: &[Property]) -> bool {
    use Scalar::{Signed, Unsigned};
    matches!(
        properties,
        [Property { list: Some(Unsigned(1)), scalar: Signed(4) | Unsigned(4), .. }]
    )
}

/// Reads plain lists for as long as they are triangles, as nearly all are. Returns how many.
fn read_triangles(text: &mut Text, most: usize, polygons: &mut Polygons) -> usize {
    let records = text.rest().as_chunks::<13>().0.iter().take(most);
    let mut count = 0;
    for [_, corners @ ..] in records.take_while(|record| record[0] == 3) {
        corners
            .as_chunks()
            .0
            .iter()
            .for_each(|&bytes| polygons.push_corner(u32::from_le_bytes(bytes) as usize));
        polygons.close();
        count += 1;
    }
    text.advance(13 * count);
    count
}

#[inline(always)]
fn read_face(list: impl Iterator<Item = Result<f64>>, polygons: &mut Polygons) -> Result<()> {
    for corner in list {
        let corner = corner?;
        polygons.push_corner(if corner >= 0.0 { corner as usize } else { usize::MAX });
    }
    polygons.close();
    Ok(())
}

/// Triangle strips, parted by -1.
fn read_strips(list: impl Iterator<Item = Result<f64>>, polygons: &mut Polygons) -> Result<()> {
    let (mut edge, mut length) = ([0.0; 2], 0);
    for corner in list {
        let corner = corner?;
        if corner >= 0.0 && length >= 2 {
            read_face([edge[0], edge[1], corner].into_iter().map(Ok), polygons)?;
        }
        edge[length % 2] = corner;
        length = if corner < 0.0 { 0 } else { length + 1 };
    }
    Ok(())
}

fn read_header<'a>(text: &mut Text<'a>) -> Result<(Encoding, Vec<Element<'a>>)> {
    ensure!(text.word().eq_ignore_ascii_case(b"ply"), "it does not begin with the keyword ply");
    let (mut encoding, mut elements) = (Encoding::Text, Vec::<Element>::new());
    loop {
        match text.word() {
            b"format" => {
                encoding = match text.word() {
                    b"ascii" => Encoding::Text,
                    b"binary_little_endian" => Encoding::LittleEndian,
                    b"binary_big_endian" => Encoding::BigEndian,
                    _ => return Err(Error::Invalid("its format line is unknown".into())),
                }
            }
            b"element" => elements.push(Element {
                name: text.word(),
                count: text.whole()?,
                properties: vec![],
            }),
            b"property" => {
                let (list, scalar) = match text.word() {
                    b"list" => (Some(scalar(text.word())?), scalar(text.word())?),
                    name => (None, scalar(name)?),
                };
                let element = elements.last_mut().ok_or_else(|| text.expected("an element"))?;
                element.properties.push(Property { name: text.word(), scalar, list });
            }
            b"end_header" => break,
            b"" => return Err(text.expected("end_header")),
            _ => {}
        }
        text.skip_line();
    }
    text.skip_line();
    text.advance(if text.rest().starts_with(b"\r\n") { 2 } else { text.rest().len().min(1) });
    Ok((encoding, elements))
}

fn scalar(name: &[u8]) -> Result<Scalar> {
    Ok(match name {
        b"char" | b"int8" => Scalar::Signed(1),
        b"short" | b"int16" => Scalar::Signed(2),
        b"int" | b"int32" => Scalar::Signed(4),
        b"int64" => Scalar::Signed(8),
        b"uchar" | b"uint8" => Scalar::Unsigned(1),
        b"ushort" | b"uint16" => Scalar::Unsigned(2),
        b"uint" | b"uint32" => Scalar::Unsigned(4),
        b"uint64" => Scalar::Unsigned(8),
        b"float" | b"float32" => Scalar::Float(4),
        b"double" | b"float64" => Scalar::Float(8),
        _ => {
            let name = String::from_utf8_lossy(&name[..name.len().min(24)]);
            return Err(Error::Invalid(format!("its header has the unknown type {name:?}")));
        }
    })
}

#[inline(always)]
fn value(text: &mut Text, encoding: Encoding, scalar: Scalar) -> Result<f64> {
    if encoding == Encoding::Text {
        return text.real();
    }
    let (Scalar::Signed(size) | Scalar::Unsigned(size) | Scalar::Float(size)) = scalar;
    let word = match text.rest().first_chunk::<8>() {
        Some(word) => *word,
        None if text.rest().len() < size => return Err(Error::Invalid("it is cut off".into())),
        None => std::array::from_fn(|i| text.rest().get(i).copied().unwrap_or(0)),
    };
    text.advance(size);
    // The value goes to the top of the word, so that shifting it down extends its sign.
    let spare = 64 - 8 * size;
    let top = match encoding {
        Encoding::BigEndian => u64::from_be_bytes(word),
        _ => u64::from_le_bytes(word) << spare,
    };
    Ok(match scalar {
        Scalar::Signed(_) => (top as i64 >> spare) as f64,
        Scalar::Unsigned(_) => (top >> spare) as f64,
        Scalar::Float(4) => f32::from_bits((top >> 32) as u32).into(),
        Scalar::Float(_) => f64::from_bits(top),
    })
}
