//! One match for each instance: a weaker pose may not live on edges that a stronger one explains.

use std::f64::consts::PI;

use super::geometry::{Point, Pose, bounds, length, to_direction};
use super::model::Feature;
use super::search::Target;

/// A pose that shares more than this of its edges with one match is that match again.
const SAME_INSTANCE: f64 = 0.6;
/// Below this ratio of scores a pose is clearly the weaker, and loses the edges that it shares.
/// Above it both keep them, as tiles that touch must.
const CLEARLY_WEAKER: f64 = 0.8;
/// A clearly weaker pose whose box overlaps a match's by more than this is an echo of it.
const SAME_PLACE: f64 = 0.6;
/// Among the equal poses of a symmetric shape, the least turned and unmirrored one is reported.
const UPRIGHT_BONUS: f64 = 0.015;

/// A pose that has been refined and scored.
pub struct Scored<T> {
    /// Its place in the list of targets.
    pub target: usize,
    pub pose: Pose,
    pub score: f64,
    /// Points of the model that were found, with their directions.
    pub support: Vec<(Point, u8)>,
    pub details: T,
}

/// Where a model's edges are: for each cell of a raster, a bit for each nearby orientation.
#[derive(Debug, Clone)]
pub struct Footprint {
    corners: [Point; 2],
    cell: f64,
    width: usize,
    cells: Vec<u8>,
}

impl Footprint {
    pub fn new(features: &[Feature], size: f64) -> Self {
        let corners = bounds(features.iter().map(|feature| feature.at));
        let (cell, span) = (size / 28.0, corners[1] - corners[0]);
        let (width, height) = ((span.re / cell) as usize + 3, (span.im / cell) as usize + 3);
        let mut cells = vec![0; width * height];
        for feature in features {
            let at = (feature.at - corners[0]) / cell;
            let orientations = [240, 0, 16].map(|turn| bit(feature.direction.wrapping_add(turn)));
            for y in at.im as usize..at.im as usize + 3 {
                for cell in &mut cells[y * width + at.re as usize..][..3] {
                    *cell |= orientations[0] | orientations[1] | orientations[2];
                }
            }
        }
        Self { corners, cell, width, cells }
    }

    fn has_edge(&self, point: Point, direction: u8) -> bool {
        let at = (point - self.corners[0]) / self.cell + Point::new(1.0, 1.0);
        let inside = at.re >= 0.0 && at.im >= 0.0 && at.re < self.width as f64;
        let index = (at.im as usize).saturating_mul(self.width).saturating_add(at.re as usize);
        inside && self.cells.get(index).is_some_and(|cell| cell & bit(direction) != 0)
    }

    /// The intersection over union of this box and `other`'s, which `into_other` moves it towards.
    fn overlap(&self, other: &Self, into_other: Pose) -> f64 {
        const SIDE: u32 = 8;
        let span = |footprint: &Self| footprint.corners[1] - footprint.corners[0];
        let share = |step: u32| (f64::from(step) + 0.5) / f64::from(SIDE);
        let [low, high] = other.corners;
        let inside = (0..SIDE * SIDE).filter(|step| {
            let offset =
                Point::new(span(self).re * share(step % SIDE), span(self).im * share(step / SIDE));
            let at = into_other.place(self.corners[0] + offset);
            (low.re..=high.re).contains(&at.re) && (low.im..=high.im).contains(&at.im)
        });
        let area = span(self).re * span(self).im * into_other.linear.norm_sqr();
        let both = area * inside.count() as f64 / f64::from(SIDE * SIDE);
        both / (area + span(other).re * span(other).im - both)
    }
}

fn bit(direction: u8) -> u8 {
    1 << ((direction & 127) / 16)
}

/// The best `most` poses that are different instances and still reach their target's `thresholds`.
pub fn distinct<T>(
    poses: Vec<Scored<T>>,
    targets: &[Target],
    thresholds: &[f64],
    most: usize,
) -> Vec<Scored<T>> {
    let rank = |scored: &Scored<T>| {
        let mirrored = f64::from(u8::from(targets[scored.target].model.mirrored));
        scored.score
            * (1.0 - UPRIGHT_BONUS * (scored.pose.linear.arg().abs() / PI + 1.1 * mirrored))
    };
    let mut ranked: Vec<_> = poses.into_iter().map(|scored| (rank(&scored), scored)).collect();
    ranked.sort_by(|a, b| b.0.total_cmp(&a.0));

    let mut kept: Vec<Scored<T>> = Vec::new();
    let mut discs: Vec<(Point, f64)> = Vec::new();
    for (_, mut scored) in ranked {
        let (centre, radius) =
            (scored.pose.centre, targets[scored.target].model.radius * scored.pose.scale());
        let near =
            kept.iter().zip(&discs).filter(|(_, (at, reach))| length(at - centre) < radius + reach);
        let Some(own) = unexplained_share(&scored, near.map(|(other, _)| other), targets) else {
            continue;
        };
        scored.score *= own;
        if scored.score >= thresholds[scored.target] && scored.score > 0.0 {
            kept.push(scored);
            discs.push((centre, radius));
        }
    }
    kept.sort_by(|a, b| b.score.total_cmp(&a.score));
    kept.truncate(most);
    kept
}

/// How much of a pose's support the `stronger` ones leave to it, or `None` if it repeats one.
fn unexplained_share<'a, T: 'a>(
    scored: &Scored<T>,
    stronger: impl Iterator<Item = &'a Scored<T>>,
    targets: &[Target],
) -> Option<f64> {
    let target = &targets[scored.target];
    let count = scored.support.len().max(1) as f64;
    let mut explained = vec![false; scored.support.len()];
    for other in stronger {
        let (back, footprint) = (other.pose.inverse(), &targets[other.target].model.footprint);
        let relative = Pose {
            linear: back.linear * scored.pose.linear,
            centre: back.place(scored.pose.centre),
        };
        let turn = to_direction(relative.linear.arg());
        let is_weaker = scored.score < CLEARLY_WEAKER * other.score;
        let mut shared = 0.0;
        for (&(at, direction), explained) in scored.support.iter().zip(&mut explained) {
            if footprint.has_edge(relative.place(at), direction.wrapping_add(turn)) {
                shared += 1.0 / count;
                *explained |= is_weaker;
            }
        }
        let same_place = || target.model.footprint.overlap(footprint, relative) > SAME_PLACE;
        let same_model = target.index == targets[other.target].index;
        let repeats = shared > SAME_INSTANCE && (same_model || same_place());
        if repeats || (same_model && is_weaker && same_place()) {
            return None;
        }
    }
    Some(1.0 - explained.iter().filter(|&&explained| explained).count() as f64 / count)
}
