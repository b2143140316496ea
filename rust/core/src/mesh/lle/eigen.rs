//! The least eigenvectors of a sparse cost matrix, by block Lanczos on its inverse.
//!
//! M + εI is factored once. The vectors that we want are then the inverse's dominant ones, far
//! apart from the rest, and a dozen solves find them.

use faer::dyn_stack::{MemBuffer, MemStack};
use faer::linalg::matmul::matmul;
use faer::sparse::SparseColMat;
use faer::sparse::linalg::cholesky::factorize_symbolic_cholesky;
use faer::{Accum, Conj, Mat, MatMut, MatRef, Par, Side};
use nalgebra::DMatrix;

use super::too_large;
use crate::{Cancel, Result};

/// ε: above the rounding error of M's entries, which are near 1.
const SHIFT: f64 = 1e-13;
const TOLERANCE: f64 = 1e-8;
const MOST_STEPS: usize = 60;

/// The `wanted` least eigenvectors after the constant one, and the sum of their eigenvalues.
pub fn least_vectors(
    mut lower: SparseColMat<u32, f64>,
    wanted: usize,
    cancel: &Cancel,
) -> Result<(Mat<f64>, f64)> {
    let count = lower.nrows();
    let largest = (0..count).map(|i| lower[(i, i)]).fold(1.0, f64::max);
    (0..count).for_each(|i| lower[(i, i)] += SHIFT * largest);

    let defaults = Default::default();
    let plan =
        factorize_symbolic_cholesky(lower.symbolic(), Side::Lower, Default::default(), defaults)
            .map_err(too_large)?;
    cancel.check()?;
    let mut values = Vec::new();
    values.try_reserve_exact(plan.len_val()).map_err(too_large)?;
    values.resize(plan.len_val(), 0.0);
    let room = plan.factorize_numeric_llt_scratch::<f64>(Par::Seq, Default::default());
    let room = room.or(plan.solve_in_place_scratch::<f64>(wanted, Par::Seq));
    let mut room = MemBuffer::try_new(room).map_err(too_large)?;
    let stack = MemStack::new(&mut room);
    let (matrix, plain) = (lower.as_ref(), Default::default());
    let factor = plan
        .factorize_numeric_llt(
            &mut values,
            matrix,
            Side::Lower,
            plain,
            Par::Seq,
            stack,
            Default::default(),
        )
        .map_err(too_large)?;

    let mut solve =
        |block: MatMut<f64>| factor.solve_in_place_with_conj(Conj::No, block, Par::Seq, stack);
    let (mut vectors, inverses) = dominant_vectors(count, wanted, &mut solve, cancel)?;
    for column in 0..wanted {
        let vector = vectors.col_as_slice_mut(column);
        let peak = vector.iter().fold(0.0f64, |a, &b| if b.abs() > a.abs() { b } else { a });
        vector.iter_mut().for_each(|x| *x *= peak.signum());
    }
    Ok((vectors, inverses.iter().map(|inverse| (1.0 / inverse - SHIFT * largest).max(0.0)).sum()))
}

/// The dominant eigenvectors and eigenvalues of `apply` among the vectors that sum to zero.
fn dominant_vectors(
    count: usize,
    wanted: usize,
    apply: &mut dyn FnMut(MatMut<f64>),
    cancel: &Cancel,
) -> Result<(Mat<f64>, Vec<f64>)> {
    let mut random = fastrand::Rng::with_seed(0);
    let mut basis = vec![(count as f64).sqrt().recip(); count];
    let mut block = Mat::from_fn(count, wanted, |_, _| random.f64() - 0.5);
    let mut projected = DMatrix::zeros(0, 0);
    loop {
        cancel.check()?;
        let old = projected.nrows();
        for column in 0..wanted.min(count - 1 - old) {
            extend(&mut basis, block.col_as_slice_mut(column), &mut random);
        }
        let size = basis.len() / count - 1;
        let q = MatRef::from_column_major_slice(&basis[count..], count, size);
        block = q.subcols(old, size - old).to_owned();
        apply(block.as_mut());
        let shares = remove_span(&basis, block.as_mut());
        projected.resize_mut(size, size, 0.0);
        for (new, other) in (old..size).flat_map(|new| (0..=new).map(move |other| (new, other))) {
            projected[(new, other)] = shares[(other + 1, new - old)];
        }

        let eigen = projected.clone().symmetric_eigen();
        let mut order: Vec<usize> = (0..size).collect();
        order.sort_by(|&a, &b| eigen.eigenvalues[b].total_cmp(&eigen.eigenvalues[a]));
        let values: Vec<f64> = order[..wanted].iter().map(|&i| eigen.eigenvalues[i]).collect();
        let mix = Mat::from_fn(size, wanted, |row, i| eigen.eigenvectors[(row, order[i])]);
        // What is left of the newest block outside the basis is each vector's whole residual.
        let residuals = product(block.as_ref(), mix.subrows(old, size - old));
        let found = (0..wanted).all(|i| residuals.col(i).norm_l2() <= TOLERANCE * values[i]);
        if found || size == count - 1 || size >= MOST_STEPS * wanted {
            return Ok((product(q, mix.as_ref()), values));
        }
    }
}

fn product(a: MatRef<f64>, b: MatRef<f64>) -> Mat<f64> {
    let mut product = Mat::zeros(a.nrows(), b.ncols());
    matmul(&mut product, Accum::Replace, a, b, 1.0, Par::Seq);
    product
}

/// Takes out of `block` what the orthonormal columns of `basis` span, and returns their shares.
fn remove_span(basis: &[f64], block: MatMut<f64>) -> Mat<f64> {
    let basis = MatRef::from_column_major_slice(basis, block.nrows(), basis.len() / block.nrows());
    let shares = product(basis.transpose(), block.as_ref());
    matmul(block, Accum::Add, basis, shares.as_ref(), -1.0, Par::Seq);
    shares
}

/// Adds to `basis` the part of `vector` that it lacks, or a random direction if there is none.
fn extend(basis: &mut Vec<f64>, vector: &mut [f64], random: &mut fastrand::Rng) {
    let length = |vector: &[f64]| vector.iter().map(|x| x * x).sum::<f64>().sqrt();
    loop {
        let (before, count) = (length(vector), vector.len());
        remove_span(basis, MatMut::from_column_major_slice_mut(vector, count, 1));
        let after = length(vector);
        // Where little was taken out, rounding has left nothing of the basis behind.
        if after > 0.5 * before {
            return basis.extend(vector.iter().map(|x| x / after));
        }
        if !after.is_normal() {
            vector.fill_with(|| random.f64() - 0.5);
        }
    }
}
