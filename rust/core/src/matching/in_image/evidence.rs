//! How much of a placed model the scene shows, beyond what chance would.
//!
//! A feature earns credit for an edge that is near, runs the same way and has the same polarity.
//! The credit shrinks with the number of like edges beside it, because in clutter some edge is
//! always near. Things hide whole stretches of an outline, so credit counts only in runs: each run
//! pays to begin and to end, and each of its features pays a toll that scattered hits cannot afford.

use fearless_simd::{Simd, dispatch};
use fearless_simd_macros::simd;

use super::align::{Placement, Probe, SceneEdges};
use crate::matching::edges::fit_segment;
use crate::matching::geometry::Point;
use crate::matching::model::{Feature, Model, SLACK};
use crate::matching::tune;

/// What the scene holds at one feature.
#[derive(Clone, Copy, Default)]
struct Sighting {
    /// From 0 to 1: how well the nearest edge fits.
    fit: f32,
    /// From 0 to 1: how unlikely that was by chance.
    surprise: f32,
    /// The edge, in level pixels.
    at: Point,
}

#[simd]
fn sight<S: Simd>(simd: S, probe: &Probe, features: &[Feature]) -> Vec<Sighting> {
    let tolerance = tune!("TOL", 1.6) as f32;
    let (opposite, rivalry, turn_cost) =
        (tune!("OPP", 0.6) as f32, tune!("RIVALRY", 0.15) as f32, tune!("TURN", 0.6) as f32);
    let mut sightings = vec![Sighting::default(); features.len()];
    for (feature, sighting) in features.iter().zip(&mut sightings) {
        if let Some((hit, gap)) = probe.look(simd, feature, false) {
            let nearness = (1.0 - (gap as f32 / tolerance).powi(2)).max(0.0);
            let turn = f32::from((hit.turn << 1) as i8) / f32::from(2 * SLACK);
            let is_opposite = feature.signed & (hit.turn.wrapping_add(64) >= 128);
            let crowding = |rivals: f32| 1.0 + rivalry * rivals;
            *sighting = Sighting {
                fit: nearness * (1.0 - turn_cost * turn * turn),
                surprise: (crowding(feature.rivals.into()) / crowding(hit.rivals as f32)).min(1.0)
                    * if is_opposite { opposite } else { 1.0 },
                at: hit.at,
            };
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
        let cost = if feature.starts_chain { change * tune!("JUMP", 0.3) as f32 } else { change };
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
    features: &[Feature],
    placement: Placement,
) -> (f64, Vec<(Point, u8)>) {
    let probe = Probe::new(edges, placement);
    let sightings = dispatch!(crate::simd::level(), simd => sight(simd, &probe, features));
    let toll = tune!("TOLL", 0.25) as f32;
    let gains = features.iter().zip(&sightings).map(|(feature, sighting)| {
        feature.weight * (sighting.fit * sighting.surprise - toll) / (1.0 - toll)
    });
    let (in_view, total) = best_runs(features, gains, tune!("CHANGE", 0.008) as f32);
    let support = features.iter().zip(&sightings).zip(in_view);
    let support = support.filter(|((_, sighting), in_view)| *in_view && sighting.fit > 0.0);
    (f64::from(total.min(1.0)), support.map(|((f, _), _)| (f.at, f.direction)).collect())
}

/// Which of a model's segments the scene shows.
pub struct Explanation {
    pub coverage: f64,
    pub pairs: Vec<[usize; 2]>,
    pub scene_segments: Vec<[f64; 4]>,
}

pub fn explain(edges: &SceneEdges, model: &Model, placement: Placement) -> Explanation {
    let (probe, features) = (Probe::new(edges, placement), &model.outline);
    let sightings = dispatch!(crate::simd::level(), simd => sight(simd, &probe, features));
    let gains = sightings.iter().map(|sighting| if sighting.fit > 0.2 { 1.0 } else { -1.0 });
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
            let stretch =
                fit_segment(&hits, |&index| sightings[index].at * edges.pixel + edges.origin);
            pairs.push([segment, scene_segments.len()]);
            scene_segments.push(stretch.to_row());
        }
    }
    let length: f64 = model.segments.iter().map(|segment| segment.length).sum();
    Explanation { coverage: (found_length / length).min(1.0), pairs, scene_segments }
}
