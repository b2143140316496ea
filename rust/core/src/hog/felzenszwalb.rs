//! The features of Felzenszwalb, Girshick, McAllester and Ramanan (PAMI 2010, section 6).
//!
//! A patch spans the centres of four cells and votes for them. Unlike the paper, a pixel shares its
//! vote between the two nearest directions, so that mirroring an image only permutes the channels;
//! and border cells are kept, repeating their own energy for neighbours that they lack.

use std::ops::Range;

use fearless_simd::{dispatch, f32x4, f32x8, prelude::*};
use fearless_simd_macros::simd;

use super::Config;
use super::planes::transposed;
use super::votes::{Ballot, Quad, Voter};
use crate::image::{ImageView, Pixel};

const CLIP: f32 = 0.2;
const EPSILON: f32 = 1e-4;
const LANES: usize = 8;

pub(super) fn ballot(config: &Config) -> Ballot {
    let cell = config.cell;
    let shift = cell.div_ceil(2);
    let fraction = |pixel: usize| (pixel as f32 + 0.5 - shift as f32) / cell as f32 + 0.5;
    let corners = |pixel: usize| {
        let (down, right) = (fraction(pixel / cell), fraction(pixel % cell));
        let (up, left) = (1.0 - down, 1.0 - right);
        [up * left, up * right, down * left, down * right]
    };
    let weights = (0..cell * cell).map(corners).collect();
    Ballot { shift, directions: 2 * config.bins, quads: 1, weights }
}

/// Makes rows of cell histograms, from the top down, as one run of `stride` values a direction.
struct Histograms<'a, P> {
    voter: &'a mut Voter,
    image: ImageView<'a, P>,
    next_patch_row: usize,
    stride: usize,
    sums: Vec<Quad>,
    /// What the last row of patches gave to the cells below it.
    carried: Vec<f32>,
}

impl<'a, P: Pixel> Histograms<'a, P> {
    fn new(
        voter: &'a mut Voter,
        config: &Config,
        image: ImageView<'a, P>,
        first_row: usize,
    ) -> Self {
        let stride = (image.width() / config.cell).next_multiple_of(LANES);
        let directions = 2 * config.bins;
        voter.start();
        let sums = vec![[0.0; 4]; voter.patches.max(stride + 1) * directions];
        let carried = vec![0.0; directions * stride];
        let mut rows = Self { voter, image, next_patch_row: first_row, stride, sums, carried };
        rows.next_into(&mut vec![0.0; directions * stride]);
        rows
    }

    fn next_into(&mut self, out: &mut [f32]) {
        let used = self.voter.patches * self.voter.sums_a_patch();
        self.voter.sum_row(self.image, self.next_patch_row, &mut self.sums[..used]);
        self.next_patch_row += 1;
        dispatch!(crate::simd::level(), simd => {
            join_corners(simd, &self.sums, self.stride, &mut self.carried, out)
        });
    }
}

/// A cell is the right corners of one patch and the left corners of the next, over two rows.
#[simd]
fn join_corners<S: Simd>(
    simd: S,
    sums: &[Quad],
    stride: usize,
    carried: &mut [f32],
    out: &mut [f32],
) {
    let directions = carried.len() / stride;
    for x in (0..stride).step_by(4) {
        let patches: [_; 5] = std::array::from_fn(|k| &sums[(x + k) * directions..][..directions]);
        #[expect(clippy::needless_range_loop, reason = "it indexes the inner slices")]
        for direction in 0..directions {
            let load = |k: usize| f32x4::load_array(simd, patches[k][direction]);
            let cell = |k: usize| load(k).rotate_elements_left::<1>() + load(k + 1);
            let [upper, _, lower, _] = transposed([cell(0), cell(1), cell(2), cell(3)]);
            let place = direction * stride + x;
            let carried = &mut carried[place..place + 4];
            (upper + f32x4::from_slice(simd, carried)).store_slice(&mut out[place..place + 4]);
            lower.store_slice(carried);
        }
    }
}

/// Fills `out` with rows of raw histograms, from `first_row` on.
pub(super) fn histogram_rows<P: Pixel>(
    voter: &mut Voter,
    config: &Config,
    image: ImageView<P>,
    first_row: usize,
    out: &mut [f32],
) {
    let cols = image.width() / config.cell;
    let mut histograms = Histograms::new(voter, config, image, first_row);
    let mut padded = vec![0.0; histograms.carried.len()];
    for row in out.chunks_exact_mut(2 * config.bins * cols) {
        histograms.next_into(&mut padded);
        for (run, padded) in row.chunks_exact_mut(cols).zip(padded.chunks_exact(histograms.stride))
        {
            run.copy_from_slice(&padded[..cols]);
        }
    }
}

/// Calls `emit(y, features)` for each of `rows`, with one run of columns for each channel.
pub(super) fn normalised_rows<P: Pixel>(
    voter: &mut Voter,
    config: &Config,
    image: ImageView<P>,
    rows: Range<usize>,
    emit: &mut dyn FnMut(usize, &[f32]),
) {
    let (cols, last_row) = (image.width() / config.cell, image.height() / config.cell - 1);
    let mut made = rows.start.saturating_sub(1);
    let mut source = Histograms::new(voter, config, image, made);
    let (stride, length) = (source.stride, source.carried.len());
    // Row y is in slot y % 3 of both.
    let mut histograms = vec![0.0; 3 * length];
    let mut energies = vec![0.0; 3 * (stride + 2)];
    let channels = 3 * config.bins + 4;
    let mut features = vec![0.0; channels * cols + LANES];
    for y in rows {
        let around = [y.saturating_sub(1), y, last_row.min(y + 1)];
        while made <= around[2] {
            let row = &mut histograms[made % 3 * length..][..length];
            source.next_into(row);
            let energy = &mut energies[made % 3 * (stride + 2)..][..stride + 2];
            dispatch!(crate::simd::level(), simd => unsigned_energy(simd, row, cols, energy));
            made += 1;
        }
        let row = &histograms[y % 3 * length..][..length];
        let energies = around.map(|y| &energies[y % 3 * (stride + 2)..][..stride + 2]);
        dispatch!(crate::simd::level(), simd => normalise(simd, row, energies, cols, &mut features));
        emit(y, &features[..channels * cols]);
    }
}

/// The squared length of each cell's unsigned histogram, with the end cells repeated.
#[simd]
fn unsigned_energy<S: Simd>(simd: S, row: &[f32], cols: usize, energy: &mut [f32]) {
    let stride = energy.len() - 2;
    let (forward, backward) = row.split_at(row.len() / 2);
    for x in (0..stride).step_by(LANES) {
        let mut sum = f32x8::splat(simd, 0.0);
        for at in (x..forward.len()).step_by(stride) {
            let both = load(simd, forward, at) + load(simd, backward, at);
            sum = both.mul_add(both, sum);
        }
        sum.store_slice(&mut energy[x + 1..][..LANES]);
    }
    (energy[0], energy[cols + 1]) = (energy[1], energy[cols]);
}

/// Normalises each cell by its four blocks, clips, and sums over blocks and over directions.
#[simd]
fn normalise<S: Simd>(simd: S, row: &[f32], energies: [&[f32]; 3], cols: usize, out: &mut [f32]) {
    let stride = energies[0].len() - 2;
    let bins = row.len() / stride / 2;
    let energy_weight = (2.0 * bins as f32).sqrt().recip();
    // The last vector of a run spills into the next channel's start. Going right to left, and
    // through the channels in order, writes every such place again afterwards.
    for x in (0..stride).step_by(LANES).rev() {
        let zero = f32x8::splat(simd, 0.0);
        let mut scales = [zero; 4];
        for (block, scale) in scales.iter_mut().enumerate() {
            let (upper, lower, left) =
                (energies[block / 2], energies[block / 2 + 1], x + block % 2);
            let pair = |row: &[f32]| load(simd, row, left) + load(simd, row, left + 1);
            *scale = (pair(upper) + pair(lower) + EPSILON).sqrt().recip();
        }
        let mut textures = [zero; 4];
        for channel in 0..3 * bins {
            let at = |direction: usize| load(simd, row, direction * stride + x);
            let signed = channel < 2 * bins;
            let value =
                if signed { at(channel) } else { at(channel - 2 * bins) + at(channel - bins) };
            let mut sum = zero;
            for (scale, texture) in scales.iter().zip(&mut textures) {
                let clipped = (value * *scale).min(CLIP);
                sum += clipped;
                if signed {
                    *texture += clipped;
                }
            }
            (sum * 0.5).store_slice(&mut out[channel * cols + x..][..LANES]);
        }
        for (block, texture) in textures.into_iter().enumerate() {
            (texture * energy_weight)
                .store_slice(&mut out[(3 * bins + block) * cols + x..][..LANES]);
        }
    }
}

#[inline(always)]
fn load<S: Simd>(simd: S, values: &[f32], at: usize) -> f32x8<S> {
    f32x8::from_slice(simd, &values[at..at + LANES])
}
