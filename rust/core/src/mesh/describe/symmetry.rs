//! The 48 ways to order and flip three axes, and a layout that tries them all at once.
//!
//! Each way moves a feature to another of its orbit. So features are stored by orbit, order and
//! flip, and the eight flips go through a Hadamard transform. That turns their correlation into a
//! product, lane by lane, and comparing in all 48 ways costs six dot products.

use std::collections::BTreeMap;
use std::sync::LazyLock;

use super::cues::{Key, keys};

/// 39 for the views, 18 for the grid, and an empty one to make them pair up.
pub const ORBITS: usize = 58;
/// Five numbers an orbit, filled up to whole vectors.
pub const SUMMARY: usize = (5 * ORBITS).next_multiple_of(16);
const ORDERS: [[usize; 3]; 6] = [[0, 1, 2], [0, 2, 1], [1, 0, 2], [1, 2, 0], [2, 0, 1], [2, 1, 0]];

/// For each orbit, the feature that each order and flip moves its first feature to.
static MEMBERS: LazyLock<Vec<[usize; 48]>> = LazyLock::new(|| {
    let keys = keys();
    let numbers: BTreeMap<Key, usize> = keys.iter().copied().zip(0..).collect();
    let orbit = |key: &Key| -> [usize; 48] {
        std::array::from_fn(|way| {
            let sign = |axis: usize| 1 - 2 * (way >> axis & 1) as i8;
            let [side, place, line] =
                key.map(|v| [0, 1, 2].map(|i| sign(i) * v[ORDERS[way / 8][i]]));
            // The grid's lines have no sign.
            let found = numbers.get(&[side, place, line]);
            *found.unwrap_or_else(|| &numbers[&[side, place, line.map(|x| -x)]])
        })
    };
    keys.iter().map(orbit).filter(|members| members.iter().min() == members.first()).collect()
});

/// Where a number lies: two orbits share each pair of lanes, for the 16-bit dot product.
pub const fn place(orbit: usize, order: usize, flip: usize) -> usize {
    (orbit / 2 * 6 + order) * 16 + 2 * flip + orbit % 2
}

/// The unscaled Walsh-Hadamard transform.
#[inline(always)]
pub fn hadamard(mut values: [f32; 8]) -> [f32; 8] {
    for bit in [1, 2, 4] {
        let old = values;
        for i in 0..8 {
            values[i] = if i & bit == 0 { old[i] + old[i ^ bit] } else { old[i ^ bit] - old[i] };
        }
    }
    values
}

/// Lays out the features of one frame, keeping their dot products.
pub fn fold(features: &[f32]) -> Vec<f32> {
    let mut folded = vec![0.0; ORBITS * 48];
    for (orbit, members) in MEMBERS.iter().enumerate() {
        // A feature on a mirror plane comes up more than once.
        let repeats = members.iter().filter(|&&member| member == members[0]).count();
        let gain = (8.0 * repeats as f32).sqrt().recip();
        for (order, flips) in members.as_chunks::<8>().0.iter().enumerate() {
            for (flip, value) in hadamard(flips.map(|i| gain * features[i])).into_iter().enumerate()
            {
                folded[place(orbit, order, flip)] = value;
            }
        }
    }
    folded
}

/// For each reordering of the axes, and each order and flip, the order and flip that take its place.
pub static REORDERINGS: LazyLock<[[(usize, usize); 48]; 6]> = LazyLock::new(|| {
    ORDERS.map(|reordering| {
        std::array::from_fn(|way| {
            let order = reordering.map(|axis| ORDERS[way / 8][axis]);
            let flip = (0..3).map(|axis| (way >> reordering[axis] & 1) << axis).sum();
            (ORDERS.iter().position(|&other| other == order).unwrap_or(0), flip)
        })
    })
});

/// What no order or flip changes, over both frames: each orbit's mean, and the length of the rest
/// by how many axes it is odd in.
pub fn summarise(frames: &[Vec<f32>]) -> Vec<f32> {
    let mut summary = vec![0.0; SUMMARY];
    for (folded, orbit) in frames.iter().flat_map(|frame| (0..ORBITS).map(move |o| (frame, o))) {
        let mean = (0..6).map(|order| folded[place(orbit, order, 0)]).sum::<f32>() / 6.0;
        let mut squares = [0.0, 0.0, 0.0, 0.0, 6.0 * mean * mean];
        for (order, flip) in (0..48usize).map(|way| (way / 8, way % 8)) {
            let rest = folded[place(orbit, order, flip)] - if flip == 0 { mean } else { 0.0 };
            squares[flip.count_ones() as usize] += rest * rest;
        }
        summary[5 * orbit..]
            .iter_mut()
            .zip(squares)
            .for_each(|(sum, square)| *sum += square.sqrt());
    }
    summary
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn folding_keeps_every_feature_and_their_length() {
        let features: Vec<f32> = (0..keys().len()).map(|i| (i as f32).sin()).collect();
        let length = |values: &[f32]| values.iter().map(|x| x * x).sum::<f32>();
        assert_eq!(MEMBERS.len().next_multiple_of(2), ORBITS);
        assert!((length(&fold(&features)) / length(&features) - 1.0).abs() < 1e-4);
    }
}
