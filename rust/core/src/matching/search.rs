//! What a search is asked, and what it answers.

use std::borrow::Cow;
use std::time::{Duration, Instant};

use super::geometry::{Point, Pose, PoseRange, cross, length};
use super::model::Model;
use crate::{Cancel, Result, ensure};

/// Where the poses to try come from.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Method {
    /// An exhaustive sweep over edge directions, joined on segments by votes of their end points.
    Edges,
    /// The candidate sets of the attributed relational graph, after loss voting.
    Arg,
}

/// The settings of a search.
#[derive(Debug, Clone, Copy)]
pub struct Search {
    /// Where the poses come from.
    pub method: Method,
    /// The angles and scales to search.
    pub range: PoseRange,
    /// The least score of a match. `None` is each model's own threshold.
    pub min_score: Option<f64>,
    /// Whether mirror images count.
    pub mirror: bool,
    /// How many of the best matches to report.
    pub max_matches: usize,
    /// When to stop trying poses and report what has been found.
    pub time_limit: Option<Duration>,
}

/// One instance of a model.
#[derive(Debug, Clone)]
pub struct Match {
    /// The model's place in the list that was searched for.
    pub model: usize,
    /// From the template's coordinates to the scene's.
    pub transform: [[f64; 3]; 2],
    /// From 0 to 1: the share of the model that is found, less what chance would explain.
    pub score: f64,
    /// The share of the model's length that is found.
    pub coverage: f64,
    /// The root mean square distance of the found edges from the placed model, in scene units.
    pub error: f64,
    /// The indices of a model segment and of a scene segment on it. Other model segments are lost.
    pub pairs: Vec<[usize; 2]>,
    /// In an image, the stretches of edge that `pairs` refers to. Otherwise empty.
    pub scene_segments: Vec<[f64; 4]>,
}

/// The answer of a search.
#[derive(Debug, Clone, Default)]
pub struct Found {
    /// Best first.
    pub matches: Vec<Match>,
    /// Whether the time limit cut the search short.
    pub timed_out: bool,
}

/// A model or its mirror image, with its place in the caller's list.
pub(super) struct Target<'a> {
    pub index: usize,
    pub model: Cow<'a, Model>,
}

impl Search {
    pub(super) fn targets<'a>(&self, models: &[&'a Model]) -> Result<Vec<Target<'a>>> {
        let PoseRange { angles, scales } = self.range;
        ensure!(
            angles[0] <= angles[1] && (angles[1] - angles[0]).is_finite(),
            "the angles must be finite, least first"
        );
        ensure!(
            0.0 < scales[0] && scales[0] <= scales[1] && scales[1] <= 1000.0 * scales[0],
            "the scales must be positive, least first, and at most a factor of 1,000 apart"
        );
        let mut targets = Vec::new();
        for (index, &model) in models.iter().enumerate() {
            targets.push(Target { index, model: Cow::Borrowed(model) });
            if self.mirror {
                targets.push(Target { index, model: Cow::Owned(model.mirror_image()) });
            }
        }
        Ok(targets)
    }
}

impl<'a> Target<'a> {
    /// The inverse of [`transform`](Self::transform).
    pub fn from_transform(model: &'a Model, [top, bottom]: [[f64; 3]; 2]) -> Result<(Self, Pose)> {
        let [across, down, shift] = [0, 1, 2].map(|column| Point::new(top[column], bottom[column]));
        let (linear, mirrored) = (down * -Point::i(), cross(across, down) < 0.0);
        let skew = length(if mirrored { across + linear } else { across - linear });
        ensure!(
            skew < 1e-3 * length(linear),
            "the transform must only turn, scale, shift and mirror: remove its shear"
        );
        let pose =
            Pose { linear, centre: across * model.centre.re + down * model.centre.im + shift };
        let model = if mirrored { Cow::Owned(model.mirror_image()) } else { Cow::Borrowed(model) };
        Ok((Self { index: 0, model }, pose))
    }

    /// The pose as a matrix on the template's own coordinates.
    pub fn transform(&self, pose: Pose) -> [[f64; 3]; 2] {
        let flip = if self.model.mirrored { -1.0 } else { 1.0 };
        let (cos, sin, centre) = (pose.linear.re, pose.linear.im, self.model.centre);
        [[flip * cos, -sin, pose.centre.re], [flip * sin, cos, pose.centre.im]]
            .map(|[x, y, shift]| [x, y, shift - x * centre.re - y * centre.im])
    }
}

/// The two reasons to stop early.
#[derive(Clone, Copy)]
pub(super) struct Clock<'a> {
    pub cancel: &'a Cancel,
    deadline: Option<Instant>,
}

impl<'a> Clock<'a> {
    pub fn start(limit: Option<Duration>, cancel: &'a Cancel) -> Self {
        Self { cancel, deadline: limit.and_then(|limit| Instant::now().checked_add(limit)) }
    }

    pub fn is_up(&self) -> bool {
        self.cancel.is_raised() || self.deadline.is_some_and(|deadline| Instant::now() >= deadline)
    }
}
