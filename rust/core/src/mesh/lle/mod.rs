//! Locally linear embedding (Roweis and Saul, 2000), numbered as in Lee and Yun (2009).
//!
//! Tables are rows of `f64`. Equal rows are embedded once, since copies would fill each other's
//! neighbourhoods and cut themselves off from the rest.

mod eigen;
mod neighbours;
mod table;

use std::cmp::Ordering;

use faer::sparse::{SparseColMat, SymbolicSparseColMat};
use nalgebra::{DMatrix, DVector};

use crate::{Cancel, Error, Result, ensure, parallel};
use neighbours::Search;
use table::{Table, origin_of};

/// The most neighbours that a point may have.
pub const MOST_NEIGHBOURS: usize = 1024;
/// This share of a local Gram matrix's trace is added to its diagonal.
const REGULARISATION: f64 = 1e-3;
/// From this many points on, the factorisation can take a tenth of a second.
const MANY_POINTS: usize = 1500;

/// What to embed into, and from how many neighbours.
#[derive(Debug, Clone, Copy)]
pub struct Settings {
    /// Neighbours that rebuild each point.
    pub neighbours: usize,
    /// Whether to double them until their graph is connected, where it would be refused.
    pub widen: bool,
    /// Columns of the embedding.
    pub components: usize,
}

/// The result of [`lle`].
#[derive(Debug, Clone)]
pub struct Embedding {
    /// A row of `components` for each point. Each column's largest entry is positive.
    pub points: Vec<f64>,
    /// The rows that were embedded: the first of each set of equal ones.
    pub distinct: Vec<usize>,
    /// How many neighbours were used.
    pub neighbours: usize,
    /// The cost (4) that is left.
    pub error: f64,
}

/// Embeds the rows of `points`, each of `width` numbers.
pub fn lle(
    points: &[f64],
    width: usize,
    settings: &Settings,
    cancel: &Cancel,
) -> Result<Embedding> {
    let Settings { mut neighbours, widen, components } = *settings;
    ensure!(width > 0 && components > 0, "points and their embedding need at least one column");
    ensure!((1..=MOST_NEIGHBOURS).contains(&neighbours), "use 1 to {MOST_NEIGHBOURS} neighbours");
    let rows: Vec<&[f64]> = points.chunks_exact(width).collect();
    let (distinct, places) = distinct_rows(&rows);
    let count = distinct.len();
    ensure!(
        count > components,
        "{count} sample(s) that differ are too few for {components} components: give more points"
    );
    let rows: Vec<&[f64]> = distinct.iter().map(|&row| rows[row]).collect();
    let search = Search::within(&rows, cancel);

    // (1) to (3): the weights that best rebuild each point from its neighbours.
    let weights = loop {
        neighbours = neighbours.min(count - 1);
        let weights = search.weights(None, neighbours, cancel)?;
        let parts = count_parts(&weights);
        if parts == 1 {
            break weights;
        }
        ensure!(
            widen && 2 * neighbours <= MOST_NEIGHBOURS,
            "the neighbour graph is disconnected, in {parts} parts with {neighbours} neighbours: \
             raise n_neighbors, or embed each cluster alone"
        );
        neighbours *= 2;
    };
    // (4): the points that the same weights rebuild best are M's least eigenvectors but one.
    let cost = cost_matrix(&weights, cancel)?;
    let least = move |cancel: &Cancel| eigen::least_vectors(cost, components, cancel);
    let (vectors, error) = cancel.oversee(count >= MANY_POINTS, least)?;
    let row = |&place: &usize| vectors.row(place).iter().copied();
    Ok(Embedding { points: places.iter().flat_map(row).collect(), distinct, neighbours, error })
}

/// Places `queries` in the `embedding` of the distinct rows `points`, by their neighbours there.
pub fn transform(
    points: &[f64],
    embedding: &[f64],
    queries: &[f64],
    width: usize,
    neighbours: usize,
    cancel: &Cancel,
) -> Result<Vec<f64>> {
    let count = points.len().checked_div(width).unwrap_or(0);
    ensure!((1..=count.min(MOST_NEIGHBOURS)).contains(&neighbours), "too many neighbours");
    let components = embedding.len() / count;
    let [points, queries] =
        [points, queries].map(|all| all.chunks_exact(width).collect::<Vec<_>>());
    let (origin, columns) = (origin_of(&points), Vec::from_iter(0..width));
    let [table, queries] = [points, queries].map(|rows| Table::new(&rows, &origin, &columns));
    let weights = Search::new(table, cancel).weights(Some(&queries), neighbours, cancel)?;
    let blend = |row: &Weights, column: usize| -> f64 {
        row.iter().map(|&(other, weight)| weight * embedding[other * components + column]).sum()
    };
    Ok(weights.iter().flat_map(|row| (0..components).map(move |i| blend(row, i))).collect())
}

/// One point's neighbours and their weights.
type Weights = Vec<(usize, f64)>;

/// Equation (3), from the local Gram matrix C of (2).
fn solve_weights(neighbours: &[usize], mut gram: DMatrix<f64>) -> Weights {
    let count = neighbours.len();
    let ridge = if gram.trace() > 0.0 { REGULARISATION * gram.trace() } else { REGULARISATION };
    (0..count).for_each(|i| gram[(i, i)] += ridge);
    let mut weights = DVector::repeat(count, 1.0);
    if let Some(factor) = gram.cholesky() {
        factor.solve_mut(&mut weights);
    }
    let total = weights.sum();
    neighbours.iter().zip(&weights).map(|(&other, weight)| (other, weight / total)).collect()
}

/// The lower triangle of M = (I - W)ᵀ(I - W).
fn cost_matrix(weights: &[Weights], cancel: &Cancel) -> Result<SparseColMat<u32, f64>> {
    let count = weights.len();
    let mut users = vec![Weights::new(); count];
    for (point, row) in weights.iter().enumerate() {
        users[point].reserve(row.len());
        row.iter().for_each(|&(other, weight)| users[other].push((point, weight)));
    }
    // `sums` is NaN in the rows that the column has not reached.
    let column = |sums: &mut Vec<f64>, column: usize| {
        let mut rows = Vec::new();
        for &(point, factor) in [(column, -1.0)].iter().chain(&users[column]) {
            let terms = weights[point].iter().copied().chain([(point, -1.0)]);
            for (row, weight) in terms.filter(|&(row, _)| row >= column) {
                if sums[row].is_nan() {
                    sums[row] = 0.0;
                    rows.push(row as u32);
                }
                sums[row] += factor * weight;
            }
        }
        rows.sort_unstable();
        let values: Vec<f64> =
            rows.iter().map(|&row| std::mem::replace(&mut sums[row as usize], f64::NAN)).collect();
        (rows, values)
    };
    let columns = parallel::map_with(
        0..count,
        || vec![f64::NAN; count],
        |sums, index| cancel.check().map(|()| column(sums, index)),
    );
    let (mut starts, mut rows, mut values) = (vec![0], Vec::new(), Vec::new());
    for column in columns {
        let (own_rows, own_values) = column?;
        rows.extend(own_rows);
        values.extend(own_values);
        starts.push(u32::try_from(rows.len()).map_err(too_large)?);
    }
    Ok(SparseColMat::new(
        SymbolicSparseColMat::new_checked(count, count, starts, None, rows),
        values,
    ))
}

fn too_large(_: impl Sized) -> Error {
    Error::Invalid("the neighbour graph is too large to factor: use fewer points".into())
}

/// The first of each set of equal rows, and for every row the place of its set among those.
fn distinct_rows(rows: &[&[f64]]) -> (Vec<usize>, Vec<usize>) {
    let mut order: Vec<usize> = (0..rows.len()).collect();
    // Images begin with a margin, and differ sooner from the middle on.
    let key = |row: usize| (&rows[row][rows[row].len() / 2..], rows[row]);
    order.sort_by(|&a, &b| key(a).partial_cmp(&key(b)).unwrap_or(Ordering::Equal));
    let mut first = vec![0; rows.len()];
    for equal in order.chunk_by(|&a, &b| key(a) == key(b)) {
        equal.iter().for_each(|&row| first[row] = equal[0]);
    }
    let distinct: Vec<usize> = (0..rows.len()).filter(|&row| first[row] == row).collect();
    let places = first.iter().map(|&row| distinct.partition_point(|&other| other < row)).collect();
    (distinct, places)
}

/// The number of connected parts of the neighbour graph.
fn count_parts(weights: &[Weights]) -> usize {
    fn root(parents: &mut [usize], mut point: usize) -> usize {
        while parents[point] != point {
            parents[point] = parents[parents[point]];
            point = parents[point];
        }
        point
    }
    let mut parents: Vec<usize> = (0..weights.len()).collect();
    for (point, row) in weights.iter().enumerate() {
        for &(other, _) in row {
            let (a, b) = (root(&mut parents, point), root(&mut parents, other));
            parents[a.max(b)] = a.min(b);
        }
    }
    parents.iter().enumerate().filter(|&(point, &parent)| point == parent).count()
}
