//! Searching an image: sweep a coarse level, then align, score and polish the best poses.

mod align;
mod evidence;
mod polish;

use align::{Aligner, Placement, SceneEdges};

use super::distinct::{Scored, distinct};
use super::edges::{
    EdgeLookup, EdgeMap, Pyramid, contrast_of, from_level, least_contrast, line_segments,
};
use super::field::Field;
use super::geometry::{Point, Pose, PoseRange, Segment};
use super::model::{Level, Model};
use super::search::{Clock, Found, Match, Method, Search};
use super::sweep::{Sweep, TILE};
use super::{graph, tune};
use crate::image::ImageView;
use crate::{Cancel, Result, parallel};

/// A shape whose size is fewer pixels than this has no outline to speak of.
const SMALLEST_SIZE: f64 = 3.0;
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
    reversed: bool,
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
            let coarsest = model.levels[model.levels.len() - 1].pixel;
            let pixel = Model::pixel_for(model.size).min(coarsest) * band.middle_scale();
            passes.extend(fits.then_some(Pass {
                target,
                model,
                band,
                level: pixel.log2() as usize,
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

    let thresholds: Vec<_> = targets
        .iter()
        .map(|target| search.min_score.unwrap_or(default_threshold(&target.model)))
        .collect();
    let mut scored = Vec::new();
    for pass in &passes {
        cancel.check()?;
        let (edges, threshold) = (edges(pass.level), thresholds[pass.target]);
        let (poses, patience) = match search.method {
            Method::Edges => pass.sweep(edges, threshold, clock),
            Method::Arg => (graph::poses(pass.model, &segments, &pass.band, clock), usize::MAX),
        };
        scored.extend(pass.try_poses(&poses, patience, edges, &search.range, threshold, clock));
    }
    let timed_out = clock.is_up();
    let kept = distinct(scored, &targets, &thresholds, search.max_matches);

    let matches = parallel::map(kept.len(), |index| {
        cancel.check()?;
        let Scored { target, pose, score, details: Seen { level, reversed }, .. } = kept[index];
        let (target, rough) = (&targets[target], Placement { pose, reversed });
        let (placement, error) =
            polish::polish(&pyramid, edges(level), &target.model, rough, &search.range);
        let evidence::Explanation { coverage, pairs, scene_segments } =
            evidence::explain(edges(level), &target.model, placement);
        let (model, transform) = (target.index, target.transform(placement.pose));
        Ok(Match { model, transform, score, coverage, error, pairs, scene_segments })
    });
    Ok(Found { matches: matches.into_iter().collect::<Result<_>>()?, timed_out })
}

fn default_threshold(_model: &Model) -> f64 {
    0.33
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
        let sweep = Sweep::new(&self.detail(edges, scale).sparse, &self.band, cell);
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
        let convincing = default_threshold(self.model);
        let (mut scored, mut failures) = (Vec::new(), 0);
        for round in poses.chunks(POSES_A_ROUND) {
            let tasks: Vec<_> = round.chunks(POSES_A_TASK).collect();
            let outcomes = parallel::map(tasks.len(), |task| {
                let attempt = |&pose| self.try_pose(pose, edges, range, threshold);
                tasks[task].iter().map(attempt).collect::<Vec<_>>()
            });
            for outcome in outcomes.into_iter().flatten() {
                let succeeded = outcome.as_ref().is_some_and(|scored| scored.score >= convincing);
                failures = if succeeded { 0 } else { failures + 1 };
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
        let (detail, radius) = (self.detail(edges, pose.scale()), self.model.radius);
        let rough = Aligner { edges, features: &detail.sparse, radius, range, signed: true };
        let start = Pose { linear: range.nearest(pose.linear), ..pose };
        let cell = (self.model.size * pose.scale() / edges.pixel / 8.0).max(2.0);
        let has_polarity = detail.sparse.iter().any(|feature| feature.signed);
        let polarities = [false, true].into_iter().take(1 + usize::from(has_polarity));
        let begun = polarities.map(|reversed| {
            let mut placement = Placement { pose: start, reversed };
            rough.step(&mut placement, tune!("G1", 1.5) * cell);
            (rough.step(&mut placement, tune!("G2", 0.9) * cell).weight, placement)
        });
        let (_, mut placement) = begun.reduce(|a, b| if b.0 > a.0 { b } else { a })?;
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
        let (score, support) = evidence::score(edges, &detail.scored, placement);
        let details = Seen { level: self.level, reversed: placement.reversed };
        (score >= threshold).then_some(Scored {
            target: self.target,
            pose: placement.pose,
            score,
            support,
            details,
        })
    }
}
