//! Histograms that bending a shape at its joints leaves alone.
//!
//! They are taken on a graph of sampled points, not on the mesh's edges, so that triangle soup and
//! loose parts do as well as a closed surface. Lengths are in square roots of the area.

use fearless_simd::{dispatch, f32x16, prelude::*};
use fearless_simd_macros::simd;
use nalgebra::Vector3;

use super::hellinger;
use crate::Cancel;
use crate::mesh::Point;
use crate::mesh::tree::{Cloud, LANES, Tree};

/// Both histograms have 16 bins of distance.
const STEPS: usize = 16;
/// Bins of how remote a point is from the rest, and of how much two points face each other.
const REMOTENESS: usize = 8;
const FACING: usize = 6;
pub const LENGTH: usize = STEPS * (REMOTENESS + FACING);

const NEIGHBOURS: usize = 8;
const SOURCES: usize = 64;
/// A path may cross open space, as between loose parts, at this many times the cost.
const LEAP: f32 = 4.0;
/// Points closer than this see the thickness of one limb.
const NEARBY: f32 = 0.25;
const MOST_SWEEPS: usize = 16;

/// A number for each source.
type Row = [f32; SOURCES];

/// How far apart points are along the surface, by their remoteness; and how near ones face.
pub fn histograms(points: &[Point], normals: &[Point], area: f64, cancel: &Cancel) -> Vec<f32> {
    // One point of each packet spreads the nodes more evenly than chance would.
    let chosen: Vec<u32> = Cloud::new(points.iter().copied(), cancel)
        .order
        .chunks(LANES)
        .map(|packet| packet[packet.len() / 2])
        .collect();
    let unit = area.sqrt().recip();
    let tree = Tree::new(chosen.iter().map(|&i| points[i as usize].map(|x| x * unit)), cancel);
    let nodes: Vec<[[f32; 3]; 2]> = (tree.cloud.order.iter().enumerate())
        .map(|(slot, &i)| [tree.cloud.point(slot), normals[chosen[i as usize] as usize]])
        .map(|node| node.map(|vector| Vector3::from(vector).cast::<f32>().into()))
        .collect();
    let edges: Vec<[(f32, u32); NEIGHBOURS]> = (0..nodes.len())
        .map(|slot| {
            let mut found = [(0.0, 0); NEIGHBOURS + 1];
            tree.k_nearest(tree.cloud.point(slot), &mut found);
            std::array::from_fn(|i| ((found[i + 1].0 as f32).sqrt(), found[i + 1].1))
        })
        .collect();

    let (mut far, mut near) = dispatch!(crate::simd::level(), simd => {
        let (mut paths, near) = straight_lines(simd, &nodes);
        shorten(simd, &mut paths, &edges);
        (path_histogram(simd, &paths), near)
    });
    hellinger(&mut far);
    hellinger(&mut near);
    [far, near].concat()
}

/// The cost of leaping from each node to each source, and the histogram of the pairs that are near.
#[simd]
fn straight_lines<S: Simd>(_: S, nodes: &[[[f32; 3]; 2]]) -> (Vec<Row>, Vec<f32>) {
    let source = |i: usize| &nodes[(2 * i + 1) * nodes.len() / (2 * SOURCES)];
    let [[x, y, z], [u, v, w]]: [[Row; 3]; 2] =
        [0, 1].map(|part| [0, 1, 2].map(|axis| std::array::from_fn(|i| source(i)[part][axis])));
    let mut leaps = vec![[0.0; SOURCES]; nodes.len()];
    let mut counts = [[0.0; 8]; STEPS + 2];
    for ([point, normal], leaps) in nodes.iter().zip(&mut leaps) {
        let (mut steps, mut facings, mut close) = ([0.0; SOURCES], [0.0; SOURCES], 0u64);
        for i in 0..SOURCES {
            let (dx, dy, dz) = (x[i] - point[0], y[i] - point[1], z[i] - point[2]);
            let length = (dx * dx + dy * dy + dz * dz).sqrt();
            let here = dx * normal[0] + dy * normal[1] + dz * normal[2];
            let there = dx * u[i] + dy * v[i] + dz * w[i];
            facings[i] = (here.abs() + there.abs()) / (2.0 * length + 1e-9) * (FACING - 1) as f32;
            (leaps[i], steps[i]) = (LEAP * length, length * (STEPS as f32 / NEARBY));
        }
        (0..SOURCES).for_each(|i| close |= u64::from(steps[i] < STEPS as f32) << i);
        while close != 0 {
            let i = close.trailing_zeros() as usize % SOURCES;
            close &= close - 1;
            add(&mut counts, steps[i], &tent(facings[i]));
        }
    }
    (leaps, counts[..STEPS].iter().flat_map(|row| &row[..FACING]).copied().collect())
}

/// Bellman and Ford's shortest paths from all sources at once, sweeping to and fro.
#[simd]
fn shorten<S: Simd>(simd: S, paths: &mut [Row], edges: &[[(f32, u32); NEIGHBOURS]]) {
    for sweep in 0..MOST_SWEEPS {
        let mut gained = f32x16::splat(simd, 0.0);
        for step in 0..paths.len() {
            let node = if sweep % 2 == 0 { step } else { paths.len() - 1 - step };
            for part in 0..SOURCES / 16 {
                let lanes = 16 * part..16 * part + 16;
                let before = f32x16::from_slice(simd, &paths[node][lanes.clone()]);
                let mut here = before;
                for &(length, other) in &edges[node] {
                    here = here.min(
                        f32x16::from_slice(simd, &paths[other as usize][lanes.clone()]) + length,
                    );
                }
                for &(length, other) in &edges[node] {
                    let there = &mut paths[other as usize][lanes.clone()];
                    f32x16::from_slice(simd, there).min(here + length).store_slice(there);
                }
                here.store_slice(&mut paths[node][lanes]);
                gained += before - here;
            }
        }
        if gained.reduce_sum() < 1e-3 * (paths.len() * SOURCES) as f32 {
            break;
        }
    }
}

#[simd]
fn path_histogram<S: Simd>(simd: S, paths: &[Row]) -> Vec<f32> {
    let totals: Vec<f32> =
        paths.iter().map(|row| row.iter().sum::<f32>() / SOURCES as f32).collect();
    let mean = (totals.iter().sum::<f32>() / paths.len() as f32).max(1e-9);
    let bins = f32x16::from_fn(simd, |bin| bin as f32);
    let mut counts = [[0.0; STEPS]; REMOTENESS + 1];
    for (row, total) in paths.iter().zip(totals) {
        let mut steps = f32x16::splat(simd, 0.0);
        for path in row {
            let step = (path * ((STEPS - 1) as f32 / (3.0 * mean))).min((STEPS - 1) as f32);
            steps += (-(bins - step).abs() + 1.0).max(0.0);
        }
        let remoteness = ((total / mean - 0.6) / 1.2).clamp(0.0, 1.0) * (REMOTENESS - 1) as f32;
        add(&mut counts, remoteness, &steps);
    }
    counts[..REMOTENESS].concat()
}

/// One vote, shared between the two bins beside `place`.
#[inline(always)]
fn tent(place: f32) -> [f32; 8] {
    std::array::from_fn(|bin| (1.0 - (bin as f32 - place).abs()).max(0.0))
}

/// Shares `votes` between the two rows beside `place`.
#[inline(always)]
fn add<const N: usize>(counts: &mut [[f32; N]], place: f32, votes: &[f32; N]) {
    let (row, share) = (place as usize, place.fract());
    for (i, vote) in votes.iter().enumerate() {
        counts[row][i] += (1.0 - share) * vote;
        counts[row + 1][i] += share * vote;
    }
}
