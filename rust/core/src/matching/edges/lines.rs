//! Chains, cut into straight runs.

use std::ops::Range;

use super::chains::{Chains, Edge};
use super::map::{EdgeMap, least_contrast};
use crate::image::ImageView;
use crate::matching::geometry::{Point, Segment, cross, dot, length};
use crate::{Cancel, Result, parallel};

/// How far a chain may stray from its segment, in pixels.
const STRAIGHTNESS: f64 = 1.2;
const CHAINS_A_TASK: usize = 256;

/// The straight edges of an image as `x1, y1, x2, y2`, each with its brighter side on the left.
///
/// A segment is at least `min_length` long, on a curve that somewhere has `contrast` grey levels
/// and nowhere less than half of that. `None` chooses the contrast from the image's noise.
pub fn line_segments(
    image: ImageView<u8>,
    contrast: Option<f32>,
    min_length: f64,
    cancel: &Cancel,
) -> Result<Vec<[f64; 4]>> {
    let contrast = contrast.unwrap_or_else(|| (2.0 * least_contrast(image)).max(16.0));
    let map = EdgeMap::new(image, contrast / 2.0);
    cancel.check()?;
    let shortest = ((min_length * 0.7) as usize).max(3);
    let chains = Chains::trace(&map, contrast, shortest);
    cancel.check()?;
    let tasks = parallel::map(0..chains.count().div_ceil(CHAINS_A_TASK), |task| {
        let (mut rows, mut runs) = (Vec::new(), Vec::new());
        for index in task * CHAINS_A_TASK..chains.count().min((task + 1) * CHAINS_A_TASK) {
            let chain = chains.get(index);
            straight_runs(chain, &mut runs);
            let long = runs.iter().filter(|run| run.len() >= shortest);
            let segments = long.map(|run| fit_segment(&chain[run.clone()], |edge| edge.at));
            rows.extend(segments.filter(|s| s.length >= min_length).map(Segment::to_row));
        }
        rows
    });
    Ok(tasks.concat())
}

/// Cuts a chain into straight `runs`, of which neighbours share a point.
pub fn straight_runs(chain: &[Edge], runs: &mut Vec<Range<usize>>) {
    runs.clear();
    let (mut start, mut end) = (0, chain.len() - 1);
    let mut pending = Vec::new();
    loop {
        if let Some(corner) = farthest_from_chord(&chain[start..=end]) {
            pending.push(end);
            end = start + corner;
            continue;
        }
        // A chord that is parallel to a side cuts it anywhere, so such pieces are joined again.
        match runs.last_mut() {
            Some(last) if farthest_from_chord(&chain[last.start..=end]).is_none() => {
                last.end = end + 1;
            }
            _ => runs.push(start..end + 1),
        }
        let Some(next) = pending.pop() else { return };
        (start, end) = (end, next);
    }
}

/// The point to cut at, unless the run is straight.
fn farthest_from_chord(run: &[Edge]) -> Option<usize> {
    let first = run[0].at;
    let chord = run[run.len() - 1].at - first;
    let is_loop = chord.norm_sqr() < 9.0 && run.len() > 8;
    let (mut farthest, mut most) = (None, STRAIGHTNESS * if is_loop { 1.0 } else { length(chord) });
    for (index, edge) in run.iter().enumerate().take(run.len() - 1).skip(1) {
        let away =
            if is_loop { length(edge.at - first) } else { cross(chord, edge.at - first).abs() };
        if away > most {
            (farthest, most) = (Some(index), away);
        }
    }
    farthest
}

/// The total least squares line through a run, from beside its first point to beside its last.
pub fn fit_segment<T>(run: &[T], position: impl Fn(&T) -> Point) -> Segment {
    let (first, last) = (position(&run[0]), position(&run[run.len() - 1]));
    // Blur rounds corners, so the points at the ends do not steer the line.
    let trim = (run.len() / 5).min(2);
    let inner = &run[trim..run.len() - trim];
    let (mut sum, mut squares) = (Point::default(), Point::default());
    for point in inner.iter().map(|item| position(item) - first) {
        sum += point;
        squares += point * point;
    }
    let mean = sum / inner.len() as f64;
    // Squaring doubles angles, so the axis bisects the scatter's sum and the x axis.
    let doubled = squares - mean * sum;
    let axis = if doubled.re >= 0.0 {
        doubled + length(doubled)
    } else {
        Point::new(doubled.im, length(doubled) - doubled.re)
    };
    if axis.norm_sqr() < 1e-18 {
        return Segment::between(first, last);
    }
    let centre = first + mean;
    let project = |point: Point| centre + axis * (dot(point - centre, axis) / axis.norm_sqr());
    Segment::between(project(first), project(last))
}
