//! Dual coordinate descent (Hsieh, Chang, Lin, Keerthi and Sundararajan, 2008) on a working set.

use super::{Loss, Problem, Solution};
use crate::{Cancel, Result, ensure, parallel};

/// A row this close to the margin may yet cross it, and stays in the working set.
const NEAR: f64 = 0.1;
const ROWS_A_TASK: usize = 256;

struct Descent<'a> {
    problem: &'a Problem<'a>,
    weights: Vec<f32>,
    duals: Vec<f64>,
    /// NaN until a row is first read, which saves a pass over the table.
    squared_norms: Vec<f64>,
}

/// The weights, and the dual variable of each row.
pub(super) fn solve(problem: &Problem, cancel: &Cancel) -> Result<(Solution, Vec<f64>)> {
    let (table, rows) = (problem.table, problem.rows());
    let mut state = Descent {
        problem,
        weights: vec![0.0; table.width()],
        duals: vec![0.0; table.len()],
        squared_norms: vec![f64::NAN; table.len()],
    };
    let mut random = fastrand::Rng::with_seed(problem.settings.seed);
    let (mut working, mut visits) = (rows.clone(), 0);
    // After this many passes Newton's method is the better bet; soonest if the loss is smooth and
    // there are few columns for its conjugate gradients to work through.
    let smooth = problem.settings.loss == Loss::SquaredHinge;
    let most_visits = rows.len() * if smooth { (table.width() / 32).clamp(1, 50) } else { 150 };
    let (mut goal, mut least_objective) = (f64::INFINITY, 0.0);
    loop {
        // Solve the working set until its gap is small beside the gap that all rows last showed.
        let mut first_gap = None;
        let enough = |weights: &[f32]| {
            0.5 * problem.settings.tolerance * (0.5 * squared_length(weights)).max(least_objective)
        };
        while visits < most_visits {
            random.shuffle(&mut working);
            visits += working.len();
            let gap = state.sweep(&mut working, cancel)?;
            if gap <= goal.min(0.02 * *first_gap.get_or_insert(gap)).max(enough(&state.weights)) {
                break;
            }
        }
        let shortfalls = state.shortfalls(&rows, cancel)?;
        visits += rows.len();
        let mut objective = 0.5 * squared_length(&state.weights);
        let mut gap = 0.0;
        working.clear();
        for (&row, shortfall) in rows.iter().zip(shortfalls) {
            let (penalty, share) = problem.penalty_and_gap(row, shortfall, state.duals[row]);
            (objective, gap) = (objective + penalty, gap + share);
            if !state.is_settled(row, shortfall) {
                working.push(row);
            }
        }
        let allowed = problem.settings.tolerance * objective;
        if gap <= allowed || visits >= most_visits {
            let weights = state.weights.into_iter().map(f64::from).collect();
            return Ok((
                Solution { weights, gap: gap / objective.max(f64::MIN_POSITIVE) },
                state.duals,
            ));
        }
        (goal, least_objective) = (0.02 * gap, objective - gap);
    }
}

fn squared_length(weights: &[f32]) -> f64 {
    weights.iter().map(|&weight| f64::from(weight).powi(2)).sum()
}

impl Descent<'_> {
    /// Whether a row's dual is at a bound and pressed firmly against it.
    fn is_settled(&self, row: usize, shortfall: f64) -> bool {
        let (dual, bound) = (self.duals[row], self.problem.bound_and_ridge(row).0);
        (dual == 0.0 && shortfall < -NEAR) || (dual == bound && shortfall > NEAR)
    }

    /// Minimises over each working row's dual in turn, and drops the settled rows.
    /// Returns the gap as the rows showed it on the way.
    fn sweep(&mut self, working: &mut Vec<usize>, cancel: &Cancel) -> Result<f64> {
        let (problem, table) = (self.problem, self.problem.table);
        let (mut gap, mut kept) = (0.0, 0);
        for place in 0..working.len() {
            cancel.check()?;
            let row = working[place];
            let (sign, dual) = (problem.signs[row], self.duals[row]);
            let shortfall = 1.0 - sign * table.dot(row, &self.weights);
            ensure!(shortfall.is_finite(), "row {row} holds NaN, infinity or too large a value");
            gap += problem.penalty_and_gap(row, shortfall, dual).1;
            if self.is_settled(row, shortfall) {
                continue;
            }
            if dual > 0.0 || shortfall > 0.0 {
                if self.squared_norms[row].is_nan() {
                    self.squared_norms[row] = table.squared_norm(row);
                }
                let (bound, ridge) = problem.bound_and_ridge(row);
                let step = (shortfall - ridge * dual) / (self.squared_norms[row] + ridge);
                self.duals[row] = (dual + step).clamp(0.0, bound);
                if self.duals[row] != dual {
                    table.add(row, ((self.duals[row] - dual) * sign) as f32, &mut self.weights);
                }
            }
            working[kept] = row;
            kept += 1;
        }
        working.truncate(kept);
        Ok(gap)
    }

    fn shortfalls(&self, rows: &[usize], cancel: &Cancel) -> Result<Vec<f64>> {
        let mut shortfalls = vec![0.0; rows.len()];
        parallel::for_chunks(&mut shortfalls, ROWS_A_TASK, |task, out| {
            for (shortfall, &row) in out.iter_mut().zip(&rows[task * ROWS_A_TASK..]) {
                if !cancel.is_raised() {
                    let score = self.problem.table.dot(row, &self.weights);
                    *shortfall = 1.0 - self.problem.signs[row] * score;
                }
            }
        });
        cancel.check().map(|()| shortfalls)
    }
}
