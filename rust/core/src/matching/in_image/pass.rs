//! The search for one model in one band of scales: proposing poses and trying them, best first.

use std::collections::HashMap;
use std::ops::Range;

use super::align::{Aligner, Look, Placement, SceneEdges};
use super::evidence;
use crate::matching::distinct::Scored;
use crate::matching::edges::contrast_of;
use crate::matching::field::Field;
use crate::matching::geometry::{Point, Pose, PoseRange};
use crate::matching::model::Model;
use crate::matching::search::Clock;
use crate::matching::sweep::{Sweep, TILE, best_first};
use crate::parallel;

/// The sweep has this many cells to the model's size, each at least two level pixels wide.
const CELLS: f64 = 8.0;
/// In the sweep, an edge of this many grey levels counts half as much as the strongest.
const HALF_CONTRAST: f32 = 15.0;
/// How many poses may fail in a row before the rest are given up, and the cells that allow one more.
const PATIENCE: usize = 96;
const CELLS_A_FAILURE: usize = 120;
/// Each instance has echoes, which may all rank above a weaker instance.
const PATIENCE_AN_INSTANCE: usize = 8;
/// The score of an instance that no other pose in its place could much improve on.
const WHOLE: f64 = 0.85;
/// Scores, as shares of the default threshold, that a better alignment might lift clear of it.
const BORDERLINE: Range<f64> = 0.92..1.25;
const POSES_A_ROUND: usize = 64;

/// How a pose was judged.
#[derive(Clone, Copy)]
pub struct Verdict {
    pub level: usize,
    pub look: Look,
    /// Before other matches took their edges from it.
    pub own_score: f64,
    /// In pixels, once it is polished.
    pub error: f64,
}

pub type Judged = Scored<Verdict>;

pub struct Pass<'a> {
    pub target: usize,
    pub model: &'a Model,
    pub edges: &'a SceneEdges,
    pub band: PoseRange,
    /// The whole search's range, in which a pose may move.
    pub range: &'a PoseRange,
    pub threshold: f64,
    pub clock: Clock<'a>,
}

/// The best score so far in each cell of a grid, or in a cell beside it.
struct BestNearby {
    cell: f64,
    scores: HashMap<[i64; 2], f64>,
}

impl BestNearby {
    fn new(cell: f64) -> Self {
        Self { cell, scores: HashMap::new() }
    }

    fn cell_of(&self, pose: &Pose) -> [i64; 2] {
        [pose.centre.re, pose.centre.im].map(|x| i64::from((x / self.cell).floor() as i32))
    }

    fn at(&self, pose: &Pose) -> f64 {
        self.scores.get(&self.cell_of(pose)).copied().unwrap_or(0.0)
    }

    fn record(&mut self, found: &Judged) {
        let [x, y] = self.cell_of(&found.pose);
        for step in 0..9 {
            let best = self.scores.entry([x + step % 3 - 1, y + step / 3 - 1]).or_default();
            *best = best.max(found.score);
        }
    }
}

impl Pass<'_> {
    /// The side of the sweep's cells in pixels.
    fn cell(&self) -> f64 {
        (self.model.size * self.band.middle_scale() / CELLS).max(2.0 * self.edges.pixel)
    }

    pub fn sweep_and_try(&self) -> Vec<Judged> {
        let (pixel, origin, map) = (self.edges.pixel, self.edges.origin, &self.edges.lookup.map);
        let features = &self.model.level(pixel / self.band.middle_scale()).sparse.list;
        let sweep = Sweep::new(features, &self.band, self.cell());
        let span = Point::new(map.width as f64, map.height as f64) * pixel;
        let [columns, rows] = [span.re, span.im].map(|side| (side / sweep.cell).ceil() as usize);

        let amounts: [f32; 128] = std::array::from_fn(|strength| {
            let contrast = contrast_of(strength as u8);
            pixel as f32 * contrast / (contrast + HALF_CONTRAST)
        });
        let gather = |field: &mut Field| {
            let [low, high] = field.bounds().map(|corner| (corner - origin) / pixel);
            let (right, bottom) = (high.re as usize + 1, high.im as usize + 1);
            let region =
                [low.re as usize, low.im as usize, right.min(map.width), bottom.min(map.height)];
            map.for_each(region, |x, y, direction, strength| {
                let at = Point::new(f64::from(x as i32), f64::from(y as i32)) * pixel + origin;
                field.add(at, direction, amounts[usize::from(strength & 127)]);
            });
        };
        let least = (0.4 * self.threshold).clamp(0.08, 0.2) as f32;
        let across = columns.div_ceil(TILE);
        let tiles = parallel::map(0..across * rows.div_ceil(TILE), |tile| {
            let (left, top) = (tile % across * TILE, tile / across * TILE);
            let first = Point::new(left as f64 + 0.5, top as f64 + 0.5) * sweep.cell;
            let count = [TILE.min(columns - left), TILE.min(rows - top)];
            sweep.peaks(first, count, [Point::default(), span], least, &gather, self.clock)
        });
        self.try_poses(&best_first(&tiles), PATIENCE + columns * rows / CELLS_A_FAILURE)
    }

    /// The `poses` that reach the threshold once aligned, until `patience` have failed in a row.
    pub fn try_poses(&self, poses: &[Pose], mut patience: usize) -> Vec<Judged> {
        let convincing = self.model.threshold(self.band.middle_scale());
        let (mut scored, mut failures) = (Vec::new(), 0);
        let mut in_place = BestNearby::new(self.cell());
        let mut within_reach = BestNearby::new(self.model.size * self.band.middle_scale());
        for round in poses.chunks(POSES_A_ROUND) {
            let open: Vec<_> = round.iter().filter(|pose| in_place.at(pose) < WHOLE).collect();
            let outcomes = parallel::map(open, |pose| {
                // Beside a whole instance, a borderline pose is most likely an echo of it.
                self.try_pose(pose, within_reach.at(pose) < WHOLE)
            });
            for outcome in outcomes {
                failures += 1;
                if let Some(found) = outcome.as_ref().filter(|found| found.score >= convincing) {
                    // Finding an instance again is no sign of there being more.
                    if in_place.at(&found.pose) < 0.9 * found.score {
                        failures = 0;
                        patience = patience.saturating_add(PATIENCE_AN_INSTANCE);
                    }
                    in_place.record(found);
                    within_reach.record(found);
                }
                scored.extend(outcome);
            }
            if failures >= patience || self.clock.is_up() {
                break;
            }
        }
        scored
    }

    /// Aligns a pose through ever narrower gates, first by a few features and then by many.
    fn try_pose(&self, pose: &Pose, may_retry: bool) -> Option<Judged> {
        let Self { target, model, edges, range, threshold, .. } = *self;
        let detail = model.level(edges.pixel / pose.scale());
        let rough = Aligner { edges, features: &detail.sparse, model, range, signed: true };
        let (start, cell) =
            (Pose { linear: range.nearest(pose.linear), ..*pose }, self.cell() / edges.pixel);
        let (_, mut placement) = Look::best_for(model, start, |placement| {
            rough.step(placement, 1.5 * cell);
            rough.step(placement, 0.9 * cell).weight
        });
        rough.step(&mut placement, 2.2);
        // The score takes much from this agreement, so a pose that is short of it here will fail.
        let agreement = Aligner { signed: false, ..rough }.step(&mut placement, 2.0).weight;
        if agreement < (1.15 * threshold).clamp(0.12, 0.75) {
            return None;
        }
        let fine = Aligner { features: &detail.scored, ..rough };
        let settle = |mut placement| {
            for gate in [2.8, 2.2, 1.8] {
                fine.step(&mut placement, gate);
            }
            (evidence::score(edges, model, detail, placement), placement)
        };
        let mut best = settle(placement);
        // A part that differs from the template fits in several ways. Where it matters, try more.
        if may_retry && BORDERLINE.contains(&(best.0.0 / model.threshold(pose.scale()))) {
            let Placement { pose, look } = best.1;
            for nudge in [Point::ONE, -Point::ONE, Point::I, -Point::I] {
                let centre = pose.centre + nudge * (2.0 * edges.pixel);
                let other = settle(Placement { pose: Pose { centre, ..pose }, look });
                if other.0.0 > best.0.0 {
                    best = other;
                }
            }
        }
        let ((score, support), placement) = best;
        let Placement { pose, look } = placement;
        let merit = score * look.preference();
        let details = Verdict { level: edges.level, look, own_score: score, error: 0.0 };
        (score >= threshold).then_some(Scored {
            target,
            pose,
            score,
            threshold,
            merit,
            support,
            details,
        })
    }
}
