//! One descent from one start.

use fearless_simd::{Simd, dispatch};
use fearless_simd_macros::simd;
use nalgebra::{Rotation3, Vector3};

use super::equations::{Equations, Step, moved};
use super::{Pose, Registration, Settings, Source, Target, USUAL, quantiles};
use crate::mesh::tree::{LANES, Nearest, Packet, Tree};
use crate::{Cancel, Result, parallel};

const PACKETS_A_TASK: usize = 8;
/// What is left of `α`: enough to hold a source that could slide.
const LEAST_POINT_SHARE: f64 = 1e-3;
/// Pairs closer than this many widths count as overlapping.
const INLIER_WIDTHS: f64 = 3.0;

#[derive(Clone)]
pub struct Run {
    pose: Pose,
    /// The source's, in the target's units.
    radius: f64,
    /// Each packet's partners at `pose`, and how many points the packets hold.
    pairs: Vec<Nearest>,
    count: usize,
    /// Of the robust weight.
    width: f64,
    point_share: f64,
    iterations: usize,
    converged: bool,
}

impl Run {
    pub fn new(pose: Pose, source: &Source) -> Self {
        Self {
            pose,
            radius: source.radius * pose.linear.column(0).norm(),
            pairs: Vec::new(),
            count: 0,
            width: 0.0,
            point_share: 1.0,
            iterations: 0,
            converged: false,
        }
    }

    /// Starts with nearly all pairs counting, and from the target's middle if the two are apart.
    pub fn widened(mut self, source: &Source, target: &Target, cancel: &Cancel) -> Self {
        self.pair_up(source, &target.tree, cancel);
        if self.spread().0 > 0.5 * self.radius {
            self.pose.shift = Vector3::zeros();
        }
        Self { width: f64::INFINITY, ..self }
    }

    /// Steps until the source rests, narrowing the weight to this many lower `quartiles`.
    pub fn iterate(
        &mut self,
        source: &Source,
        target: &Target,
        settings: &Settings,
        quartiles: f64,
        cancel: &Cancel,
    ) -> Result<()> {
        let (mut last, mut pace) = (Step::repeat(1.0), 1.0);
        self.converged = false;
        loop {
            self.pair_up(source, &target.tree, cancel);
            cancel.check()?;
            if self.converged || self.iterations >= settings.max_iterations {
                return Ok(());
            }
            let mut narrowed = true;
            if settings.robust {
                // Stay as wide while the source travels, then close in on the best pairs.
                let (close, far) = self.spread();
                let travelling = self.width.min(20.0 * self.radius * last.norm());
                self.width = travelling.max(0.5 * self.width).min(2.0 * far).max(quartiles * close);
                narrowed = self.width < 1.1 * quartiles * close;
            }
            let width = if settings.robust { self.width } else { f64::INFINITY };
            let equations =
                Equations::sum(source, target, &self.pose, &self.pairs, width, self.radius);
            let mut step = pace * equations.solve(self.point_share, settings.scale);
            // Pairs that swap partners can rock the source to and fro for ever.
            if self.point_share == LEAST_POINT_SHARE && step.dot(&last) < -0.5 * last.norm_squared()
            {
                (step, pace) = (0.5 * step, 0.5 * pace);
            }
            let turn = Rotation3::new(step.fixed_rows::<3>(3).into_owned());
            self.pose.linear = step[6].clamp(-0.2, 0.2).exp() * turn.matrix() * self.pose.linear;
            self.pose.shift += self.radius * step.fixed_rows::<3>(0);

            let faded = target.normals.is_empty() || self.point_share == LEAST_POINT_SHARE;
            let at_rest = step.norm() < settings.tolerance;
            self.converged = narrowed && faded && at_rest;
            self.point_share =
                (if at_rest { 0.0 } else { 0.5 * self.point_share }).max(LEAST_POINT_SHARE);
            (last, self.iterations) = (step, self.iterations + 1);
        }
    }

    /// The run whose pairs weigh more, at a width that suits the tighter of the two.
    pub fn better(a: Self, b: Self) -> Self {
        // A source that has shrunk is measured in its own units.
        let size = |run: &Self| run.pose.linear.column(0).norm();
        let width = USUAL * (a.spread().0 / size(&a)).min(b.spread().0 / size(&b));
        let support = |run: &Self| -> f64 {
            let sharpness = (width * size(run)).powi(-2);
            run.squares().map(|square| (1.0 + square * sharpness).powi(-2)).sum()
        };
        if support(&b) > support(&a) { b } else { a }
    }

    pub fn report(&self, source: &Source, target: &Target, settings: &Settings) -> Registration {
        let Self { pose, radius, iterations, converged, .. } = *self;
        let width = if settings.robust { USUAL * self.spread().0 } else { f64::INFINITY };
        let inliers = || self.squares().filter(|&square| square <= (INLIER_WIDTHS * width).powi(2));
        let shift = pose.shift + target.centre - pose.linear * source.centre;
        let equations = Equations::sum(source, target, &pose, &self.pairs, width, radius);
        Registration {
            t_target_source: pose.linear.to_homogeneous().append_translation(&shift),
            rmse: (inliers().sum::<f64>() / inliers().count() as f64).sqrt(),
            mean_distance: self.squares().map(f64::sqrt).sum::<f64>() / self.count as f64,
            overlap: inliers().count() as f64 / self.count as f64,
            iterations,
            converged,
            degenerate: equations.is_degenerate(settings.scale),
        }
    }

    fn squares(&self) -> impl Iterator<Item = f64> + '_ {
        self.pairs.iter().flat_map(|pair| pair.squares).take(self.count)
    }

    /// The distances that a quarter of the pairs, and nine tenths, lie within.
    fn spread(&self) -> (f64, f64) {
        let slots = (0..self.count).step_by((self.count / 256) | 1);
        let sample = slots.map(|slot| self.pairs[slot / LANES].squares[slot % LANES]);
        let [close, far] = quantiles(sample, [0.25, 0.9]).map(f64::sqrt);
        (close.max(5e-5 * self.radius), far)
    }

    fn pair_up(&mut self, source: &Source, tree: &Tree, cancel: &Cancel) {
        let fresh = self.count != source.cloud.order.len();
        self.count = source.cloud.order.len();
        self.pairs.resize(source.cloud.packets.len(), Nearest::default());
        parallel::for_chunks(&mut self.pairs, PACKETS_A_TASK, |task, pairs| {
            let packets = &source.cloud.packets[task * PACKETS_A_TASK..];
            if !cancel.is_raised() {
                dispatch!(crate::simd::level(), s => search(s, packets, tree, &self.pose, pairs, fresh));
            }
        });
    }
}

#[simd]
fn search<S: Simd>(
    simd: S,
    packets: &[Packet],
    tree: &Tree,
    pose: &Pose,
    pairs: &mut [Nearest],
    fresh: bool,
) {
    let mut previous = Nearest::default();
    for (packet, found) in packets.iter().zip(pairs) {
        // The best guess is the last iteration's partner, or else the last packet's.
        if fresh {
            *found = previous;
        }
        tree.nearest(simd, &moved(simd, packet, pose), found);
        previous = *found;
    }
}
