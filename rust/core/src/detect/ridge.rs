//! Ridge regression for the four corrections of a box.

use fearless_simd::{Simd, dispatch};
use fearless_simd_macros::simd;

use super::{CHANNELS, Cell};
use crate::{Cancel, Result, ensure, parallel};

const EPOCHS: usize = 8;

/// Four filters `w` that minimise `Σ (w · window − target)² + penalty ‖w‖²`, by coordinate descent
/// on the dual. Centre the windows and the targets first: there is no intercept.
pub fn ridge(
    windows: &[Cell],
    targets: &[[f32; 4]],
    penalty: f32,
    cancel: &Cancel,
) -> Result<Vec<Cell>> {
    let even = !windows.is_empty() && windows.len().is_multiple_of(targets.len());
    ensure!(even && penalty > 0.0, "each target needs a window, and the penalty must be positive");
    let filters = parallel::map(0..4, |output| {
        let targets: Vec<f32> = targets.iter().map(|target| target[output]).collect();
        dispatch!(crate::simd::level(), simd => descend(simd, windows, &targets, penalty, cancel))
    });
    Ok(filters.into_iter().collect::<Result<Vec<_>>>()?.concat())
}

#[simd]
fn descend<S: Simd>(
    simd: S,
    windows: &[Cell],
    targets: &[f32],
    penalty: f32,
    cancel: &Cancel,
) -> Result<Vec<Cell>> {
    let length = windows.len() / targets.len();
    let mut filter = vec![[0.0; CHANNELS]; length];
    let mut duals = vec![0.0; targets.len()];
    let mut order: Vec<usize> = (0..targets.len()).collect();
    let mut random = fastrand::Rng::with_seed(0);
    for _ in 0..EPOCHS {
        cancel.check()?;
        random.shuffle(&mut order);
        for &index in &order {
            let window = &windows[index * length..][..length];
            let [guess] = super::correlate::responses(simd, window, length, &filter, length);
            let [norm] = super::correlate::responses(simd, window, length, window, length);
            let step = (targets[index] - guess - penalty * duals[index]) / (norm + penalty);
            duals[index] += step;
            for (weight, value) in filter.as_flattened_mut().iter_mut().zip(window.as_flattened()) {
                *weight += step * value;
            }
        }
    }
    Ok(filter)
}
