//! Faces with any number of corners, and their triangles.

use earcut::Earcut;
use nalgebra::Vector3;

use super::Point;
use crate::{Cancel, Result, ensure};

/// Cutting a concave polygon takes quadratic time at worst.
const MOST_CONCAVE_CORNERS: usize = 100_000;

#[derive(Default)]
pub struct Polygons {
    corners: Vec<u32>,
    sizes: Vec<u32>,
    closed: usize,
}

impl Polygons {
    /// Triangles that each have three vertices of their own.
    pub fn soup(triangles: usize) -> Self {
        let corners = (0..3 * triangles as u32).collect();
        Self { corners, sizes: vec![3; triangles], closed: 3 * triangles }
    }

    #[inline(always)]
    pub fn push_corner(&mut self, vertex: usize) {
        self.corners.push(u32::try_from(vertex).unwrap_or(u32::MAX));
    }

    /// Makes a polygon of the corners pushed since the last one.
    #[inline(always)]
    pub fn close(&mut self) {
        self.sizes.push((self.corners.len() - self.closed) as u32);
        self.closed = self.corners.len();
    }

    pub fn triangulate(self, vertices: &[Point], cancel: &Cancel) -> Result<Vec<[u32; 3]>> {
        let count = vertices.len();
        let fits = self.corners.iter().max().is_none_or(|&last| (last as usize) < count);
        ensure!(fits, "a face uses a vertex that is not among its {count}");
        if self.sizes.iter().all(|&size| size == 3) {
            return Ok(self.corners.as_chunks().0.to_vec());
        }
        let mut faces = Vec::with_capacity(self.sizes.len());
        let (mut cutter, mut outline, mut cut) = (Earcut::new(), Vec::new(), Vec::<u32>::new());
        let mut rest = &self.corners[..];
        for size in self.sizes {
            let polygon;
            (polygon, rest) = rest.split_at(size as usize);
            if size > 3 && flatten_if_concave(polygon, vertices, &mut outline) {
                cancel.check()?;
                ensure!(
                    polygon.len() <= MOST_CONCAVE_CORNERS,
                    "a concave face has more than {MOST_CONCAVE_CORNERS} corners"
                );
                cutter.earcut(outline.iter().copied(), &[], &mut cut);
                // An outline that crosses itself has no inside to cover, and gets the fan.
                if earcut::deviation(outline.iter().copied(), &[], &cut) < 1e-3 {
                    cut.extend(skipped_corners(&cut, size).into_flattened());
                    let triangles = cut.as_chunks::<3>().0;
                    faces.extend(triangles.iter().map(|t| t.map(|i| polygon[i as usize])));
                    continue;
                }
            }
            faces.extend((2..polygon.len()).map(|i| [polygon[0], polygon[i - 1], polygon[i]]));
        }
        Ok(faces)
    }
}

/// Whether a fan from the first corner would fold over; if so, `outline` is the polygon in 2-D.
fn flatten_if_concave(polygon: &[u32], vertices: &[Point], outline: &mut Vec<[f64; 2]>) -> bool {
    let origin = Vector3::from(vertices[polygon[0] as usize]);
    let spoke = |i: usize| Vector3::from(vertices[polygon[i] as usize]) - origin;
    let blades = || (2..polygon.len()).map(|i| spoke(i - 1).cross(&spoke(i)));
    let normal: Vector3<f64> = blades().sum();
    if !blades().any(|blade| blade.dot(&normal) < 0.0) {
        return false;
    }
    // Seen from the side that its normal points to, the polygon keeps its winding.
    let u = normal.cross(&Vector3::ith(normal.iamin(), 1.0)).normalize();
    let v = normal.normalize().cross(&u);
    outline.clear();
    outline.extend((0..polygon.len()).map(spoke).map(|p| [p.dot(&u), p.dot(&v)]));
    outline.as_flattened().iter().all(|x| x.abs() < 1e150)
}

/// Triangles for the corners that `cut` passes by. They lie in line with their neighbours in the
/// outline, but need not in space.
fn skipped_corners(cut: &[u32], size: u32) -> Vec<[u32; 3]> {
    let mut used = cut.to_vec();
    used.sort_unstable();
    used.dedup();
    let ends = used.iter().skip(1).copied().chain(used.first().map(|first| first + size));
    let fan =
        |(&from, to): (&u32, u32)| (from + 1..to).map(move |i| [from, i % size, (i + 1) % size]);
    used.iter().zip(ends).flat_map(fan).collect()
}
