//! Poses from trying every position, angle and scale on a coarse [`Field`].
//!
//! A pose is a list of offsets into the field's bytes, so one vector addition for each model point
//! scores 32 positions. Nothing is stored for a pose ahead of the search.

use std::cmp::Reverse;
use std::f64::consts::TAU;

use fearless_simd::prelude::*;
use fearless_simd::{dispatch, u8x32, u16x16};
use fearless_simd_macros::simd;

use super::feature::{BLOCK, Feature};
use super::field::{Field, NEUTRAL, PITCH, STRIDE, bin_of};
use super::geometry::{Point, Pose, PoseRange, length, to_direction};
use super::search::Clock;
use crate::parallel;

/// Positions are swept in squares of this many cells a side, which bounds the memory.
pub const TILE: usize = 128;
/// The most cells that a model point may lie from the centre.
const MOST_REACH: usize = (STRIDE - TILE) / 2;
/// A sum takes ten bits, which leaves six for the pose's place in its group.
const POSE_BITS: u32 = 6;
const ROWS_AT_ONCE: usize = 4;
/// From one angle or scale to the next, the model's rim moves this many cells.
const POSE_STEP: f64 = 1.3;
/// A group of poses spans this many radians and this many scales.
const SECTOR: f64 = 0.8;
const SCALES_A_GROUP: usize = 3;
/// Many times the instances that a tile can hold.
const MOST_PEAKS: usize = 4096;

/// A pose worth a closer look.
#[derive(Clone, Copy)]
pub struct Peak {
    pose: Pose,
    /// The mean answer of the field at the model's points, with 0 for chance and 1 at most.
    strength: f32,
}

struct Stencil {
    linear: Point,
    offsets: [u32; BLOCK],
}

/// The poses of one model in one band of scales.
pub struct Sweep {
    /// The side of a cell, in the scene's units.
    pub cell: f64,
    /// How many cells the model reaches from its centre.
    pub reach: usize,
    /// Similar poses, of which only the best at each position is kept.
    groups: Vec<Vec<Stencil>>,
}

impl Sweep {
    pub fn new(features: &[Feature], band: &PoseRange, cell: f64) -> Self {
        let radius = features.iter().map(|feature| length(feature.at)).fold(0.0, f64::max);
        let cell = cell.max(radius * band.scales[1] / (MOST_REACH - 1) as f64);
        let reach = ((radius * band.scales[1] / cell) as usize + 1).min(MOST_REACH);
        let step = (POSE_STEP * cell / (radius * band.middle_scale())).min(0.25);
        let angles = if band.is_whole_turn() {
            let count = (TAU / step / 4.0).ceil() as usize * 4;
            (0..count).map(|index| TAU * index as f64 / count as f64).collect()
        } else {
            spaced(band.angles, step)
        };
        let scales: Vec<_> =
            spaced(band.scales.map(f64::ln), step).into_iter().map(f64::exp).collect();

        let stencil = |angle: f64, scale: f64| {
            let (linear, turn) = (Point::from_polar(scale, angle), to_direction(angle));
            let (to_cells, middle) = (linear / cell, reach as f64 + 0.5);
            let mut offsets = [0; BLOCK];
            for (offset, feature) in offsets.iter_mut().zip(features) {
                let at = feature.at * to_cells;
                let (x, y) = ((at.re + middle) as u32, (at.im + middle) as u32);
                let bin = bin_of(feature.direction.wrapping_add(turn));
                *offset = y * PITCH as u32 + (bin * STRIDE) as u32 + x;
            }
            Stencil { linear, offsets }
        };
        let scales_a_group = scales.len().div_ceil(scales.len().div_ceil(SCALES_A_GROUP));
        let angles_a_group =
            ((SECTOR / step).ceil() as usize).min((1 << POSE_BITS) / scales_a_group);
        let sectors: Vec<_> = angles.chunks(angles_a_group).collect();
        let groups = sectors.iter().flat_map(|sector| {
            scales.chunks(scales_a_group).map(|scales| {
                let poses =
                    sector.iter().flat_map(|&angle| scales.iter().map(move |&s| (angle, s)));
                poses.map(|(angle, scale)| stencil(angle, scale)).collect()
            })
        });
        Self { cell, reach, groups: groups.collect() }
    }

    /// The peaks of at least `least` strength among `count` centres, at most [`TILE`] each way and
    /// a cell apart from `first`. `gather` adds the scene's edges, which lie within `extent`.
    pub fn peaks(
        &self,
        first: Point,
        count: [usize; 2],
        extent: [Point; 2],
        least: f32,
        gather: &(dyn Fn(&mut Field) + Sync),
        clock: Clock,
    ) -> Vec<Peak> {
        let corner = first - Point::new(1.0, 1.0) * (self.reach as f64 * self.cell);
        let [low, high] = extent.map(|point| (point - corner) / self.cell);
        let span = |low: f64, high: f64, count: usize| {
            let all = count + 2 * self.reach;
            (low as usize).min(all)..((high + 2.0) as usize).min(all)
        };
        let (columns, rows) = (span(low.re, high.re, count[0]), span(low.im, high.im, count[1]));
        if columns.is_empty() || rows.is_empty() || clock.is_up() {
            return Vec::new();
        }
        let start = corner + Point::new(columns.start as f64, rows.start as f64) * self.cell;
        let mut field = Field::new(start, self.cell, columns.len(), rows.len());
        gather(&mut field);
        let mut answers = vec![NEUTRAL; (count[1] + 2 * self.reach + ROWS_AT_ONCE + 1) * PITCH];
        field.write_answers(&mut answers[rows.start * PITCH + columns.start..]);

        let peaks = parallel::map(&self.groups, |stencils| {
            if clock.is_up() {
                return Vec::new();
            }
            let mut best = vec![0; (count[1] + ROWS_AT_ONCE + 2) * BEST_STRIDE];
            let mut peaks = Vec::new();
            dispatch!(crate::simd::level(), simd => {
                best_poses(simd, &answers, stencils, count, &mut best);
                local_maxima(simd, &best, count, least, &mut peaks);
            });
            let placed = |(cells, pose, strength): (Point, usize, f32)| Peak {
                pose: Pose { linear: stencils[pose].linear, centre: first + cells * self.cell },
                strength,
            };
            peaks.into_iter().map(placed).collect()
        });
        let mut peaks: Vec<Peak> = peaks.concat();
        if peaks.len() > MOST_PEAKS {
            peaks.sort_by_key(Peak::rank);
            peaks.truncate(MOST_PEAKS);
            peaks.shrink_to_fit();
        }
        peaks
    }
}

impl Peak {
    fn rank(&self) -> Reverse<u32> {
        Reverse(self.strength.to_bits())
    }
}

/// The poses of all the tiles' peaks, the strongest first.
pub fn best_first(tiles: &[Vec<Peak>]) -> Vec<Pose> {
    let mut peaks = tiles.concat();
    peaks.sort_by_key(Peak::rank);
    peaks.iter().map(|peak| peak.pose).collect()
}

/// The middles of equal parts of a range, none wider than `step`.
fn spaced([low, high]: [f64; 2], step: f64) -> Vec<f64> {
    let count = ((high - low) / step).ceil().max(1.0);
    (0..count as usize).map(|index| low + (high - low) * (index as f64 + 0.5) / count).collect()
}

/// The map of best poses has a rim of zeros, one cell wide.
const BEST_STRIDE: usize = TILE + 2;

/// For each position, the greatest sum over the stencils, with the stencil's index in its low bits.
#[simd]
fn best_poses<S: Simd>(
    simd: S,
    answers: &[u8],
    stencils: &[Stencil],
    [columns, rows]: [usize; 2],
    out: &mut [u16],
) {
    const SPAN: usize = (ROWS_AT_ONCE - 1) * PITCH + 32;
    for top in (0..rows).step_by(ROWS_AT_ONCE) {
        for left in (0..columns).step_by(32) {
            let block = &answers[top * PITCH + left..];
            let last = block.len().checked_sub(SPAN).expect("the field has spare rows");
            let mut best = [[u16x16::splat(simd, 0); 2]; ROWS_AT_ONCE];
            for (index, stencil) in stencils.iter().enumerate() {
                let mut totals = [[u16x16::splat(simd, 0); 2]; ROWS_AT_ONCE];
                for offsets in stencil.offsets.as_chunks::<16>().0 {
                    let mut sums = [u8x32::splat(simd, 0); ROWS_AT_ONCE];
                    for &offset in offsets {
                        assert!(offset as usize <= last);
                        let bytes = &block[offset as usize..][..SPAN];
                        for (row, sum) in sums.iter_mut().enumerate() {
                            *sum += u8x32::from_slice(simd, &bytes[row * PITCH..][..32]);
                        }
                    }
                    for (total, sum) in totals.iter_mut().zip(sums) {
                        let (low, high) = sum.widen();
                        *total = [total[0] + low, total[1] + high];
                    }
                }
                for (best, total) in best.as_flattened_mut().iter_mut().zip(totals.as_flattened()) {
                    *best = best.max(*total << POSE_BITS | index as u16);
                }
            }
            for (half, best) in best.as_flattened().iter().enumerate() {
                let at = (top + half / 2 + 1) * BEST_STRIDE + 1 + left + half % 2 * 16;
                best.store_slice(&mut out[at..][..16]);
            }
        }
    }
}

/// Adds the position, stencil and strength of each local maximum to `out`.
#[simd]
fn local_maxima<S: Simd>(
    simd: S,
    best: &[u16],
    [columns, rows]: [usize; 2],
    least: f32,
    out: &mut Vec<(Point, usize, f32)>,
) {
    let (chance, most) = (f32::from(NEUTRAL) * BLOCK as f32, 15.0 * BLOCK as f32);
    let floor = ((chance + least * (most - chance)) as u16) << POSE_BITS;
    let sum = |at: usize| f32::from(best[at] >> POSE_BITS);
    for y in 0..rows {
        for left in (0..columns).step_by(16) {
            let start = (y + 1) * BEST_STRIDE + 1 + left;
            let mut highest = u16x16::splat(simd, floor);
            for row in [start - BEST_STRIDE, start, start + BEST_STRIDE] {
                for at in row - 1..=row + 1 {
                    highest = highest.max(u16x16::from_slice(simd, &best[at..][..16]));
                }
            }
            let is_peak = u16x16::from_slice(simd, &best[start..][..16]).simd_eq(highest);
            let mut lanes = is_peak.to_bitmask() & ((1 << (columns - left).min(16)) - 1);
            while lanes != 0 {
                let lane = lanes.trailing_zeros() as usize;
                lanes &= lanes - 1;
                let at = start + lane;
                let vertex = |step: usize| {
                    let (before, after) = (sum(at - step), sum(at + step));
                    f64::from(0.5 * (after - before) / (2.0 * sum(at) - before - after + 1.0))
                };
                let cells =
                    Point::new((left + lane) as f64 + vertex(1), y as f64 + vertex(BEST_STRIDE));
                let pose = usize::from(best[at]) % (1 << POSE_BITS);
                out.push((cells, pose, (sum(at) - chance) / (most - chance)));
            }
        }
    }
}
