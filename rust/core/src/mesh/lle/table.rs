//! Points about their mean, so that their products do not cancel.

use faer::MatRef;

use crate::parallel;

pub struct Table {
    values: Vec<f64>,
    width: usize,
}

impl Table {
    /// The `columns` of `rows`, less those of `origin`.
    pub fn new(rows: &[&[f64]], origin: &[f64], columns: &[usize]) -> Self {
        let runs: Vec<_> = columns.chunk_by(|a, b| a + 1 == *b).collect();
        let mut values = vec![0.0; rows.len() * columns.len()];
        parallel::for_chunks(&mut values, columns.len(), |index, mut out| {
            for run in &runs {
                let own = out.split_off_mut(..run.len()).expect("the runs add up to the width");
                let pairs = rows[index][run[0]..].iter().zip(&origin[run[0]..]);
                own.iter_mut().zip(pairs).for_each(|(value, (x, centre))| *value = x - centre);
            }
        });
        Self { values, width: columns.len() }
    }

    pub fn rows(&self) -> std::slice::ChunksExact<'_, f64> {
        self.values.chunks_exact(self.width)
    }

    pub fn row(&self, index: usize) -> &[f64] {
        &self.values[index * self.width..][..self.width]
    }

    pub fn matrix(&self) -> MatRef<'_, f64> {
        MatRef::from_row_major_slice(&self.values, self.rows().len(), self.width)
    }
}

/// Any origin among the points will do, so this is the mean of a sample of them.
pub fn origin_of(rows: &[&[f64]]) -> Vec<f64> {
    let (sample, mut sums) = (rows.iter().step_by(1 + rows.len() / 64), vec![0.0; rows[0].len()]);
    sample.clone().for_each(|row| sums.iter_mut().zip(*row).for_each(|(sum, x)| *sum += x));
    sums.iter().map(|sum| sum / sample.len() as f64).collect()
}

/// The columns in which `rows` differ. The others, such as the margins of images, add nothing to
/// any distance between them.
pub fn varying_columns(rows: &[&[f64]]) -> Vec<usize> {
    let all = 0..rows[0].len();
    let mut constant: Vec<_> = all.clone().zip(rows[0].iter().copied()).collect();
    for row in rows {
        if constant.iter().any(|&(column, value)| row[column] != value) {
            constant.retain(|&(column, value)| row[column] == value);
        }
    }
    all.filter(|column| constant.binary_search_by_key(column, |entry| entry.0).is_err()).collect()
}
