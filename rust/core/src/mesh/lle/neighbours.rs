//! Each point's nearest neighbours in any number of dimensions, and their Gram matrix.

use std::ops::Range;

use faer::linalg::matmul::matmul;
use faer::linalg::matmul::triangular::{self, BlockStructure};
use faer::{Accum, Mat, MatRef, Par};
use nalgebra::DMatrix;

use super::{Weights, solve_weights};
use crate::mesh::hausdorff::padded;
use crate::mesh::tree::Tree;
use crate::{Cancel, Result, parallel};

/// Up to this many wide rows, all their products are kept: the local Gram matrices are among them.
const FEW_ROWS: usize = 2048;
const ROWS_A_TASK: usize = 64;
const COLUMNS_A_TASK: usize = 2048;

/// Points about their mean, so that their products do not cancel.
pub struct Table {
    values: Vec<f64>,
    width: usize,
}

impl Table {
    /// The `columns` of `rows`, about the mean of `reference`.
    pub fn new(rows: &[&[f64]], reference: &[&[f64]], columns: &[Range<usize>]) -> Self {
        // Any origin among the points will do, so a sample of them gives the mean.
        let sample = reference.iter().step_by(1 + reference.len() / 64);
        let mean_of =
            |column| sample.clone().map(|row| row[column]).sum::<f64>() / sample.len() as f64;
        let origin: Vec<f64> = (0..reference[0].len()).map(mean_of).collect();
        let width = columns.iter().map(Range::len).sum();
        let mut values = vec![0.0; rows.len() * width];
        parallel::for_chunks(&mut values, width, |index, mut out| {
            for run in columns {
                let offsets =
                    rows[index][run.clone()].iter().zip(&origin[run.clone()]).map(|(x, o)| x - o);
                let own = out.split_off_mut(..run.len()).expect("the runs add up to the width");
                own.iter_mut().zip(offsets).for_each(|(value, offset)| *value = offset);
            }
        });
        Self { values, width }
    }

    fn rows(&self) -> std::slice::ChunksExact<'_, f64> {
        self.values.chunks_exact(self.width)
    }

    fn row(&self, index: usize) -> &[f64] {
        &self.values[index * self.width..][..self.width]
    }

    fn matrix(&self) -> MatRef<'_, f64> {
        MatRef::from_row_major_slice(&self.values, self.rows().len(), self.width)
    }
}

/// The runs of columns in which `rows` differ. The others, such as the margins of images, add
/// nothing to any distance between them.
pub fn varying_columns(rows: &[&[f64]]) -> Vec<Range<usize>> {
    let mut spread = vec![0.0; rows[0].len()];
    parallel::for_chunks(&mut spread, 256, |task, spread| {
        for row in rows {
            // Most columns differ within the first few rows.
            if !spread.contains(&0.0) {
                break;
            }
            let pairs = row[task * 256..].iter().zip(&rows[0][task * 256..]);
            spread.iter_mut().zip(pairs).for_each(|(sum, (x, y))| *sum += (x - y).abs());
        }
    });
    let mut runs: Vec<Range<usize>> = Vec::new();
    for column in (0..spread.len()).filter(|&column| spread[column] != 0.0) {
        match runs.last_mut() {
            Some(run) if run.end == column => run.end += 1,
            _ => runs.push(column..column + 1),
        }
    }
    runs
}

pub struct Search<'a> {
    table: &'a Table,
    method: Method,
}

enum Method {
    /// For up to three dimensions.
    Tree(Tree),
    /// Every row's product with every other.
    AllProducts(Mat<f64>),
    /// The rows' squared lengths; their products are made a block at a time.
    Blocks(Vec<f64>),
}

impl<'a> Search<'a> {
    /// Prepares to find neighbours in `table`, for its own rows if `within` and else for others.
    pub fn new(table: &'a Table, within: bool, cancel: &Cancel) -> Self {
        let method = if table.width <= 3 {
            Method::Tree(Tree::new(table.rows().map(padded), cancel))
        } else if within && table.rows().len() <= FEW_ROWS && table.width >= 64 {
            Method::AllProducts(all_products(table.matrix(), cancel))
        } else {
            Method::Blocks(table.rows().map(|row| row.iter().map(|x| x * x).sum()).collect())
        };
        Self { table, method }
    }

    /// The weights of `count` neighbours for each of `queries`, or for the table's own rows.
    pub fn weights(
        &self,
        queries: Option<&Table>,
        count: usize,
        cancel: &Cancel,
    ) -> Result<Vec<Weights>> {
        let (own, queries) = (queries.is_none(), queries.unwrap_or(self.table));
        let mut weights = vec![Weights::new(); queries.rows().len()];
        parallel::for_chunks(&mut weights, ROWS_A_TASK, |task, weights| {
            if cancel.is_raised() {
                return;
            }
            let first = task * ROWS_A_TASK;
            let found =
                self.nearest(queries, first..first + weights.len(), count + usize::from(own));
            for ((weights, mut neighbours), query) in weights.iter_mut().zip(found).zip(first..) {
                neighbours.retain(|&other| !own || other != query);
                neighbours.truncate(count);
                *weights = match neighbours[0] {
                    same if !own && self.table.row(same) == queries.row(query) => vec![(same, 1.0)],
                    _ => solve_weights(&neighbours, self.gram(queries, query, &neighbours)),
                };
            }
        });
        cancel.check()?;
        Ok(weights)
    }

    fn nearest(&self, queries: &Table, rows: Range<usize>, k: usize) -> Vec<Vec<usize>> {
        let table = self.table.matrix();
        match &self.method {
            Method::Tree(tree) => {
                let mut found = vec![(0.0, 0); k];
                let search = |query| {
                    tree.k_nearest(padded(queries.row(query)), &mut found);
                    found
                        .iter()
                        .map(|&(_, slot)| tree.cloud.order[slot as usize] as usize)
                        .collect()
                };
                rows.map(search).collect()
            }
            Method::AllProducts(products) => {
                let squares: Vec<f64> = (0..table.nrows()).map(|i| products[(i, i)]).collect();
                rows.map(|query| least(&squares, products.col_as_slice(query), k)).collect()
            }
            Method::Blocks(squares) => {
                let mut products = Mat::zeros(table.nrows(), rows.len());
                let block = queries.matrix().subrows(rows.start, rows.len());
                matmul(&mut products, Accum::Replace, table, block.transpose(), 1.0, Par::Seq);
                (0..rows.len()).map(|i| least(squares, products.col_as_slice(i), k)).collect()
            }
        }
    }

    /// C of equation (2): the products of the neighbours' offsets from the query.
    fn gram(&self, queries: &Table, query: usize, neighbours: &[usize]) -> DMatrix<f64> {
        let k = neighbours.len();
        if let Method::AllProducts(p) = &self.method {
            let entry = |a, b| p[(a, b)] - p[(a, query)] - p[(b, query)] + p[(query, query)];
            return DMatrix::from_fn(k, k, |i, j| entry(neighbours[i], neighbours[j]));
        }
        let origin = queries.row(query);
        let offset = |axis: usize, i: usize| self.table.row(neighbours[i])[axis] - origin[axis];
        let offsets = DMatrix::from_fn(origin.len(), k, offset);
        offsets.tr_mul(&offsets)
    }
}

/// The `k` rows nearest to a query, nearest first, given their squared lengths and products with it.
fn least(squares: &[f64], products: &[f64], k: usize) -> Vec<usize> {
    // The k-th least of a sample bounds the answer, and spares most of the insertions.
    let stride = (squares.len() / (8 * k)).clamp(1, 16);
    let distance = |row: usize| squares[row] - 2.0 * products[row];
    let mut sample: Vec<f64> = (0..squares.len()).step_by(stride).map(distance).collect();
    let mut worst = sample.select_nth_unstable_by(k - 1, f64::total_cmp).1.next_up();
    let mut best = vec![(worst, 0); k];
    for (row, (square, product)) in squares.iter().zip(products).enumerate() {
        let distance = square - 2.0 * product;
        if distance < worst {
            let place = best.partition_point(|&(other, _)| other <= distance);
            best[place..].rotate_right(1);
            best[place] = (distance, row);
            worst = best[k - 1].0;
        }
    }
    best.into_iter().map(|(_, row)| row).collect()
}

fn all_products(table: MatRef<f64>, cancel: &Cancel) -> Mat<f64> {
    use BlockStructure::{Rectangular, TriangularLower};
    let (count, width) = table.shape();
    let tasks = width.div_ceil(COLUMNS_A_TASK).min(8);
    let mut parts = parallel::map(0..tasks, |task| {
        let (mut lower, end) = (Mat::zeros(count, count), width * (task + 1) / tasks);
        for first in (width * task / tasks..end).step_by(COLUMNS_A_TASK) {
            let a = table.subcols(first, COLUMNS_A_TASK.min(end - first));
            if !cancel.is_raised() {
                let (b, full) = (a.transpose(), Rectangular);
                triangular::matmul(
                    &mut lower,
                    TriangularLower,
                    Accum::Add,
                    a,
                    full,
                    b,
                    full,
                    1.0,
                    Par::Seq,
                );
            }
        }
        lower
    });
    let mut products = parts.swap_remove(0);
    for column in 0..count {
        for row in column..count {
            products[(row, column)] += parts.iter().map(|part| part[(row, column)]).sum::<f64>();
            products[(column, row)] = products[(row, column)];
        }
    }
    products
}
