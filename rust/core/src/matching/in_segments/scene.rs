//! The scene's segments, indexed: which lie near a model segment, and how dense the clutter is.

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
    sorted_lengths: Vec<f64>,
    orientations: Vec<u8>,
}

/// The density of segments round a pose.
#[derive(Clone, Copy)]
pub struct Clutter {
    pub length_per_area: f64,
    pub segments_per_area: f64,
    /// The share of the segments in each orientation.
    shares: [f64; ORIENTATIONS],
}

impl Clutter {
    /// How many times more often than evenly spread clutter it runs along this `line`, if more.
    pub fn bias_towards(&self, line: Point) -> f64 {
        let bin = orientation(line) + ORIENTATIONS;
        let most =
            (bin - 1..=bin + 1).map(|near| self.shares[near % ORIENTATIONS]).fold(0.0, f64::max);
        // The most of three bins is about a half above the mean by chance.
        (most * ORIENTATIONS as f64 / 1.5).max(1.0)
    }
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
        let orientations = segments.iter().map(|segment| orientation(segment.half) as u8).collect();
        Self {
            segments,
            grid: Grid::new(&entries, 1, spacing),
            spacing,
            sorted_lengths,
            orientations,
        }
    }

    pub fn area(&self) -> f64 {
        let [low, high] = bounds(self.segments.iter().map(|segment| segment.middle));
        (high.re - low.re) * (high.im - low.im)
    }

    /// The probability density of a scene segment having this length.
    pub fn length_density(&self, length: f64) -> f64 {
        let below = |limit: f64| self.sorted_lengths.partition_point(|&other| other < limit) as f64;
        let alike = below(length * LIKE_LENGTH) - below(length / LIKE_LENGTH);
        let share = (alike + 2.0) / (self.sorted_lengths.len() as f64 + 10.0);
        share / (length * (LIKE_LENGTH - 1.0 / LIKE_LENGTH))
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
        let shares = shares.map(|share| share / (count + 29.0));
        Clutter { length_per_area: length / area, segments_per_area: count / area, shares }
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
