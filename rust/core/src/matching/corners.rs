//! Where a model's sides end, so that an edge which runs straight on can count against a pose.

use std::ops::Range;

use super::feature::{Feature, Features};
use super::geometry::{Point, dot, length};

/// Shorter sides, in level pixels, are parts of curves.
const SHORTEST_SIDE: f64 = 7.0;
/// How far past a side's end its line is looked for, in level pixels.
const BEYOND: [f64; 2] = [3.5, 6.5];

/// The end of a straight side at which another begins. Indices are into the scored features.
#[derive(Debug, Clone)]
pub struct Corner {
    pub side: Range<usize>,
    /// A feature of the side near this end.
    pub before: usize,
    /// A feature of the next side.
    pub after: usize,
}

#[derive(Debug, Clone)]
pub struct Corners {
    pub list: Vec<Corner>,
    /// For each corner, two points at which the side would be if it went on.
    pub beyond: Features,
}

impl Corners {
    pub fn new(features: &[Feature], pixel: f64) -> Self {
        let (mut list, mut beyond, mut start) = (Vec::new(), Vec::new(), 0);
        for on_side in features.chunk_by(|a, b| a.segment == b.segment) {
            let side = start..start + on_side.len();
            start = side.end;
            let chord = features[side.end - 1].at - features[side.start].at;
            if side.len() < 4 || length(chord) < SHORTEST_SIDE * pixel {
                continue;
            }
            let step = chord * (pixel / length(chord));
            for (end, before, step) in
                [(side.start, side.start + 1, -step), (side.end - 1, side.end - 2, step)]
            {
                let (at, middle) = (features[end].at, &on_side[side.len() / 2]);
                let is_alike = |other: &Feature| dot(other.normal, middle.normal).abs() > 0.9;
                let within = |point: Point, other: &Feature, pixels: f64| {
                    (other.at - point).norm_sqr() < (pixels * pixel).powi(2)
                };
                let ghosts = BEYOND.map(|distance| Feature { at: at + step * distance, ..*middle });
                let goes_on = features
                    .iter()
                    .any(|other| is_alike(other) && within(ghosts[1].at, other, 3.5));
                let after = features.iter().position(|other| {
                    !is_alike(other) && within(at, other, 7.0) && !within(at, other, 4.0)
                });
                if let (false, Some(after)) = (goes_on, after) {
                    list.push(Corner { side: side.clone(), before, after });
                    beyond.extend(ghosts);
                }
            }
        }
        Self { list, beyond: Features::new(beyond) }
    }
}
