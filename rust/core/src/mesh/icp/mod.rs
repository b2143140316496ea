//! Iterative closest points (Besl and McKay, 1992; Chen and Medioni, 1992).
//!
//! Each iteration pairs every source point with its nearest target point and takes one
//! Gauss-Newton step on `Σ w·((n·r)² + α·|r|²)`, where `r` is a pair's gap and `n` the target's
//! normal. Point-to-point has only the second term. Point-to-plane starts with `α = 1`, which
//! converges from farther away, and lets it fade. The weight `w` is Geman and McClure's, at a width
//! that narrows as the source comes to rest.

mod equations;
mod target;

use fearless_simd::{Simd, dispatch};
use fearless_simd_macros::simd;
use nalgebra::{Matrix3, Matrix4, Rotation3, Vector3};

use super::Point;
use super::tree::{Cloud, LANES, Nearest, Packet, Tree};
use crate::{Cancel, Result, ensure, parallel};
use equations::{Equations, moved};
pub use target::Target;

const PACKETS_A_TASK: usize = 64;
/// What is left of `α`: enough to hold a source that could slide.
const LEAST_POINT_SHARE: f64 = 1e-3;
/// Pairs closer than this many widths count as overlapping.
const INLIER_WIDTHS: f64 = 3.0;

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
    pub fn new(points: &[Point]) -> Result<Self> {
        ensure!(!points.is_empty(), "source is empty: give at least one point");
        let (centre, radius) = middle_and_radius(points);
        let cloud = Cloud::new(points.iter().map(|&p| (Vector3::from(p) - centre).into()));
        Ok(Self { cloud, centre, radius })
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
    let mut pose = Pose { linear, shift };
    let radius = source.radius * linear.column(0).norm();
    let count = source.cloud.order.len();

    let mut pairs = vec![Nearest::default(); source.cloud.packets.len()];
    let (mut width, mut last_step, mut point_share) = (f64::INFINITY, f64::INFINITY, 1.0);
    let (mut iterations, mut converged) = (0, false);
    loop {
        pair_up(source, &target.tree, &pose, &mut pairs, iterations == 0, cancel);
        cancel.check()?;
        if converged || iterations == settings.max_iterations {
            break;
        }
        let mut settled = true;
        if settings.robust {
            // Stay wide while the source travels, then close in on the spread of the best pairs.
            let (narrowest, widest) = width_range(&pairs, count, radius);
            let next = (0.5 * width).max(width.min(20.0 * last_step)).min(widest).max(narrowest);
            (settled, width) = (next < 1.1 * narrowest, next);
        }
        let step = Equations::sum(source, target, &pose, &pairs, width, radius)
            .solve(point_share, settings.scale);
        let turn = step.fixed_rows::<3>(3).into_owned();
        let growth = step[6].clamp(-0.2, 0.2).exp();
        pose.linear = growth * Rotation3::new(turn).matrix() * pose.linear;
        pose.shift += radius * step.fixed_rows::<3>(0);

        last_step = radius * step.norm();
        let faded = target.normals.is_empty() || point_share == LEAST_POINT_SHARE;
        let at_rest = step.norm() < settings.tolerance;
        converged = settled && faded && at_rest;
        point_share = (if at_rest { 0.0 } else { 0.5 * point_share }).max(LEAST_POINT_SHARE);
        iterations += 1;
    }

    width = if settings.robust { width_range(&pairs, count, radius).0 } else { f64::INFINITY };
    let squares = || pairs.iter().flat_map(|pair| pair.squares).take(count);
    let inliers = || squares().filter(|&square| square <= (INLIER_WIDTHS * width).powi(2));
    let shift = pose.shift + target.centre - pose.linear * source.centre;
    Ok(Registration {
        t_target_source: pose.linear.to_homogeneous().append_translation(&shift),
        rmse: (inliers().sum::<f64>() / inliers().count() as f64).sqrt(),
        mean_distance: squares().map(f64::sqrt).sum::<f64>() / count as f64,
        overlap: inliers().count() as f64 / count as f64,
        iterations,
        converged,
        degenerate: Equations::sum(source, target, &pose, &pairs, width, radius)
            .is_degenerate(settings.scale),
    })
}

/// The least and the greatest width of the robust weight that suit these pairs.
fn width_range(pairs: &[Nearest], count: usize, radius: f64) -> (f64, f64) {
    let sample = (0..count).step_by((count / 128) | 1).map(|i| pairs[i / LANES].squares[i % LANES]);
    let [close, far] = quantiles(sample, [0.25, 0.9]).map(f64::sqrt);
    ((2.0 * close).max(1e-4 * radius), 2.0 * far)
}

fn pair_up(
    source: &Source,
    tree: &Tree,
    pose: &Pose,
    pairs: &mut [Nearest],
    first_time: bool,
    cancel: &Cancel,
) {
    parallel::for_chunks(pairs, PACKETS_A_TASK, |task, pairs| {
        let packets = &source.cloud.packets[task * PACKETS_A_TASK..];
        if !cancel.is_raised() {
            dispatch!(crate::simd::level(), s => search(s, packets, tree, pose, pairs, first_time));
        }
    });
}

#[simd]
fn search<S: Simd>(
    simd: S,
    packets: &[Packet],
    tree: &Tree,
    pose: &Pose,
    pairs: &mut [Nearest],
    first_time: bool,
) {
    let mut previous = Nearest::default();
    for (packet, found) in packets.iter().zip(pairs) {
        // The best guess is the last iteration's partner, or else the last packet's.
        if first_time {
            *found = previous;
        }
        tree.nearest(simd, &moved(simd, packet, pose), found);
        previous = *found;
    }
}
