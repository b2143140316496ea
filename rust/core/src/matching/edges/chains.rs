//! Edge pixels, linked into curves.
//!
//! Bands of rows are traced side by side, and the curves that cross a seam are then joined.

use std::collections::HashMap;
use std::ops::Range;

use super::map::{EdgeMap, contrast_of};
use crate::matching::geometry::Point;
use crate::parallel;

/// The most that a chain turns from one pixel to the next, in 256ths of a turn.
const SHARPEST_TURN: u8 = 28;
/// The eight neighbours, in order of angle.
const STEPS: [[isize; 2]; 8] =
    [[1, 0], [1, 1], [0, 1], [-1, 1], [-1, 0], [-1, -1], [0, -1], [1, -1]];
/// The longest step, which passes over a gap of one pixel.
const LONGEST_STEP: usize = 2;
const BAND_ROWS: usize = 128;
/// From an edge's gradient to the way that its chain runs, and to the way back.
const FORWARDS: u8 = 64;
const BACKWARDS: u8 = 192;

#[derive(Debug, Clone, Copy)]
pub struct Edge {
    pub at: Point,
    pub direction: u8,
    pub strength: u8,
}

/// Curves of edges. Each runs with its brighter side on the left.
pub struct Chains {
    /// The edges of each band, and last those of the joined curves.
    stores: Vec<Vec<Edge>>,
    spans: Vec<(usize, Range<usize>)>,
}

/// The part of a curve that lies in one band.
struct Piece {
    band: usize,
    span: Range<usize>,
    /// The map's indices of its first and last pixel.
    ends: [usize; 2],
    touches_seam: bool,
}

impl Chains {
    /// The curves of at least `shortest` pixels that reach the contrast `seed` somewhere.
    pub fn trace(map: &EdgeMap, seed: f32, shortest: usize) -> Self {
        let bands = parallel::map(0..map.height.div_ceil(BAND_ROWS), |band| {
            trace_band(map, band, seed, shortest)
        });
        let (mut stores, pieces): (Vec<_>, Vec<_>) = bands.into_iter().unzip();
        let (open, whole): (Vec<_>, Vec<_>) =
            pieces.into_iter().flatten().partition(|piece| piece.touches_seam);
        let mut spans: Vec<_> = whole.into_iter().map(|piece| (piece.band, piece.span)).collect();

        let mut heads: HashMap<_, _> =
            open.iter().enumerate().map(|(index, piece)| (piece.ends[0], index)).collect();
        let mut follow_on = |piece: &Piece| {
            let is_free =
                |pixel| heads.get(&pixel).is_some_and(|&next| open[next].band != piece.band);
            heads.remove(&next_pixel(map, piece.ends[1], FORWARDS, is_free)?.0)
        };
        let next: Vec<_> = open.iter().map(&mut follow_on).collect();
        // Curves with a beginning come first; what is left are loops, which may begin anywhere.
        let first = (0..open.len()).filter(|&index| heads.contains_key(&open[index].ends[0]));
        let (mut joined, mut is_used) = (Vec::<Edge>::new(), vec![false; open.len()]);
        for first in first.chain(0..open.len()) {
            let (start, mut at) = (joined.len(), Some(first));
            while let Some(index) =
                at.filter(|&index| !std::mem::replace(&mut is_used[index], true))
            {
                joined.extend(&stores[open[index].band][open[index].span.clone()]);
                at = next[index];
            }
            let curve = &joined[start..];
            if curve.len() >= shortest
                && curve.iter().any(|edge| contrast_of(edge.strength) >= seed)
            {
                spans.push((stores.len(), start..joined.len()));
            }
        }
        stores.push(joined);
        Self { stores, spans }
    }

    pub fn count(&self) -> usize {
        self.spans.len()
    }

    pub fn get(&self, index: usize) -> &[Edge] {
        let (store, span) = &self.spans[index];
        &self.stores[*store][span.clone()]
    }
}

fn trace_band(map: &EdgeMap, band: usize, seed: f32, shortest: usize) -> (Vec<Edge>, Vec<Piece>) {
    let (top, bottom) = (band * BAND_ROWS, map.height.min((band + 1) * BAND_ROWS));
    let (first, end) = (map.index(0, top), map.index(0, bottom));
    let rim = LONGEST_STEP * (map.stride() + 1);
    let mut walker = Walker {
        map,
        origin: first - rim,
        unused: vec![0; end - first + 2 * rim],
        edges: Vec::new(),
    };
    walker.unused[rim..][..end - first].copy_from_slice(&map.strengths[first..end]);
    let is_at_seam = |index: usize| {
        (top > 0 && index < first + rim) || (bottom < map.height && index + rim >= end)
    };

    let mut pieces = Vec::new();
    map.for_each([0, top, map.width, bottom], |x, y, direction, strength| {
        let index = map.index(x, y);
        // A faint piece at a seam may belong to a curve that is strong beyond it.
        if walker.unused[index - walker.origin] == 0
            || (contrast_of(strength) < seed && !is_at_seam(index))
        {
            return;
        }
        walker.unused[index - walker.origin] = 0;
        let start = walker.edges.len();
        let head = walker.follow([x, y], BACKWARDS);
        walker.edges[start..].reverse();
        walker.edges.push(Edge { at: map.position(x, y), direction, strength });
        let ends = [head, walker.follow([x, y], FORWARDS)];
        let (span, touches_seam) =
            (start..walker.edges.len(), is_at_seam(index) || ends.into_iter().any(is_at_seam));
        if touches_seam || span.len() >= shortest {
            pieces.push(Piece { band, span, ends, touches_seam });
        } else {
            walker.edges.truncate(start);
        }
    });
    (walker.edges, pieces)
}

struct Walker<'a> {
    map: &'a EdgeMap,
    /// The strengths of the band's edges that no chain has taken, from the map's index `origin` on.
    unused: Vec<u8>,
    origin: usize,
    edges: Vec<Edge>,
}

impl Walker<'_> {
    /// Walks on from a pixel, and returns the index of the last one.
    fn follow(&mut self, [mut x, mut y]: [usize; 2], heading: u8) -> usize {
        let (map, origin) = (self.map, self.origin);
        let mut index = map.index(x, y);
        while let Some((next, [dx, dy])) =
            next_pixel(map, index, heading, |pixel| self.unused[pixel - origin] != 0)
        {
            (index, x, y) = (next, x.wrapping_add_signed(dx), y.wrapping_add_signed(dy));
            let strength = std::mem::take(&mut self.unused[index - origin]);
            self.edges.push(Edge {
                at: map.position(x, y),
                direction: map.directions[index],
                strength,
            });
        }
        index
    }
}

/// The free pixel that continues the edge at `index`, and the step to it.
#[inline(always)]
fn next_pixel(
    map: &EdgeMap,
    index: usize,
    heading: u8,
    is_free: impl Fn(usize) -> bool,
) -> Option<(usize, [isize; 2])> {
    let direction = map.directions[index];
    let octant = usize::from(direction.wrapping_add(heading).wrapping_add(16) >> 5);
    let (ahead, left, right) = (STEPS[octant], STEPS[(octant + 7) & 7], STEPS[(octant + 1) & 7]);
    // Side neighbours come before corner ones, or a staircase would leave a second chain.
    let [first, second, third] =
        if octant & 1 == 0 { [ahead, left, right] } else { [left, right, ahead] };
    let over_a_gap = ahead.map(|step| step * LONGEST_STEP as isize);
    [first, second, third, over_a_gap].into_iter().find_map(|[dx, dy]| {
        let next = index.wrapping_add_signed(dy * map.stride() as isize + dx);
        let bend = map.directions[next].wrapping_sub(direction).wrapping_add(SHARPEST_TURN);
        (is_free(next) & (bend <= 2 * SHARPEST_TURN)).then_some((next, [dx, dy]))
    })
}
