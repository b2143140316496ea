//! The four relations of two segments (19, 20), and how well two sets of them agree (6).

use std::f64::consts::PI;

use crate::matching::geometry::{Point, Segment, bounds, length};
use crate::{Cancel, Result, ensure, parallel};

const MOST_RELATED: usize = 6000;
/// The end points' noise, as a share of the model's diagonal, when the caller gives none.
const USUAL_NOISE: f64 = 0.008;
/// The tolerance Δ of (8) and (15), in standard deviations.
pub const TOLERANCE: f32 = 3.0;

/// θ, θc and θm in radians, and the distance ratio.
pub type Relation = [f64; 4];

/// A segment with the angle of its line.
#[derive(Clone, Copy)]
pub struct Node {
    pub segment: Segment,
    angle: f64,
}

impl Node {
    pub fn new(segment: Segment) -> Self {
        Self { segment, angle: segment.half.arg() }
    }

    /// Take the triangle of the two mid-points and the crossing of the two lines. θ is its angle at
    /// the crossing, θc the smaller of the other two, and θm the acute angle between this segment
    /// and the line of mid-points. Parallel lines have θ = 0; a flat triangle has the acute θ.
    pub fn relation_to(&self, other: &Self) -> Relation {
        let (a, b) = (&self.segment, &other.segment);
        let between = b.middle - a.middle;
        let coincide = between.norm_sqr() <= 1e-18 * a.length * b.length;
        let base = if coincide { self.angle } else { between.arg() };
        let from_base = |angle: f64| {
            let turns = (angle - base) / PI + 4.0;
            (turns - f64::from(turns as i32)) * PI
        };
        let (own, others) = (from_base(self.angle), from_base(other.angle));
        let crossing = (own - others).abs();
        let corner = own.min(others).min(PI - own.max(others));
        let crossing = if corner < 1e-9 { acute(crossing) } else { crossing };
        let distances = [a.half + b.half, a.half - b.half]
            .map(|ends| length(between + ends) + length(between - ends));
        let mean_distance = ((distances[0] + distances[1]) / 4.0).max(f64::MIN_POSITIVE);
        [crossing, corner, acute(own), (a.length + b.length) / mean_distance]
    }
}

fn acute(angle: f64) -> f64 {
    angle.min(PI - angle)
}

/// θ, θc and θm in degrees and the distance ratio, for each ordered pair; zeros on the diagonal.
pub fn relations(segments: &[[f64; 4]], cancel: &Cancel) -> Result<Vec<[f64; 4]>> {
    let count = segments.len();
    ensure!(
        count <= MOST_RELATED,
        "{count} segments are over the limit of {MOST_RELATED}: keep the longest"
    );
    let nodes: Vec<_> = segments.iter().map(|row| Node::new(Segment::from_row(row))).collect();
    let mut table = vec![[0.0; 4]; count * count];
    parallel::for_chunks(&mut table, count, |i, row| {
        if cancel.is_raised() {
            return;
        }
        for (j, slot) in row.iter_mut().enumerate().filter(|&(j, _)| j != i) {
            let [crossing, corner, middle, ratio] = nodes[i].relation_to(&nodes[j]);
            *slot = [crossing.to_degrees(), corner.to_degrees(), middle.to_degrees(), ratio];
        }
    });
    cancel.check().map(|()| table)
}

/// A relation of the model, with how far noise may move it.
#[derive(Clone, Copy, Default)]
pub struct Expected {
    pub relation: [f32; 4],
    /// One over each standard deviation.
    pub precision: [f32; 4],
    /// θ, or its supplement if the triangle is so flat that noise can turn it inside out.
    pub other_crossing: f32,
}

impl Expected {
    fn new(a: &Node, b: &Node, noise: f64) -> Self {
        let relation = a.relation_to(b);
        let (own, other) = (a.segment.length, b.segment.length);
        // Variances in units of the noise's, to first order.
        let (own_angle, other_angle) = (2.0 / (own * own), 2.0 / (other * other));
        let base_angle = 1.0 / (b.segment.middle - a.segment.middle).norm_sqr();
        let ratio = (relation[3] / (own + other)).powi(2) * (4.0 + relation[3] * relation[3]);
        let variances = [
            own_angle + other_angle,
            own_angle.max(other_angle) + base_angle,
            own_angle + base_angle,
            ratio,
        ];
        let precision = variances
            .map(|variance| ((1.0 / (noise * variance.sqrt())).max(0.0) as f32).min(f32::MAX));
        let is_flat = relation[1] as f32 * precision[1] < TOLERANCE;
        let other_crossing = if is_flat { PI - relation[0] } else { relation[0] } as f32;
        Self { relation: relation.map(|value| value as f32), precision, other_crossing }
    }

    /// The compatibility (6) of a measured relation, scaled to a peak of one.
    pub fn compatibility(&self, measured: Relation) -> f32 {
        let mut errors: [f32; 4] = std::array::from_fn(|k| measured[k] as f32 - self.relation[k]);
        errors[0] = errors[0].abs().min((measured[0] as f32 - self.other_crossing).abs());
        let squares: f32 = errors.iter().zip(self.precision).map(|(e, p)| (e * p).powi(2)).sum();
        (-0.5 * squares).exp()
    }
}

/// The model's attributed relational graph (1).
pub struct Graph {
    pub count: usize,
    expected: Vec<Expected>,
}

impl Graph {
    const MOST_NODES: usize = 200;

    pub fn new(segments: &[Segment], noise: Option<f64>) -> Self {
        let [low, high]: [Point; 2] = bounds(segments.iter().flat_map(Segment::ends));
        let noise = noise.unwrap_or(USUAL_NOISE * length(high - low));
        let nodes: Vec<_> = segments.iter().copied().map(Node::new).collect();
        let expected =
            nodes.iter().flat_map(|a| nodes.iter().map(move |b| Expected::new(a, b, noise)));
        Self { count: nodes.len(), expected: expected.collect() }
    }

    /// The graph of a caller's segments.
    pub fn checked(rows: &[[f64; 4]], noise: Option<f64>) -> Result<Self> {
        ensure!(
            (3..=Self::MOST_NODES).contains(&rows.len()),
            "the model has {} segments: give from 3 to {}",
            rows.len(),
            Self::MOST_NODES
        );
        ensure!(noise.is_none_or(|noise| noise > 0.0), "the noise must be greater than zero");
        let segments: Vec<_> = rows.iter().map(Segment::from_row).collect();
        let empty = segments.iter().position(|segment| segment.length == 0.0);
        ensure!(empty.is_none(), "model segment {} has no length: remove it", empty.unwrap_or(0));
        Ok(Self::new(&segments, noise))
    }

    pub fn expected(&self, i: usize, j: usize) -> &Expected {
        &self.expected[i * self.count + j]
    }
}
