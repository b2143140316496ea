//! The samples as the solvers see them.

use fearless_simd::dispatch;

use crate::learn::Table;
use crate::learn::vectors::{add, dot};

/// The rows of a table, each followed by one constant that is not stored.
#[derive(Clone, Copy)]
pub struct Rows<'a> {
    pub stored: Table<'a>,
    pub constant: f32,
}

impl Rows<'_> {
    pub fn len(&self) -> usize {
        self.stored.rows()
    }

    /// The columns and the constant.
    pub fn width(&self) -> usize {
        self.stored.columns() + 1
    }

    /// A row with its constant, in double precision.
    pub fn widen(&self, row: usize, out: &mut [f64]) {
        dispatch!(crate::simd::level(), _simd => {
            for (wide, &value) in out.iter_mut().zip(self.stored.row(row)) {
                *wide = value.into();
            }
        });
        out[self.stored.columns()] = self.constant.into();
    }

    pub fn dot(&self, row: usize, weights: &[f32]) -> f64 {
        f64::from(
            dot(self.stored.row(row), weights) + self.constant * weights[self.stored.columns()],
        )
    }

    pub fn squared_norm(&self, row: usize) -> f64 {
        f64::from(dot(self.stored.row(row), self.stored.row(row)) + self.constant * self.constant)
    }

    /// `weights += step · row`.
    pub fn add(&self, row: usize, step: f32, weights: &mut [f32]) {
        add(weights, step, self.stored.row(row));
        weights[self.stored.columns()] += step * self.constant;
    }
}
