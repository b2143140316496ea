//! Moving a pose onto the scene's edges, by robust least squares on distances along the normals.

use fearless_simd::prelude::*;
use fearless_simd::{dispatch, f32x8};
use fearless_simd_macros::simd;

use crate::matching::edges::{EdgeLookup, EdgeMap, Hits, Polarity, Probe, Pyramid, from_level};
use crate::matching::feature::{BLOCK, Features};
use crate::matching::geometry::{Fit, Point, Pose, PoseRange};
use crate::matching::model::Model;

/// Normals from pixels are rough, and make a free angle look a little constrained.
const DAMPING: f64 = 2e-3;

/// The edges of one level of the scene, or of a part of it.
pub struct SceneEdges {
    pub lookup: EdgeLookup,
    pub level: usize,
    /// The width of its pixels in those of the full image.
    pub pixel: f64,
    /// The centre of its first pixel in the full image.
    pub origin: Point,
}

/// How an instance shows.
#[derive(Clone, Copy, PartialEq)]
pub enum Look {
    AsTemplate,
    /// Light where the template is dark.
    Reversed,
    /// A shape of segments, drawn with a pen: it runs between two edges.
    Stroked,
}

#[derive(Clone, Copy)]
pub struct Placement {
    pub pose: Pose,
    pub look: Look,
}

impl Look {
    /// A stroke's two edges each fit a slightly wrong pose, so that the stroke wins a near tie.
    pub fn preference(self) -> f64 {
        if self == Self::Stroked { 1.35 } else { 1.0 }
    }

    /// The look with the better `rating`, which may move the placement, and that rating.
    pub fn best_for(
        model: &Model,
        pose: Pose,
        rating: impl Fn(&mut Placement) -> f64,
    ) -> (f64, Placement) {
        let other = if model.is_drawing { Self::Stroked } else { Self::Reversed };
        let [first, second] = [Self::AsTemplate, other].map(|look| {
            let mut placement = Placement { pose, look };
            (rating(&mut placement), placement)
        });
        if second.0 * other.preference() > first.0 { second } else { first }
    }
}

impl SceneEdges {
    pub fn of_level(pyramid: &Pyramid, level: usize) -> Self {
        let image = pyramid.level(level);
        Self::of_region(pyramid, level, [0, 0, image.width(), image.height()])
    }

    /// The edges in the box `left, top, right, bottom` of a level.
    pub fn of_region(pyramid: &Pyramid, level: usize, region: [usize; 4]) -> Self {
        let map = EdgeMap::of_region(pyramid.level(level), region, pyramid.contrast(level));
        let pixel = f64::from(1 << level);
        let origin = from_level(Point::new(region[0] as f64, region[1] as f64), pixel);
        Self { lookup: EdgeLookup::new(map), level, pixel, origin }
    }

    /// If `signed`, features that know their brighter side insist on it.
    pub fn probe(&self, model: &Model, Placement { pose, look }: Placement, signed: bool) -> Probe {
        let pose = Pose {
            linear: pose.linear / self.pixel,
            centre: (pose.centre - self.origin) / self.pixel,
        };
        let polarity = match look {
            Look::Stroked => Polarity::Both((model.size * pose.scale() / 5.0).max(4.5) as f32),
            _ if signed => Polarity::Known,
            _ => Polarity::Either,
        };
        Probe::new(pose, look == Look::Reversed, polarity)
    }
}

/// What one step of alignment saw.
#[derive(Clone, Copy, Default)]
pub struct Agreement {
    /// The sum of the features' weights, each reduced by its edge's distance.
    pub weight: f64,
    /// The root mean square distance under those weights, in level pixels.
    pub error: f64,
}

/// What stays the same through the steps of an alignment.
#[derive(Clone, Copy)]
pub struct Aligner<'a> {
    pub edges: &'a SceneEdges,
    pub features: &'a Features,
    pub model: &'a Model,
    pub range: &'a PoseRange,
    /// Whether only edges of the placement's polarity attract.
    pub signed: bool,
}

impl Aligner<'_> {
    /// Improves the placement once, heeding edges up to `gate` level pixels away (Tukey's
    /// biweight), and soft ones from further.
    pub fn step(&self, placement: &mut Placement, gate: f64) -> Agreement {
        let probe = self.edges.probe(self.model, *placement, self.signed);
        let sums =
            dispatch!(crate::simd::level(), simd => moments(simd, self, &probe, gate as f32));
        let fit = Fit {
            normal_matrix: std::array::from_fn(|i| {
                std::array::from_fn(|j| sums[i.min(j)][i.max(j)])
            }),
            right_side: std::array::from_fn(|i| sums[i][4]),
        };
        placement.pose = fit.solve(placement.pose, self.model.radius, self.range, DAMPING);
        let weight = sums[0][0] + sums[1][1];
        Agreement { weight, error: (sums[4][4] / weight.max(1e-12)).sqrt() / self.edges.pixel }
    }
}

/// The upper triangle of the weighted products of a row of [`Fit`] and its gap, in full pixels.
#[simd]
fn moments<S: Simd>(simd: S, aligner: &Aligner, probe: &Probe, gate: f32) -> [[f64; 5]; 5] {
    let (pixel, per_gate) = (aligner.edges.pixel as f32, 1.0 / (gate * gate));
    let [a, b] = [probe.linear[0] * pixel, probe.linear[1] * pixel];
    let mut sums = [[f32x8::splat(simd, 0.0); 5]; 5];
    let mut hits = Hits::default();
    for block in &aligner.features.blocks {
        aligner.edges.lookup.nearest(simd, probe, block, &mut hits);
        for start in (0..BLOCK).step_by(8) {
            let mut loaded = [f32x8::splat(simd, 0.0); 7];
            let fields = [
                &block.x,
                &block.y,
                &block.weight,
                &block.sharpness,
                &hits.normal_x,
                &hits.normal_y,
                &hits.gap,
            ];
            for (vector, field) in loaded.iter_mut().zip(fields) {
                *vector = f32x8::from_slice(simd, &field[start..][..8]);
            }
            let [x, y, weight, sharpness, normal_x, normal_y, gap] = loaded;
            let away = gap * sharpness;
            let nearness = (-away * away * per_gate + 1.0).max(0.0);
            let weight = weight * nearness * nearness;
            let (x, y) = (x * a - y * b, x * b + y * a);
            let row = [
                normal_x,
                normal_y,
                x * normal_x + y * normal_y,
                x * normal_y - y * normal_x,
                gap * pixel,
            ];
            for i in 0..5 {
                for j in i..5 {
                    sums[i][j] += weight * row[i] * row[j];
                }
            }
        }
    }
    let mut totals = [[0.0; 5]; 5];
    for i in 0..5 {
        for j in i..5 {
            totals[i][j] = sums[i][j].reduce_sum().into();
        }
    }
    totals
}
