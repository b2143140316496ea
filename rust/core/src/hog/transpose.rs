//! From a run of columns for each channel to the channels of each column side by side.

use std::ops::Range;

use fearless_simd::{f32x4, prelude::*};
use fearless_simd_macros::simd;

/// One row of features, as a run of `cols` values for each channel.
#[derive(Clone, Copy)]
pub struct Runs<'a> {
    pub values: &'a [f32],
    pub cols: usize,
}

/// Writes the channels of each of `columns` to `out`, a column every `stride` values.
#[simd]
pub fn interleave<S: Simd>(
    simd: S,
    runs: Runs,
    columns: Range<usize>,
    out: &mut [f32],
    stride: usize,
) {
    let (cols, channels) = (runs.cols, runs.values.len() / runs.cols);
    let (values, count) = (&runs.values[columns.start..], columns.len());
    if count < 4 {
        for (x, channel) in (0..count).flat_map(|x| (0..channels).map(move |c| (x, c))) {
            out[x * stride + channel] = values[channel * cols + x];
        }
        return;
    }
    // The last tile each way overlaps the one before it, so there is no ragged edge.
    for x in (0..count).step_by(4).map(|x| x.min(count - 4)) {
        for channel in (0..channels).step_by(4).map(|channel| channel.min(channels - 4)) {
            let load = |k: usize| f32x4::from_slice(simd, &values[(channel + k) * cols + x..][..4]);
            let tile = transposed([load(0), load(1), load(2), load(3)]);
            for (k, values) in tile.into_iter().enumerate() {
                values.store_slice(&mut out[(x + k) * stride + channel..][..4]);
            }
        }
    }
}

/// The transpose of a 4×4 tile.
#[inline(always)]
pub(super) fn transposed<S: Simd>([a, b, c, d]: [f32x4<S>; 4]) -> [f32x4<S>; 4] {
    let ((ac_low, ac_high), (bd_low, bd_high)) = (a.interleave(c), b.interleave(d));
    let ((first, second), (third, fourth)) =
        (ac_low.interleave(bd_low), ac_high.interleave(bd_high));
    [first, second, third, fourth]
}
