//! Searching an image: sweep a coarse level, then align, score and polish the best poses.

mod align;
mod evidence;
mod polish;

use std::collections::HashSet;

use align::{Aligner, Look, Placement, SceneEdges};

use super::distinct::{Scored, distinct};
use super::edges::{
    EdgeLookup, EdgeMap, Pyramid, contrast_of, from_level, least_contrast, line_segments,
};
use super::field::Field;
use super::geometry::{Point, Pose, PoseRange, Segment};
use super::model::{Level, Model};
use super::search::{Clock, Found, Match, Method, Search, Target};
use super::sweep::{Sweep, TILE};
use super::{graph, tune};
use crate::image::ImageView;
use crate::{Cancel, Result, ensure, parallel};

/// A shape whose size is fewer pixels than this has no outline to speak of.
const SMALLEST_SIZE: f64 = 3.0;
/// The score of an instance that no other pose in its place could much improve on.
const WHOLE: f64 = 0.93;
const POSES_A_TASK: usize = 16;
const POSES_A_ROUND: usize = 4 * POSES_A_TASK;

/// The search for one target in one band of scales.
struct Pass<'a> {
    target: usize,
    model: &'a Model,
    band: PoseRange,
    /// The level of the scene's pyramid on which poses are judged.
    level: usize,
}

/// What a scored pose keeps for its explanation.
struct Seen {
    level: usize,
    look: Look,
}

/// Every instance of the `models` in `image`. They share its pyramid and its edges.
pub fn find_in_image(
    models: &[&Model],
    image: ImageView<u8>,
    search: &Search,
    cancel: &Cancel,
) -> Result<Found> {
    let clock = Clock::start(search.time_limit, cancel);
    let targets = search.targets(models)?;
    let (width, height) = (image.width() as f64, image.height() as f64);
    let mut passes = Vec::new();
    for (target, model) in targets.iter().map(|target| &*target.model).enumerate() {
        for band in search.range.bands() {
            let fits = model.size * band.scales[1] >= SMALLEST_SIZE
                && model.size * band.scales[0] <= width.min(height) * 2.0
                && width.min(height) >= 4.0;
            passes.extend(fits.then(|| Pass {
                target,
                model,
                band,
                level: level_for(model, band.middle_scale()),
            }));
        }
    }
    let pyramid = Pyramid::new(image, passes.iter().map(|pass| pass.level).max().unwrap_or(0))?;
    passes.iter_mut().for_each(|pass| pass.level = pass.level.min(pyramid.top()));
    let levels: Vec<_> = (0..=pyramid.top())
        .map(|level| {
            passes.iter().any(|pass| pass.level == level).then(|| edges_of(&pyramid, level))
        })
        .collect();
    let edges = |level: usize| levels[level].as_ref().expect("each pass's level has its edges");
    let segments: Vec<_> = match search.method {
        Method::Edges => Vec::new(),
        Method::Arg => {
            line_segments(image, None, 8.0, cancel)?.iter().map(Segment::from_row).collect()
        }
    };

    let mut scored = Vec::new();
    for pass in &passes {
        cancel.check()?;
        let edges = edges(pass.level);
        let threshold = search.min_score.unwrap_or(pass.model.threshold(pass.band.middle_scale()));
        let (poses, patience) = match search.method {
            Method::Edges => pass.sweep(edges, threshold, clock),
            Method::Arg => (graph::poses(pass.model, &segments, &pass.band, clock), usize::MAX),
        };
        scored.extend(pass.try_poses(&poses, patience, edges, &search.range, threshold, clock));
    }
    let timed_out = clock.is_up();
    let kept = distinct(scored, &targets, search.max_matches, cancel)?;

    let matches = parallel::map(kept.len(), |index| {
        cancel.check()?;
        let Scored { target, pose, score, details: Seen { level, look }, .. } = kept[index];
        let (target, rough) = (&targets[target], Placement { pose, look });
        let (placement, error) =
            polish::polish(&pyramid, edges(level), &target.model, rough, &search.range);
        // A symmetric shape may have been turned to a better angle.
        let (edges, model) = (edges(level), &*target.model);
        let detail = model.level(edges.pixel / pose.scale());
        let [before, after] =
            [rough, placement].map(|at| evidence::score(edges, model, detail, at).0);
        let score = (score * (after / before).max(1.0)).min(1.0);
        Ok(evidence::explain(edges, target, placement, score, error))
    });
    let mut matches = matches.into_iter().collect::<Result<Vec<Match>>>()?;
    matches.sort_by(|a, b| b.score.total_cmp(&a.score));
    Ok(Found { matches, timed_out })
}

/// What `image` shows of the model at a known pose, which is reported as it is given.
///
/// `transform` leads from the template to the image, and only turns, scales, shifts and mirrors.
pub fn inspect(model: &Model, image: ImageView<u8>, transform: [[f64; 3]; 2]) -> Result<Match> {
    let (target, pose) = Target::from_transform(model, transform)?;
    let pyramid = Pyramid::new(image, level_for(model, pose.scale()))?;
    ensure!(image.width().min(image.height()) >= 4, "the image must be at least 4×4 pixels");
    let (edges, model) = (&edges_of(&pyramid, pyramid.top()), &*target.model);
    let level = model.level(edges.pixel / pose.scale());
    let [first, second] = Look::possible_for(model).map(|look| {
        let placement = Placement { pose, look };
        (evidence::score(edges, model, level, placement).0, placement)
    });
    let (score, placement) = if second.0 > first.0 { second } else { first };
    let range = &PoseRange { angles: [0.0; 2], scales: [1.0; 2] };
    let aligner = Aligner { edges, features: &level.scored, model, range, signed: false };
    let error = aligner.step(&mut placement.clone(), 3.0).error * edges.pixel;
    Ok(evidence::explain(edges, &target, placement, score, error))
}

/// The level of a scene's pyramid on which the model is judged at this scale.
fn level_for(model: &Model, scale: f64) -> usize {
    let coarsest = model.levels[model.levels.len() - 1].pixel;
    (Model::pixel_for(model.size).min(coarsest) * scale).log2() as usize
}

fn edges_of(pyramid: &Pyramid, level: usize) -> SceneEdges {
    let (image, pixel) = (pyramid.level(level), f64::from(1 << level));
    let lookup = EdgeLookup::new(EdgeMap::new(image, least_contrast(image)));
    SceneEdges { lookup, pixel, origin: from_level(Point::default(), pixel) }
}

impl Pass<'_> {
    fn detail(&self, edges: &SceneEdges, scale: f64) -> &Level {
        self.model.level(edges.pixel / scale)
    }

    /// Poses, most promising first, and how many may fail in a row before the rest are given up.
    fn sweep(&self, edges: &SceneEdges, threshold: f64, clock: Clock) -> (Vec<Pose>, usize) {
        let (scale, map) = (self.band.middle_scale(), &edges.lookup.map);
        let cell = (self.model.size * scale / tune!("CELLS", 8.0)).max(2.0 * edges.pixel);
        let sweep = Sweep::new(&self.detail(edges, scale).sparse.list, &self.band, cell);
        let span = Point::new(map.width as f64, map.height as f64) * edges.pixel;
        let [columns, rows] = [span.re, span.im].map(|side| (side / sweep.cell).ceil() as usize);

        // Faint edges count for less, and beyond a modest contrast all count alike.
        let amounts: [f32; 256] = std::array::from_fn(|strength| {
            let contrast = contrast_of(strength as u8);
            edges.pixel as f32 * contrast / (contrast + tune!("HALF", 15.0) as f32)
        });
        let gather = |field: &mut Field| {
            let [low, high] = field.bounds().map(|corner| (corner - edges.origin) / edges.pixel);
            let [right, bottom] =
                [(high.re as usize + 1).min(map.width), (high.im as usize + 1).min(map.height)];
            map.for_each(
                [low.re as usize, low.im as usize, right, bottom],
                |x, y, direction, strength| {
                    let at = Point::new(f64::from(x as i32), f64::from(y as i32)) * edges.pixel
                        + edges.origin;
                    field.add(at, direction, amounts[usize::from(strength)]);
                },
            );
        };
        let least = (tune!("LEAST", 0.4) * threshold).clamp(0.08, 0.2) as f32;
        let across = columns.div_ceil(TILE);
        let tiles = parallel::map(across * rows.div_ceil(TILE), |tile| {
            let (left, top) = (tile % across * TILE, tile / across * TILE);
            let first = Point::new(left as f64 + 0.5, top as f64 + 0.5) * sweep.cell;
            let count = [TILE.min(columns - left), TILE.min(rows - top)];
            sweep.peaks(first, count, [Point::default(), span], least, &gather, clock)
        });
        let mut peaks = tiles.concat();
        peaks.sort_by_key(|peak| std::cmp::Reverse(peak.strength.to_bits()));
        (
            peaks.iter().map(|peak| peak.pose).collect(),
            tune!("PATIENCE", 128.0) as usize + columns * rows / 100,
        )
    }

    /// Those of the `poses` that reach the `threshold` once they are aligned.
    fn try_poses(
        &self,
        poses: &[Pose],
        patience: usize,
        edges: &SceneEdges,
        range: &PoseRange,
        threshold: f64,
        clock: Clock,
    ) -> Vec<Scored<Seen>> {
        let convincing = self.model.threshold(self.band.middle_scale());
        let (mut scored, mut failures) = (Vec::new(), 0);
        // Where an instance is whole, the other poses that crowd round it need no trial.
        let mut settled = HashSet::new();
        let spot = self.model.size * self.band.middle_scale() / 8.0;
        let spot_of = |pose: &Pose| {
            [pose.centre.re, pose.centre.im].map(|value| (value / spot).floor() as i32)
        };
        for round in poses.chunks(POSES_A_ROUND) {
            let open: Vec<_> =
                round.iter().filter(|pose| !settled.contains(&spot_of(pose))).collect();
            let tasks: Vec<_> = open.chunks(POSES_A_TASK).collect();
            let outcomes = parallel::map(tasks.len(), |task| {
                let attempt = |&&pose| self.try_pose(pose, edges, range, threshold);
                tasks[task].iter().map(attempt).collect::<Vec<_>>()
            });
            for outcome in outcomes.into_iter().flatten() {
                let score = outcome.as_ref().map_or(0.0, |scored| scored.score);
                failures = if score >= convincing { 0 } else { failures + 1 };
                if let Some(whole) = outcome.as_ref().filter(|_| score >= WHOLE) {
                    let [x, y] = spot_of(&whole.pose);
                    settled.extend((0..9).map(|step| [x + step % 3 - 1, y + step / 3 - 1]));
                }
                scored.extend(outcome);
            }
            if failures >= patience || clock.is_up() {
                break;
            }
        }
        scored
    }

    fn try_pose(
        &self,
        pose: Pose,
        edges: &SceneEdges,
        range: &PoseRange,
        threshold: f64,
    ) -> Option<Scored<Seen>> {
        let (detail, model) = (self.detail(edges, pose.scale()), self.model);
        let rough = Aligner { edges, features: &detail.sparse, model, range, signed: true };
        let start = Pose { linear: range.nearest(pose.linear), ..pose };
        let cell = (self.model.size * pose.scale() / edges.pixel / 8.0).max(2.0);
        let [first, second] = Look::possible_for(model).map(|look| {
            let mut placement = Placement { pose: start, look };
            rough.step(&mut placement, tune!("G1", 1.5) * cell);
            (rough.step(&mut placement, tune!("G2", 0.9) * cell).weight, placement)
        });
        let (_, mut placement) = if second.0 > first.0 { second } else { first };
        rough.step(&mut placement, 2.2);
        let unsigned = Aligner { signed: false, ..rough };
        if unsigned.step(&mut placement, 2.0).weight
            < threshold * tune!("BAR", 1.1).min(0.75 / threshold)
        {
            return None;
        }
        let fine = Aligner { features: &detail.scored, ..rough };
        fine.step(&mut placement, 2.0);
        fine.step(&mut placement, 1.5);
        let (score, support) = evidence::score(edges, self.model, detail, placement);
        let details = Seen { level: self.level, look: placement.look };
        (score >= threshold).then_some(Scored {
            target: self.target,
            pose: placement.pose,
            score,
            threshold,
            merit: score,
            support,
            details,
        })
    }
}
