//! Searching line segments: poses from their end points and from a sweep, judged by pairing.

mod pairing;
mod readings;
mod scene;
mod votes;

use std::collections::BTreeMap;

use pairing::{FOUND_SHARE, Guess, Pairing, pair};
use scene::Scene;

use super::distinct::{Scored, distinct};
use super::field::Field;
use super::geometry::{Point, Pose, PoseRange, Segment, bounds, to_direction};
use super::graph;
use super::model::Model;
use super::search::{Clock, Found, Match, Method, Search};
use super::sweep::{Sweep, TILE, best_first};
use crate::{Cancel, Result, ensure, parallel};

const THRESHOLD: f64 = 0.3;
const MOST_SEGMENTS: usize = 200_000;
/// The sweep has this many cells to the model's size, in a sparse scene and in a dense one.
const CELLS: [f64; 2] = [5.0, 9.0];
/// How far off a pose may be before it is refined, as a share of the radius.
const ROUGH_NOISE: f64 = 0.03;

/// Every instance of the `models` among the segments `x1, y1, x2, y2`.
pub fn find_in_segments(
    models: &[&Model],
    rows: &[[f64; 4]],
    search: &Search,
    cancel: &Cancel,
) -> Result<Found> {
    ensure!(
        rows.len() <= MOST_SEGMENTS,
        "{} segments are over the limit of {MOST_SEGMENTS}: search them in parts",
        rows.len()
    );
    let clock = Clock::start(search.time_limit, cancel);
    let targets = search.targets(models)?;
    let segments: Vec<_> = rows.iter().map(Segment::from_row).collect();
    let threshold = search.min_score.unwrap_or(THRESHOLD);

    let mut scored = Vec::new();
    for (target, model) in targets.iter().map(|target| &*target.model).enumerate() {
        for band in search.range.bands().take_while(|_| !clock.is_up()) {
            let scene = Scene::new(&segments, model.radius * band.middle_scale());
            let places = scene.area() / (model.radius * band.middle_scale()).powi(2);
            let patience = 3 + (segments.len() / 10).min(30 + (3.0 * places).min(1e9) as usize);
            let attempt = |guesses: &mut dyn Iterator<Item = Guess>, patience| {
                try_guesses(guesses, patience, clock, |guess| {
                    pair(&scene, model, guess, &search.range)
                })
            };
            let rough = |poses: Vec<Pose>, broken| {
                poses.into_iter().map(move |pose| Guess {
                    pose,
                    noise: ROUGH_NOISE,
                    slip: 1.0,
                    broken,
                })
            };
            let pairings = match search.method {
                Method::Arg => attempt(
                    &mut rough(graph::poses(model, &segments, &band, clock), 0.1),
                    usize::MAX,
                ),
                Method::Edges => {
                    let mut voted = votes::guesses(model, &segments, &band, clock);
                    let mut pairings = attempt(&mut voted, patience);
                    // Segments that are broken, merged or cut short cast no true votes.
                    let rest = unpaired(&segments, &pairings);
                    let mut swept = rough(swept_poses(model, &rest, &band, clock), 0.6);
                    pairings.extend(attempt(&mut swept, patience));
                    // Before saying that nothing is there, look twice as far down both lists.
                    if pairings.iter().all(|pairing| pairing.score < THRESHOLD) {
                        pairings.extend(attempt(&mut voted, 2 * patience));
                        pairings.extend(attempt(&mut swept, 2 * patience));
                    }
                    pairings
                }
            };
            for pairing in pairings.into_iter().filter(|pairing| pairing.score >= threshold) {
                let seen = model
                    .outline
                    .list
                    .iter()
                    .filter(|f| pairing.covered[f.segment as usize] >= FOUND_SHARE);
                let support = seen
                    .step_by(model.outline.list.len() / 128 + 1)
                    .map(|f| (f.at, f.direction))
                    .collect();
                scored.push(Scored {
                    target,
                    pose: pairing.pose,
                    score: pairing.score,
                    threshold,
                    merit: pairing.evidence,
                    support,
                    details: pairing,
                });
            }
        }
    }
    cancel.check()?;
    let timed_out = clock.is_up();
    let kept = distinct(scored, &targets, search.max_matches, cancel)?;
    let matches = kept.into_iter().map(|Scored { target, pose, score, details, .. }| {
        let target = &targets[target];
        let lengths = target.model.segments.iter().map(|segment| segment.length);
        let found: f64 =
            lengths.clone().zip(&details.covered).map(|(length, share)| length * share).sum();
        Match {
            model: target.index,
            transform: target.transform(pose),
            score,
            coverage: found / lengths.sum::<f64>(),
            error: details.error,
            pairs: details.pairs,
            scene_segments: Vec::new(),
        }
    });
    Ok(Found { matches: matches.collect(), timed_out })
}

/// Pairs the `guesses` in order, until `patience` of them in a row have failed.
fn try_guesses(
    guesses: &mut dyn Iterator<Item = Guess>,
    patience: usize,
    clock: Clock,
    pair: impl Fn(Guess) -> Option<Pairing> + Sync,
) -> Vec<Pairing> {
    let (mut pairings, mut failures) = (Vec::new(), 0);
    while failures < patience {
        let round: Vec<_> = guesses.take((patience - failures).min(64)).collect();
        for outcome in parallel::map(&round, |&guess| (!clock.is_up()).then(|| pair(guess))?) {
            let succeeded = outcome.as_ref().is_some_and(|pairing| pairing.score >= THRESHOLD);
            failures = if succeeded { 0 } else { failures + 1 };
            pairings.extend(outcome);
        }
        if round.is_empty() || clock.is_up() {
            break;
        }
    }
    pairings
}

/// The segments that no convincing match has taken.
fn unpaired(segments: &[Segment], pairings: &[Pairing]) -> Vec<Segment> {
    let mut taken = vec![false; segments.len()];
    let convincing = pairings.iter().filter(|pairing| pairing.score >= 1.5 * THRESHOLD);
    convincing.flat_map(|pairing| &pairing.pairs).for_each(|pair| taken[pair[1]] = true);
    segments
        .iter()
        .zip(taken)
        .filter(|(s, taken)| !taken && s.length > 0.0)
        .map(|(s, _)| *s)
        .collect()
}

/// Poses from a sweep over the tiles of the plane that hold enough segments, best first.
fn swept_poses(model: &Model, segments: &[Segment], band: &PoseRange, clock: Clock) -> Vec<Pose> {
    if segments.is_empty() || clock.is_up() {
        return Vec::new();
    }
    let scale = band.middle_scale();
    let features = &model.level(Model::pixel_for(model.size)).sparse.list;
    let [origin, far] = bounds(segments.iter().flat_map(Segment::ends));
    let area = ((far - origin).re * (far - origin).im).max(f64::MIN_POSITIVE);
    let density = segments.iter().map(|segment| segment.length).sum::<f64>() / area;
    let cells = (2.0 * density * model.size * scale).clamp(CELLS[0], CELLS[1]);
    let sweep = Sweep::new(features, band, model.size * scale / cells);
    let (side, margin) = (TILE as f64 * sweep.cell, sweep.reach as f64 * sweep.cell);

    let mut tiles: BTreeMap<[i64; 2], Vec<(Point, u8, f32)>> = BTreeMap::new();
    for segment in segments.iter().take_while(|_| !clock.cancel.is_raised()) {
        let direction = to_direction(segment.half.arg()).wrapping_add(64);
        let count = ((segment.length / sweep.cell) as usize).min(4 * TILE) + 1;
        let amount = (segment.length / count as f64).min(sweep.cell) as f32;
        for at in segment.samples(count) {
            let [low, high] =
                [-margin, margin].map(|shift| (at - origin + Point::new(shift, shift)) / side);
            for y in low.im.max(0.0) as i64..=high.im as i64 {
                for x in low.re.max(0.0) as i64..=high.re as i64 {
                    tiles.entry([x, y]).or_default().push((at, direction, amount));
                }
            }
        }
    }
    let enough = THRESHOLD * band.scales[0] * model.segments.iter().map(|s| s.length).sum::<f64>();
    let total =
        |pieces: &[(Point, u8, f32)]| pieces.iter().map(|piece| f64::from(piece.2)).sum::<f64>();
    let tiles: Vec<_> = tiles.into_iter().filter(|(_, pieces)| total(pieces) >= enough).collect();

    let peaks = parallel::map(&tiles, |([x, y], pieces)| {
        let corner = origin + Point::new(*x as f64, *y as f64) * side;
        let extent = bounds(pieces.iter().map(|piece| piece.0));
        // A half-hidden shape may have its centre a little outside what is left of it.
        let spare = Point::new(margin, margin) / 3.0;
        let (low, high) = (extent[0] - spare, extent[1] + spare);
        let start =
            |index: i64, low: f64, corner: f64| if index == 0 { low } else { low.max(corner) };
        let first = Point::new(start(*x, low.re, corner.re), start(*y, low.im, corner.im));
        let count = [high.re - first.re, high.im - first.im]
            .map(|span| ((span / sweep.cell) as usize + 1).min(TILE));
        let gather = |field: &mut Field| {
            pieces.iter().for_each(|&(at, direction, amount)| field.add(at, direction, amount))
        };
        sweep.peaks(first, count, extent, 0.15, &gather, clock)
    });
    best_first(&peaks)
}
