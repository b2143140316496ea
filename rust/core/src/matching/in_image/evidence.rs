//! How much of a placed model the scene shows, beyond what chance would.
//!
//! A feature earns credit for an edge that is near, runs the same way and has the same polarity.
//! The credit shrinks with the number of like edges beside it, because in clutter some edge is
//! always near. Things hide whole stretches of an outline, so credit counts only in runs: each run
//! pays to begin and to end, and each of its features pays a toll that scattered hits cannot afford.
//! Last, a side loses credit if its edge runs straight on where the model turns a corner.

use fearless_simd::{Simd, dispatch};
use fearless_simd_macros::simd;

use super::align::{Placement, SceneEdges};
use crate::matching::edges::{Hits, SLACK, fit_segment};
use crate::matching::feature::{BLOCK, Feature, Features};
use crate::matching::geometry::Point;
use crate::matching::level::Level;
use crate::matching::model::Model;
use crate::matching::search::{Match, Target};

/// How far an edge may be from its feature, in level pixels, for a shape of the usual size there.
const TOLERANCE: f64 = 2.0;
/// The credit lost at the greatest slant.
const SLANT_COST: f32 = 0.6;
/// The credit left to an edge of the wrong polarity, as where the background changes.
const OPPOSITE: f32 = 0.62;
/// How much each like edge nearby adds to the odds of a chance hit.
const RIVALRY: f32 = 0.13;
const TOLL: f32 = 0.17;
/// The share of the score that a run pays to begin or end; and how much of that between chains.
const CHANGE: f32 = 0.008;
const BETWEEN_CHAINS: f32 = 0.3;
/// The share of its credit that a side loses for each corner that it runs past.
const OVERSHOOT: f32 = 0.6;

/// What the scene holds at one feature.
#[derive(Clone, Copy, Default)]
struct Sighting {
    /// From 0 to 1: how well the nearest edge fits.
    fit: f32,
    /// From 0 to 1: how unlikely that was by chance.
    surprise: f32,
    /// How far the edge is along the normal, in level pixels.
    gap: f32,
}

#[simd]
fn sight<S: Simd>(
    simd: S,
    edges: &SceneEdges,
    model: &Model,
    features: &Features,
    placement: Placement,
) -> Vec<Sighting> {
    let across = model.size * placement.pose.scale() / edges.pixel;
    let tolerance = (TOLERANCE * (across / 28.0).powf(0.7)).clamp(1.2, 3.0) as f32;
    let (probe, mut hits) = (edges.probe(model, placement, false), Hits::default());
    let mut sightings = Vec::with_capacity(features.list.len());
    for (block, features) in features.blocks.iter().zip(features.list.chunks(BLOCK)) {
        edges.lookup.nearest(simd, &probe, block, &mut hits);
        for (index, feature) in features.iter().enumerate() {
            let (gap, (turn, rivals)) =
                (hits.gap[index], edges.lookup.turn_and_rivals(simd, &hits, index));
            let nearness = (1.0 - (gap / (tolerance * feature.softness)).powi(2)).max(0.0);

            let slant = f32::from((turn << 1) as i8) / f32::from(2 * SLACK);
            let is_opposite = feature.signed & (turn.wrapping_add(64) >= 128);
            let crowding = |rivals: u8| 1.0 + RIVALRY * f32::from(rivals);
            sightings.push(Sighting {
                fit: nearness * (1.0 - SLANT_COST * slant * slant),
                surprise: (crowding(feature.rivals) / crowding(rivals)).min(1.0)
                    * if is_opposite { OPPOSITE } else { 1.0 },
                gap,
            });
        }
    }
    sightings
}

/// Which features are in view: the choice of runs with the greatest sum of `gains`, by Viterbi's
/// method, and that sum. Each change between hidden and seen within a chain costs `change`.
fn best_runs(
    features: &[Feature],
    gains: impl Iterator<Item = f32>,
    change: f32,
) -> (Vec<bool>, f32) {
    let (mut hidden, mut seen) = (0.0f32, 0.0f32);
    let mut was_seen = Vec::with_capacity(features.len());
    for (feature, gain) in features.iter().zip(gains) {
        let cost = if feature.starts_chain { change * BETWEEN_CHAINS } else { change };
        was_seen.push([seen - cost > hidden, seen > hidden - cost]);
        (hidden, seen) = (hidden.max(seen - cost), seen.max(hidden - cost) + gain);
    }
    let mut state = seen > hidden;
    let mut in_view = vec![false; features.len()];
    for (slot, before) in in_view.iter_mut().zip(was_seen).rev() {
        (*slot, state) = (state, before[usize::from(state)]);
    }
    (in_view, hidden.max(seen))
}

/// The score of a placement, and the points and directions of the features that earned it.
pub fn score(
    edges: &SceneEdges,
    model: &Model,
    level: &Level,
    placement: Placement,
) -> (f64, Vec<(Point, u8)>) {
    let look = |features| dispatch!(crate::simd::level(), simd => sight(simd, edges, model, features, placement));
    let (features, sightings) = (&level.scored.list, look(&level.scored));

    let gain = |index: usize| {
        features[index].weight * (sightings[index].fit * sightings[index].surprise - TOLL)
            / (1.0 - TOLL)
    };
    let (in_view, mut total) = best_runs(features, (0..features.len()).map(gain), CHANGE);
    for (corner, beyond) in level.corners.list.iter().zip(look(&level.corners.beyond).chunks(2)) {
        let is_seen = |index: usize| in_view[index] && sightings[index].fit > 0.3;
        if is_seen(corner.before) && !is_seen(corner.after) {
            let earned: f32 = corner.side.clone().filter(|&index| in_view[index]).map(gain).sum();
            total -= OVERSHOOT * beyond[0].fit.min(beyond[1].fit) * earned.max(0.0);
        }
    }
    let support = features.iter().zip(&sightings).zip(in_view);
    let support = support.filter(|((_, sighting), in_view)| *in_view && sighting.fit > 0.0);
    (f64::from(total.clamp(0.0, 1.0)), support.map(|((f, _), _)| (f.at, f.direction)).collect())
}

/// The match at a placement: which of the model's segments the scene shows, and where.
pub fn explain(
    edges: &SceneEdges,
    target: &Target,
    placement: Placement,
    score: f64,
    error: f64,
) -> Match {
    let model = &*target.model;
    let sightings = dispatch!(crate::simd::level(), simd => sight(simd, edges, model, &model.outline, placement));
    let (features, pose) = (&model.outline.list, placement.pose);
    let found_at = |&index: &usize| {
        let gap = f64::from(sightings[index].gap) * edges.pixel / pose.scale();
        pose.place(features[index].at + features[index].normal * gap)
    };
    let gains = features
        .iter()
        .zip(&sightings)
        .map(|(feature, sighting)| if sighting.fit > 0.2 { 1.0 } else { -feature.weight.max(0.3) });
    let (in_view, _) = best_runs(features, gains, 2.5);

    let (mut pairs, mut scene_segments) = (Vec::new(), Vec::new());
    let (mut start, mut found_length) = (0, 0.0);
    for on_segment in features.chunk_by(|a, b| a.segment == b.segment) {
        let (segment, span) = (on_segment[0].segment as usize, start..start + on_segment.len());
        start = span.end;
        let share =
            in_view[span.clone()].iter().filter(|&&seen| seen).count() as f64 / span.len() as f64;
        found_length += share * model.segments[segment].length;
        let hits: Vec<_> =
            span.filter(|&index| in_view[index] && sightings[index].fit > 0.0).collect();
        if share >= 0.5 && !hits.is_empty() {
            let stretch = fit_segment(&hits, found_at);
            pairs.push([segment, scene_segments.len()]);
            scene_segments.push(stretch.to_row());
        }
    }
    let length: f64 = model.segments.iter().map(|segment| segment.length).sum();
    let (transform, coverage) = (target.transform(pose), (found_length / length).min(1.0));
    Match { model: target.index, transform, score, coverage, error, pairs, scene_segments }
}
