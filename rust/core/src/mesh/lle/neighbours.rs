//! Each point's nearest neighbours in any number of dimensions, and their Gram matrix.

use std::ops::Range;

use faer::linalg::matmul::matmul;
use faer::linalg::matmul::triangular::{self, BlockStructure};
use faer::{Accum, Mat, Par};
use nalgebra::DMatrix;

use super::table::{Table, origin_of, varying_columns};
use super::{Weights, solve_weights};
use crate::mesh::hausdorff::padded;
use crate::mesh::tree::Tree;
use crate::{Cancel, Result, parallel};

/// Up to this many wide rows, all their products are kept: the local Gram matrices are among them.
const FEW_ROWS: usize = 2048;
const ROWS_A_TASK: usize = 64;
const COLUMNS_A_TASK: usize = 2048;
const COLUMNS_AT_ONCE: usize = 256;

/// Finds neighbours among some points, and the weights that rebuild a query from them.
pub enum Search {
    /// For up to three dimensions.
    Tree(Table, Tree),
    /// With the rows' squared lengths; their products are made a block at a time.
    Blocks(Table, Vec<f64>),
    /// Every row's product with every other. It serves only the points themselves as queries.
    AllProducts(Mat<f64>),
}

impl Search {
    /// The quickest search for the neighbours of the `rows` themselves.
    pub fn within(rows: &[&[f64]], cancel: &Cancel) -> Self {
        let (origin, columns) = (origin_of(rows), varying_columns(rows));
        if rows.len() <= FEW_ROWS && columns.len() >= 64 {
            return Self::AllProducts(all_products(rows, &origin, &columns, cancel));
        }
        Self::new(Table::new(rows, &origin, &columns), cancel)
    }

    pub fn new(table: Table, cancel: &Cancel) -> Self {
        if table.matrix().ncols() <= 3 {
            let tree = Tree::new(table.rows().map(padded), cancel);
            return Self::Tree(table, tree);
        }
        let squares = table.rows().map(|row| row.iter().map(|x| x * x).sum()).collect();
        Self::Blocks(table, squares)
    }

    /// The weights of `count` neighbours for each of `queries`, or for the points themselves.
    pub fn weights(
        &self,
        queries: Option<&Table>,
        count: usize,
        cancel: &Cancel,
    ) -> Result<Vec<Weights>> {
        let own = queries.is_none();
        let total = match self {
            Self::Tree(table, _) | Self::Blocks(table, _) => queries.unwrap_or(table).rows().len(),
            Self::AllProducts(products) => products.nrows(),
        };
        let mut weights = vec![Weights::new(); total];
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
                *weights = match self.gram(queries, query, &neighbours) {
                    gram if !own && gram[(0, 0)] == 0.0 => vec![(neighbours[0], 1.0)],
                    gram => solve_weights(&neighbours, gram),
                };
            }
        });
        cancel.check()?;
        Ok(weights)
    }

    fn nearest(&self, queries: Option<&Table>, rows: Range<usize>, k: usize) -> Vec<Vec<usize>> {
        match self {
            Self::Tree(table, tree) => {
                let mut found = vec![(0.0, 0); k];
                let search = |query| {
                    tree.k_nearest(padded(queries.unwrap_or(table).row(query)), &mut found);
                    found
                        .iter()
                        .map(|&(_, slot)| tree.cloud.order[slot as usize] as usize)
                        .collect()
                };
                rows.map(search).collect()
            }
            Self::Blocks(table, squares) => {
                let mut products = Mat::zeros(squares.len(), rows.len());
                let block = queries.unwrap_or(table).matrix().subrows(rows.start, rows.len());
                matmul(
                    &mut products,
                    Accum::Replace,
                    table.matrix(),
                    block.transpose(),
                    1.0,
                    Par::Seq,
                );
                (0..rows.len()).map(|i| least(squares, products.col_as_slice(i), k)).collect()
            }
            Self::AllProducts(products) => {
                let squares: Vec<f64> = (0..products.nrows()).map(|i| products[(i, i)]).collect();
                rows.map(|query| least(&squares, products.col_as_slice(query), k)).collect()
            }
        }
    }

    /// C of equation (2): the products of the neighbours' offsets from the query.
    fn gram(&self, queries: Option<&Table>, query: usize, neighbours: &[usize]) -> DMatrix<f64> {
        let k = neighbours.len();
        match self {
            Self::Tree(table, _) | Self::Blocks(table, _) => {
                let point = queries.unwrap_or(table).row(query);
                let offset = |axis: usize, i: usize| table.row(neighbours[i])[axis] - point[axis];
                let offsets = DMatrix::from_fn(point.len(), k, offset);
                offsets.tr_mul(&offsets)
            }
            Self::AllProducts(p) => {
                let entry = |a, b| p[(a, b)] - p[(a, query)] - p[(b, query)] + p[(query, query)];
                DMatrix::from_fn(k, k, |i, j| entry(neighbours[i], neighbours[j]))
            }
        }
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

/// A few columns are copied at a time, and multiplied while they are in the cache.
fn all_products(rows: &[&[f64]], origin: &[f64], columns: &[usize], cancel: &Cancel) -> Mat<f64> {
    use BlockStructure::{Rectangular, TriangularLower};
    let (count, tasks) = (rows.len(), columns.len().div_ceil(COLUMNS_A_TASK).min(8));
    let mut parts = parallel::map(columns.chunks(columns.len().div_ceil(tasks)), |columns| {
        let mut lower = Mat::zeros(count, count);
        for columns in columns.chunks(COLUMNS_AT_ONCE).take_while(|_| !cancel.is_raised()) {
            let block = parallel::serial(|| Table::new(rows, origin, columns));
            let (a, b, full) = (block.matrix(), block.matrix().transpose(), Rectangular);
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
