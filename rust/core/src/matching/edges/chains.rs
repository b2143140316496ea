//! Edge pixels, linked into curves.

use super::map::{EdgeMap, contrast_of};
use crate::matching::geometry::Point;

/// The most that a chain turns from one pixel to the next, in 256ths of a turn.
const SHARPEST_TURN: u8 = 28;
/// The eight neighbours, in order of angle.
const STEPS: [[isize; 2]; 8] =
    [[1, 0], [1, 1], [0, 1], [-1, 1], [-1, 0], [-1, -1], [0, -1], [1, -1]];

#[derive(Debug, Clone, Copy)]
pub struct Edge {
    pub at: Point,
    pub direction: u8,
    pub strength: u8,
}

/// Curves of edges. Each runs with its brighter side on the left.
pub struct Chains {
    edges: Vec<Edge>,
    ends: Vec<usize>,
}

impl Chains {
    /// The curves of at least `shortest` pixels that reach the contrast `seed` somewhere.
    pub fn trace(map: &EdgeMap, seed: f32, shortest: usize) -> Self {
        let mut chains = Self { edges: Vec::new(), ends: vec![0] };
        let mut unused = map.strengths.clone();
        map.for_each([0, 0, map.width, map.height], |x, y, direction, strength| {
            let index = map.index(x, y);
            if unused[index] == 0 || contrast_of(strength) < seed {
                return;
            }
            unused[index] = 0;
            let start = chains.edges.len();
            follow(map, &mut unused, [x, y], 192, &mut chains.edges);
            chains.edges[start..].reverse();
            chains.edges.push(Edge { at: map.position(x, y), direction, strength });
            follow(map, &mut unused, [x, y], 64, &mut chains.edges);
            if chains.edges.len() - start < shortest {
                chains.edges.truncate(start);
            } else {
                chains.ends.push(chains.edges.len());
            }
        });
        chains
    }

    pub fn count(&self) -> usize {
        self.ends.len() - 1
    }

    pub fn get(&self, index: usize) -> &[Edge] {
        &self.edges[self.ends[index]..self.ends[index + 1]]
    }
}

/// Walks on from a pixel, heading `turn` away from each edge's gradient.
fn follow(
    map: &EdgeMap,
    unused: &mut [u8],
    [mut x, mut y]: [usize; 2],
    turn: u8,
    out: &mut Vec<Edge>,
) {
    let stride = map.stride() as isize;
    let mut index = map.index(x, y);
    loop {
        let direction = map.directions[index];
        let octant = usize::from(direction.wrapping_add(turn).wrapping_add(16) >> 5);
        let (ahead, left, right) =
            (STEPS[octant], STEPS[(octant + 7) & 7], STEPS[(octant + 1) & 7]);
        // Side neighbours come before corner ones, or a staircase would leave a second chain.
        let [first, second, third] =
            if octant & 1 == 0 { [ahead, left, right] } else { [left, right, ahead] };
        let over_a_gap = ahead.map(|step| 2 * step);
        let next = [first, second, third, over_a_gap].into_iter().find(|&[dx, dy]| {
            let next = index.wrapping_add_signed(dy * stride + dx);
            let bend = map.directions[next].wrapping_sub(direction).wrapping_add(SHARPEST_TURN);
            (unused[next] != 0) & (bend <= 2 * SHARPEST_TURN)
        });
        let Some([dx, dy]) = next else { return };
        (x, y) = (x.wrapping_add_signed(dx), y.wrapping_add_signed(dy));
        index = index.wrapping_add_signed(dy * stride + dx);
        let strength = std::mem::take(&mut unused[index]);
        out.push(Edge { at: map.position(x, y), direction: map.directions[index], strength });
    }
}
