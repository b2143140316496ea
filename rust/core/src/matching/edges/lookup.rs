//! The nearest edge that runs the right way, found with one vector comparison.
//!
//! A search along the image axis nearer to an edge's normal cannot slip between its pixels. With a
//! transposed copy of the map, the pixels on either axis lie side by side in memory.

use fearless_simd::prelude::*;
use fearless_simd::u8x32;

use super::map::{EdgeMap, PAD};
use crate::matching::geometry::Point;

/// How far a lookup sees to each side, in pixels.
pub const WINDOW: usize = PAD;

pub struct EdgeLookup {
    pub map: EdgeMap,
    column_directions: Vec<u8>,
    column_strengths: Vec<u8>,
}

/// An edge near the point that was asked about.
#[derive(Clone, Copy)]
pub struct Hit {
    pub at: Point,
    /// Its direction less the wanted one.
    pub turn: u8,
    /// The other edges in the window that run this way and are about as strong, or stronger.
    pub rivals: u32,
    pub strength: u8,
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

    /// The edge nearest to `point` whose direction is within `slack` of `direction`, or of its
    /// opposite too unless `signed`.
    #[inline(always)]
    pub fn nearest<S: Simd>(
        &self,
        simd: S,
        point: Point,
        direction: u8,
        slack: u8,
        signed: bool,
    ) -> Option<Hit> {
        // Rounds by addition; a point off the map gives a number past its size.
        let round = |value: f64| {
            const SHIFT: f64 = (3u64 << 51) as f64;
            (value + SHIFT).to_bits().wrapping_sub(SHIFT.to_bits()) as usize
        };
        let (x, y) = (round(point.re), round(point.im));
        if x >= self.map.width || y >= self.map.height {
            return None;
        }
        let steep = direction.wrapping_add(32) & 64 != 0;
        let (directions, strengths, start) = if steep {
            (&self.column_directions, &self.column_strengths, x * (self.map.height + PAD) + y)
        } else {
            (&self.map.directions, &self.map.strengths, self.map.index(x, y) - PAD)
        };
        let (directions, strengths) = (&directions[start..][..32], &strengths[start..][..32]);
        let turns = u8x32::from_slice(simd, directions) - direction.wrapping_sub(slack);
        let alike = (turns & if signed { 0xff } else { 0x7f }).simd_le(2 * slack);
        let levels = u8x32::from_slice(simd, strengths);
        let edges = (alike & levels.simd_gt(0)).to_bitmask() as u32;
        if edges == 0 {
            return None;
        }
        let (ahead, behind) = ((edges >> 16).trailing_zeros(), (edges << 16).leading_zeros() + 1);
        let lane = (if ahead <= behind { 16 + ahead } else { 16 - behind } & 31) as usize;
        let (x, y) = if steep { (x, y + lane - PAD) } else { (x + lane - PAD, y) };
        let strength = strengths[lane];
        let strong = levels
            .simd_ge(strength.saturating_sub(crate::matching::tune!("RIVAL", 8.0) as u8))
            .to_bitmask() as u32;
        Some(Hit {
            at: self.map.position(x, y),
            turn: directions[lane].wrapping_sub(direction),
            rivals: (edges & strong).count_ones() - 1,
            strength,
        })
    }
}
