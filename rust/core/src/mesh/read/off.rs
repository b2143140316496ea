//! OFF: counts, then a vertex a line, then a face a line.

use super::text::Text;
use super::{Parsed, Polygons, check_claim};
use crate::Cancel;

pub fn read(bytes: &[u8], cancel: &Cancel) -> Parsed {
    let mut text = Text::new(bytes);
    text.has_more();
    // The keyword is optional, may carry prefixes such as C and N, and may touch the first count.
    let letters = text.rest().iter().take_while(|byte| byte.is_ascii_alphabetic()).count();
    if letters > 0 && !text.rest()[..letters].to_ascii_uppercase().ends_with(b"OFF") {
        return Err(text.expected("the keyword OFF"));
    }
    text.advance(letters);
    let (vertex_count, face_count) = (text.whole()?, text.whole()?);
    text.skip_line();
    check_claim(vertex_count, "vertices", 6, text.rest().len())?;
    check_claim(face_count, "faces", 2, text.rest().len())?;

    let mut vertices = Vec::with_capacity(vertex_count);
    for _ in 0..vertex_count {
        cancel.check()?;
        vertices.push(text.point()?);
        text.skip_line();
    }
    let mut polygons = Polygons::default();
    for _ in 0..face_count {
        cancel.check()?;
        for _ in 0..text.whole()? {
            polygons.push_corner(text.whole()?);
        }
        polygons.close();
        text.skip_line();
    }
    Ok((vertices, polygons))
}
