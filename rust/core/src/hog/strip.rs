//! The votes of a strip of pixels, one cell high.
//!
//! Both kinds of histogram add votes up in the same way. A pixel's place gives it four weights, and
//! one vector of eight adds it to those four places in both of its bins.

use std::ops::Range;

use fearless_simd::{dispatch, f32x4, f32x8, prelude::*};

use super::Config;
use super::gradient::{Gradients, SLACK, VoteRow};
use crate::image::{ImageView, Pixel};
use crate::simd::Aligned;

/// A value for each of four places.
pub(super) type Quad = [f32; 4];

/// Holds one strip at a time, of images of one size.
pub(super) struct Strip {
    gradients: Gradients,
    cell: usize,
    /// How far strips start above the rows of cells, and lines to the left of the image.
    shift: usize,
    /// The lines of the strip that are inside the image.
    pub lines: Range<usize>,
    stride: usize,
    /// Unused votes at the start of a line, which put the image's first pixel on a cache line.
    lead: usize,
    bin: Aligned<i32>,
    own: Aligned<f32>,
    next: Aligned<f32>,
}

/// Some votes of one line.
#[derive(Clone, Copy)]
pub(super) struct Votes<'a> {
    bin: &'a [i32],
    own: &'a [f32],
    next: &'a [f32],
}

impl Votes<'_> {
    /// The bin of the pixel at `x`, and its vote for that bin and the next.
    #[inline(always)]
    pub fn at<S: Simd>(&self, simd: S, x: usize) -> (usize, f32x8<S>) {
        let vote = f32x4::splat(simd, self.own[x]).combine(f32x4::splat(simd, self.next[x]));
        (self.bin[x] as u32 as usize, vote)
    }
}

impl Strip {
    /// A strip whose lines reach `cells` cells, with empty votes beyond the image.
    pub fn new<P>(config: &Config, image: ImageView<P>, shift: usize, cells: usize) -> Self {
        let (cell, stride) =
            (config.cell, (cells * config.cell).next_multiple_of(SLACK) + 2 * SLACK);
        let gradients = Gradients::new(config, image.width(), image.channels());
        let votes = cell * stride;
        let (bin, own, next) =
            (Aligned::zeroed(votes), Aligned::zeroed(votes), Aligned::zeroed(votes));
        Self {
            gradients,
            cell,
            shift,
            lines: 0..0,
            stride,
            lead: shift.next_multiple_of(SLACK) - shift,
            bin,
            own,
            next,
        }
    }

    /// Call before the first strip of each image.
    pub fn start(&mut self) {
        self.gradients.forget();
    }

    /// Computes the votes of the strip with this number.
    pub fn load<P: Pixel>(&mut self, image: ImageView<P>, number: usize) {
        let Self { cell, shift, .. } = *self;
        let whole = |pixels: usize| pixels / cell * cell;
        let top = number * cell;
        self.lines = shift.saturating_sub(top)..cell.min(whole(image.height()) + shift - top);
        let count = whole(image.width());
        dispatch!(crate::simd::level(), simd => {
            for line in self.lines.clone() {
                let start = line * self.stride + self.lead + shift;
                let out = VoteRow {
                    bin: &mut self.bin[start..],
                    own: &mut self.own[start..],
                    next: &mut self.next[start..],
                };
                self.gradients.votes(simd, image, top + line - shift, count, out);
            }
        });
    }

    /// `count` votes of a line, from `first` on.
    #[inline(always)]
    pub fn votes(&self, line: usize, first: usize, count: usize) -> Votes<'_> {
        let start = line * self.stride + self.lead + first;
        let run = || start..start + count;
        Votes { bin: &self.bin[run()], own: &self.own[run()], next: &self.next[run()] }
    }
}

/// The same four weights for both halves of a vote.
#[inline(always)]
pub(super) fn twice<S: Simd>(simd: S, weights: &Quad) -> f32x8<S> {
    f32x8::block_splat(f32x4::load_array_ref(simd, weights))
}
