//! The modified Hausdorff distance (Dubuisson and Jain, 1994).

use fearless_simd::{dispatch, f64x8, prelude::*};
use fearless_simd_macros::simd;

use super::Point;
use super::tree::{Cloud, LANES, Nearest, Packet, Tree, load};
use crate::{Cancel, Result, ensure, parallel};

/// Up to this many pairs of points, trying them all beats building two trees.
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
        dispatch!(crate::simd::level(), simd => all_pairs(simd, a, b, dimensions, cancel))
    } else {
        let tree = |rows: &[f64]| Tree::new(rows.chunks_exact(dimensions).map(padded));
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
    let sums = parallel::map(from.packets.len().div_ceil(PACKETS_A_TASK), |task| {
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

#[simd]
fn all_pairs<S: Simd>(simd: S, a: &[f64], b: &[f64], width: usize, cancel: &Cancel) -> [f64; 2] {
    const ROWS: usize = 4;
    let (a_count, b_count) = (a.len() / width, b.len() / width);
    // Copies of the last point fill both sets up, and change no least distance.
    let columns: Vec<[f64; LANES]> = (0..b_count.div_ceil(LANES) * width)
        .map(|i| (i / width * LANES, i % width))
        .map(|(row, axis)| std::array::from_fn(|i| b[(row + i).min(b_count - 1) * width + axis]))
        .collect();
    let mut from_b = vec![[f64::INFINITY; LANES]; b_count.div_ceil(LANES)];
    let (mut rows, mut a_sum) = (vec![[0.0; ROWS]; width], 0.0);
    for first in (0..a_count).step_by(ROWS).take_while(|_| !cancel.is_raised()) {
        for (axis, row) in rows.iter_mut().enumerate() {
            *row = std::array::from_fn(|i| a[(first + i).min(a_count - 1) * width + axis]);
        }
        let mut from_a = [f64x8::splat(simd, f64::INFINITY); ROWS];
        for (group, least) in columns.chunks_exact(width).zip(&mut from_b) {
            let mut squares = [f64x8::splat(simd, 0.0); ROWS];
            for (column, row) in group.iter().zip(&rows) {
                for i in 0..ROWS {
                    let gap = f64x8::load_array_ref(simd, column) - row[i];
                    squares[i] = gap.mul_add(gap, squares[i]);
                }
            }
            let mut nearest = f64x8::load_array_ref(simd, least);
            for i in 0..ROWS {
                from_a[i] = from_a[i].min(squares[i]);
                nearest = nearest.min(squares[i]);
            }
            nearest.store_array(least);
        }
        for squares in from_a.iter().take(a_count - first) {
            a_sum += squares.reduce_min().sqrt();
        }
    }
    let b_sum: f64 = from_b.as_flattened()[..b_count].iter().map(|square| square.sqrt()).sum();
    [a_sum / a_count as f64, b_sum / b_count as f64]
}
