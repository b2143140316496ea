//! One match for each instance: a weaker pose may not live on edges that a stronger one explains.

use std::collections::HashMap;
use std::f64::consts::PI;

use super::feature::Feature;
use super::geometry::{Point, Pose, bounds, length, to_direction};
use super::search::Target;
use crate::{Cancel, Result};

/// A pose that shares more than this of its edges with one match is that match again.
const SAME_INSTANCE: f64 = 0.6;
/// Below this ratio of scores a pose is clearly the weaker, and loses the edges that it shares.
/// Above it both keep them, as tiles that touch must.
const CLEARLY_WEAKER: f64 = 0.8;
/// A pose whose box overlaps a match's by more than this is an echo of it, unless it is about as
/// strong and scores at least [`PLAINLY_THERE`].
const SAME_PLACE: f64 = 0.6;
const PLAINLY_THERE: f64 = 0.65;
/// Among the equal poses of a symmetric shape, the least turned and unmirrored one is reported.
const UPRIGHT_BONUS: f64 = 0.015;

/// A pose that has been refined and scored.
pub struct Scored<T> {
    /// Its place in the list of targets.
    pub target: usize,
    pub pose: Pose,
    pub score: f64,
    /// The least score that it may be left with.
    pub threshold: f64,
    /// Which of two readings of the same edges to believe.
    pub merit: f64,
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

    pub fn has_edge(&self, point: Point, direction: u8) -> bool {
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

/// The best `most` poses that are different instances and still reach their thresholds.
pub fn distinct<T>(
    poses: Vec<Scored<T>>,
    targets: &[Target],
    most: usize,
    cancel: &Cancel,
) -> Result<Vec<Scored<T>>> {
    let rank = |scored: &Scored<T>| {
        let mirrored = f64::from(u8::from(targets[scored.target].model.mirrored));
        scored.merit
            * (1.0 - UPRIGHT_BONUS * (scored.pose.linear.arg().abs() / PI + 1.1 * mirrored))
    };
    let mut ranked: Vec<_> = poses.into_iter().map(|scored| (rank(&scored), scored)).collect();
    ranked.sort_by(|a, b| b.0.total_cmp(&a.0));

    let mut kept: Vec<Scored<T>> = Vec::new();
    let radius = |scored: &Scored<T>| targets[scored.target].model.radius * scored.pose.scale();
    // Instances can only touch if they are in neighbouring cells of this size.
    let cell = 2.0 * ranked.iter().map(|(_, scored)| radius(scored)).fold(0.0, f64::max);
    let mut cells: HashMap<[i64; 2], Vec<usize>> = HashMap::new();
    for (_, mut scored) in ranked {
        cancel.check()?;
        let (centre, reach) = (scored.pose.centre, radius(&scored));
        let [x, y] =
            [centre.re, centre.im].map(|value| (value / cell).floor() as i32).map(i64::from);
        let around =
            (0..9).filter_map(|step| cells.get(&[x + step % 3 - 1, y + step / 3 - 1])).flatten();
        let mut near: Vec<_> = around
            .map(|&index| (length(kept[index].pose.centre - centre), &kept[index]))
            .filter(|(distance, other)| *distance < reach + radius(other))
            .collect();
        near.sort_by(|a, b| a.0.total_cmp(&b.0));
        scored.score *=
            unexplained_share(&scored, near.into_iter().map(|(_, other)| other), targets)
                .unwrap_or(0.0);
        if scored.score >= scored.threshold && scored.score > 0.0 {
            cells.entry([x, y]).or_default().push(kept.len());
            kept.push(scored);
        }
    }
    kept.sort_by(|a, b| b.score.total_cmp(&a.score));
    kept.truncate(most);
    Ok(kept)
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
        let overlap = target.model.footprint.overlap(footprint, relative);
        let is_echo = if target.index == targets[other.target].index {
            let stands_alone = !is_weaker && scored.score >= PLAINLY_THERE && overlap < 0.85;
            shared > SAME_INSTANCE || (overlap > SAME_PLACE && !stands_alone)
        } else {
            // One model may be a part of another.
            shared > SAME_INSTANCE && overlap > SAME_PLACE
        };
        if is_echo {
            return None;
        }
    }
    Some(1.0 - explained.iter().filter(|&&explained| explained).count() as f64 / count)
}
