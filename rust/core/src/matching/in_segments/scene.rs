//! The scene's segments, indexed: which lie near a model segment, and how dense the clutter is.

use std::f64::consts::PI;

use crate::matching::geometry::{Point, Pose, Segment, bounds, to_direction};
use crate::matching::grid::{Entry, Grid};
use crate::matching::model::Model;

/// The tangent of the angle by which a piece may always differ, as chords of one curve do.
pub const PIECE_SLANT: f64 = 0.4;
const ORIENTATIONS: usize = 16;
const MOST_SAMPLES: usize = 512;
/// Lengths within this factor of each other are counted as alike.
const LIKE_LENGTH: f64 = 1.3;

pub struct Scene<'a> {
    pub segments: &'a [Segment],
    /// Points along the segments, `spacing` apart.
    grid: Grid,
    spacing: f64,
    /// For each segment, the logarithm of the density of its second end given its first, were
    /// segments of its length to point anywhere.
    log_end_densities: Vec<f64>,
    orientations: Vec<u8>,
}

/// Logarithms of the density of the scene's segments round a pose, in each orientation.
pub struct Clutter {
    /// Of their starts, in the plane.
    starts: [f64; ORIENTATIONS],
    /// Of their lines, by distance and angle.
    lines: [f64; ORIENTATIONS],
}

fn orientation(line: Point) -> usize {
    usize::from(to_direction(line.arg()).wrapping_add(4) & 127) * ORIENTATIONS / 128
}

impl<'a> Scene<'a> {
    /// An index for shapes of about this `radius`.
    pub fn new(segments: &'a [Segment], radius: f64) -> Self {
        let spacing = radius / 6.0;
        let mut entries = Vec::new();
        for (item, segment) in segments.iter().enumerate().filter(|(_, s)| s.length > 0.0) {
            let count = ((segment.length / spacing) as usize).min(MOST_SAMPLES) + 1;
            entries.extend(segment.samples(count).map(|at| Entry {
                at,
                layer: 0,
                item: item as u32,
            }));
        }
        let mut sorted_lengths: Vec<_> = segments.iter().map(|segment| segment.length).collect();
        sorted_lengths.sort_unstable_by_key(|length| length.to_bits());
        let below = |limit: f64| sorted_lengths.partition_point(|&other| other < limit) as f64;
        let end_density = |length: f64| {
            let alike = below(length * LIKE_LENGTH) - below(length / LIKE_LENGTH);
            let share = (alike + 1.0) / (segments.len() as f64 + 10.0);
            share / (length * (LIKE_LENGTH - 1.0 / LIKE_LENGTH) * PI * length)
        };
        Self {
            segments,
            grid: Grid::new(&entries, 1, spacing),
            spacing,
            log_end_densities: segments.iter().map(|s| end_density(s.length).ln()).collect(),
            orientations: segments.iter().map(|segment| orientation(segment.half) as u8).collect(),
        }
    }

    pub fn area(&self) -> f64 {
        let [low, high] = bounds(self.segments.iter().map(|segment| segment.middle));
        (high.re - low.re) * (high.im - low.im)
    }

    /// The logarithm of the density of clutter with both ends where segment `index` has them.
    pub fn log_twin_density(&self, clutter: &Clutter, index: usize) -> f64 {
        clutter.starts[usize::from(self.orientations[index])] + self.log_end_densities[index]
    }

    /// The logarithm of the density of clutter on the line of segment `index`.
    pub fn log_line_density(&self, clutter: &Clutter, index: usize) -> f64 {
        clutter.lines[usize::from(self.orientations[index])]
    }

    pub fn clutter(&self, centre: Point, radius: f64) -> Clutter {
        let (mut length, mut count) = (radius, 1.0);
        // Thirty even segments to start from, lest a shape alone be taken for a pattern.
        let mut shares = [30.0 / ORIENTATIONS as f64; ORIENTATIONS];
        let reach = 0.75 * radius;
        self.grid.near(centre, Point::new(reach, reach), 0, |span| {
            // A sample of a long row tells its density well enough.
            let step = span.len() / 16 + 1;
            for &item in self.grid.items[span].iter().step_by(step) {
                let whole = self.segments[item as usize].length;
                let share = step as f64 / ((whole / self.spacing).floor() + 1.0);
                (length, count) = (length + share * whole, count + share);
                shares[usize::from(self.orientations[item as usize])] += share;
            }
        });
        let area = (2.0 * reach + self.spacing).powi(2);
        // Only a clear excess in one orientation is believed.
        let biases =
            shares.map(|share| (share / (count + 29.0) * ORIENTATIONS as f64 / 1.2).max(1.0).ln());
        let (starts, lines) = ((count / area).ln(), (length / (PI * area)).ln());
        Clutter { starts: biases.map(|bias| bias + starts), lines: biases.map(|bias| bias + lines) }
    }

    /// The pairs of a model and a scene segment that run within `margin` of each other, in the
    /// order of the model's.
    pub fn nearby(&self, model: &Model, pose: Pose, margin: f64) -> Vec<[usize; 2]> {
        let mut pairs = Vec::new();
        for (index, own) in model.segments.iter().enumerate().filter(|(_, s)| s.length > 0.0) {
            let (placed, first) = (pose.place_segment(own), pairs.len());
            let (to_local, pad) = (placed.along().conj(), margin / 2.0 + self.spacing / 2.0);
            let reach = Point::new(placed.half.re.abs() + pad, placed.half.im.abs() + pad);
            self.grid.near(placed.middle, reach, 0, |span| {
                for other in self.grid.items[span].iter().map(|&item| item as usize) {
                    let segment = &self.segments[other];
                    let (middle, half) =
                        ((segment.middle - placed.middle) * to_local, segment.half * to_local);
                    let is_near = (half.im.abs() < (PIECE_SLANT * half.re.abs()).max(0.7 * margin))
                        & (middle.im.abs() < margin + half.im.abs())
                        & (middle.re.abs() < placed.length / 2.0 + half.re.abs());
                    if is_near && !pairs[first..].contains(&[index, other]) {
                        pairs.push([index, other]);
                    }
                }
            });
        }
        pairs
    }
}
