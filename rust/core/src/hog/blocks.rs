//! Dalal and Triggs's overlapping blocks, as OpenCV and scikit-image compute them.
//!
//! A patch is a cell. It lies in block² blocks, and votes for the block² cells of each.

use fearless_simd::{dispatch, f32x4, prelude::*};
use fearless_simd_macros::simd;

use super::votes::{Ballot, Quad, Voter};
use super::{Config, Norm, Variant};
use crate::image::{ImageView, Pixel};

const CLIP: f32 = 0.2;
const EPSILON: f32 = 1e-5;

fn quads_a_block(config: &Config) -> usize {
    config.block.pow(2).div_ceil(4)
}

pub(super) fn ballot(config: &Config) -> Ballot {
    let Config { cell, block, .. } = *config;
    let opencv = config.variant == Variant::OpenCv;
    // Along one axis: how much of the pixel at each place in a block goes to each cell.
    let side = (block * cell) as f32;
    let share = |pixel: usize, target: usize| {
        if !opencv {
            return f32::from(pixel / cell == target);
        }
        let gaussian = (-8.0 * (pixel as f32 / side - 0.5).powi(2)).exp();
        let distance = (pixel as f32 + 0.5) / cell as f32 - 0.5 - target as f32;
        gaussian * (1.0 - distance.abs()).max(0.0)
    };
    let shares: Vec<f32> = (0..block * cell * block).map(|i| share(i / block, i % block)).collect();

    let per_block = quads_a_block(config);
    let quads = if block == 1 { 1 } else { (block * block * per_block).next_multiple_of(4) };
    let mut weights = vec![[0.0; 4]; cell * cell * quads];
    let square = |side: usize| (0..side).flat_map(move |y| (0..side).map(move |x| (y, x)));
    for ((y, x), pixel) in square(cell).zip(weights.chunks_exact_mut(quads)) {
        for ((row, col), cells) in square(block).zip(pixel.chunks_exact_mut(per_block)) {
            let down = &shares[(row * cell + y) * block..][..block];
            let across = &shares[(col * cell + x) * block..][..block];
            let (major, minor) = if opencv { (across, down) } else { (down, across) };
            for ((i, j), weight) in square(block).zip(cells.as_flattened_mut()) {
                *weight = major[i] * minor[j];
            }
        }
    }
    Ballot { shift: 0, directions: config.bins, quads, weights }
}

/// Fills `out` with rows of normalised blocks, from `first_row` on.
pub(super) fn block_rows<P: Pixel>(
    voter: &mut Voter,
    config: &Config,
    image: ImageView<P>,
    first_row: usize,
    out: &mut [f32],
) {
    let block = config.block;
    let cols = image.width() / config.cell + 1 - block;
    let (per_patch, per_block) = (voter.sums_a_patch(), quads_a_block(config) * config.bins);
    let mut sums = vec![[0.0; 4]; voter.patches * per_patch];
    // The rows of blocks that the current row of cells lies in; row r is in slot r % block.
    let mut open = vec![[0.0; 4]; block * cols * per_block];
    let row_length = cols * block * block * config.bins;
    let rows = out.len() / row_length;
    voter.start();
    for cell_row in 0..rows + block - 1 {
        voter.sum_row(image, first_row + cell_row, &mut sums);
        for row in cell_row.saturating_sub(block - 1)..rows.min(cell_row + 1) {
            let blocks = &mut open[row % block * cols * per_block..][..cols * per_block];
            let sums = &sums[(cell_row - row) * block * per_block..];
            let finished = cell_row - row == block - 1;
            let out = finished.then(|| &mut out[row * row_length..][..row_length]);
            dispatch!(crate::simd::level(), simd => {
                extend_blocks(simd, config, sums, per_patch, blocks, out)
            });
        }
    }
}

/// Adds a row of cells to a row of blocks and, given `out`, moves the normalised blocks there.
#[simd]
fn extend_blocks<S: Simd>(
    simd: S,
    config: &Config,
    sums: &[Quad],
    per_patch: usize,
    blocks: &mut [Quad],
    out: Option<&mut [f32]>,
) {
    let per_block = quads_a_block(config) * config.bins;
    for (col, block) in blocks.chunks_exact_mut(per_block).enumerate() {
        for offset in 0..config.block {
            let cell = &sums[(col + offset) * per_patch + offset * per_block..];
            for (total, sum) in block.iter_mut().zip(cell) {
                *total =
                    (f32x4::load_array(simd, *total) + f32x4::load_array(simd, *sum)).to_array();
            }
        }
    }
    let Some(out) = out else { return };
    let channels = config.block.pow(2) * config.bins;
    normalise(simd, config, blocks, per_block, channels);
    for (block, out) in blocks.chunks_exact(per_block).zip(out.chunks_exact_mut(channels)) {
        for cell in 0..config.block.pow(2) {
            let histogram = &mut out[cell * config.bins..][..config.bins];
            for (value, quad) in histogram.iter_mut().zip(&block[cell / 4 * config.bins..]) {
                *value = quad[cell % 4];
            }
        }
    }
    blocks.fill([0.0; 4]);
}

/// Each step runs over the whole row, so that one block's root and division overlap the next's.
#[inline(always)]
fn normalise<S: Simd>(simd: S, config: &Config, row: &mut [Quad], length: usize, channels: usize) {
    let (opencv, channels) = (config.variant == Variant::OpenCv, channels as f32);
    let squares = |value: f32x4<S>| value * value;
    let by_length = |sum: f32| (sum + EPSILON * EPSILON).sqrt();
    let by_sum = |sum: f32| sum + EPSILON;
    match config.norm {
        Norm::L1 => divide(simd, row, length, |value| value, by_sum, |value| value),
        Norm::L1Sqrt => divide(simd, row, length, |value| value, by_sum, |value| value.sqrt()),
        Norm::L2 => divide(simd, row, length, squares, by_length, |value| value),
        Norm::L2Hys => {
            for (margin, clip) in [(0.1 * channels, CLIP), (1e-3, f32::MAX)] {
                let divisor = |sum: f32| if opencv { sum.sqrt() + margin } else { by_length(sum) };
                divide(simd, row, length, squares, divisor, |value| value.min(clip));
            }
        }
    }
}

/// Sets each value of each block to `finish(value / divisor(the block's sum of terms))`.
#[inline(always)]
fn divide<S: Simd>(
    simd: S,
    row: &mut [Quad],
    length: usize,
    term: impl Fn(f32x4<S>) -> f32x4<S>,
    divisor: impl Fn(f32) -> f32,
    finish: impl Fn(f32x4<S>) -> f32x4<S>,
) {
    for blocks in row.chunks_mut(16 * length) {
        let mut scales = [0.0; 16];
        for (scale, block) in scales.iter_mut().zip(blocks.chunks_exact(length)) {
            let mut sum = f32x4::splat(simd, 0.0);
            for &quad in block {
                sum += term(f32x4::load_array(simd, quad));
            }
            *scale = sum.reduce_sum();
        }
        for scale in &mut scales {
            *scale = 1.0 / divisor(*scale);
        }
        for (scale, block) in scales.into_iter().zip(blocks.chunks_exact_mut(length)) {
            for quad in block {
                *quad = finish(f32x4::load_array(simd, *quad) * scale).to_array();
            }
        }
    }
}
