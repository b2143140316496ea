//! The nearest edge that runs the right way, found with one vector comparison.
//!
//! A search along the image axis nearer to an edge's normal cannot slip between its pixels. With a
//! transposed copy of the map, the pixels on either axis lie side by side in memory.

use fearless_simd::prelude::*;
use fearless_simd::u8x32;
use fearless_simd_macros::simd;

use super::map::{EdgeMap, PAD, decode_offset};
use crate::matching::feature::{BLOCK, Block};
use crate::matching::geometry::{Pose, to_direction};

/// How far a lookup sees to each side, in pixels.
pub const WINDOW: usize = PAD;
/// How far an edge's direction may differ from its feature's, in 256ths of a turn.
pub const SLACK: u8 = 14;
/// The gap of a feature that has no edge in sight.
const OUT_OF_SIGHT: f32 = 1000.0;

pub struct EdgeLookup {
    pub map: EdgeMap,
    column_directions: Vec<u8>,
    column_strengths: Vec<u8>,
}

/// Where features lie on a map, and which polarity they ask for.
#[derive(Clone, Copy)]
pub struct Probe {
    pub linear: [f32; 2],
    centre: [f32; 2],
    rotation: [f32; 2],
    turn: u8,
    pub polarity: Polarity,
}

/// Which edges a feature takes for its own.
#[derive(Clone, Copy, PartialEq)]
pub enum Polarity {
    Either,
    /// Only those with its own brighter side, if it knows that side.
    Known,
    /// The middle between an edge of each polarity, at most this many pixels apart: a drawn line.
    Both(f32),
}

/// For each feature of a block, the nearest like edge.
pub struct Hits {
    /// The placed feature's normal.
    pub normal_x: [f32; BLOCK],
    pub normal_y: [f32; BLOCK],
    /// How far the edge is along that normal, in pixels.
    pub gap: [f32; BLOCK],
    /// The placed feature's direction.
    direction: [u8; BLOCK],
    /// Where the window starts in its plane, and a bit for each like edge in it.
    window: [u32; BLOCK],
    like: [u32; BLOCK],
    /// The nearest one's place in the window.
    lane: [u32; BLOCK],
}

impl Probe {
    /// `pose` leads to the map's pixels. If `reversed`, the map has light where the model has dark.
    pub fn new(pose: Pose, reversed: bool, polarity: Polarity) -> Self {
        let rotation = pose.linear / pose.scale();
        let turn = to_direction(rotation.arg()) ^ if reversed { 128 } else { 0 };
        let [linear, centre, rotation] =
            [pose.linear, pose.centre, rotation].map(|p| [p.re as f32, p.im as f32]);
        Self { linear, centre, rotation, turn, polarity }
    }
}

impl Default for Hits {
    fn default() -> Self {
        let (reals, words) = ([0.0; BLOCK], [0; BLOCK]);
        Self {
            normal_x: reals,
            normal_y: reals,
            gap: reals,
            direction: [0; BLOCK],
            window: words,
            like: words,
            lane: words,
        }
    }
}

#[inline(always)]
fn is_steep(direction: u8) -> bool {
    direction.wrapping_add(32) & 64 != 0
}

/// Compiled once for each instruction set, however many kernels call it.
#[simd]
fn nearest_on_one_side<S: Simd>(
    simd: S,
    lookup: &EdgeLookup,
    probe: &Probe,
    block: &Block,
    hits: &mut Hits,
) {
    lookup.one_side(simd, probe, block, hits);
}

impl EdgeLookup {
    pub fn new(map: EdgeMap) -> Self {
        let stride = map.height + PAD;
        let mut column_directions = vec![0; map.width * stride + 2 * PAD];
        let mut column_strengths = vec![0; map.width * stride + 2 * PAD];
        map.for_each([0, 0, map.width, map.height], |x, y, direction, strength| {
            column_directions[PAD + x * stride + y] = direction;
            column_strengths[PAD + x * stride + y] = strength;
        });
        Self { map, column_directions, column_strengths }
    }

    /// The directions and strengths of a window.
    #[inline(always)]
    fn window(&self, start: u32, steep: bool) -> [&[u8]; 2] {
        let directions = [&self.map.directions, &self.column_directions][usize::from(steep)];
        let strengths = [&self.map.strengths, &self.column_strengths][usize::from(steep)];
        [&directions[start as usize..][..32], &strengths[start as usize..][..32]]
    }

    /// Finds the nearest like edge of each placed feature.
    #[inline(always)]
    pub fn nearest<S: Simd>(&self, simd: S, probe: &Probe, block: &Block, hits: &mut Hits) {
        nearest_on_one_side(simd, self, probe, block, hits);
        if let Polarity::Both(widest) = probe.polarity {
            let one_side = hits.gap;
            nearest_on_one_side(
                simd,
                self,
                &Probe { turn: probe.turn ^ 128, ..*probe },
                block,
                hits,
            );
            for (gap, other) in hits.gap.iter_mut().zip(one_side) {
                *gap = if (*gap - other).abs() <= widest {
                    0.5 * (*gap + other)
                } else {
                    OUT_OF_SIGHT
                };
            }
        }
    }

    /// No step branches on the data.
    #[inline(always)]
    fn one_side<S: Simd>(&self, simd: S, probe: &Probe, block: &Block, hits: &mut Hits) {
        let (if_known, always) =
            (probe.polarity == Polarity::Known, matches!(probe.polarity, Polarity::Both(_)));
        let Probe { linear: [a, b], centre, rotation: [cos, sin], .. } = *probe;
        let (width, height) = (self.map.width as u32, self.map.height as u32);
        let (stride, first) = (self.map.stride() as u32, self.map.index(0, 0) as u32);
        let (mut pixel, mut inside) = ([0u32; BLOCK], [0u32; BLOCK]);
        for i in 0..BLOCK {
            const SHIFT: f32 = 12_582_912.0;
            let x = a * block.x[i] - b * block.y[i] + centre[0];
            let y = b * block.x[i] + a * block.y[i] + centre[1];
            // Rounds by addition; a point off the map gives a number past its size.
            let (column, row) = (
                (x + SHIFT).to_bits().wrapping_sub(SHIFT.to_bits()),
                (y + SHIFT).to_bits().wrapping_sub(SHIFT.to_bits()),
            );
            inside[i] = if (column < width) & (row < height) { u32::MAX } else { 0 };
            let (column, row) = (column & inside[i], row & inside[i]);
            hits.direction[i] = block.direction[i].wrapping_add(probe.turn);
            pixel[i] = first + row * stride + column;
            let in_columns = column * (height + PAD as u32) + row;
            hits.window[i] =
                if is_steep(hits.direction[i]) { in_columns } else { pixel[i] - PAD as u32 };
            hits.normal_x[i] = cos * block.normal_x[i] - sin * block.normal_y[i];
            hits.normal_y[i] = sin * block.normal_x[i] + cos * block.normal_y[i];
            hits.gap[i] = (column as i32 as f32 - x) * hits.normal_x[i]
                + (row as i32 as f32 - y) * hits.normal_y[i];
        }
        let mut codes = [0; BLOCK];
        for i in 0..BLOCK {
            let steep = is_steep(hits.direction[i]);
            let [directions, strengths] = self.window(hits.window[i], steep);
            let turns = u8x32::from_slice(simd, directions) - hits.direction[i].wrapping_sub(SLACK);
            let period = 0x7f | u8::from(always | if_known & block.signed[i]) << 7;
            let is_edge = u8x32::from_slice(simd, strengths).simd_gt(0);
            let like =
                ((turns & period).simd_le(2 * SLACK) & is_edge).to_bitmask() as u32 & inside[i];
            let (ahead, behind) = ((like >> 16).trailing_zeros(), (like << 16).leading_zeros() + 1);
            let lane = std::hint::select_unpredictable(
                ahead <= behind,
                16 + ahead,
                16u32.wrapping_sub(behind),
            ) & 31;
            (hits.like[i], hits.lane[i]) = (like, lane);
            let step = std::hint::select_unpredictable(steep, stride, 1);
            codes[i] = self.map.offsets
                [pixel[i].wrapping_add(lane.wrapping_sub(16).wrapping_mul(step)) as usize];
        }
        for (i, &code) in codes.iter().enumerate() {
            let (normal_x, normal_y) = (hits.normal_x[i], hits.normal_y[i]);
            let whole = (hits.lane[i] as i32 - 16) as f32
                * if is_steep(hits.direction[i]) { normal_y } else { normal_x };
            let [right, down] = decode_offset(code);
            let gap = hits.gap[i] + whole + right * normal_x + down * normal_y;
            hits.gap[i] = if hits.like[i] == 0 { OUT_OF_SIGHT } else { gap };
        }
    }

    /// The direction of hit `i` less its feature's; and how many other like edges in its window
    /// are at least half as strong.
    #[inline(always)]
    pub fn turn_and_rivals<S: Simd>(&self, simd: S, hits: &Hits, i: usize) -> (u8, u8) {
        let [directions, strengths] = self.window(hits.window[i], is_steep(hits.direction[i]));
        let lane = hits.lane[i] as usize;
        let strong = u8x32::from_slice(simd, strengths).simd_ge(strengths[lane].saturating_sub(8));
        let rivals = (hits.like[i] & strong.to_bitmask() as u32).count_ones().saturating_sub(1);
        (directions[lane].wrapping_sub(hits.direction[i]), rivals as u8)
    }
}
