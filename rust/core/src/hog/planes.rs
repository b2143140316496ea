//! Features laid out for kernels that run along rows.

use fearless_simd::{dispatch, f32x4, prelude::*};
use fearless_simd_macros::simd;

/// Features in which each row holds one run of `cols` values for each channel.
#[derive(Debug, Clone, PartialEq)]
pub struct Planes {
    /// Rows of cells.
    pub rows: usize,
    /// Columns of cells.
    pub cols: usize,
    /// Values a cell.
    pub channels: usize,
    /// The values, by row, then channel, then column.
    pub data: Vec<f32>,
}

impl Planes {
    /// One channel along row `y`.
    #[inline(always)]
    pub fn row(&self, channel: usize, y: usize) -> &[f32] {
        &self.data[(y * self.channels + channel) * self.cols..][..self.cols]
    }
}

/// Turns one row from channel-then-column order to column-then-channel order.
pub(super) fn interleave(planar: &[f32], cols: usize, out: &mut [f32]) {
    dispatch!(crate::simd::level(), simd => transpose(simd, planar, cols, out));
}

#[simd]
fn transpose<S: Simd>(simd: S, planar: &[f32], cols: usize, out: &mut [f32]) {
    let channels = planar.len() / cols;
    if cols < 4 {
        for (channel, run) in planar.chunks_exact(cols).enumerate() {
            for (x, &value) in run.iter().enumerate() {
                out[x * channels + channel] = value;
            }
        }
        return;
    }
    // The last tile each way overlaps the one before it, so there is no ragged edge.
    for x in (0..cols).step_by(4).map(|x| x.min(cols - 4)) {
        for channel in (0..channels).step_by(4).map(|channel| channel.min(channels - 4)) {
            let load = |k: usize| f32x4::from_slice(simd, &planar[(channel + k) * cols + x..][..4]);
            let tile = transposed([load(0), load(1), load(2), load(3)]);
            for (k, values) in tile.into_iter().enumerate() {
                values.store_slice(&mut out[(x + k) * channels + channel..][..4]);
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
