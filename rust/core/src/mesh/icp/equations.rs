//! The normal equations of one ICP step.
//!
//! The seven unknowns are a shift `v`, a turn `ω` and a growth `g`, which move a point at `q` from
//! the source's centre by `v + ω × q + g·q`. Lengths are in source radii.

use fearless_simd::{dispatch, f64x8, prelude::*};
use fearless_simd_macros::simd;
use nalgebra::{DMatrix, Matrix3, SMatrix, SVector, Vector3};

use super::{Pose, Source, Target};
use crate::mesh::tree::{LANES, Nearest, Packet, load, square};
use crate::parallel;

pub type Step = SVector<f64, 7>;
type Hessian = SMatrix<f64, 7, 7>;

const PACKETS_A_TASK: usize = 48;
/// A motion is free if less than this share of its squared length runs along the normals.
const FREE_MOTION: f64 = 4e-3;

/// Weighted sums of outer products, from which both terms' equations follow.
pub struct Equations {
    /// Of `(q, 1)` with `(q, 1, r)`.
    points: SMatrix<f64, 4, 7>,
    /// Of `J = (n, q × n, q·n)` with `(J, n·r)`; zero for point-to-point.
    planes: SMatrix<f64, 7, 8>,
}

/// A packet of the source, in the target's frame.
#[inline(always)]
pub fn moved<S: Simd>(simd: S, packet: &Packet, pose: &Pose) -> [f64x8<S>; 3] {
    let [x, y, z] = load(simd, packet);
    let mut moved = [x; 3];
    for (axis, lanes) in moved.iter_mut().enumerate() {
        let row = pose.linear.row(axis);
        *lanes = x.mul_add(row[0], y.mul_add(row[1], z.mul_add(row[2], pose.shift[axis])));
    }
    moved
}

impl Equations {
    pub fn sum(
        source: &Source,
        target: &Target,
        pose: &Pose,
        pairs: &[Nearest],
        width: f64,
        radius: f64,
    ) -> Self {
        let parts = parallel::map(pairs.chunks(PACKETS_A_TASK).enumerate(), |(task, pairs)| {
            let first = task * PACKETS_A_TASK;
            let part = (&source.cloud.packets[first..], source.cloud.order.len() - first * LANES);
            dispatch!(crate::simd::level(), s => sum(s, part, target, pose, pairs, width, radius))
        });
        let points = parts.iter().map(|part| part.points).sum();
        Self { points, planes: parts.iter().map(|part| part.planes).sum() }
    }

    fn point_equations(&self) -> (Hessian, Step) {
        let (moments, total) = (self.points.fixed_view::<3, 3>(0, 0), self.points[(3, 3)]);
        let lever: Vector3<f64> = self.points.fixed_view::<3, 1>(0, 3).into();
        let mut hessian = Hessian::zeros();
        hessian.fixed_view_mut::<3, 3>(0, 0).fill_diagonal(total);
        hessian.fixed_view_mut::<3, 3>(3, 0).copy_from(&lever.cross_matrix());
        let inertia = Matrix3::identity() * moments.trace() - moments;
        hessian.fixed_view_mut::<3, 3>(3, 3).copy_from(&inertia);
        hessian.fixed_view_mut::<1, 3>(6, 0).copy_from(&lever.transpose());
        hessian[(6, 6)] = moments.trace();
        hessian.fill_upper_triangle_with_lower_triangle();

        let qr = |q: usize, r: usize| self.points[(q, 4 + r)];
        let turn = [qr(1, 2) - qr(2, 1), qr(2, 0) - qr(0, 2), qr(0, 1) - qr(1, 0)];
        let growth = qr(0, 0) + qr(1, 1) + qr(2, 2);
        (hessian, Step::from([qr(3, 0), qr(3, 1), qr(3, 2), turn[0], turn[1], turn[2], growth]))
    }

    /// The step that minimises the plane term plus `point_share` times the point term.
    pub fn solve(&self, point_share: f64, scale: bool) -> Step {
        let (hessian, gradient) = self.point_equations();
        let mut hessian = point_share * hessian + self.planes.fixed_columns::<7>(0);
        let mut gradient = point_share * gradient + self.planes.column(7);
        // A little damping leaves alone what the pairs do not fix, such as a line's roll.
        hessian += Hessian::identity() * 1e-12 * hessian.trace();
        if !scale {
            hessian.row_mut(6).fill(0.0);
            (hessian[(6, 6)], gradient[6]) = (1.0, 0.0);
        }
        hessian.cholesky().map_or(Step::zeros(), |factor| factor.solve(&gradient))
    }

    /// Whether the pairs are flat, or some motion runs only along the target's surface.
    pub fn is_degenerate(&self, scale: bool) -> bool {
        let least = |matrix: DMatrix<f64>| matrix.symmetric_eigen().eigenvalues.min();
        let mean = self.points.fixed_view::<3, 1>(0, 3) / self.points[(3, 3)];
        let spread =
            self.points.fixed_view::<3, 3>(0, 0) / self.points[(3, 3)] - mean * mean.transpose();
        let finite = spread.iter().chain(&self.planes).all(|x| x.is_finite());
        if !finite || least(DMatrix::from_fn(3, 3, |i, j| spread[(i, j)])) < 1e-10 {
            return true;
        }
        let (unknowns, points) = (if scale { 7 } else { 6 }, self.point_equations().0);
        let excess = |i, j| self.planes[(i, j)] - FREE_MOTION * points[(i, j)];
        self.planes.amax() > 0.0 && least(DMatrix::from_fn(unknowns, unknowns, excess)) < 0.0
    }
}

#[simd]
fn sum<S: Simd>(
    simd: S,
    (packets, count): (&[Packet], usize),
    target: &Target,
    pose: &Pose,
    pairs: &[Nearest],
    width: f64,
    radius: f64,
) -> Equations {
    let (zero, one) = (f64x8::splat(simd, 0.0), f64x8::splat(simd, 1.0));
    let (mut points, mut planes) = ([[zero; 7]; 4], [[zero; 8]; 7]);
    let lane = f64x8::load_array(simd, [0.0, 1.0, 2.0, 3.0, 4.0, 5.0, 6.0, 7.0]);
    let (unit, sharpness) = (radius.recip(), (radius / width).powi(2));
    for (index, (packet, found)) in packets.iter().zip(pairs).enumerate() {
        let (mut q, mut r) = (moved(simd, packet, pose), target.tree.gather(simd, &found.slots));
        for axis in 0..3 {
            r[axis] = (r[axis] - q[axis]) * unit;
            q[axis] = (q[axis] - pose.shift[axis]) * unit;
        }
        let root = square(r[0], r[1], r[2]).mul_add(sharpness, 1.0).recip();
        let weight = lane.simd_lt((count - index * LANES) as f64).select(root * root, zero);
        add_products(&mut points, weight, &[q[0], q[1], q[2], one, r[0], r[1], r[2]]);
        if target.normals.is_empty() {
            continue;
        }
        let mut normals = [[0.0; LANES]; 3];
        for (i, &slot) in found.slots.iter().enumerate() {
            let slot = (slot as usize).min(target.normals.len() - 1);
            [normals[0][i], normals[1][i], normals[2][i]] = target.normals[slot];
        }
        let [x, y, z] = load(simd, &normals);
        let turn = [q[1] * z - q[2] * y, q[2] * x - q[0] * z, q[0] * y - q[1] * x];
        let (growth, gap) = (q[0] * x + q[1] * y + q[2] * z, r[0] * x + r[1] * y + r[2] * z);
        add_products(&mut planes, weight, &[x, y, z, turn[0], turn[1], turn[2], growth, gap]);
    }
    Equations { points: totals(&points), planes: totals(&planes) }
}

/// Adds the upper triangle of `weight · terms · termsᵀ` to `sums`.
#[inline(always)]
fn add_products<S: Simd, const R: usize, const C: usize>(
    sums: &mut [[f64x8<S>; C]; R],
    weight: f64x8<S>,
    terms: &[f64x8<S>; C],
) {
    for row in 0..R {
        let weighted = weight * terms[row];
        for column in row..C {
            sums[row][column] = weighted.mul_add(terms[column], sums[row][column]);
        }
    }
}

fn totals<S: Simd, const R: usize, const C: usize>(
    sums: &[[f64x8<S>; C]; R],
) -> SMatrix<f64, R, C> {
    SMatrix::from_fn(|i, j| sums[i.min(j)][i.max(j)].iter().sum())
}
