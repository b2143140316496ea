//! The rows of numbers that every learner reads.

use std::ops::Range;

use faer::MatRef;

use crate::{Result, ensure};

/// A borrowed row-major matrix.
#[derive(Debug, Clone, Copy)]
pub struct Table<'a> {
    values: &'a [f32],
    columns: usize,
}

impl<'a> Table<'a> {
    /// Views `values` as rows of `columns` numbers.
    pub fn new(values: &'a [f32], columns: usize) -> Result<Self> {
        ensure!(
            columns > 0 && values.len().is_multiple_of(columns),
            "{} numbers do not make rows of {columns}",
            values.len()
        );
        Ok(Self { values, columns })
    }

    /// How many rows it has.
    pub fn rows(&self) -> usize {
        self.values.len() / self.columns
    }

    /// How many columns it has.
    pub fn columns(&self) -> usize {
        self.columns
    }

    #[inline(always)]
    pub(super) fn row(&self, index: usize) -> &'a [f32] {
        &self.values[index * self.columns..][..self.columns]
    }

    pub(super) fn matrix(&self, rows: Range<usize>) -> MatRef<'a, f32> {
        as_matrix(&self.values[rows.start * self.columns..rows.end * self.columns], self.columns)
    }
}

/// `values` as rows of `columns`.
pub(crate) fn as_matrix(values: &[f32], columns: usize) -> MatRef<'_, f32> {
    MatRef::from_row_major_slice(values, values.len() / columns, columns)
}
