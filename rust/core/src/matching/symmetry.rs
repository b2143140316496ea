//! The turns under which a model looks much like itself.
//!
//! A coarse search cannot tell them apart, yet one notch in a disc may decide between them. They
//! are listed here, so that a match can try each on the scene's finer edges.

use std::f64::consts::TAU;

use super::distinct::Footprint;
use super::feature::Feature;
use super::geometry::{Point, Pose, cross, length, to_direction};

/// The share of a model that must fall on itself.
const ALIKE: f64 = 0.7;
const STEPS: u32 = 180;

#[derive(Debug, Clone)]
pub struct Symmetry {
    hub: Point,
    /// Ranges of angle in radians, each with a turn or more that is alike. None holds only zero.
    pub arcs: Vec<[f64; 2]>,
}

impl Symmetry {
    pub fn new(features: &[Feature], footprint: &Footprint, size: f64) -> Self {
        let candidates = [Point::default(), hub_of(features, size)].map(|hub| {
            let is_alike = |step: u32| {
                let angle = TAU * f64::from(step) / f64::from(STEPS);
                let (pose, turn) = (turn_about(hub, angle), to_direction(angle));
                let sample = features.iter().step_by(features.len() / 64 + 1);
                let count = sample.len() as f64;
                let mut misses = sample.filter(|f| {
                    !footprint.has_edge(pose.place(f.at), f.direction.wrapping_add(turn))
                });
                misses.nth(((1.0 - ALIKE) * count) as usize).is_none()
            };
            let steps: Vec<_> = (0..=STEPS).filter(|&step| is_alike(step)).collect();
            let runs = steps.chunk_by(|a, b| a + 1 == *b).map(|run| [run[0], run[run.len() - 1]]);
            // Every shape is like itself when it is hardly turned.
            let telling = runs.filter(|&[first, last]| last >= 8 && first <= STEPS - 8);
            let arcs = telling.map(|run| run.map(|step| TAU * f64::from(step) / f64::from(STEPS)));
            Self { hub, arcs: arcs.collect() }
        });
        let extent =
            |symmetry: &Self| symmetry.arcs.iter().map(|arc| arc[1] - arc[0] + 0.01).sum::<f64>();
        let [by_extent, by_normals] = candidates;
        if extent(&by_extent) > extent(&by_normals) { by_extent } else { by_normals }
    }

    /// `pose` after the model has turned about its hub.
    pub fn turned(&self, pose: Pose, angle: f64) -> Pose {
        let turn = turn_about(self.hub, angle);
        Pose { linear: pose.linear * turn.linear, centre: pose.place(turn.centre) }
    }

    pub fn mirrored(&self) -> Self {
        let arcs = self.arcs.iter().map(|&[first, last]| [TAU - last, TAU - first]).collect();
        Self { hub: -self.hub.conj(), arcs }
    }
}

fn turn_about(hub: Point, angle: f64) -> Pose {
    let linear = Point::cis(angle);
    Pose { linear, centre: hub - linear * hub }
}

/// The point that the normals pass nearest to, by least absolute distances.
fn hub_of(features: &[Feature], size: f64) -> Point {
    let mut hub = Point::default();
    for _ in 0..8 {
        let (mut pull, mut total) = (Point::default(), 0.0);
        for feature in features {
            let miss = cross(feature.normal, feature.at - hub);
            let weight = 1.0 / (miss.abs() + 0.05 * size);
            (pull, total) = (pull + feature.normal * Point::i() * (miss * weight), total + weight);
        }
        // Each normal pulls along one of the two axes, so the mean pull is half the way.
        hub += pull * (2.0 / total);
    }
    if length(hub) < size { hub } else { Point::default() }
}
