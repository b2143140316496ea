//! Dalal and Triggs's overlapping blocks, as OpenCV and scikit-image compute them.
//!
//! Along each axis a pixel lies in `block` blocks and votes for the `block` cells of each: these
//! are its targets. The weights are separable, so votes are summed down each column of a cell
//! first, and then across the columns.

use fearless_simd::{dispatch, f32x4, f32x8, prelude::*};
use fearless_simd_macros::simd;

use super::strip::{Quad, Strip, twice};
use super::{Config, Norm, Variant};
use crate::image::{ImageView, Pixel};
use crate::simd::Aligned;

const CLIP: f32 = 0.2;
const EPSILON: f32 = 1e-5;
/// Vectors in a piece of a histogram of quads. One piece holds the usual nine bins and the tenth
/// that wraps round to the first.
const PIECE: usize = 5;
/// Cells summed side by side, so that a column's last store has landed before its next load.
const ABREAST: usize = 8;

/// The quads that a histogram takes up.
const fn histogram_quads(bins: usize) -> usize {
    (bins + 1).next_multiple_of(2 * PIECE)
}

/// Describes images of one size.
pub(super) struct Blocks {
    config: Config,
    cols: usize,
    strip: Strip,
    /// Quads of targets along one axis.
    quads: usize,
    /// By quad and by pixel of a cell. Target `place · block + t` is cell `t` of the block in
    /// which the pixel's own cell has that place.
    weights: Vec<Quad>,
    /// A histogram for each column of pixels in the cells being summed.
    columns: Aligned<Quad>,
    /// What each of the last `block` strips gave: by quad of vertical targets, column of blocks,
    /// column of cells in the block, and bin.
    strip_sums: Aligned<Quad>,
    /// One row of blocks in their final order, each padded to whole quads.
    finished: Vec<Quad>,
}

impl Blocks {
    pub fn new<P>(config: &Config, image: ImageView<P>) -> Self {
        let Config { cell, block, bins, .. } = *config;
        let (cells, quads) = (image.width() / cell, (block * block).div_ceil(4));
        let weight = |target: usize, pixel: usize| {
            let (pixel, cell_voted) = (target / block * cell + pixel, target % block);
            if config.variant == Variant::Skimage {
                return f32::from(pixel / cell == cell_voted);
            }
            let gaussian = (-8.0 * (pixel as f32 / (block * cell) as f32 - 0.5).powi(2)).exp();
            let distance = (pixel as f32 + 0.5) / cell as f32 - 0.5 - cell_voted as f32;
            gaussian * (1.0 - distance.abs()).max(0.0)
        };
        let quad =
            |index: usize| std::array::from_fn(|k| weight(index / cell * 4 + k, index % cell));
        let cols = cells + 1 - block;
        Self {
            config: *config,
            cols,
            strip: Strip::new(config, image, 0, cells.next_multiple_of(ABREAST)),
            quads,
            weights: (0..quads * cell).map(quad).collect(),
            columns: Aligned::zeroed(ABREAST * cell * histogram_quads(bins)),
            strip_sums: Aligned::zeroed(block * quads * cols * block * histogram_quads(bins)),
            finished: vec![[0.0; 4]; cols * (block * block * bins).div_ceil(4)],
        }
    }

    /// Fills `out` with rows of normalised blocks, from `first_row` on.
    pub fn describe<P: Pixel>(&mut self, image: ImageView<P>, first_row: usize, out: &mut [f32]) {
        if self.sizes::<false>() == self.sizes::<true>() {
            self.describe_as::<P, true>(image, first_row, out);
        } else {
            self.describe_as::<P, false>(image, first_row, out);
        }
    }

    /// Cell, block, bins and quads. As constants, the usual ones unroll every inner loop.
    #[inline(always)]
    fn sizes<const USUAL: bool>(&self) -> [usize; 4] {
        let Config { cell, block, bins, .. } = self.config;
        if USUAL { [8, 2, 9, 1] } else { [cell, block, bins, self.quads] }
    }

    fn describe_as<P: Pixel, const USUAL: bool>(
        &mut self,
        image: ImageView<P>,
        first_row: usize,
        out: &mut [f32],
    ) {
        let Config { block, bins, .. } = self.config;
        let row_length = self.cols * block * block * bins;
        self.strip.start();
        for strip in 0..out.len() / row_length + block - 1 {
            self.strip.load(image, first_row + strip);
            dispatch!(crate::simd::level(), simd => sum_strip::<_, USUAL>(simd, self, strip % block));
            if let Some(row) = strip.checked_sub(block - 1) {
                let out = &mut out[row * row_length..][..row_length];
                dispatch!(crate::simd::level(), simd => finish_row::<_, USUAL>(simd, self, row, out));
            }
        }
    }
}

/// Sums the loaded strip into one slot of `strip_sums`.
#[simd]
fn sum_strip<S: Simd, const USUAL: bool>(simd: S, blocks: &mut Blocks, slot: usize) {
    let ([cell, block, bins, quads], cols) = (blocks.sizes::<USUAL>(), blocks.cols);
    let (strip, weights) = (&blocks.strip, &blocks.weights[..quads * cell]);
    let span = 4 * histogram_quads(bins);
    let length = cols * block * span;
    let sums = &mut blocks.strip_sums.as_flattened_mut()[slot * quads * length..][..quads * length];
    let columns = &mut blocks.columns.as_flattened_mut()[..ABREAST * cell * span];
    for (down, sums) in weights.chunks_exact(cell).zip(sums.chunks_exact_mut(length)) {
        for first_cell in (0..cols + block - 1).step_by(ABREAST) {
            columns.fill(0.0);
            for (line, weight) in down.iter().enumerate() {
                let weight = twice(simd, weight);
                for (own_cell, columns) in (first_cell..).zip(columns.chunks_exact_mut(cell * span))
                {
                    let votes = strip.votes(line, own_cell * cell, cell);
                    for x in 0..cell {
                        let (bin, vote) = votes.at(simd, x);
                        let total = &mut columns[x * span + 4 * bin.min(bins - 1)..][..8];
                        vote.mul_add(weight, f32x8::from_slice(simd, total)).store_slice(total);
                    }
                }
            }
            for (own_cell, columns) in (first_cell..).zip(columns.chunks_exact(cell * span)) {
                for target in 0..block * block {
                    let (place, cell_voted) = (target / block, target % block);
                    let col = own_cell.wrapping_sub(place);
                    if col < cols {
                        let sum = &mut sums[(col * block + cell_voted) * span..][..span];
                        let across = &weights[target / 4 * cell..][..cell];
                        sum_columns(simd, columns, across, target % 4, place > 0, sum);
                    }
                }
            }
        }
    }
}

/// Sets `sum` to the columns' histograms under one lane of `weights`, or adds them to it.
#[inline(always)]
fn sum_columns<S: Simd>(
    simd: S,
    columns: &[f32],
    weights: &[Quad],
    lane: usize,
    add: bool,
    sum: &mut [f32],
) {
    let span = sum.len();
    for (piece, sum) in sum.as_chunks_mut::<8>().0.chunks_exact_mut(PIECE).enumerate() {
        let start = |k: usize| f32x8::load_array(simd, if add { sum[k] } else { [0.0; 8] });
        let mut totals: [_; PIECE] = std::array::from_fn(start);
        for (column, weight) in columns.chunks_exact(span).zip(weights) {
            if weight[lane] == 0.0 {
                continue;
            }
            let values = &column.as_chunks::<8>().0[piece * PIECE..][..PIECE];
            for (total, values) in totals.iter_mut().zip(values) {
                *total = f32x8::load_array_ref(simd, values).mul_add(weight[lane], *total);
            }
        }
        for (total, sum) in totals.iter().zip(sum) {
            total.store_array(sum);
        }
    }
}

/// Joins the strips of one row of blocks, and normalises the blocks.
#[simd]
fn finish_row<S: Simd, const USUAL: bool>(
    simd: S,
    blocks: &mut Blocks,
    row: usize,
    out: &mut [f32],
) {
    let ([_, block, bins, quads], config) = (blocks.sizes::<USUAL>(), blocks.config);
    let channels = block * block * bins;
    let (span, padded) = (histogram_quads(bins), channels.div_ceil(4));
    let length = blocks.cols * block * span;
    let columns_first = config.variant == Variant::OpenCv;
    // Blocks of whole quads need no padding, and are finished in their place.
    let in_place = channels.is_multiple_of(4);
    let row_of_blocks = if in_place { out.as_chunks_mut().0 } else { &mut blocks.finished[..] };
    for (col, finished) in row_of_blocks.chunks_exact_mut(padded).enumerate() {
        let finished = finished.as_flattened_mut();
        for (down, across) in (0..block * block).map(|index| (index / block, index % block)) {
            let index = if columns_first { across * block + down } else { down * block + across };
            let histogram = &mut finished[index * bins..][..bins];
            for place in 0..block {
                let target = place * block + down;
                let strip = ((row + place) % block * quads + target / 4) * length;
                let sums = &blocks.strip_sums[strip + (col * block + across) * span..][..span];
                for (bin, value) in histogram.iter_mut().enumerate() {
                    let wrapped = if bin == 0 { sums[bins][target % 4] } else { -0.0 };
                    *value =
                        sums[bin][target % 4] + wrapped + if place > 0 { *value } else { -0.0 };
                }
            }
        }
    }
    normalise(simd, &config, row_of_blocks, padded, channels);
    if in_place {
        return;
    }
    for (block, out) in blocks.finished.chunks_exact(padded).zip(out.chunks_exact_mut(channels)) {
        out.copy_from_slice(&block.as_flattened()[..channels]);
    }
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
