//! The features of Felzenszwalb, Girshick, McAllester and Ramanan (PAMI 2010, section 6).
//!
//! A patch is the square between the centres of four cells, and its pixels vote for them. Unlike
//! the paper, a pixel shares its vote between the two nearest directions, so that mirroring an
//! image only permutes the channels; and border cells are kept, repeating their own energy for
//! neighbours that they lack.

use std::ops::Range;

use fearless_simd::{dispatch, f32x4, f32x8, prelude::*};
use fearless_simd_macros::simd;

use super::Config;
use super::config::MOST_DIRECTIONS;
use super::strip::{Quad, Strip, twice};
use super::transpose::{Runs, transposed};
use crate::image::{ImageView, Pixel};

const CLIP: f32 = 0.2;
const EPSILON: f32 = 1e-4;
const LANES: usize = 8;

/// Patches summed side by side. Neighbouring pixels often share a bin, and would otherwise wait for
/// each other's stores.
const ABREAST: usize = 4;

/// Describes images of one size, a row of cells at a time from the top down.
pub struct Cells {
    config: Config,
    cols: usize,
    /// The length of one direction's run in a row of histograms.
    stride: usize,
    strip: Strip,
    /// For each pixel of a patch, its weight for the four corners.
    weights: Vec<Quad>,
    /// By patch and direction.
    sums: Vec<Quad>,
    /// What the last row of patches gave to the cells below it.
    carried: Vec<f32>,
    /// Row `y` is in slot `y % 3` of both.
    histograms: Vec<f32>,
    energies: Vec<f32>,
    features: Vec<f32>,
}

impl Cells {
    /// `config` must suit the image, as [`Config::shape`] checks.
    pub fn new<P>(config: &Config, image: ImageView<P>) -> Self {
        let (cell, directions) = (config.cell, 2 * config.bins);
        let (cols, shift) = (image.width() / cell, cell.div_ceil(2));
        let stride = cols.next_multiple_of(LANES);
        let fraction = |pixel: usize| (pixel as f32 + 0.5 - shift as f32) / cell as f32 + 0.5;
        let corners = |pixel: usize| {
            let (down, right) = (fraction(pixel / cell), fraction(pixel % cell));
            let (up, left) = (1.0 - down, 1.0 - right);
            [up * left, up * right, down * left, down * right]
        };
        Self {
            config: *config,
            cols,
            stride,
            strip: Strip::new(config, image, shift, cols + ABREAST),
            weights: (0..cell * cell).map(corners).collect(),
            sums: vec![[0.0; 4]; (stride + ABREAST) * directions],
            carried: vec![0.0; directions * stride],
            histograms: vec![0.0; 3 * directions * stride],
            energies: vec![0.0; 3 * (stride + 2)],
            features: vec![0.0; (3 * config.bins + 4) * cols + LANES],
        }
    }

    /// Columns and channels in a row of features.
    pub fn row_shape(&self) -> [usize; 2] {
        [self.cols, 3 * self.config.bins + 4]
    }

    /// Appends the histograms of 2·bins signed directions, before any normalisation: by row, then
    /// direction, then column.
    pub fn histograms<P: Pixel>(&mut self, image: ImageView<P>, out: &mut Vec<f32>) {
        self.start(image, 0);
        for y in 0..image.height() / self.config.cell {
            self.add_patches(image, y + 1, 0);
            let runs = self.histograms[..self.carried.len()].chunks_exact(self.stride);
            runs.for_each(|run| out.extend(&run[..self.cols]));
        }
    }

    /// Calls `visit(y, features)` for each of the `rows` of cells.
    pub fn describe<P: Pixel>(
        &mut self,
        image: ImageView<P>,
        rows: Range<usize>,
        visit: &mut dyn FnMut(usize, Runs),
    ) {
        let (cols, length, span) = (self.cols, self.carried.len(), self.stride + 2);
        let last_row = image.height() / self.config.cell - 1;
        let mut made = rows.start.saturating_sub(1);
        self.start(image, made);
        for y in rows {
            let around = [y.saturating_sub(1), y, last_row.min(y + 1)];
            while made <= around[2] {
                self.add_patches(image, made + 1, made % 3);
                let row = &self.histograms[made % 3 * length..][..length];
                let energy = &mut self.energies[made % 3 * span..][..span];
                dispatch!(crate::simd::level(), simd => unsigned_energy(simd, row, cols, energy));
                made += 1;
            }
            let (row, features) =
                (&self.histograms[y % 3 * length..][..length], &mut self.features);
            let energies = around.map(|y| &self.energies[y % 3 * span..][..span]);
            dispatch!(crate::simd::level(), simd => normalise(simd, row, energies, cols, features));
            visit(y, Runs { values: &features[..features.len() - LANES], cols });
        }
    }

    fn start<P: Pixel>(&mut self, image: ImageView<P>, first_row: usize) {
        self.strip.start();
        self.add_patches(image, first_row, 0);
    }

    /// Sums a row of patches, which completes the row of cells above it in `slot`.
    fn add_patches<P: Pixel>(&mut self, image: ImageView<P>, patch_row: usize, slot: usize) {
        self.strip.load(image, patch_row);
        dispatch!(crate::simd::level(), simd => sum_patches(simd, self));
        let out = &mut self.histograms[slot * self.carried.len()..];
        dispatch!(crate::simd::level(), simd => {
            join_corners(simd, &self.sums, self.stride, &mut self.carried, out)
        });
    }
}

#[simd]
fn sum_patches<S: Simd>(simd: S, cells: &mut Cells) {
    let (cell, directions) = (cells.config.cell, 2 * cells.config.bins);
    let empty = [f32x8::splat(simd, 0.0); ABREAST];
    // The low half of a total belongs to its direction, and the high half to the next.
    let mut totals = [empty; MOST_DIRECTIONS];
    let groups = cells.sums.chunks_exact_mut(ABREAST * directions).take(cells.cols / ABREAST + 1);
    for (group, sums) in groups.enumerate() {
        for line in cells.strip.lines.clone() {
            let votes = cells.strip.votes(line, group * ABREAST * cell, ABREAST * cell);
            for (x, weight) in cells.weights[line * cell..][..cell].iter().enumerate() {
                let weight = twice(simd, weight);
                #[expect(clippy::needless_range_loop, reason = "the bin picks the outer index")]
                for patch in 0..ABREAST {
                    let (bin, vote) = votes.at(simd, patch * cell + x);
                    let total = &mut totals[bin % MOST_DIRECTIONS][patch];
                    *total = vote.mul_add(weight, *total);
                }
            }
        }
        let mut carried = totals[directions - 1].map(|total| total.split().1);
        for (direction, totals) in totals[..directions].iter_mut().enumerate() {
            for (patch, total) in std::mem::replace(totals, empty).into_iter().enumerate() {
                let (own, next) = total.split();
                sums[patch * directions + direction] = (own + carried[patch]).to_array();
                carried[patch] = next;
            }
        }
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
