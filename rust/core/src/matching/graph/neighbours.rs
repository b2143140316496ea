//! The relation vector space (2) of a scene segment, indexed so that (8) need not try every pair.

use std::f32::consts::{FRAC_PI_2, PI};

use fearless_simd::prelude::*;
use fearless_simd::{dispatch, f32x8};
use fearless_simd_macros::simd;

use super::relations::{Expected, Graph, Node, TOLERANCE};
use crate::matching::geometry::{Point, bounds};
use crate::matching::grid::{Entry, Grid};

/// A segment is related to this many of its nearest, which keeps the time linear in the scene.
const MOST_NEIGHBOURS: usize = 512;
const BUCKETS: usize = 32;
const LANES: usize = 8;

pub struct Neighbourhoods<'a> {
    nodes: &'a [Node],
    grid: Grid,
    cell: f64,
    reach: f64,
}

/// The relations of one segment to its neighbours, in order of their acute θ.
pub struct RelationSpace {
    columns: [Vec<f32>; 4],
    neighbours: Vec<usize>,
    starts: [usize; BUCKETS + 1],
}

impl<'a> Neighbourhoods<'a> {
    pub fn new(nodes: &'a [Node], reach: f64) -> Self {
        let entry = |(item, node): (usize, &Node)| Entry {
            at: node.segment.middle,
            layer: 0,
            item: item as u32,
        };
        let entries: Vec<_> = nodes.iter().enumerate().map(entry).collect();
        let [low, high] = bounds(entries.iter().map(|entry| entry.at));
        let side = (high.re - low.re).max(high.im - low.im).max(1e-30);
        let cell = side * (16.0 / nodes.len().max(16) as f64).sqrt();
        Self { nodes, grid: Grid::new(&entries, 1, cell), cell, reach: reach.min(2.0 * side) }
    }

    pub fn space_of(&self, index: usize) -> RelationSpace {
        let node = &self.nodes[index];
        let mut near = Vec::with_capacity(self.nodes.len().min(MOST_NEIGHBOURS));
        let mut radius = self.reach.min(3.5 * self.cell);
        loop {
            self.grid.near(node.segment.middle, Point::new(radius, radius), 0, |span| {
                for other in self.grid.items[span].iter().map(|&item| item as usize) {
                    let squared =
                        (self.nodes[other].segment.middle - node.segment.middle).norm_sqr();
                    if other != index && squared <= radius * radius {
                        near.push((squared, other));
                    }
                }
            });
            if near.len() >= MOST_NEIGHBOURS || radius >= self.reach {
                break;
            }
            radius = self.reach.min(2.0 * radius);
            near.clear();
        }
        if near.len() > MOST_NEIGHBOURS {
            near.select_nth_unstable_by(MOST_NEIGHBOURS, |a, b| a.0.total_cmp(&b.0));
            near.truncate(MOST_NEIGHBOURS);
        }
        let related = |&(_, other): &(f64, usize)| {
            (node.relation_to(&self.nodes[other]).map(|x| x as f32), other)
        };
        RelationSpace::new(near.iter().map(related).collect())
    }
}

fn bucket(acute_crossing: f32) -> usize {
    ((acute_crossing * (BUCKETS as f32 / FRAC_PI_2)) as u32 as usize).min(BUCKETS - 1)
}

fn acute(crossing: f32) -> f32 {
    crossing.min(PI - crossing)
}

impl RelationSpace {
    fn new(relations: Vec<([f32; 4], usize)>) -> Self {
        let mut starts = [0; BUCKETS + 1];
        relations.iter().for_each(|(relation, _)| starts[bucket(acute(relation[0]))] += 1);
        (1..=BUCKETS).for_each(|index| starts[index] += starts[index - 1]);
        // The spare lanes at the end agree with nothing.
        let mut columns = [(); 4].map(|()| vec![f32::NAN; relations.len() + LANES]);
        let mut neighbours = vec![0; relations.len()];
        for (relation, neighbour) in relations {
            let slot = &mut starts[bucket(acute(relation[0]))];
            *slot -= 1;
            neighbours[*slot] = neighbour;
            columns.iter_mut().zip(relation).for_each(|(column, value)| column[*slot] = value);
        }
        Self { columns, neighbours, starts }
    }

    /// The members of C(i, j): each neighbour within Δ, after its compatibility.
    pub fn members(&self, expected: &Expected) -> Vec<(f32, usize)> {
        let mut members = Vec::new();
        dispatch!(crate::simd::level(), simd => {
            for_each_member(simd, self, expected, |weight, member| members.push((weight, member)));
        });
        members
    }

    /// (7, 8): the correspondence of this segment with each of the model's.
    pub fn correspondences(&self, graph: &Graph, out: &mut [f32]) {
        dispatch!(crate::simd::level(), simd => correspondences(simd, self, graph, out));
    }
}

#[simd]
fn correspondences<S: Simd>(simd: S, space: &RelationSpace, graph: &Graph, out: &mut [f32]) {
    for (i, correspondence) in out.iter_mut().enumerate() {
        for j in (0..graph.count).filter(|&j| j != i) {
            let (mut sum, mut count) = (0.0, 0);
            for_each_member(simd, space, graph.expected(i, j), |weight, _| {
                (sum, count) = (sum + weight, count + 1)
            });
            if count > 0 {
                *correspondence += sum / count as f32 / (graph.count - 1) as f32;
            }
        }
    }
}

#[inline(always)]
fn for_each_member<S: Simd>(
    simd: S,
    space: &RelationSpace,
    expected: &Expected,
    mut visit: impl FnMut(f32, usize),
) {
    let (crossing, slack) = (acute(expected.relation[0]), TOLERANCE / expected.precision[0]);
    let span = space.starts[bucket(crossing - slack)]..space.starts[bucket(crossing + slack) + 1];
    for start in span.step_by(LANES) {
        let mut errors = [f32x8::splat(simd, 0.0); 4];
        for (k, error) in errors.iter_mut().enumerate() {
            let measured = f32x8::from_slice(simd, &space.columns[k][start..][..LANES]);
            *error = (measured - expected.relation[k]).abs();
            if k == 0 {
                *error = error.min((measured - expected.other_crossing).abs());
            }
            *error *= expected.precision[k];
        }
        let [a, b, c, d] = errors;
        let within = a.simd_le(TOLERANCE)
            & b.simd_le(TOLERANCE)
            & c.simd_le(TOLERANCE)
            & d.simd_le(TOLERANCE);
        let (mut lanes, squares) = (within.to_bitmask(), a * a + b * b + c * c + d * d);
        while lanes != 0 {
            let lane = lanes.trailing_zeros() as usize;
            visit((-0.5 * squares[lane]).exp(), space.neighbours[start + lane]);
            lanes &= lanes - 1;
        }
    }
}
