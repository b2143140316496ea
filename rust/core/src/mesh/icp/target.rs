//! The points that stay, with their tree and their normals.

use nalgebra::{Matrix3, Vector3};

use super::middle_and_radius;
use crate::mesh::Point;
use crate::mesh::tree::Tree;
use crate::{Cancel, Result, ensure, parallel};

/// The points that a normal is fitted to.
const NEIGHBOURS: usize = 12;
/// The samples that a distance to the surface is the least of.
const DISCS: usize = 6;
const POINTS_A_TASK: usize = 256;

/// A point set that sources can be moved onto.
pub struct Target {
    pub(super) tree: Tree,
    /// For each slot of the tree; none for point-to-point.
    pub(super) normals: Vec<Point>,
    /// What was subtracted from the tree's points.
    pub(super) centre: Vector3<f64>,
}

impl Target {
    /// A target for point-to-point ICP.
    pub fn new(points: &[Point], cancel: &Cancel) -> Result<Self> {
        ensure!(!points.is_empty(), "target is empty: give at least one point");
        let (centre, _) = middle_and_radius(points);
        let tree = Tree::new(points.iter().map(|&p| (Vector3::from(p) - centre).into()), cancel);
        Ok(Self { tree, normals: Vec::new(), centre })
    }

    /// Turns to point-to-plane, with one normal for each point, of any length and sign.
    pub fn with_normals(mut self, normals: &[Point]) -> Result<Self> {
        let order = &self.tree.cloud.order;
        ensure!(normals.len() == order.len(), "give one normal for each target point");
        let unit = |&index: &u32| Vector3::from(normals[index as usize]).try_normalize(0.0);
        self.normals = order.iter().map(|i| unit(i).unwrap_or_default().into()).collect();
        Ok(self)
    }

    /// Turns to point-to-plane, with a plane fitted to each point's neighbours.
    pub fn with_fitted_normals(mut self, cancel: &Cancel) -> Result<Self> {
        let (tree, cloud) = (&self.tree, &self.tree.cloud);
        let mut normals = vec![[0.0; 3]; cloud.order.len()];
        parallel::for_chunks(&mut normals, POINTS_A_TASK, |task, normals| {
            let found = &mut [(0.0, 0); NEIGHBOURS][..NEIGHBOURS.min(cloud.order.len())];
            for (normal, slot) in normals.iter_mut().zip(task * POINTS_A_TASK..) {
                if cancel.is_raised() {
                    return;
                }
                let origin = Vector3::from(cloud.point(slot));
                tree.k_nearest(origin.into(), found);
                let (mut sum, mut moments) = (Vector3::zeros(), Matrix3::zeros());
                for &(_, neighbour) in found.iter() {
                    let offset = Vector3::from(cloud.point(neighbour as usize)) - origin;
                    sum += offset;
                    moments += offset * offset.transpose();
                }
                *normal = thinnest_axis(moments - sum * sum.transpose() / found.len() as f64);
            }
        });
        cancel.check()?;
        self.normals = normals;
        Ok(self)
    }

    /// The distance from each of `points` to the surface that the target's points sample.
    ///
    /// Each sample with a normal stands for a disc of radius `reach`, so a point on the surface is
    /// at distance zero even between the samples.
    pub fn distances(&self, points: &[Point], reach: f64, cancel: &Cancel) -> Result<Vec<f64>> {
        let cloud = &self.tree.cloud;
        let count = if self.normals.is_empty() { 1 } else { DISCS.min(cloud.order.len()) };
        let mut distances = vec![0.0; points.len()];
        parallel::for_chunks(&mut distances, POINTS_A_TASK, |task, distances| {
            let found = &mut [(0.0, 0); DISCS][..count];
            let points = points[task * POINTS_A_TASK..].iter().take_while(|_| !cancel.is_raised());
            for (distance, &point) in distances.iter_mut().zip(points) {
                let point = Vector3::from(point) - self.centre;
                self.tree.k_nearest(point.into(), found);
                let to_disc = |&(square, slot): &(f64, u32)| {
                    let Some(&normal) = self.normals.get(slot as usize) else { return square };
                    let height = (point - Vector3::from(cloud.point(slot as usize)))
                        .dot(&Vector3::from(normal));
                    let along = (square - height * height).max(0.0).sqrt();
                    height * height + (along - reach).max(0.0).powi(2)
                };
                *distance = found.iter().map(to_disc).fold(f64::INFINITY, f64::min).sqrt();
            }
        });
        cancel.check().map(|()| distances)
    }
}

/// The eigenvector of a covariance's least eigenvalue, or zero for a line or a point.
fn thinnest_axis(covariance: Matrix3<f64>) -> Point {
    // The adjugate has the same eigenvectors in reverse order, and squaring it leaves only the top.
    let unit = covariance / covariance.trace();
    let [x, y, z] = [0, 1, 2].map(|axis| unit.column(axis).into_owned());
    let mut power = Matrix3::from_columns(&[y.cross(&z), z.cross(&x), x.cross(&y)]);
    if power.trace().is_nan() || power.trace() < 1e-12 {
        return [0.0; 3];
    }
    power /= power.trace();
    for _ in 0..4 {
        power *= power;
    }
    power.column(power.diagonal().imax()).normalize().into()
}
