//! A mesh as a surface: its centre, its size and points on it, whatever its triangles.

use nalgebra::{Matrix3, Vector3};

use super::Point;
use crate::{Result, ensure};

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
    pub fn new(vertices: &'a [Point], faces: &'a [[u32; 3]]) -> Result<Self> {
        ensure!(!faces.is_empty(), "the mesh has no faces: give a surface, not a point cloud");
        let last = faces.as_flattened().iter().copied().max().unwrap_or(0) as usize;
        ensure!(last < vertices.len(), "a face uses vertex {last} of only {}", vertices.len());
        // A rough centre and size first, so that no product overflows or cancels.
        let centre = Vector3::from(vertices[faces[0][0] as usize]);
        let reach = |&corner: &u32| (Vector3::from(vertices[corner as usize]) - centre).amax();
        let radius = faces.as_flattened().iter().map(reach).fold(f64::MIN_POSITIVE, f64::max);
        let rough = Self { vertices, faces, centre, radius, area: 0.0 };

        let (mut area, mut moment) = (0.0, Vector3::zeros());
        for Triangle { corners: [a, b, c], normal } in rough.triangles() {
            area += normal.norm();
            moment += normal.norm() / 3.0 * (a + b + c);
        }
        ensure!(area > 0.0, "the mesh's faces have no area: give a surface, not points or lines");
        let middle = moment / area;
        let corners = rough.triangles().flat_map(|triangle| triangle.corners);
        let farthest = corners.map(|corner| (corner - middle).norm_squared()).fold(0.0, f64::max);
        Ok(Self {
            centre: centre + radius * middle,
            radius: radius * farthest.sqrt(),
            area: area / farthest,
            ..rough
        })
    }

    /// The faces that have area.
    pub fn triangles(&self) -> impl Iterator<Item = Triangle> + '_ {
        let scale = self.radius.recip();
        let place = move |i: u32| (Vector3::from(self.vertices[i as usize]) - self.centre) * scale;
        let triangle = move |&[a, b, c]: &[u32; 3]| Triangle::new([place(a), place(b), place(c)]);
        self.faces.iter().map(triangle).filter(Triangle::has_area)
    }

    /// The exact covariance of the surface's points.
    pub fn covariance(&self) -> Matrix3<f64> {
        let mut total = Matrix3::zeros();
        for Triangle { corners: [a, b, c], normal } in self.triangles() {
            let outer = |p: Vector3<f64>| p * p.transpose();
            total += normal.norm() * (outer(a) + outer(b) + outer(c) + outer(a + b + c));
        }
        total / (12.0 * self.area)
    }

    /// `count` evenly spread points in the unit ball, and the unit normal at each.
    pub fn sample(&self, count: usize) -> (Vec<Point>, Vec<Point>) {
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
                let along = ((index as f64 + shift) / share).sqrt();
                let across = (turn + index as f64 * 0.618_033_988_749_895).fract();
                points.push((a + along * (b - a + across * (c - b))).into());
                normals.push(normal.normalize().into());
            }
            owed -= share;
        }
        (points, normals)
    }
}
