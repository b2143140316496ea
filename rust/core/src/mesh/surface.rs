//! A mesh as a surface: its centre, its size and points on it, whatever its triangles.

use nalgebra::{Matrix3, Vector3, Vector4};

use super::Point;
use crate::{Cancel, Result, ensure, parallel};

const FACES_A_PART: usize = 1 << 14;

/// Borrowed triangles with some area, seen from their centre of area in units of their radius.
#[derive(Debug, Clone, Copy)]
pub struct Surface<'a> {
    vertices: &'a [Point],
    faces: &'a [[u32; 3]],
    /// The centre of area, in the mesh's own coordinates.
    pub centre: Vector3<f64>,
    /// The distance from there to the farthest point of the surface.
    pub radius: f64,
    /// The area, in squared radii.
    pub area: f64,
}

/// One face of a [`Surface`].
#[derive(Debug, Clone, Copy)]
pub struct Triangle {
    /// In the unit ball.
    pub corners: [Vector3<f64>; 3],
    /// Perpendicular to the face and as long as its area.
    pub normal: Vector3<f64>,
}

impl Triangle {
    #[inline(always)]
    fn new([a, b, c]: [Vector3<f64>; 3]) -> Self {
        Self { corners: [a, b, c], normal: 0.5 * (b - a).cross(&(c - a)) }
    }

    /// False for a point or a line, even one that rounding has left slightly open.
    #[inline(always)]
    fn has_area(&self) -> bool {
        let [a, b, c] = self.corners;
        let sides = (b - a).norm_squared() + (c - a).norm_squared();
        self.normal.norm_squared() > 1e-15 * sides * sides
    }
}

impl<'a> Surface<'a> {
    /// Checks the mesh and measures it. Unused vertices and faces without area count for nothing.
    pub fn new(vertices: &'a [Point], faces: &'a [[u32; 3]], cancel: &Cancel) -> Result<Self> {
        ensure!(!faces.is_empty(), "the mesh has no faces: give a surface, not a point cloud");
        let unplaced = Self { vertices, faces, centre: Vector3::zeros(), radius: 1.0, area: 0.0 };
        let lasts = unplaced
            .in_parts(cancel, |part| part.faces.as_flattened().iter().fold(0, |a, &b| b.max(a)))?;
        let last = lasts.into_iter().fold(0, u32::max) as usize;
        ensure!(last < vertices.len(), "a face uses vertex {last} of only {}", vertices.len());
        // A rough centre and size first, so that no product overflows or cancels.
        let centre = Vector3::from(vertices[faces[0][0] as usize]);
        let reach = |&corner: &u32| (Vector3::from(vertices[corner as usize]) - centre).amax();
        let reaches = unplaced
            .in_parts(cancel, |part| greatest(part.faces.as_flattened().iter().map(reach)))?;
        let radius = greatest(reaches).max(f64::MIN_POSITIVE);
        let rough = Self { centre, radius, ..unplaced };

        let sums = rough.in_parts(cancel, |part| {
            let term = |Triangle { corners: [a, b, c], normal }| {
                ((a + b + c) / 3.0).push(1.0) * normal.norm()
            };
            part.triangles().map(term).sum::<Vector4<f64>>()
        })?;
        let sum: Vector4<f64> = sums.iter().sum();
        let (area, middle) = (sum.w, sum.xyz() / sum.w);
        ensure!(area > 0.0, "the mesh's faces have no area: give a surface, not points or lines");
        let farthest = greatest(rough.in_parts(cancel, |part| {
            let reach = |triangle: Triangle| {
                greatest(triangle.corners.map(|c| (c - middle).norm_squared()))
            };
            greatest(part.triangles().map(reach))
        })?);
        Ok(Self {
            centre: centre + radius * middle,
            radius: radius * farthest.sqrt(),
            area: area / farthest,
            ..rough
        })
    }

    /// `work` on each of some runs of the faces, placed as the whole surface is.
    pub fn in_parts<R: Send>(
        &self,
        cancel: &Cancel,
        work: impl Fn(Self) -> R + Sync,
    ) -> Result<Vec<R>> {
        let each = |faces| cancel.check().map(|()| work(Self { faces, ..*self }));
        parallel::map(self.faces.chunks(FACES_A_PART), each).into_iter().collect()
    }

    /// The faces that have area.
    #[inline(always)]
    pub fn triangles(&self) -> impl Iterator<Item = Triangle> + '_ {
        let scale = self.radius.recip();
        self.faces.iter().filter_map(
            #[inline(always)]
            move |&[a, b, c]| {
                let place =
                    |i: u32| (Vector3::from(self.vertices[i as usize]) - self.centre) * scale;
                Some(Triangle::new([place(a), place(b), place(c)])).filter(Triangle::has_area)
            },
        )
    }

    /// The exact covariance of the surface's points.
    pub fn covariance(&self, cancel: &Cancel) -> Result<Matrix3<f64>> {
        let outer = |p: Vector3<f64>| p * p.transpose();
        let term = |Triangle { corners: [a, b, c], normal }| {
            normal.norm() * (outer(a) + outer(b) + outer(c) + outer(a + b + c))
        };
        let sums =
            self.in_parts(cancel, |part| part.triangles().map(term).sum::<Matrix3<f64>>())?;
        Ok(sums.iter().sum::<Matrix3<f64>>() / (12.0 * self.area))
    }

    /// `count` evenly spread points in the unit ball, and the unit normal at each.
    pub fn sample(&self, count: usize, cancel: &Cancel) -> Result<(Vec<Point>, Vec<Point>)> {
        let (mut points, mut normals) = (Vec::with_capacity(count), Vec::with_capacity(count));
        let mut random = fastrand::Rng::with_seed(0);
        let (mut owed, density) = (0.5, count as f64 / self.area);
        for Triangle { corners: [a, b, c], normal } in self.triangles() {
            owed += density * normal.norm();
            if owed < 1.0 {
                continue;
            }
            // A golden-ratio lattice on the unit square, folded onto the triangle by area.
            let (share, shift, turn) = (owed.floor(), random.f64(), random.f64());
            for index in 0..share as usize {
                cancel.check()?;
                let along = ((index as f64 + shift) / share).sqrt();
                let across = (turn + index as f64 * 0.618_033_988_749_895).fract();
                points.push((a + along * (b - a + across * (c - b))).into());
                normals.push(normal.normalize().into());
            }
            owed -= share;
        }
        Ok((points, normals))
    }
}

/// Of numbers that are not negative.
fn greatest(values: impl IntoIterator<Item = f64>) -> f64 {
    values.into_iter().fold(0.0, |most, value| if value > most { value } else { most })
}
