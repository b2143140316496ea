//! The triangles in the bytes of an OFF, OBJ, STL or PLY file.
//!
//! Coordinates keep double precision, concave polygons are cut correctly, and nothing is reserved
//! for a count that the file is too short to hold.

mod obj;
mod off;
mod ply;
mod polygons;
mod stl;
mod text;

use super::Point;
use crate::{Cancel, Result, ensure};
use polygons::Polygons;

/// The most vertices, and the most faces, that a file may hold.
pub const MOST_ELEMENTS: usize = 200_000_000;

/// A file format.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Format {
    /// Geomview's text format, with or without colours and normals.
    Off,
    /// Wavefront's text format.
    Obj,
    /// Text or binary stereolithography.
    Stl,
    /// Stanford's format, as text or in either byte order.
    Ply,
}

/// The vertices and triangles of a file. A point cloud has no triangles.
pub fn read(bytes: &[u8], format: Format, cancel: &Cancel) -> Result<(Vec<Point>, Vec<[u32; 3]>)> {
    ensure!(!bytes.is_empty(), "it is empty");
    let (vertices, polygons) = match format {
        Format::Off => off::read(bytes, cancel)?,
        Format::Obj => obj::read(bytes, cancel)?,
        Format::Stl => stl::read(bytes, cancel)?,
        Format::Ply => ply::read(bytes, cancel)?,
    };
    ensure!(!vertices.is_empty(), "it holds no vertices");
    ensure!(vertices.len() <= MOST_ELEMENTS, "it holds more than {MOST_ELEMENTS} vertices");
    let broken = vertices.iter().position(|vertex| !vertex.iter().all(|x| x.is_finite()));
    ensure!(broken.is_none(), "vertex {} is NaN or infinite", broken.unwrap_or(0));
    let faces = polygons.triangulate(&vertices, cancel)?;
    ensure!(faces.len() <= MOST_ELEMENTS, "it holds more than {MOST_ELEMENTS} faces");
    Ok((vertices, faces))
}

type Parsed = Result<(Vec<Point>, Polygons)>;

/// Refuses a header's `count` of things, each of at least `each` bytes, that `left` cannot hold.
fn check_claim(count: usize, what: &str, each: usize, left: usize) -> Result<()> {
    ensure!(
        count.saturating_mul(each) <= left + 1,
        "its header claims {count} {what}, more than its {left} bytes can hold, so it is cut off"
    );
    ensure!(count <= MOST_ELEMENTS, "it holds more than {MOST_ELEMENTS} {what}");
    Ok(())
}
