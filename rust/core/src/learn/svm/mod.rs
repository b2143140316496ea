//! The linear support vector machine, with LIBLINEAR's objective:
//!
//! ½‖w‖² + Σ cᵢ · loss(1 − yᵢ w·xᵢ), where each row xᵢ ends in a constant that carries the bias.
//!
//! Dual coordinate descent solves well-scaled problems in a few passes. Where it crawls, as on
//! columns of very different sizes, Newton's method finishes. Both stop on the duality gap.

mod descent;
mod newton;
mod rows;

use super::Table;
use crate::{Cancel, Result, ensure, parallel};
use rows::Rows;

const TINY_TABLE: usize = 2048;
/// The solvers divide by costs, and boosting can leave one close to underflow.
const NEGLIGIBLE_COST: f64 = 1e-100;

/// The penalty on a row's shortfall from the margin.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Loss {
    /// max(0, shortfall).
    Hinge,
    /// max(0, shortfall)².
    SquaredHinge,
}

/// How to train.
#[derive(Debug, Clone, Copy, PartialEq)]
pub struct Settings {
    /// The penalty.
    pub loss: Loss,
    /// The constant that ends each row. 0 fits no bias.
    pub constant: f32,
    /// Stop once the objective is proved within this fraction of its minimum.
    pub tolerance: f64,
    /// Seeds the order of the rows.
    pub seed: u64,
}

/// A trained separator.
#[derive(Debug, Clone, PartialEq)]
pub struct Solution {
    /// One weight a column, then the weight of the constant.
    pub weights: Vec<f64>,
    /// The objective is above its minimum by at most this fraction of itself.
    pub gap: f64,
}

/// One class against the rest.
struct Problem<'a> {
    table: Rows<'a>,
    signs: Vec<f64>,
    costs: &'a [f64],
    settings: Settings,
}

impl Problem<'_> {
    /// The upper bound on a row's dual variable, and what the loss adds to its curvature.
    fn bound_and_ridge(&self, row: usize) -> (f64, f64) {
        match self.settings.loss {
            Loss::Hinge => (self.costs[row], 0.0),
            Loss::SquaredHinge => (f64::INFINITY, 0.5 / self.costs[row]),
        }
    }

    /// A row's term of the objective and its share of the duality gap.
    fn penalty_and_gap(&self, row: usize, shortfall: f64, dual: f64) -> (f64, f64) {
        let (cost, short, clear) = (self.costs[row], shortfall.max(0.0), (-shortfall).max(0.0));
        match self.settings.loss {
            Loss::Hinge => (cost * short, (cost - dual) * short + dual * clear),
            Loss::SquaredHinge => {
                (cost * short * short, cost * (short - 0.5 * dual / cost).powi(2) + dual * clear)
            }
        }
    }

    /// The rows that count.
    fn rows(&self) -> Vec<usize> {
        (0..self.costs.len()).filter(|&row| self.costs[row] > NEGLIGIBLE_COST).collect()
    }
}

/// For each of `classes`, the separator of the rows with that label from all others.
pub fn train(
    table: Table,
    labels: &[u32],
    classes: &[u32],
    costs: &[f64],
    settings: Settings,
    cancel: &Cancel,
) -> Result<Vec<Solution>> {
    let (count, table) = (table.rows(), Rows { stored: table, constant: settings.constant });
    ensure!(labels.len() == count && costs.len() == count, "give one label and one cost a row");
    ensure!(costs.iter().all(|&cost| cost >= 0.0 && cost.is_finite()), "costs must be 0 or more");
    // A few more Newton steps cost nothing on a tiny table, and land on the minimum itself.
    let exact = settings.loss == Loss::SquaredHinge && count * table.width() <= TINY_TABLE;
    let tolerance = if exact { 1e-22 } else { settings.tolerance };
    let solve = |&class: &u32| {
        let signs = labels.iter().map(|&label| if label == class { 1.0 } else { -1.0 });
        let problem = Problem { table, signs: signs.collect(), costs, settings };
        let (solution, duals) = descent::solve(&problem, cancel)?;
        if solution.gap <= tolerance {
            return Ok(solution);
        }
        newton::solve(&problem, solution, duals, tolerance, cancel)
    };
    parallel::map(classes, solve).into_iter().collect()
}
