//! Iterative closest points (Besl and McKay, 1992; Chen and Medioni, 1992).
//!
//! Each iteration pairs every source point with its nearest target point and takes one
//! Gauss-Newton step on `Σ w·((n·r)² + α·|r|²)`, where `r` is a pair's gap and `n` the target's
//! normal. Point-to-point has only the second term. Point-to-plane starts with `α = 1`, which
//! converges from farther away, and lets it fade. The weight `w` is Geman and McClure's.
//!
//! No one width of that weight suits all starts. A wide one reaches far, but lets points that have
//! no counterpart drag the source off; a narrow one does the opposite. So both are tried on a
//! sample of the source, and the better goes on with all of it.

mod equations;
mod run;
mod target;

use nalgebra::{Matrix3, Matrix4, Vector3};

use super::Point;
use super::tree::{Cloud, LANES};
use crate::{Cancel, Result, ensure, parallel};
use run::Run;
pub use target::Target;

const SAMPLED_PACKETS: usize = 256;
/// Widths of the weight, in lower quartiles of the pairs' distances.
const NARROW: f64 = 1.0;
const USUAL: f64 = 2.0;

/// How to iterate.
#[derive(Debug, Clone, Copy)]
pub struct Settings {
    /// The most steps to take.
    pub max_iterations: usize,
    /// Whether distant pairs lose their weight.
    pub robust: bool,
    /// Whether the source may also grow or shrink.
    pub scale: bool,
    /// A step that moves the source by less than this share of its radius is the last.
    pub tolerance: f64,
}

/// Where the source came to lie, and how far to trust it.
#[derive(Debug, Clone, Copy)]
pub struct Registration {
    /// Takes source coordinates to the target's.
    pub t_target_source: Matrix4<f64>,
    /// The root-mean-square distance of the overlapping pairs.
    pub rmse: f64,
    /// The mean distance of all pairs.
    pub mean_distance: f64,
    /// The share of source points that found a partner.
    pub overlap: f64,
    /// Steps taken.
    pub iterations: usize,
    /// Whether the last step was within the tolerance.
    pub converged: bool,
    /// Whether the source could slide or turn without changing the fit.
    pub degenerate: bool,
}

/// The points that move, about their middle.
pub struct Source {
    cloud: Cloud,
    centre: Vector3<f64>,
    radius: f64,
}

impl Source {
    /// Prepares `points`.
    pub fn new(points: &[Point], cancel: &Cancel) -> Result<Self> {
        ensure!(!points.is_empty(), "source is empty: give at least one point");
        let (centre, radius) = middle_and_radius(points);
        let cloud = Cloud::new(points.iter().map(|&p| (Vector3::from(p) - centre).into()), cancel);
        Ok(Self { cloud, centre, radius })
    }

    /// A few thousand of the points, from all over.
    fn sample(&self, cancel: &Cancel) -> Self {
        let count = self.cloud.order.len();
        let slots = (0..count).step_by(count.div_ceil(SAMPLED_PACKETS * LANES));
        Self { cloud: Cloud::new(slots.map(|slot| self.cloud.point(slot)), cancel), ..*self }
    }
}

/// A centre and a size that stray points do not move.
fn middle_and_radius(points: &[Point]) -> (Vector3<f64>, f64) {
    let sample = || points.iter().step_by(1 + points.len() / 256);
    let centre = Vector3::from_fn(|axis, _| quantiles(sample().map(|p| p[axis]), [0.5])[0]);
    let distances = sample().map(|&p| (Vector3::from(p) - centre).norm());
    let radius = quantiles(distances, [0.75, 1.0]).into_iter().find(|&radius| radius > 0.0);
    (centre, radius.unwrap_or(1.0))
}

fn quantiles<const N: usize>(values: impl Iterator<Item = f64>, shares: [f64; N]) -> [f64; N] {
    let mut values: Vec<f64> = values.collect();
    let last = (values.len() - 1) as f64;
    shares.map(|share| *values.select_nth_unstable_by((share * last) as usize, f64::total_cmp).1)
}

/// Takes the centred source to the centred target.
#[derive(Clone, Copy)]
struct Pose {
    linear: Matrix3<f64>,
    shift: Vector3<f64>,
}

/// Moves `source` onto `target` from `initial`: point-to-plane if the target has normals.
pub fn icp(
    source: &Source,
    target: &Target,
    initial: &Matrix4<f64>,
    settings: &Settings,
    cancel: &Cancel,
) -> Result<Registration> {
    let linear: Matrix3<f64> = initial.fixed_view::<3, 3>(0, 0).into();
    let shift = linear * source.centre + initial.fixed_view::<3, 1>(0, 3) - target.centre;
    let mut run = Run::new(Pose { linear, shift }, source);
    if settings.robust && settings.max_iterations > 1 {
        let sample = source.sample(cancel);
        let rough = Settings {
            max_iterations: settings.max_iterations * 3 / 4,
            tolerance: 30.0 * settings.tolerance,
            ..*settings
        };
        let attempt = |mut run: Run, quartiles: f64| {
            run.iterate(&sample, target, &rough, quartiles, cancel).map(|()| run)
        };
        let (narrow, wide) = parallel::join(
            || attempt(run.clone(), NARROW),
            || attempt(run.clone().widened(&sample, target, cancel), USUAL),
        );
        run = Run::better(narrow?, wide?);
    }
    run.iterate(source, target, settings, USUAL, cancel)?;
    Ok(run.report(source, target, settings))
}
