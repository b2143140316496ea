//! The step that Muon, an optimiser for networks, takes for each matrix of weights.

use faer::MatRef;

use super::{Table, as_matrix, multiply};

/// The factors of σ, σ³ and σ⁵ in the Newton-Schulz step of Jordan et al.'s Muon (2024).
const QUINTIC: [f32; 3] = [3.4445, -4.775, 2.0315];
const ITERATIONS: usize = 5;

/// The matrix with all singular values but negligible ones moved close to 1.
pub fn orthogonalised(matrix: Table) -> Vec<f32> {
    let (values, cols) = (matrix.matrix(0..matrix.rows()), matrix.columns());
    let product = |left: MatRef<f32>, right: &[f32]| {
        let mut out = vec![0.0; left.nrows() * cols];
        multiply(&mut out, left, as_matrix(right, cols));
        out
    };
    // Each step multiplies by a polynomial of the Gram matrix, so the steps can stay that small.
    let mut gram = vec![0.0; cols * cols];
    multiply(&mut gram, values.transpose(), values);
    let trace = gram.iter().step_by(cols + 1).sum::<f32>() + 1e-20;
    gram.iter_mut().for_each(|entry| *entry /= trace);
    let mut total = vec![0.0; cols * cols];
    total.iter_mut().step_by(cols + 1).for_each(|entry| *entry = trace.sqrt().recip());
    for _ in 0..ITERATIONS {
        let mut step = product(as_matrix(&gram, cols), &gram);
        step.iter_mut().zip(&gram).for_each(|(x, g)| *x = QUINTIC[2] * *x + QUINTIC[1] * g);
        step.iter_mut().step_by(cols + 1).for_each(|entry| *entry += QUINTIC[0]);
        total = product(as_matrix(&total, cols), &step);
        gram = product(as_matrix(&step, cols), &product(as_matrix(&gram, cols), &step));
    }
    product(values, &total)
}
