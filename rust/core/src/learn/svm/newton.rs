//! Newton's method with conjugate gradients, in double precision.
//!
//! The squared hinge is smooth as it is. The hinge is smoothed about the current duals, which are
//! then moved (the method of multipliers), so the answer is that of the true hinge.

use super::{Loss, Problem, Solution};
use crate::learn::vectors::{add, precise_dot as dot};
use crate::{Cancel, Result, parallel};

const MOST_STEPS: usize = 500;
const MOST_CONJUGATE_STEPS: usize = 200;
/// Sums are split this many ways whatever the threads, so that they round alike.
const PARTS: usize = 8;
const VALUES_A_PART: usize = 1 << 15;

pub(super) fn solve(
    problem: &Problem,
    start: Solution,
    mut anchors: Vec<f64>,
    tolerance: f64,
    cancel: &Cancel,
) -> Result<Solution> {
    let (rows, mut weights) = (problem.rows(), start.weights.clone());
    let mut best = start;
    let mut softness = if problem.settings.loss == Loss::Hinge { 0.5 } else { 0.0 };
    for _ in 0..MOST_STEPS {
        cancel.check()?;
        // The smoothed loss has slope `dual`, and curves where that is strictly inside its bounds.
        let dual_and_curvature = |row: usize, shortfall: f64| {
            let (bound, ridge) = problem.bound_and_ridge(row);
            let pull = softness / problem.costs[row];
            let free = (shortfall + pull * anchors[row]) / (ridge + pull);
            let inside = free > 0.0 && free < bound;
            (free.clamp(0.0, bound), if inside { (ridge + pull).recip() } else { 0.0 })
        };
        let shortfalls: Vec<f64> =
            margins(problem, &rows, &weights).iter().map(|m| 1.0 - m).collect();
        let (mut duals, mut curvatures) = (vec![0.0; anchors.len()], vec![0.0; anchors.len()]);
        let (mut objective, mut rows_gap) = (0.5 * dot(&weights, &weights), 0.0);
        for (&row, &shortfall) in rows.iter().zip(&shortfalls) {
            (duals[row], curvatures[row]) = dual_and_curvature(row, shortfall);
            let (penalty, share) = problem.penalty_and_gap(row, shortfall, duals[row]);
            (objective, rows_gap) = (objective + penalty, rows_gap + share);
        }
        let mut downhill = sum_rows(problem, &rows, &|row, _| duals[row] * problem.signs[row]);
        add(&mut downhill, -1.0, &weights);
        let weights_gap = 0.5 * dot(&downhill, &downhill);
        let gap = (rows_gap + weights_gap) / objective;
        if gap < best.gap {
            best = Solution { weights: weights.clone(), gap };
        }
        if gap <= tolerance {
            break;
        }
        if weights_gap < 0.1 * rows_gap {
            (anchors, softness) = (duals, softness * 0.5);
            continue;
        }
        let direction = newton_direction(problem, &curvatures, downhill, cancel)?;
        let gains = margins(problem, &rows, &direction);
        let (along, squared) = (dot(&weights, &direction), dot(&direction, &direction));
        let length = root_of_slope(|length| {
            let (mut slope, mut curvature) = (along + length * squared, squared);
            for ((&row, shortfall), gain) in rows.iter().zip(&shortfalls).zip(&gains) {
                let (dual, curved) = dual_and_curvature(row, shortfall - length * gain);
                (slope, curvature) = (slope - dual * gain, curvature + curved * gain * gain);
            }
            (slope, curvature)
        });
        if length * length * squared <= 1e-32 * dot(&weights, &weights) {
            break;
        }
        add(&mut weights, length, &direction);
    }
    Ok(best)
}

/// Solves (I + Σ curvature · x xᵀ) d = `residual`, preconditioned by the diagonal.
fn newton_direction(
    problem: &Problem,
    curvatures: &[f64],
    mut residual: Vec<f64>,
    cancel: &Cancel,
) -> Result<Vec<f64>> {
    let curved: Vec<usize> = (0..curvatures.len()).filter(|&row| curvatures[row] > 0.0).collect();
    let (mut diagonal, mut values) = (vec![1.0; residual.len()], vec![0.0; residual.len()]);
    for &row in &curved {
        problem.table.widen(row, &mut values);
        diagonal.iter_mut().zip(&values).for_each(|(sum, x)| *sum += curvatures[row] * x * x);
    }
    let precondition = |r: &[f64]| r.iter().zip(&diagonal).map(|(r, d)| r / d).collect::<Vec<_>>();
    let (mut solution, mut search) = (vec![0.0; residual.len()], precondition(&residual));
    let mut energy = dot(&residual, &search);
    let (mut gained, mut steps) = (0.0, 0);
    while energy > 0.0 && steps < MOST_CONJUGATE_STEPS {
        cancel.check()?;
        let mut product = sum_rows(problem, &curved, &|row, x| curvatures[row] * dot(x, &search));
        add(&mut product, 1.0, &search);
        let length = energy / dot(&search, &product);
        add(&mut solution, length, &search);
        add(&mut residual, -length, &product);
        // Stop once a step adds little to the fall of the quadratic model (Nash's rule).
        (gained, steps) = (gained + length * energy, steps + 1);
        if steps >= residual.len().min(10) && steps as f64 * length * energy < 0.01 * gained {
            break;
        }
        let mut next = precondition(&residual);
        let next_energy = dot(&residual, &next);
        add(&mut next, next_energy / energy, &search);
        (search, energy) = (next, next_energy);
    }
    Ok(solution)
}

/// Where a rising slope crosses zero, by Newton's steps kept inside a bracket.
fn root_of_slope(slope_and_curvature: impl Fn(f64) -> (f64, f64)) -> f64 {
    let (mut low, mut high, mut length) = (0.0, f64::INFINITY, 1.0);
    for _ in 0..60 {
        let (slope, curvature) = slope_and_curvature(length);
        *if slope < 0.0 { &mut low } else { &mut high } = length;
        let next = length - slope / curvature;
        if !next.is_finite() || (next - length).abs() <= 1e-9 * length {
            break;
        }
        length = if low < next && next < high { next } else { 0.5 * (low + high) };
    }
    length
}

type OfPart<'a> = &'a (dyn Fn(&[usize], &mut [f64]) -> Vec<f64> + Sync);

/// `work(rows, scratch)` on each of a fixed number of parts of `rows`.
fn in_parts(problem: &Problem, rows: &[usize], work: OfPart) -> Vec<Vec<f64>> {
    let width = problem.table.width();
    let length = rows.len().div_ceil(PARTS).max(VALUES_A_PART.div_ceil(width));
    parallel::map(rows.chunks(length), |part| work(part, &mut vec![0.0; width]))
}

/// y · (w·x) of each row.
fn margins(problem: &Problem, rows: &[usize], weights: &[f64]) -> Vec<f64> {
    let of_part = |rows: &[usize], values: &mut [f64]| {
        let margin = |&row: &usize| {
            problem.table.widen(row, values);
            problem.signs[row] * dot(values, weights)
        };
        rows.iter().map(margin).collect()
    };
    in_parts(problem, rows, &of_part).concat()
}

/// Σ factor(row, x) · x.
fn sum_rows(
    problem: &Problem,
    rows: &[usize],
    factor: &(dyn Fn(usize, &[f64]) -> f64 + Sync),
) -> Vec<f64> {
    let of_part = |rows: &[usize], values: &mut [f64]| {
        let mut sum = vec![0.0; values.len()];
        for &row in rows {
            problem.table.widen(row, values);
            add(&mut sum, factor(row, values), values);
        }
        sum
    };
    let mut total = vec![0.0; problem.table.width()];
    in_parts(problem, rows, &of_part).iter().for_each(|part| add(&mut total, 1.0, part));
    total
}
