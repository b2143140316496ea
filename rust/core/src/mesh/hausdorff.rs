//! The modified Hausdorff distance (Dubuisson and Jain, 1994).

use fearless_simd::{dispatch, f64x8, prelude::*};
use fearless_simd_macros::simd;

use super::Point;
use super::tree::{Cloud, LANES, Nearest, Packet, Tree, load};
use crate::{Cancel, Result, ensure, parallel};

/// Up to this many pairs of points, sweeping along one axis beats building two trees.
const FEW_PAIRS: usize = 1 << 20;
const PACKETS_A_TASK: usize = 128;

/// The larger of the mean distances from each set's points to the nearest of the other's.
///
/// `a` and `b` hold rows of `dimensions` coordinates.
pub fn modified_hausdorff(a: &[f64], b: &[f64], dimensions: usize, cancel: &Cancel) -> Result<f64> {
    ensure!(
        dimensions > 0 && a.len() >= dimensions && b.len() >= dimensions,
        "a point set is empty: an empty set has no distance to another"
    );
    let pairs = (a.len() / dimensions).saturating_mul(b.len() / dimensions);
    let means = if dimensions > 3 || pairs <= FEW_PAIRS {
        let axis = widest_axis(a, dimensions);
        let [a, b] = [a, b].map(|rows| sorted(rows, dimensions, axis));
        [(&a, &b), (&b, &a)].map(|(from, to)| swept_mean(from, to, dimensions, cancel))
    } else {
        let tree = |rows: &[f64]| Tree::new(rows.chunks_exact(dimensions).map(padded), cancel);
        let (a, b) = parallel::join(|| tree(a), || tree(b));
        [mean_distance(&a.cloud, &b, cancel), mean_distance(&b.cloud, &a, cancel)]
    };
    cancel.check()?;
    Ok(means[0].max(means[1]))
}

/// Up to three coordinates as a point.
pub(super) fn padded(row: &[f64]) -> Point {
    [0, 1, 2].map(|axis| row.get(axis).copied().unwrap_or(0.0))
}

fn mean_distance(from: &Cloud, to: &Tree, cancel: &Cancel) -> f64 {
    let sums = parallel::map(0..from.packets.len().div_ceil(PACKETS_A_TASK), |task| {
        let first = task * PACKETS_A_TASK;
        let points = (from.order.len() - first * LANES).min(PACKETS_A_TASK * LANES);
        let packets = &from.packets[first..];
        dispatch!(crate::simd::level(), simd => distance_sum(simd, packets, points, to, cancel))
    });
    sums.iter().sum::<f64>() / from.order.len() as f64
}

#[simd]
fn distance_sum<S: Simd>(simd: S, from: &[Packet], points: usize, to: &Tree, stop: &Cancel) -> f64 {
    let (mut found, mut sum) = (Nearest::default(), 0.0);
    for (packet, first) in from.iter().zip((0..points).step_by(LANES)) {
        if stop.is_raised() {
            break;
        }
        to.nearest(simd, &load(simd, packet), &mut found);
        sum += found.squares.iter().take(points - first).map(|square| square.sqrt()).sum::<f64>();
    }
    sum
}

fn widest_axis(rows: &[f64], width: usize) -> usize {
    let step = width * (1 + rows.len() / width / 32);
    let spread =
        |axis| rows[axis..].iter().step_by(step).map(|x| (x - rows[axis]).abs()).sum::<f64>();
    (0..width).max_by(|&a, &b| spread(a).total_cmp(&spread(b))).unwrap_or(0)
}

/// The rows in rising order of `axis`, which is moved to the front.
fn sorted(rows: &[f64], width: usize, axis: usize) -> Vec<f64> {
    let mut order: Vec<(f64, &[f64])> =
        rows.chunks_exact(width).map(|row| (row[axis], row)).collect();
    order.sort_unstable_by(|a, b| a.0.total_cmp(&b.0));
    let mut sorted = vec![0.0; order.len() * width];
    for (place, (_, row)) in sorted.chunks_exact_mut(width).zip(order) {
        place.iter_mut().zip(row).for_each(|(place, x)| *place = *x);
        place.swap(0, axis);
    }
    sorted
}

fn swept_mean(from: &[f64], to: &[f64], width: usize, cancel: &Cancel) -> f64 {
    let length = PACKETS_A_TASK / 4 * LANES * width;
    let sums = parallel::map(from.chunks(length), |rows| {
        let packets = rows.chunks(LANES * width).take_while(|_| !cancel.is_raised());
        // A constant width lets the usual case unroll.
        dispatch!(crate::simd::level(), simd => match width {
            3 => sweep(simd, packets, to, &mut [[0.0; LANES]; 3]),
            _ => sweep(simd, packets, to, &mut vec![[0.0; LANES]; width]),
        })
    });
    sums.iter().sum::<f64>() / (from.len() / width) as f64
}

/// Sums the nearest distances, looking outwards along the first axis until it alone is too far.
#[inline(always)]
fn sweep<'a, S: Simd>(
    simd: S,
    packets: impl Iterator<Item = &'a [f64]>,
    to: &[f64],
    columns: &mut [[f64; LANES]],
) -> f64 {
    let (width, mut sum, mut start) = (columns.len(), 0.0, 0);
    for rows in packets {
        let count = rows.len() / width;
        for (axis, column) in columns.iter_mut().enumerate() {
            *column = std::array::from_fn(|i| rows[i.min(count - 1) * width + axis]);
        }
        while start + LANES * width < to.len() && to[start + LANES * width] < rows[0] {
            start += LANES * width;
        }
        let first = f64x8::load_array_ref(simd, &columns[0]);
        let mut best = f64x8::splat(simd, f64::INFINITY);
        for block in to[start..].chunks(LANES * width) {
            let gap = (-first + block[0]).max(0.0);
            if !(gap * gap).simd_lt(best).any_true() {
                break;
            }
            best = best.min(least_square(simd, columns, block));
        }
        for block in to[..start].rchunks(LANES * width) {
            let gap = first - block[block.len() - width];
            if !(gap * gap).simd_lt(best).any_true() {
                break;
            }
            best = best.min(least_square(simd, columns, block));
        }
        sum += best.sqrt().iter().take(count).sum::<f64>();
    }
    sum
}

#[inline(always)]
fn least_square<S: Simd>(simd: S, columns: &[[f64; LANES]], rows: &[f64]) -> f64x8<S> {
    let mut least = f64x8::splat(simd, f64::INFINITY);
    for row in rows.chunks_exact(columns.len()) {
        let mut square = f64x8::splat(simd, 0.0);
        for (column, &x) in columns.iter().zip(row) {
            let gap = f64x8::load_array_ref(simd, column) - x;
            square = gap.mul_add(gap, square);
        }
        least = least.min(square);
    }
    least
}
