//! OBJ: the `v` and `f` lines of all objects and groups.

use super::text::Text;
use super::{Parsed, Polygons};
use crate::Cancel;

pub fn read(bytes: &[u8], cancel: &Cancel) -> Parsed {
    let mut text = Text::new(bytes);
    let (mut vertices, mut polygons) = (Vec::new(), Polygons::default());
    while text.has_more() {
        cancel.check()?;
        match text.word() {
            b"v" => vertices.push(text.point()?),
            b"f" => {
                let mut corners = 0;
                while text.line_has_more() {
                    // Indices count from 1, or back from the latest vertex.
                    let backwards = text.rest()[0] == b'-';
                    text.advance(usize::from(backwards));
                    let index = text.digits()?;
                    polygons.push_corner(match backwards {
                        true if index > 0 => vertices.len().wrapping_sub(index),
                        _ => index.wrapping_sub(1),
                    });
                    if text.rest().first() == Some(&b'/') {
                        text.finish_word();
                    }
                    corners += 1;
                }
                if corners < 3 && text.rest().is_empty() {
                    return Err(text.expected("a face's corner"));
                }
                polygons.close();
            }
            _ => {}
        }
        text.skip_line();
    }
    Ok((vertices, polygons))
}
