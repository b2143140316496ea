//! Moving a pose onto the scene's edges, by robust least squares on distances along the normals.

use fearless_simd::{Simd, dispatch};
use fearless_simd_macros::simd;

use crate::matching::edges::{EdgeLookup, Hit};
use crate::matching::geometry::{Fit, Point, Pose, PoseRange, dot, to_direction};
use crate::matching::model::{Feature, SLACK};

/// The edges of one level of the scene, or of a part of it.
pub struct SceneEdges {
    pub lookup: EdgeLookup,
    /// The width of its pixels in those of the full image.
    pub pixel: f64,
    /// The centre of its first pixel in the full image.
    pub origin: Point,
}

/// A pose, with whether the scene has light where the template has dark.
#[derive(Clone, Copy)]
pub struct Placement {
    pub pose: Pose,
    pub reversed: bool,
}

/// A placement, ready for looking up its features in one [`SceneEdges`].
pub struct Probe<'a> {
    edges: &'a SceneEdges,
    /// To the pixels of `edges`.
    pose: Pose,
    rotation: Point,
    turn: u8,
}

impl<'a> Probe<'a> {
    pub fn new(edges: &'a SceneEdges, Placement { pose, reversed }: Placement) -> Self {
        let rotation = pose.linear / pose.scale();
        let turn = to_direction(rotation.arg()) ^ if reversed { 128 } else { 0 };
        let centre = (pose.centre - edges.origin) / edges.pixel;
        Self { edges, pose: Pose { linear: pose.linear / edges.pixel, centre }, rotation, turn }
    }

    /// The edge nearest to the placed feature, and its distance along the normal in level pixels.
    #[inline(always)]
    pub fn look<S: Simd>(&self, simd: S, feature: &Feature, signed: bool) -> Option<(Hit, f64)> {
        let (at, direction) =
            (self.pose.place(feature.at), feature.direction.wrapping_add(self.turn));
        let hit = self.edges.lookup.nearest(simd, at, direction, SLACK, signed & feature.signed)?;
        Some((hit, dot(hit.at - at, feature.normal * self.rotation)))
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
    pub features: &'a [Feature],
    pub radius: f64,
    pub range: &'a PoseRange,
    /// Whether only edges of the placement's polarity attract.
    pub signed: bool,
}

impl Aligner<'_> {
    /// Improves the placement once, heeding edges up to `gate` level pixels away (Tukey's biweight).
    pub fn step(&self, placement: &mut Placement, gate: f64) -> Agreement {
        let (fit, agreement) =
            dispatch!(crate::simd::level(), simd => gather(simd, self, *placement, gate));
        placement.pose = fit.solve(placement.pose, self.radius, self.range);
        agreement
    }
}

#[simd]
fn gather<S: Simd>(
    simd: S,
    aligner: &Aligner,
    placement: Placement,
    gate: f64,
) -> (Fit, Agreement) {
    let probe = Probe::new(aligner.edges, placement);
    let (mut fit, mut total, mut squares) = (Fit::default(), 0.0, 0.0);
    let per_gate = 1.0 / (gate * gate);
    for feature in aligner.features {
        if let Some((_, gap)) = probe.look(simd, feature, aligner.signed) {
            let nearness = (1.0 - gap * gap * per_gate).max(0.0);
            let weight = f64::from(feature.weight) * nearness * nearness;
            let (arm, normal) =
                (placement.pose.linear * feature.at, feature.normal * probe.rotation);
            fit.add(arm, normal, gap * aligner.edges.pixel, weight);
            total += weight;
            squares += weight * gap * gap;
        }
    }
    (fit, Agreement { weight: total, error: (squares / total.max(1e-12)).sqrt() })
}
