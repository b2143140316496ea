//! Ridge regression on more columns than a Gram matrix could hold.

use super::Table;
use super::vectors::{add, dot};
use crate::{Cancel, Result, ensure, parallel};

const EPOCHS: usize = 8;

/// For each column of `targets`, the `w` that minimises `Σ (w · row − target)² + penalty ‖w‖²`,
/// roughly: by a few passes of coordinate descent on the dual.
///
/// Centre the table and the targets first: there is no intercept.
pub fn ridge(table: Table, targets: Table, penalty: f32, cancel: &Cancel) -> Result<Vec<f32>> {
    ensure!(
        table.rows() == targets.rows() && penalty > 0.0,
        "each row needs its targets, and the penalty must be positive"
    );
    let squares = parallel::map(0..table.rows(), |row| dot(table.row(row), table.row(row)));
    let solutions = parallel::map(0..targets.columns(), |output| {
        let (mut weights, mut duals) = (vec![0.0; table.columns()], vec![0.0; table.rows()]);
        let mut order: Vec<usize> = (0..table.rows()).collect();
        let mut random = fastrand::Rng::with_seed(0);
        for _ in 0..EPOCHS {
            cancel.check()?;
            random.shuffle(&mut order);
            for &row in &order {
                let error = targets.row(row)[output] - dot(table.row(row), &weights);
                let step = (error - penalty * duals[row]) / (squares[row] + penalty);
                duals[row] += step;
                add(&mut weights, step, table.row(row));
            }
        }
        Ok(weights)
    });
    Ok(solutions.into_iter().collect::<Result<Vec<_>>>()?.concat())
}
