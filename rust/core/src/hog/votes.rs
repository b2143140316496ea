//! Adding up the votes in each patch: a square of one cell's size whose pixels all vote for the
//! same places.
//!
//! Places come in quads, so one vector of eight adds a pixel to four places in both of its bins.

use fearless_simd::{dispatch, f32x4, f32x8, prelude::*};
use fearless_simd_macros::simd;

use super::config::MOST_DIRECTIONS;
use super::gradient::{Gradients, SLACK, VoteRow};
use super::{Config, Variant, blocks, felzenszwalb};
use crate::image::{ImageView, Pixel};

/// A value for each of four places.
pub(super) type Quad = [f32; 4];

/// Patches summed side by side. Neighbouring pixels often share a bin, and would otherwise wait
/// for each other's stores.
const ABREAST: usize = 4;

/// Where the pixels of a patch vote.
pub(super) struct Ballot {
    /// How far the first patch starts above and to the left of the image.
    pub shift: usize,
    pub directions: usize,
    /// 1, or a multiple of 4.
    pub quads: usize,
    /// For each pixel of a patch, row after row, its weight in each quad.
    pub weights: Vec<Quad>,
}

/// Sums rows of patches for images of one size.
pub(super) struct Voter {
    ballot: Ballot,
    gradients: Gradients,
    cell: usize,
    /// Patches in a row, rounded up to whole groups.
    pub patches: usize,
    /// The votes of one row of patches.
    bin: Vec<i32>,
    own: Vec<f32>,
    next: Vec<f32>,
}

impl Voter {
    pub fn new<P>(config: &Config, image: ImageView<P>) -> Self {
        let ballot = match config.variant {
            Variant::Felzenszwalb => felzenszwalb::ballot(config),
            Variant::OpenCv | Variant::Skimage => blocks::ballot(config),
        };
        let cell = config.cell;
        let patches = (image.width() / cell + ballot.shift.min(1)).next_multiple_of(ABREAST);
        let votes = cell * (patches * cell + SLACK);
        let gradients = Gradients::new(config, image.width(), image.channels());
        let (bin, own, next) = (vec![0; votes], vec![0.0; votes], vec![0.0; votes]);
        Self { ballot, gradients, cell, patches, bin, own, next }
    }

    /// How many sums one patch has: its quads times the directions.
    pub fn sums_a_patch(&self) -> usize {
        self.ballot.quads * self.ballot.directions
    }

    /// Call before the first row of each image.
    pub fn start(&mut self) {
        self.gradients.forget();
    }

    /// Fills `sums`, by patch, quad and direction, for one row of patches.
    pub fn sum_row<P: Pixel>(&mut self, image: ImageView<P>, row: usize, sums: &mut [Quad]) {
        let (cell, shift) = (self.cell, self.ballot.shift);
        let whole = |pixels: usize| pixels / cell * cell;
        let top = (row * cell).saturating_sub(shift);
        let bottom = ((row + 1) * cell - shift).min(whole(image.height()));
        let stride = self.bin.len() / cell;
        dispatch!(crate::simd::level(), simd => {
            for y in top..bottom {
                let start = (y + shift) % cell * stride + shift;
                let out = VoteRow {
                    bin: &mut self.bin[start..],
                    own: &mut self.own[start..],
                    next: &mut self.next[start..],
                };
                self.gradients.votes(simd, image, y, whole(image.width()), out);
            }
        });
        self.add_up(top + shift - row * cell..bottom + shift - row * cell, sums);
    }

    fn add_up(&self, lines: std::ops::Range<usize>, sums: &mut [Quad]) {
        if self.ballot.quads == 1 {
            dispatch!(crate::simd::level(), simd => add_up::<_, 1>(simd, self, lines, sums));
        } else {
            dispatch!(crate::simd::level(), simd => add_up::<_, 4>(simd, self, lines, sums));
        }
    }
}

/// Sums the votes on `lines` of each patch, `QUADS` quads at a time.
#[simd]
fn add_up<S: Simd, const QUADS: usize>(
    simd: S,
    voter: &Voter,
    lines: std::ops::Range<usize>,
    sums: &mut [Quad],
) {
    let Ballot { directions, quads, ref weights, .. } = voter.ballot;
    let (cell, stride) = (voter.cell, voter.bin.len() / voter.cell);
    let empty = [[f32x8::splat(simd, 0.0); QUADS]; ABREAST];
    // The low half of a total belongs to its bin and the high half to the next bin.
    let mut totals = [empty; MOST_DIRECTIONS];
    for (group, sums) in sums.chunks_exact_mut(ABREAST * quads * directions).enumerate() {
        for first_quad in (0..quads).step_by(QUADS) {
            for line in lines.clone() {
                let start = line * stride + group * ABREAST * cell;
                let run = |patch: usize| start + patch * cell..start + (patch + 1) * cell;
                let runs: [_; ABREAST] = std::array::from_fn(|patch| {
                    (&voter.bin[run(patch)], &voter.own[run(patch)], &voter.next[run(patch)])
                });
                for x in 0..cell {
                    let shares = &weights[(line * cell + x) * quads + first_quad..][..QUADS];
                    let shares: [_; QUADS] = std::array::from_fn(|quad| {
                        f32x8::block_splat(f32x4::load_array_ref(simd, &shares[quad]))
                    });
                    for (patch, (bin, own, next)) in runs.iter().enumerate() {
                        let vote = f32x4::splat(simd, own[x]).combine(f32x4::splat(simd, next[x]));
                        let total = &mut totals[bin[x] as usize % MOST_DIRECTIONS][patch];
                        for quad in 0..QUADS {
                            total[quad] = vote.mul_add(shares[quad], total[quad]);
                        }
                    }
                }
            }
            let totals = &mut totals[..directions];
            for patch in 0..ABREAST {
                for quad in 0..QUADS {
                    let out = &mut sums[(patch * quads + first_quad + quad) * directions..];
                    let mut carried = totals[directions - 1][patch][quad].split().1;
                    for (sum, total) in out.iter_mut().zip(totals.iter_mut()) {
                        let (own, next) = total[patch][quad].split();
                        total[patch][quad] = f32x8::splat(simd, 0.0);
                        *sum = (own + carried).to_array();
                        carried = next;
                    }
                }
            }
        }
    }
}
