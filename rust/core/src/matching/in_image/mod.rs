//! Searching an image: sweep a coarse level, then align, score and polish the best poses.

mod align;
mod evidence;
mod pass;
mod polish;

use align::{Aligner, Look, Placement, SceneEdges};
use pass::{Judged, Pass, Verdict};

use super::distinct::{Scored, distinct};
use super::edges::{Pyramid, line_segments};
use super::geometry::{PoseRange, Segment};
use super::graph;
use super::model::Model;
use super::search::{Clock, Found, Match, Method, Search, Target};
use crate::image::ImageView;
use crate::{Cancel, Result, ensure, parallel};

/// A shape whose size is fewer pixels than this has no outline to speak of.
const SMALLEST_SIZE: f64 = 3.0;
const SMALLEST_IMAGE: usize = 4;
const SHORTEST_SEGMENT: f64 = 8.0;

/// Every instance of the `models` in `image`. They share its pyramid and its edges.
pub fn find_in_image(
    models: &[&Model],
    image: ImageView<u8>,
    search: &Search,
    cancel: &Cancel,
) -> Result<Found> {
    let clock = Clock::start(search.time_limit, cancel);
    let targets = search.targets(models)?;
    let side = image.width().min(image.height());
    let mut jobs = Vec::new();
    for (index, Target { model, .. }) in targets.iter().enumerate() {
        let fits = |band: &PoseRange| {
            let [least, most] = band.scales.map(|scale| scale * model.size);
            side >= SMALLEST_IMAGE && most >= SMALLEST_SIZE && least <= 2.0 * side as f64
        };
        let bands = search.range.bands().filter(fits);
        jobs.extend(bands.map(|band| (index, band, level_for(model, band.middle_scale()))));
    }
    let pyramid = Pyramid::new(image, jobs.iter().map(|job| job.2).max().unwrap_or(0))?;
    let mut levels: Vec<_> = (0..=pyramid.top()).map(|_| None).collect();
    let segments = match search.method {
        Method::Edges => Vec::new(),
        Method::Arg => line_segments(image, None, SHORTEST_SEGMENT, cancel)?,
    };
    let segments: Vec<_> = segments.iter().map(Segment::from_row).collect();

    let mut scored = Vec::new();
    for (target, band, level) in jobs.into_iter().take_while(|_| !clock.is_up()) {
        let (model, level) = (&*targets[target].model, level.min(pyramid.top()));
        let edges = levels[level].get_or_insert_with(|| SceneEdges::of_level(&pyramid, level));
        let threshold = search.min_score.unwrap_or(model.threshold(band.middle_scale()));
        let pass = Pass { target, model, edges, band, range: &search.range, threshold, clock };
        scored.extend(match search.method {
            Method::Edges => pass.sweep_and_try(),
            Method::Arg => {
                pass.try_poses(&graph::poses(model, &segments, &band, clock), usize::MAX)
            }
        });
    }
    let timed_out = clock.is_up();
    let kept = distinct(scored, &targets, search.max_matches, cancel)?;

    let edges = |judged: &Judged| {
        levels[judged.details.level].as_ref().expect("a pose is judged on its level's edges")
    };
    let polished = parallel::map(&kept, |judged| {
        let model = &targets[judged.target].model;
        cancel.check().map(|()| polished(&pyramid, edges(judged), model, judged, &search.range))
    });
    // Polishing may have brought two poses together.
    let polished = polished.into_iter().collect::<Result<_>>()?;
    let kept = distinct(polished, &targets, search.max_matches, cancel)?;
    let matches = parallel::map(&kept, |judged| {
        let Scored { target, pose, score, details: Verdict { look, error, .. }, .. } = *judged;
        evidence::explain(edges(judged), &targets[target], Placement { pose, look }, score, error)
    });
    Ok(Found { matches, timed_out })
}

fn polished(
    pyramid: &Pyramid,
    edges: &SceneEdges,
    model: &Model,
    judged: &Judged,
    range: &PoseRange,
) -> Judged {
    let Scored {
        target, pose, threshold, details: verdict @ Verdict { look, own_score, .. }, ..
    } = *judged;
    // What scores no more than chance does has no true pose to find on finer edges.
    let finer = (own_score >= 0.6 * model.threshold(pose.scale())).then_some(pyramid);
    let (placement, error) = polish::polish(finer, edges, model, Placement { pose, look }, range);
    // A symmetric shape may have been turned to a better angle.
    let (score, support) =
        evidence::score(edges, model, model.level(edges.pixel / pose.scale()), placement);
    let (score, details) = (score.max(own_score), Verdict { error, ..verdict });
    Scored {
        target,
        pose: placement.pose,
        score,
        threshold,
        merit: score * look.preference(),
        support,
        details,
    }
}

/// What `image` shows of the model at a known pose, which is reported as it is given.
///
/// `transform` leads from the template to the image, and only turns, scales, shifts and mirrors.
pub fn inspect(model: &Model, image: ImageView<u8>, transform: [[f64; 3]; 2]) -> Result<Match> {
    let side = image.width().min(image.height());
    ensure!(side >= SMALLEST_IMAGE, "the image must be at least {SMALLEST_IMAGE} pixels each way");
    let (target, pose) = Target::from_transform(model, transform)?;
    let pyramid = Pyramid::new(image, level_for(model, pose.scale()))?;
    let (edges, model) = (&SceneEdges::of_level(&pyramid, pyramid.top()), &*target.model);
    let level = model.level(edges.pixel / pose.scale());
    let (score, placement) =
        Look::best_for(model, pose, |placement| evidence::score(edges, model, level, *placement).0);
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
