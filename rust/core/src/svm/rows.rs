//! The table of samples, and the two loops that training spends its time in.

use fearless_simd::{dispatch, f32x16, prelude::*};
use fearless_simd_macros::simd;

use crate::{Result, ensure};

/// Rows of features, each followed by one constant that is not stored.
#[derive(Debug, Clone, Copy)]
pub struct Table<'a> {
    values: &'a [f32],
    columns: usize,
    constant: f32,
}

impl<'a> Table<'a> {
    /// Views `values` as rows of `columns`. A `constant` of 0 fits no bias.
    pub fn new(values: &'a [f32], columns: usize, constant: f32) -> Result<Self> {
        ensure!(
            columns > 0 && values.len().is_multiple_of(columns),
            "{} values do not make rows of {columns}",
            values.len()
        );
        Ok(Self { values, columns, constant })
    }

    pub(super) fn len(&self) -> usize {
        self.values.len() / self.columns
    }

    /// The columns and the constant.
    pub(super) fn width(&self) -> usize {
        self.columns + 1
    }

    fn stored(&self, row: usize) -> &'a [f32] {
        &self.values[row * self.columns..][..self.columns]
    }

    /// A row with its constant, in double precision.
    pub(super) fn widen(&self, row: usize, out: &mut [f64]) {
        dispatch!(crate::simd::level(), _simd => {
            for (wide, &value) in out.iter_mut().zip(self.stored(row)) {
                *wide = value.into();
            }
        });
        out[self.columns] = self.constant.into();
    }

    pub(super) fn dot(&self, row: usize, weights: &[f32]) -> f64 {
        let sum = dispatch!(crate::simd::level(), simd => dot(simd, self.stored(row), weights));
        f64::from(sum + self.constant * weights[self.columns])
    }

    pub(super) fn squared_norm(&self, row: usize) -> f64 {
        let values = self.stored(row);
        let sum = dispatch!(crate::simd::level(), simd => dot(simd, values, values));
        f64::from(sum + self.constant * self.constant)
    }

    /// `weights += step · row`.
    pub(super) fn add(&self, row: usize, step: f32, weights: &mut [f32]) {
        dispatch!(crate::simd::level(), _simd => {
            for (weight, value) in weights.iter_mut().zip(self.stored(row)) {
                *weight += step * value;
            }
        });
        weights[self.columns] += step * self.constant;
    }
}

/// The dot product of `a` with the start of `b`.
#[simd]
fn dot<S: Simd>(simd: S, a: &[f32], b: &[f32]) -> f32 {
    let ((a, a_rest), (b, b_rest)) = (a.as_chunks::<16>(), b[..a.len()].as_chunks::<16>());
    let load = |values| f32x16::load_array_ref(simd, values);
    let (mut even, mut odd) = (f32x16::splat(simd, 0.0), f32x16::splat(simd, 0.0));
    for (a, b) in a.iter().zip(b) {
        (even, odd) = (odd, load(a).mul_add(load(b), even));
    }
    (even + odd).reduce_sum() + a_rest.iter().zip(b_rest).map(|(a, b)| a * b).sum::<f32>()
}
