//! From pixels to votes: each pixel's bin of direction, and its magnitude split with the next bin.

use fearless_simd::{f32x16, i32x16, prelude::*};
use fearless_simd_macros::simd;

use super::{Config, Variant};
use crate::image::{ImageView, Pixel};
use crate::simd::Aligned;

/// Pixels at a time. It is more than most processors' vectors hold, so that the long chain of steps
/// for one vector overlaps with the next one's.
const LANES: usize = 16;
/// Room past the end of a row for one step.
pub(super) const SLACK: usize = LANES;

/// Minimax odd polynomial for atan(t) / π on [0, 1], good to 1e-7.
const ATAN: [f32; 7] =
    [0.31830865, -0.10605247, 0.063050196, -0.042122878, 0.025344709, -0.010696295, 0.0021681727];
/// Lifts a direction that is exactly on a bin's edge over the polynomial's error, in half turns.
const EDGE_NUDGE: f32 = 4e-7;

/// One row of votes.
pub(super) struct VoteRow<'a> {
    /// A pixel votes `own` for this bin and `next` for the one after it, cyclically. A NaN pixel
    /// gives any number here.
    pub bin: &'a mut [i32],
    pub own: &'a mut [f32],
    pub next: &'a mut [f32],
}

/// The three image rows around the current one, as floats with the colours apart.
pub(super) struct Gradients {
    config: Config,
    width: usize,
    channels: usize,
    /// Row `y` is in slot `y % 3`. Each colour's run has a mirrored pixel at either end.
    ring: Aligned<f32>,
    loaded: [Option<usize>; 3],
}

impl Gradients {
    pub fn new(config: &Config, width: usize, channels: usize) -> Self {
        let ring = Aligned::zeroed(3 * channels * run_length(width));
        Self { config: *config, width, channels, ring, loaded: [None; 3] }
    }

    /// Call before the first row of each image.
    pub fn forget(&mut self) {
        self.loaded = [None; 3];
    }

    /// Writes the votes of the first `count` pixels of row `y`, and zeros for `SLACK` more.
    #[inline(always)]
    pub fn votes<S: Simd, P: Pixel>(
        &mut self,
        simd: S,
        image: ImageView<P>,
        y: usize,
        count: usize,
        out: VoteRow,
    ) {
        let inner = y > 0 && y + 1 < image.height();
        let rows = if inner { [y - 1, y, y + 1] } else { [y; 3] };
        let length = self.ring.len() / 3;
        for row in rows {
            if self.loaded[row % 3].replace(row) != Some(row) {
                let slot = &mut self.ring[row % 3 * length..][..length];
                load_row(simd, image.row(row), self.width, self.config.gamma, slot);
            }
        }
        let rows = rows.map(|row| &self.ring[row % 3 * length..][..length]);
        if self.channels == 1 {
            vote_row::<S, 1>(simd, &self.config, rows, count, out);
        } else {
            vote_row::<S, 3>(simd, &self.config, rows, count, out);
        }
    }
}

/// One colour of a row, with a step's margin at either end.
fn run_length(width: usize) -> usize {
    width.next_multiple_of(LANES) + 2 * LANES
}

#[simd]
fn load_row<S: Simd, P: Pixel>(simd: S, row: &[P], width: usize, gamma: bool, slot: &mut [f32]) {
    let run = run_length(width);
    if row.len() == width {
        for (value, &sample) in slot[LANES..].iter_mut().zip(row) {
            *value = sample.into();
        }
    } else {
        let (reds, rest) = slot.split_at_mut(run);
        let (greens, blues) = rest.split_at_mut(run);
        let colours = reds[LANES..].iter_mut().zip(&mut greens[LANES..]).zip(&mut blues[LANES..]);
        for (((red, green), blue), &[r, g, b]) in colours.zip(row.as_chunks::<3>().0) {
            (*red, *green, *blue) = (r.into(), g.into(), b.into());
        }
    }
    for values in slot.chunks_exact_mut(run) {
        if gamma {
            for chunk in values[LANES..][..width.next_multiple_of(LANES)].chunks_exact_mut(LANES) {
                f32x16::from_slice(simd, chunk).max(0.0).sqrt().store_slice(chunk);
            }
        }
        values[LANES - 1] = values[LANES + 1];
        values[LANES + width] = values[LANES + width - 2];
    }
}

#[simd]
fn vote_row<S: Simd, const COLOURS: usize>(
    simd: S,
    config: &Config,
    [above, here, below]: [&[f32]; 3],
    count: usize,
    out: VoteRow,
) {
    let (run, padded) = (here.len() / COLOURS, count.next_multiple_of(LANES));
    let splat = |value: f32| f32x16::splat(simd, value);
    let bins = config.bins as f32;
    // Where direction 0 lies on the scale of bins, and how many bins go round.
    let (origin, period) = match config.variant {
        Variant::OpenCv => (-0.5, bins),
        Variant::Skimage => (EDGE_NUDGE * bins, bins),
        Variant::Felzenszwalb => (0.0, 2.0 * bins),
    };
    let shared = splat(if config.variant == Variant::Skimage { 0.0 } else { 1.0 });
    let runs: [[&[f32]; 4]; COLOURS] = std::array::from_fn(|colour| {
        let from = |row, shift: usize| &<[f32]>::split_at(row, colour * run + shift).1[..padded];
        [from(here, LANES - 1), from(here, LANES + 1), from(above, LANES), from(below, LANES)]
    });
    let (bin, own, next) =
        (&mut out.bin[..padded], &mut out.own[..padded], &mut out.next[..padded]);
    // Two short loops keep more steps in flight than one long one. Between them, `own` holds the
    // magnitude and `next` the direction.
    for x in (0..padded / LANES).map(|step| step * LANES) {
        let (mut dx, mut dy, mut energy) = (splat(0.0), splat(0.0), splat(0.0));
        for (colour, [left, right, up, down]) in runs.iter().enumerate() {
            let at = |values: &[f32]| f32x16::from_slice(simd, &values[x..x + LANES]);
            let (across, along) = (at(right) - at(left), at(down) - at(up));
            let squared = across.mul_add(across, along * along);
            if colour == 0 {
                (dx, dy, energy) = (across, along, squared);
            } else {
                let stronger = squared.simd_gt(energy);
                (dx, dy) = (stronger.select(across, dx), stronger.select(along, dy));
                energy = energy.max(squared);
            }
        }
        half_turns(simd, dx, dy).store_slice(&mut next[x..x + LANES]);
        energy.sqrt().store_slice(&mut own[x..x + LANES]);
    }
    let splits = own.chunks_exact_mut(LANES).zip(next.chunks_exact_mut(LANES));
    for (bin, (own, next)) in bin.chunks_exact_mut(LANES).zip(splits) {
        let place = f32x16::from_slice(simd, next).mul_add(bins, origin);
        let (lower, magnitude) = (place.floor(), f32x16::from_slice(simd, own));
        let passed_on = (place - lower) * shared * magnitude;
        // Half a bin keeps the quotient clear of rounding at whole periods.
        let wrapped = lower.mul_add(1.0 / period, 0.5 / period).floor().mul_add(-period, lower);
        wrapped.to_int::<i32x16<S>>().store_slice(bin);
        (magnitude - passed_on).store_slice(own);
        passed_on.store_slice(next);
    }
    out.own[count..count + SLACK].fill(0.0);
    out.next[count..count + SLACK].fill(0.0);
}

/// atan2(dy, dx) / π.
#[inline(always)]
fn half_turns<S: Simd>(simd: S, dx: f32x16<S>, dy: f32x16<S>) -> f32x16<S> {
    let splat = |value: f32| f32x16::splat(simd, value);
    let (across, along) = (dx.abs(), dy.abs());
    let tangent = across.min(along) / across.max(along).max(f32::MIN_POSITIVE);
    // Estrin's scheme: the chain of dependent steps, not their number, sets the pace.
    let second = tangent * tangent;
    let fourth = second * second;
    let low = second.mul_add(ATAN[3], ATAN[2]).mul_add(fourth, second.mul_add(ATAN[1], ATAN[0]));
    let high = fourth.mul_add(ATAN[6], second.mul_add(ATAN[5], ATAN[4]));
    let octant = high.mul_add(fourth * fourth, low) * tangent;
    let quadrant = along.simd_gt(across).select(splat(0.5) - octant, octant);
    dx.simd_lt(0.0).select(splat(1.0) - quadrant, quadrant).copysign(dy)
}
