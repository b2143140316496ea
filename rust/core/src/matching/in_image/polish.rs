//! The last fraction of a pixel, and the choice among a symmetric shape's angles, from the finest
//! edges round one match.

use std::f64::consts::PI;

use super::align::{Agreement, Aligner, Placement, SceneEdges};
use crate::matching::edges::{Pyramid, to_level};
use crate::matching::geometry::{Pose, PoseRange, bounds, length};
use crate::matching::model::Model;

/// Room round the match for the gradient filter and for the pose to move, in level pixels.
const MARGIN: f64 = 8.0;
const STEPS: usize = 5;
/// Turns are tried this many level pixels apart at the rim, and at most this many in all.
const TURN_SPACING: f64 = 2.5;
const MOST_TURNS: f64 = 400.0;
/// How many of the best turns are aligned.
const FINALISTS: usize = 6;
/// Among turns whose agreement is within this share, the most upright is reported.
const TIE: f64 = 0.006;

/// The placement, found on the edges `judged`, refined on the finest level of `pyramid` that the
/// template's detail warrants; and its error in pixels.
pub fn polish(
    pyramid: Option<&Pyramid>,
    judged: &SceneEdges,
    model: &Model,
    rough: Placement,
    range: &PoseRange,
) -> (Placement, f64) {
    let scale = rough.pose.scale();
    let finest = (model.levels[0].pixel * scale).log2().round() as usize;
    let refine = |edges: &SceneEdges| {
        let features = &model.level(edges.pixel / scale).dense;
        let aligner = Aligner { edges, features, model, range, signed: true };
        let (settled, agreement) =
            settle(&aligner, rough, (judged.pixel / edges.pixel).clamp(1.5, 6.0));
        let moved = length(settled.pose.centre - rough.pose.centre)
            + length(settled.pose.linear - rough.pose.linear) * model.radius;
        let is_round = model.symmetry.arcs.iter().any(|arc| arc[1] - arc[0] > PI);
        let (placement, agreement) = best_turn(&aligner, settled)
            .map_or((settled, agreement), |turned| settle(&aligner, turned, 1.5));
        (placement, agreement.error * edges.pixel, is_round || moved < 1.5 * judged.pixel)
    };
    let finer = pyramid
        .filter(|_| finest < judged.level)
        .map(|pyramid| refine(&edges_round(pyramid, finest, model, rough)));
    // Blur or noise can leave the fine level with nothing true to hold on to.
    let (placement, error, _) = finer.filter(|&(.., held)| held).unwrap_or_else(|| refine(judged));
    (placement, error)
}

fn settle(aligner: &Aligner, mut placement: Placement, mut gate: f64) -> (Placement, Agreement) {
    let mut agreement = aligner.step(&mut placement, gate);
    for _ in 1..STEPS {
        // The gate follows the scatter down, so that ever fewer strays have a say.
        gate = (4.0 * agreement.error).clamp(0.3, gate);
        agreement = aligner.step(&mut placement, gate);
    }
    (placement, agreement)
}

/// The best of the placements that the model's symmetry makes alike, if it has any.
fn best_turn(aligner: &Aligner, start: Placement) -> Option<Placement> {
    let Aligner { model, range, edges, .. } = aligner;
    let arcs = &model.symmetry.arcs;
    if arcs.is_empty() {
        return None;
    }
    let rim = model.radius * start.pose.scale() / edges.pixel;
    let spacing =
        (TURN_SPACING / rim).max(arcs.iter().map(|arc| arc[1] - arc[0]).sum::<f64>() / MOST_TURNS);
    let is_allowed = |pose: &Pose| range.turn_into(pose.linear.arg()).abs() < spacing;
    let turned = |angle| Placement { pose: model.symmetry.turned(start.pose, angle), ..start };

    let mut peaks = Vec::new();
    for &[first, last] in arcs {
        // A narrow arc is one turn, which alignment finds from its middle.
        let count = if last - first < 0.25 { 1 } else { ((last - first) / spacing) as usize + 1 };
        let angles =
            (0..count).map(|index| first + (last - first) * (index as f64 + 0.5) / count as f64);
        let tried: Vec<_> = angles
            .map(turned)
            .filter(|placement| is_allowed(&placement.pose))
            .map(|mut placement| {
                (aligner.step(&mut placement, (1.2 * spacing * rim).min(8.0)).weight, placement)
            })
            .collect();
        let is_peak = |&(index, (weight, _)): &(usize, &(f64, Placement))| {
            tried[index.saturating_sub(1)..tried.len().min(index + 2)]
                .iter()
                .all(|other| other.0 <= *weight)
        };
        peaks.extend(tried.iter().enumerate().filter(is_peak).map(|(_, peak)| *peak));
    }
    peaks.sort_by(|a, b| b.0.total_cmp(&a.0));

    let upright = turned(-start.pose.linear.arg());
    let is_listed = arcs
        .iter()
        .any(|arc| (arc[0]..=arc[1]).contains(&(-start.pose.linear.arg()).rem_euclid(2.0 * PI)));
    let upright = (is_listed && is_allowed(&upright.pose)).then_some(upright);
    let finalists = peaks.iter().take(FINALISTS).map(|peak| peak.1).chain([start]).chain(upright);
    let rated: Vec<_> = finalists
        .map(|mut placement| {
            let [.., last] = [6.0, 3.0, 2.0, 2.0].map(|gate| aligner.step(&mut placement, gate));
            (last.weight, placement)
        })
        .collect();
    let best = rated.iter().map(|rated| rated.0).fold(0.0, f64::max);
    let tied = rated.into_iter().filter(|rated| rated.0 >= best * (1.0 - TIE)).map(|rated| rated.1);
    tied.max_by(|a, b| {
        (a.pose.linear.re / a.pose.scale()).total_cmp(&(b.pose.linear.re / b.pose.scale()))
    })
}

fn edges_round(pyramid: &Pyramid, level: usize, model: &Model, placement: Placement) -> SceneEdges {
    let (image, pixel) = (pyramid.level(level), f64::from(1 << level));
    let turns =
        model.symmetry.arcs.iter().flat_map(|&[first, last]| {
            [0.25, 0.5, 0.75].map(|share| first + share * (last - first))
        });
    let poses = turns
        .take(12)
        .map(|angle| model.symmetry.turned(placement.pose, angle))
        .chain([placement.pose]);
    let ends = |pose: Pose| {
        model.segments.iter().flat_map(move |segment| pose.place_segment(segment).ends())
    };
    let [low, high] = bounds(poses.flat_map(ends)).map(|corner| to_level(corner, pixel));
    let column = |x: f64| (x as usize).min(image.width());
    let row = |y: f64| (y as usize).min(image.height());
    let region = [
        column(low.re - MARGIN),
        row(low.im - MARGIN),
        column(high.re + MARGIN),
        row(high.im + MARGIN),
    ];
    SceneEdges::of_region(pyramid, level, region)
}
