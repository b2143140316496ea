//! Products of tall single-precision tables. Sums over many rows are finished in double precision.

use std::ops::Range;

use faer::linalg::matmul::triangular::BlockStructure::{Rectangular, TriangularLower};
use faer::linalg::matmul::{matmul, triangular};
use faer::{Accum, MatMut, MatRef, Par};
use fearless_simd::{Simd, dispatch};
use fearless_simd_macros::simd;

use super::{Table, as_matrix};
use crate::{Cancel, Result, ensure, parallel};

/// Rows that are multiplied while they are in the cache.
const BLOCK_ROWS: usize = 256;
/// The same for the Gram matrix, whose running sum is read and written once for each block.
const GRAM_ROWS: usize = 1024;

/// What is done to each row of a product while it is in the cache.
#[derive(Debug, Clone, Copy, Default)]
pub struct Finish<'a> {
    /// Added to the row, unless it is empty.
    pub bias: &'a [f32],
    /// Whether what is negative after adding the bias becomes zero.
    pub rectify: bool,
}

/// Writes `left · right` to `out`, row-major.
pub fn product(
    left: Table,
    right: Table,
    finish: Finish,
    out: &mut [f32],
    cancel: &Cancel,
) -> Result<()> {
    ensure!(
        left.columns() == right.rows(),
        "{} columns meet {} rows",
        left.columns(),
        right.rows()
    );
    ensure!(out.len() == left.rows() * right.columns(), "the output has the wrong size");
    ensure!([0, right.columns()].contains(&finish.bias.len()), "the bias has the wrong size");
    let floor = if finish.rectify { 0.0 } else { f32::NEG_INFINITY };
    parallel::for_chunks(out, BLOCK_ROWS * right.columns(), |block, out| {
        if cancel.is_raised() {
            return;
        }
        let (start, rows) = (block * BLOCK_ROWS, out.len() / right.columns());
        multiply(out, left.matrix(start..start + rows), right.matrix(0..right.rows()));
        if !finish.bias.is_empty() {
            dispatch!(crate::simd::level(), simd => add_bias(simd, out, finish.bias, floor));
        }
    });
    cancel.check()
}

#[simd]
fn add_bias<S: Simd>(_: S, rows: &mut [f32], bias: &[f32], floor: f32) {
    for row in rows.chunks_exact_mut(bias.len()) {
        row.iter_mut().zip(bias).for_each(|(value, bias)| *value = (*value + bias).max(floor));
    }
}

/// The squared distance from `query` to each row of `examples`, which are as long as it is.
pub fn squared_distances(examples: &[i8], query: &[i8]) -> Result<Vec<f32>> {
    ensure!(
        (1..=1 << 15).contains(&query.len()) && examples.len().is_multiple_of(query.len()),
        "the examples must be rows as long as the query, of 1 to 32,768 numbers"
    );
    Ok(dispatch!(crate::simd::level(), simd => byte_distances(simd, examples, query)))
}

#[simd]
fn byte_distances<S: Simd>(_: S, examples: &[i8], query: &[i8]) -> Vec<f32> {
    let mut distances = vec![0.0; examples.len() / query.len()];
    for (distance, example) in distances.iter_mut().zip(examples.chunks_exact(query.len())) {
        let mut total = 0;
        for (&a, &b) in example.iter().zip(query) {
            let step = i32::from(i16::from(a) - i16::from(b));
            total += step * step;
        }
        *distance = total as f32;
    }
    distances
}

/// `tableᵀ · vector`, for a number in `vector` for each row.
pub(super) fn transposed_product(
    table: Table,
    vector: &[f32],
    cancel: &Cancel,
) -> Result<Vec<f64>> {
    let vector = Table::new(vector, 1)?;
    sum_over_rows(table.rows(), table.columns(), cancel, &|rows, sum| {
        multiply(sum, table.matrix(rows.clone()).transpose(), vector.matrix(rows));
    })
}

/// `tableᵀ · diag(weights) · table`, for weights that are not negative.
pub fn gram(table: Table, weights: &[f32], cancel: &Cancel) -> Result<Vec<f64>> {
    ensure!(weights.len() == table.rows(), "give a weight for each of {} rows", table.rows());
    let size = table.columns();
    let mut gram = sum_over_rows(table.rows(), size * size, cancel, &|rows, sum| {
        let mut scaled = Vec::with_capacity(GRAM_ROWS.min(rows.len()) * size);
        for start in rows.clone().step_by(GRAM_ROWS).take_while(|_| !cancel.is_raised()) {
            scaled.clear();
            for (row, weight) in (start..rows.end).zip(&weights[start..]).take(GRAM_ROWS) {
                let root = weight.sqrt();
                scaled.extend(table.row(row).iter().map(|value| value * root));
            }
            let scaled = as_matrix(&scaled, size);
            triangular::matmul(
                MatMut::from_column_major_slice_mut(sum, size, size),
                TriangularLower,
                Accum::Add,
                scaled.transpose(),
                Rectangular,
                scaled,
                Rectangular,
                1.0,
                Par::Seq,
            );
        }
    })?;
    for row in 1..size {
        for column in 0..row {
            gram[row * size + column] = gram[column * size + row];
        }
    }
    Ok(gram)
}

/// `out = left × right`, row-major, on one thread so that the sums have one order.
pub(crate) fn multiply(out: &mut [f32], left: MatRef<f32>, right: MatRef<f32>) {
    let out = MatMut::from_column_major_slice_mut(out, right.ncols(), left.nrows());
    matmul(out, Accum::Replace, right.transpose(), left.transpose(), 1.0, Par::Seq);
}

type Term<'a> = &'a (dyn Fn(Range<usize>, &mut [f32]) + Sync);

/// Adds up `term` over pieces of the rows, whose bounds do not depend on the number of threads.
fn sum_over_rows(rows: usize, length: usize, cancel: &Cancel, term: Term) -> Result<Vec<f64>> {
    let piece = rows.div_ceil(8 * rows.div_ceil(8 * 4096).max(1)).max(2 * BLOCK_ROWS);
    let starts: Vec<usize> = (0..rows).step_by(piece).collect();
    let mut total = vec![0.0; length];
    // Long terms go in waves, which bounds the memory and the wait for Ctrl-C.
    for wave in starts.chunks(parallel::threads().max((1 << 21) / length).min(256)) {
        cancel.check()?;
        let terms = parallel::map(wave, |&start| {
            let mut sum = vec![0.0; length];
            term(start..rows.min(start + piece), &mut sum);
            sum
        });
        for term in terms {
            total.iter_mut().zip(term).for_each(|(total, part)| *total += f64::from(part));
        }
    }
    cancel.check().map(|()| total)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_gram_matrix_is_the_weighted_sum_of_outer_products() {
        let mut random = fastrand::Rng::with_seed(0);
        let values: Vec<f32> = (0..1300 * 5).map(|_| random.f32() - 0.5).collect();
        let weights: Vec<f32> = (0..1300).map(|_| random.f32()).collect();
        let found = gram(Table::new(&values, 5).unwrap(), &weights, &Cancel::default()).unwrap();
        for (index, found) in found.into_iter().enumerate() {
            let terms = values.chunks(5).zip(&weights);
            let wanted: f32 = terms.map(|(row, w)| w * row[index / 5] * row[index % 5]).sum();
            assert!((found - f64::from(wanted)).abs() < 1e-3);
        }
    }
}
