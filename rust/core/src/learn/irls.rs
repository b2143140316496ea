//! Least absolute deviations by iteratively reweighted least squares.
//!
//! Each step weights a sample by `1 / max(|residual|, δ)`, which rounds the corner of its loss to
//! `±δ`, and `δ` shrinks whenever progress stalls. Solving each weighted problem afresh costs a
//! Gram matrix. Instead the latest one preconditions conjugate gradients with an exact line
//! search, and is renewed once the steps have cost about as much.

use fearless_simd::{Simd, dispatch};
use fearless_simd_macros::simd;

use super::products::transposed_product;
use super::vectors::{add, precise_dot as dot};
use super::{Finish, Table, cholesky, gram, product, solve};
use crate::{Cancel, Result, ensure, parallel};

const CHUNK: usize = 1 << 14;
const LANES: usize = 16;

/// When [`least_absolute`] stops.
#[derive(Debug, Clone, Copy)]
pub struct Stopping {
    /// Roughly how far above its minimum the loss may stay, as a share of it.
    pub tolerance: f64,
    /// The most steps.
    pub most_steps: usize,
}

/// The `w` that minimises `Σ|targets − design·w| + ½ Σ penalties·w²`, and the steps taken.
pub fn least_absolute(
    design: Table,
    targets: &[f32],
    penalties: &[f64],
    stopping: Stopping,
    cancel: &Cancel,
) -> Result<(Vec<f64>, usize)> {
    let (samples, size) = (design.rows(), design.columns());
    ensure!(samples > 0 && targets.len() == samples, "give one target for each of some rows");
    ensure!(penalties.len() == size, "give one penalty for each column");
    let penalised = |a: &[f64], b: &[f64]| (0..size).map(|i| penalties[i] * a[i] * b[i]).sum();
    let apply = |vector: &[f64], out: &mut [f32]| {
        let vector: Vec<f32> = vector.iter().map(|&value| value as f32).collect();
        product(design, Table::new(&vector, 1)?, Finish::default(), out, cancel)
    };

    let (mut residuals, mut scratch) = (targets.to_vec(), vec![0.0; samples]);
    let (mut weights, mut factor) = (vec![0.0; size], Vec::new());
    let mut search = Conjugate::new(size);
    // The first δ is so large that the first step is least squares.
    let mut delta = targets.iter().fold(0.0, |most, target| target.abs().max(most));
    let mut typical = typical_size(targets);
    let finest = (1e-8 * typical).max(1e-14 * delta).max(1e-30);
    let (mut earlier_loss, mut exact_at) = (f64::INFINITY, delta);
    for count in 0..stopping.most_steps {
        if delta <= finest {
            return Ok((weights, count.max(1)));
        }
        if count % (3 + size / 16) == 0 {
            update(&mut scratch, &residuals, |_, r| 1.0 / r.abs().max(delta));
            // The first matrix must also serve the next, much smaller δ.
            let share = if count == 0 { f64::from(typical / delta) } else { 1.0 };
            let ridge: Vec<f64> = penalties.iter().map(|penalty| share * penalty).collect();
            factor = cholesky(&gram(design, &scratch, cancel)?, &ridge, cancel)?;
        }
        update(&mut scratch, &residuals, |_, r| r / r.abs().max(delta));
        let mut descent = transposed_product(design, &scratch, cancel)?;
        (0..size).for_each(|i| descent[i] -= penalties[i] * weights[i]);
        let direction = search.turn(&descent, solve(&factor, &descent)?);
        apply(direction, &mut scratch)?;
        let penalty = [penalised(direction, &weights), penalised(direction, direction)];
        let length = line_search(&residuals, &scratch, delta, penalty);
        add(&mut weights, length, direction);
        update(&mut residuals, &scratch, |r, change| r - length as f32 * change);

        // `hidden` is the part of the loss that the rounded corners keep from the search.
        let [loss, hidden] = sum(&residuals, &residuals, |r, _| {
            [r.abs(), (r.abs() * (1.0 - r.abs() / delta)).max(0.0)]
        });
        typical = typical_size(&residuals);
        let enough = stopping.tolerance * samples as f64 * f64::from(typical);
        let gain = length * dot(&descent, direction) / 2.0;
        if count == 0 || gain <= 0.01 * hidden.max(enough) {
            let loss = loss + penalised(&weights, &weights) / 2.0;
            let settled = (earlier_loss - loss).abs() <= enough / 2.0 && hidden <= 100.0 * enough;
            if count > 0 && delta < typical && (hidden <= enough || settled) {
                return Ok((weights, count + 1));
            }
            if 100.0 * typical < exact_at {
                // Long steps have left rounding errors that would soon outweigh the residuals.
                apply(&weights, &mut residuals)?;
                update(&mut residuals, targets, |fitted, target| target - fitted);
                exact_at = typical;
            }
            delta = (delta / 4.0).min((typical / 2.0).max(delta / 100.0));
            (earlier_loss, search) = (loss, Conjugate::new(size));
        }
    }
    Ok((weights, stopping.most_steps))
}

/// Polak and Ribière's search directions.
struct Conjugate {
    direction: Vec<f64>,
    step: Vec<f64>,
    slope: f64,
}

impl Conjugate {
    fn new(size: usize) -> Self {
        Self { direction: vec![0.0; size], step: vec![0.0; size], slope: 0.0 }
    }

    /// The next direction, given the steepest descent and its preconditioned `step`.
    fn turn(&mut self, descent: &[f64], step: Vec<f64>) -> &[f64] {
        let slope = dot(descent, &step);
        let news = (slope - dot(descent, &self.step)).max(0.0);
        let memory = if self.slope > 0.0 { news / self.slope } else { 0.0 };
        self.direction.iter_mut().zip(&step).for_each(|(old, new)| *old = new + memory * *old);
        (self.step, self.slope) = (step, slope);
        &self.direction
    }
}

/// The `t` that minimises the rounded loss of `residuals − t·change`.
///
/// The penalty's slope is `pull + t·stiffness`. The loss is convex and piecewise quadratic, so
/// Newton's method, kept inside a bracket, ends in a few steps.
fn line_search(residuals: &[f32], change: &[f32], delta: f32, [pull, stiffness]: [f64; 2]) -> f64 {
    let (mut low, mut high, mut length) = (0.0, f64::INFINITY, 0.0);
    for _ in 0..40 {
        let [fall, bend] = sum(residuals, change, |r, c| {
            let moved = r - length as f32 * c;
            [moved.min(delta).max(-delta) * c, if moved.abs() <= delta { c * c } else { 0.0 }]
        });
        let slope = pull + length * stiffness - fall / f64::from(delta);
        let newton = length - slope / (stiffness + bend / f64::from(delta));
        *(if slope < 0.0 { &mut low } else { &mut high }) = length;
        if (newton - length).abs() <= 0.01 * length || slope == 0.0 || high == 0.0 {
            break;
        }
        length = match high {
            f64::INFINITY => newton.min(8.0 * length.max(1.0)),
            _ if low < newton && newton < high => newton,
            _ => (low + high) / 2.0,
        };
    }
    length
}

/// A scale of the residuals that outliers do not move.
fn typical_size(residuals: &[f32]) -> f32 {
    let stride = 1 + residuals.len() / 2048;
    let mut sizes: Vec<f32> = residuals.iter().step_by(stride).map(|r| r.abs()).collect();
    let middle = sizes.len() / 2;
    *sizes.select_nth_unstable_by(middle, f32::total_cmp).1
}

/// Replaces each of `values` by `rule(value, other)`.
fn update(values: &mut [f32], others: &[f32], rule: impl Fn(f32, f32) -> f32 + Sync) {
    parallel::for_chunks(values, 2 * CHUNK, |chunk, values| {
        let pairs = values.iter_mut().zip(&others[chunk * 2 * CHUNK..]);
        pairs.for_each(|(value, &other)| *value = rule(*value, other));
    });
}

/// Two sums over the pairs of `a` and `b`.
fn sum(a: &[f32], b: &[f32], terms: impl Fn(f32, f32) -> [f32; 2] + Sync) -> [f64; 2] {
    let parts = parallel::map(
        a.chunks(CHUNK).zip(b.chunks(CHUNK)),
        |(a, b)| dispatch!(crate::simd::level(), simd => sum_lanes(simd, a, b, &terms)),
    );
    [0, 1].map(|which| parts.iter().flat_map(|part| part[which]).map(f64::from).sum())
}

#[simd]
fn sum_lanes<S: Simd, F: Fn(f32, f32) -> [f32; 2]>(
    _: S,
    a: &[f32],
    b: &[f32],
    terms: &F,
) -> [[f32; LANES]; 2] {
    let ((a, last_a), (b, last_b)) = (a.as_chunks::<LANES>(), b.as_chunks::<LANES>());
    let [mut first, mut second] = [[0.0; LANES]; 2];
    for (lane, (&a, &b)) in last_a.iter().zip(last_b).enumerate() {
        [first[lane], second[lane]] = terms(a, b);
    }
    for (a, b) in a.iter().zip(b) {
        for lane in 0..LANES {
            let [one, other] = terms(a[lane], b[lane]);
            first[lane] += one;
            second[lane] += other;
        }
    }
    [first, second]
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_constant_is_fitted_by_the_median() {
        let (ones, targets) = (Table::new(&[1.0; 5], 1).unwrap(), [1.0, 2.0, 3.0, 50.0, 900.0]);
        let stopping = Stopping { tolerance: 1e-6, most_steps: 100 };
        let fit = least_absolute(ones, &targets, &[0.0], stopping, &Cancel::default()).unwrap();
        assert!((fit.0[0] - 3.0).abs() < 1e-4);
    }
}
