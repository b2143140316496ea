//! The last fraction of a pixel, from the finest edges round one match.

use super::align::{Aligner, Placement, SceneEdges};
use crate::matching::edges::{EdgeLookup, EdgeMap, Pyramid, from_level, least_contrast, to_level};
use crate::matching::geometry::{Point, PoseRange, bounds, length};
use crate::matching::model::Model;

/// Room round the match for the gradient filter and for the pose to move, in level pixels.
const MARGIN: f64 = 8.0;
const STEPS: usize = 5;

/// The placement, found on the edges `judged`, refined on the finest level that the template's
/// detail warrants; and its error in pixels.
pub fn polish(
    pyramid: &Pyramid,
    judged: &SceneEdges,
    model: &Model,
    rough: Placement,
    range: &PoseRange,
) -> (Placement, f64) {
    let scale = rough.pose.scale();
    let finest = (model.levels[0].pixel * scale).log2().round() as usize;
    let refine = |edges: &SceneEdges, steps: usize| {
        let features = &model.level(edges.pixel / scale).dense;
        let aligner = Aligner { edges, features, radius: model.radius, range, signed: true };
        let (mut placement, mut gate) = (rough, (judged.pixel / edges.pixel).clamp(1.5, 6.0));
        let mut agreement = aligner.step(&mut placement, gate);
        for _ in 1..steps {
            // The gate follows the scatter down, so that ever fewer strays have a say.
            gate = (4.0 * agreement.error).clamp(0.3, gate);
            agreement = aligner.step(&mut placement, gate);
        }
        (placement, agreement.error * edges.pixel)
    };
    if finest < judged.pixel.log2() as usize {
        let polished = refine(&edges_round(pyramid, finest, model, rough), STEPS);
        let (before, after) = (rough.pose, polished.0.pose);
        let moved = length(after.centre - before.centre)
            + length(after.linear - before.linear) * model.radius;
        // Blur or noise can leave the fine level with nothing true to hold on to.
        if moved < 1.5 * judged.pixel {
            return polished;
        }
    }
    refine(judged, STEPS)
}

fn edges_round(pyramid: &Pyramid, level: usize, model: &Model, placement: Placement) -> SceneEdges {
    let (image, pixel) = (pyramid.level(level), f64::from(1 << level));
    let placed =
        model.outline.iter().map(|feature| to_level(placement.pose.place(feature.at), pixel));
    let [low, high] = bounds(placed);
    let column = |x: f64| (x as usize).min(image.width());
    let row = |y: f64| (y as usize).min(image.height());
    let region = [
        column(low.re - MARGIN),
        row(low.im - MARGIN),
        column(high.re + MARGIN),
        row(high.im + MARGIN),
    ];
    let lookup = EdgeLookup::new(EdgeMap::of_region(image, region, least_contrast(image)));
    let origin = from_level(Point::new(region[0] as f64, region[1] as f64), pixel);
    SceneEdges { lookup, pixel, origin }
}
