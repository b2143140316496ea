//! A linear filter over cells: the inner loop of the scan and of the parts.

use fearless_simd::prelude::*;

use super::{CHANNELS, Cell};

/// The responses of `filter`, `cols` cells wide, at the first `N` cells of `map`, whose rows are
/// `stride` apart. Neighbouring responses share each load of the weights.
#[inline(always)]
pub(super) fn responses<S: Simd, const N: usize>(
    simd: S,
    map: &[Cell],
    stride: usize,
    filter: &[Cell],
    cols: usize,
) -> [f32; N] {
    let lanes = S::f32s::LEN;
    let mut sums = [S::f32s::splat(simd, 0.0); N];
    for (row, weights) in filter.chunks_exact(cols).enumerate() {
        let line = &map[row * stride..][..cols + N - 1];
        for (weights, cells) in weights.iter().zip(line.windows(N)) {
            for start in (0..CHANNELS / lanes).map(|group| group * lanes) {
                let weight = S::f32s::from_slice(simd, &weights[start..start + lanes]);
                for index in 0..N {
                    let values = S::f32s::from_slice(simd, &cells[index][start..start + lanes]);
                    sums[index] = values.mul_add(weight, sums[index]);
                }
            }
        }
    }
    let mut totals = [0.0; N];
    for index in 0..N {
        totals[index] = sums[index].reduce_sum();
    }
    totals
}
