//! Exact nearest neighbours in three dimensions.
//!
//! A k-d tree with a tight box at each node. Queries go down it eight at a time, one a SIMD lane:
//! points that lie close together visit nearly the same nodes, so they share the branches.

use fearless_simd::{dispatch, f64x8, prelude::*};
use fearless_simd_macros::simd;

use super::Point;
use crate::{Cancel, parallel};

/// Points in a [`Packet`].
pub const LANES: usize = 8;
const PACKETS_A_LEAF: usize = 2;
const WORTH_A_THREAD: usize = 4096;

/// Eight points that lie close together: `[axis][lane]`.
pub type Packet = [[f64; LANES]; 3];

/// Points regrouped into packets. Copies of the last point fill the last packet.
#[derive(Debug, Clone)]
pub struct Cloud {
    /// The points. Number `slot` is in lane `slot % 8` of packet `slot / 8`.
    pub packets: Vec<Packet>,
    /// For each slot, the point's index as it was given.
    pub order: Vec<u32>,
}

impl Cloud {
    /// Groups `points` by halving them again and again across their widest extent.
    /// Cancelling leaves the groups loose, which makes searches slow but not wrong.
    pub fn new(points: impl Iterator<Item = Point>, cancel: &Cancel) -> Self {
        let mut numbered: Vec<(Point, u32)> = points.zip(0..).collect();
        let bounds = bounds(numbered.iter().map(|(point, _)| *point));
        arrange(&mut numbered, bounds, cancel);
        let packet = |group: &[(Point, u32)]| -> Packet {
            [0, 1, 2].map(|axis| std::array::from_fn(|i| group[i.min(group.len() - 1)].0[axis]))
        };
        let packets = numbered.chunks(LANES).map(packet).collect();
        Self { packets, order: numbered.iter().map(|(_, index)| *index).collect() }
    }

    /// The point in `slot`.
    #[inline(always)]
    pub fn point(&self, slot: usize) -> Point {
        let [x, y, z] = &self.packets[slot / LANES];
        [x[slot % LANES], y[slot % LANES], z[slot % LANES]]
    }
}

type Bounds = [Point; 2];

fn bounds(points: impl Iterator<Item = Point>) -> Bounds {
    let [mut low, mut high] = [[f64::INFINITY; 3], [f64::NEG_INFINITY; 3]];
    for point in points {
        for axis in 0..3 {
            low[axis] = if point[axis] < low[axis] { point[axis] } else { low[axis] };
            high[axis] = if point[axis] > high[axis] { point[axis] } else { high[axis] };
        }
    }
    [low, high]
}

fn widest(score: impl Fn(usize) -> f64) -> usize {
    (1..3).fold(0, |best, axis| if score(axis) > score(best) { axis } else { best })
}

/// How many of a node's packets go to its first child.
fn first_share(packets: usize) -> usize {
    if packets <= PACKETS_A_LEAF { 1 } else { (packets / 2).next_multiple_of(PACKETS_A_LEAF) }
}

fn arrange(points: &mut [(Point, u32)], [low, high]: Bounds, cancel: &Cancel) {
    if points.len() <= LANES || cancel.is_raised() {
        return;
    }
    let axis = widest(|axis| high[axis] - low[axis]);
    let middle = LANES * first_share(points.len().div_ceil(LANES));
    match axis {
        0 => points.select_nth_unstable_by(middle, |a, b| a.0[0].total_cmp(&b.0[0])),
        1 => points.select_nth_unstable_by(middle, |a, b| a.0[1].total_cmp(&b.0[1])),
        _ => points.select_nth_unstable_by(middle, |a, b| a.0[2].total_cmp(&b.0[2])),
    };
    let half = |half: &mut [(Point, u32)]| {
        // A few dozen points show which way a part is widest.
        let sample = half.iter().step_by(1 + half.len() / 32).map(|(point, _)| *point);
        arrange(half, bounds(sample), cancel);
    };
    let (first, second) = points.split_at_mut(middle);
    if middle < WORTH_A_THREAD {
        half(first);
        half(second);
    } else {
        parallel::join(|| half(first), || half(second));
    }
}

#[derive(Debug, Clone, Copy, Default)]
struct Node {
    bounds: Bounds,
    /// The children meet about here on `axis`.
    split: f64,
    axis: u8,
    /// How many packets a leaf has; 0 for an inner node, whose first child follows it.
    packets: u8,
    /// A leaf's first packet, or an inner node's second child.
    link: u32,
}

/// A [`Cloud`] that can be searched. It must not be empty.
#[derive(Debug, Clone)]
pub struct Tree {
    /// The points, in the slots that searches name.
    pub cloud: Cloud,
    nodes: Vec<Node>,
}

/// The nearest point to each of a packet's.
#[derive(Debug, Clone, Copy, Default)]
pub struct Nearest {
    /// Its slot in the tree's cloud.
    pub slots: [u32; LANES],
    /// The squared distance to it.
    pub squares: [f64; LANES],
}

impl Tree {
    /// Indexes `points`.
    pub fn new(points: impl Iterator<Item = Point>, cancel: &Cancel) -> Self {
        let mut tree = Self { cloud: Cloud::new(points, cancel), nodes: Vec::new() };
        tree.grow(0, tree.cloud.packets.len());
        tree
    }

    fn grow(&mut self, first: usize, packets: usize) -> Bounds {
        let index = self.nodes.len();
        self.nodes.push(Node::default());
        self.nodes[index] = if packets <= PACKETS_A_LEAF {
            let slots = first * LANES..(first + packets) * LANES;
            let bounds = bounds(slots.map(|slot| self.cloud.point(slot)));
            Node { bounds, packets: packets as u8, link: first as u32, ..Node::default() }
        } else {
            let share = first_share(packets);
            let below = self.grow(first, share);
            let link = self.nodes.len() as u32;
            let above = self.grow(first + share, packets - share);
            let axis = widest(|axis| above[0][axis] - below[1][axis]);
            let split = 0.5 * (above[0][axis] + below[1][axis]);
            let bounds = bounds(below.into_iter().chain(above));
            Node { bounds, split, axis: axis as u8, packets: 0, link }
        };
        self.nodes[index].bounds
    }

    /// Replaces `found` by the nearest points. Its slots are guesses: good ones save time.
    #[inline(always)]
    pub fn nearest<S: Simd>(&self, simd: S, query: &[f64x8<S>; 3], found: &mut Nearest) {
        let guesses = self.gather(simd, &found.slots);
        let mut best = square(query[0] - guesses[0], query[1] - guesses[1], query[2] - guesses[2]);
        let mut slots = f64x8::load_array(simd, found.slots.map(f64::from));
        let middle = [0, 1, 2].map(|axis| 0.5 * (query[axis][0] + query[axis][LANES - 1]));
        let (mut stack, mut depth) = ([0u32; 32], 1);
        while depth > 0 {
            depth -= 1;
            let index = stack[depth % 32];
            let node = &self.nodes[index as usize];
            let [low, high] = &node.bounds;
            let gap = square(
                query[0] - query[0].max(low[0]).min(high[0]),
                query[1] - query[1].max(low[1]).min(high[1]),
                query[2] - query[2].max(low[2]).min(high[2]),
            );
            if !gap.simd_lt(best).any_true() {
                continue;
            }
            if node.packets == 0 {
                let below = middle[node.axis as usize % 3] < node.split;
                stack[(depth + usize::from(below)) % 32] = index + 1;
                stack[(depth + usize::from(!below)) % 32] = node.link;
                depth += 2;
                continue;
            }
            for packet in node.link as usize..node.link as usize + node.packets as usize {
                let ([x, y, z], mut distances) = (&self.cloud.packets[packet], [best; LANES]);
                let mut least = best;
                for i in 0..LANES {
                    distances[i] = square(query[0] - x[i], query[1] - y[i], query[2] - z[i]);
                    least = least.min(distances[i]);
                }
                // After a good guess, most packets hold nothing nearer.
                let nearer = least.simd_lt(best);
                if nearer.any_true() {
                    let mut lane = f64x8::splat(simd, 0.0);
                    for i in (0..LANES).rev() {
                        lane =
                            distances[i].simd_eq(least).select(f64x8::splat(simd, i as f64), lane);
                    }
                    (slots, best) = (nearer.select(lane + (packet * LANES) as f64, slots), least);
                }
            }
        }
        *found = Nearest { slots: slots.to_array().map(|slot| slot as u32), squares: *best };
    }

    /// The points in `slots`.
    #[inline(always)]
    pub fn gather<S: Simd>(&self, simd: S, slots: &[u32; LANES]) -> [f64x8<S>; 3] {
        let mut packet = [[0.0; LANES]; 3];
        for (lane, &slot) in slots.iter().enumerate() {
            [packet[0][lane], packet[1][lane], packet[2][lane]] = self.cloud.point(slot as usize);
        }
        load(simd, &packet)
    }

    /// Fills `found` with the (squared distance, slot) of the points nearest to `query`, nearest
    /// first. It must not be longer than the cloud.
    pub fn k_nearest(&self, query: Point, found: &mut [(f64, u32)]) {
        dispatch!(crate::simd::level(), simd => k_nearest(simd, self, query, found));
    }
}

#[simd]
fn k_nearest<S: Simd>(simd: S, tree: &Tree, query: Point, found: &mut [(f64, u32)]) {
    found.fill((f64::INFINITY, 0));
    let last = found.len() - 1;
    let (mut stack, mut depth) = ([0u32; 32], 1);
    while depth > 0 {
        depth -= 1;
        let mut index = stack[depth % 32];
        let mut node = &tree.nodes[index as usize];
        let [low, high] = &node.bounds;
        let gap = |axis: usize| (query[axis] - query[axis].max(low[axis]).min(high[axis])).powi(2);
        if gap(0) + gap(1) + gap(2) >= found[last].0 {
            continue;
        }
        while node.packets == 0 {
            let below = query[node.axis as usize % 3] < node.split;
            let children = ((index + 1, node.link), (node.link, index + 1));
            (index, stack[depth % 32]) =
                std::hint::select_unpredictable(below, children.0, children.1);
            depth += 1;
            node = &tree.nodes[index as usize];
        }
        for packet in node.link as usize..node.link as usize + node.packets as usize {
            let [x, y, z] = load(simd, &tree.cloud.packets[packet]);
            let distances = square(x - query[0], y - query[1], z - query[2]);
            let real = (1 << (tree.cloud.order.len() - packet * LANES).min(LANES)) - 1;
            let mut lanes = distances.simd_lt(found[last].0).to_bitmask() & real;
            while lanes != 0 {
                let lane = lanes.trailing_zeros() as usize % LANES;
                lanes &= lanes - 1;
                if distances[lane] < found[last].0 {
                    let mut place = last;
                    while place > 0 && found[place - 1].0 > distances[lane] {
                        found[place] = found[place - 1];
                        place -= 1;
                    }
                    found[place] = (distances[lane], (packet * LANES + lane) as u32);
                }
            }
        }
    }
}

/// A packet in registers.
#[inline(always)]
pub fn load<S: Simd>(simd: S, [x, y, z]: &Packet) -> [f64x8<S>; 3] {
    [f64x8::load_array_ref(simd, x), f64x8::load_array_ref(simd, y), f64x8::load_array_ref(simd, z)]
}

/// The squared lengths of eight vectors.
#[inline(always)]
pub fn square<S: Simd>(x: f64x8<S>, y: f64x8<S>, z: f64x8<S>) -> f64x8<S> {
    x.mul_add(x, y.mul_add(y, z * z))
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    /// Few distinct coordinates, so that many points tie.
    fn points() -> impl Strategy<Value = Vec<Point>> {
        prop::collection::vec([-3..4, -3..4, -1..2].prop_map(|p| p.map(f64::from)), 1..150)
    }

    proptest! {
        #[test]
        fn both_searches_agree_with_brute_force(points in points(), queries in points()) {
            let tree = Tree::new(points.iter().copied(), &Cancel::default());
            let cloud = Cloud::new(queries.iter().copied(), &Cancel::default());
            let mut nearest = Nearest::default();
            for (slot, &index) in cloud.order.iter().enumerate() {
                let query = queries[index as usize];
                let square = |p: &Point| (0..3).map(|axis| (p[axis] - query[axis]).powi(2)).sum();
                let mut truth: Vec<f64> = points.iter().map(square).collect();
                truth.sort_by(f64::total_cmp);

                let packet = &cloud.packets[slot / LANES];
                dispatch!(crate::simd::level(), s => tree.nearest(s, &load(s, packet), &mut nearest));
                prop_assert_eq!(nearest.squares[slot % LANES], truth[0]);
                prop_assert_eq!(square(&tree.cloud.point(nearest.slots[slot % LANES] as usize)), truth[0]);

                let mut found = vec![(0.0, 0); points.len().min(10)];
                tree.k_nearest(query, &mut found);
                prop_assert!(found.iter().zip(&truth).all(|(found, truth)| found.0 == *truth));
            }
        }
    }
}
