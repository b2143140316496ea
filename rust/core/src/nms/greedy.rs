//! Greedy suppression: from the best box down, each that is still standing ends its rivals.
//!
//! Many boxes are first settled in stripes, which fit the cache and can run side by side. A box
//! that crosses into another stripe may have been beaten there, so it is left open, and so is
//! every box that it would beat. The open ones then meet in a round of their own.

use fearless_simd::{dispatch, prelude::*};
use fearless_simd_macros::simd;

use super::overlap::area;
use super::{Grid, best_first, falling, rotated_iou};
use crate::{Cancel, parallel};

/// Stripes have at least this many boxes, and at most this many if the boxes are small enough.
const STRIPE_BOXES: [usize; 2] = [4096, 131_072];
/// Room past the last box for the widest vector.
const SLACK: usize = 8;
/// Stands for the area of a box that is out of the running.
const GONE: f64 = f64::INFINITY;

/// What a round leaves: lists of indices, best first. Other boxes were simply beaten.
#[derive(Default)]
struct Outcome {
    kept: Vec<usize>,
    open: Vec<usize>,
    /// Open until a kept box beat them, which another stripe may not know.
    closed: Vec<usize>,
}

/// Boxes that compete.
pub(super) struct Contest<'a> {
    /// Upright boxes, or the upright bounds of those in `rotated`.
    pub bounds: &'a [[f64; 4]],
    pub rotated: Option<&'a [[f64; 5]]>,
    pub scores: &'a [f64],
    pub threshold: f64,
    pub cancel: &'a Cancel,
}

impl Contest<'_> {
    /// Those of the `members`, which rise, that no better kept one overlaps: best first.
    pub fn winners(&self, members: &[usize]) -> Vec<usize> {
        let Some((axis, cuts)) = (0..2).find_map(|axis| Some((axis, self.cuts(members, axis)?)))
        else {
            return self.round(members, &|_| false).kept;
        };
        let outcomes = parallel::map(cuts.windows(2), |stripe| {
            let [start, end] = [stripe[0], stripe[1]];
            let touches = |b: &[f64; 4]| (b[axis + 2] >= start) & (b[axis] < end);
            let crosses = |b: &[f64; 4]| (b[axis] < start) | (b[axis + 2] >= end);
            self.round(&chosen(members, |index| touches(&self.bounds[index])), &crosses)
        });
        let mut is_open = vec![false; self.bounds.len()];
        outcomes.iter().flat_map(|stripe| &stripe.open).for_each(|&index| is_open[index] = true);
        outcomes.iter().flat_map(|stripe| &stripe.closed).for_each(|&index| is_open[index] = false);
        let last = self.round(&chosen(members, |index| is_open[index]), &|_| false);

        // Each list is in order already, and a stable sort merges such runs.
        let kept = outcomes.iter().chain([&last]).flat_map(|round| &round.kept);
        let mut ranked: Vec<_> = kept.map(|&index| (falling(self.scores[index]), index)).collect();
        ranked.sort();
        ranked.into_iter().map(|(_, index)| index).collect()
    }

    /// The edges of stripes that hold like numbers of boxes, unless stripes would not pay.
    fn cuts(&self, members: &[usize], axis: usize) -> Option<Vec<f64>> {
        let [fewest, most] = STRIPE_BOXES;
        let wanted = members.len().div_ceil(most).next_multiple_of(parallel::threads());
        // Each stripe reads all the boxes to find its own.
        let mut count = wanted.min(members.len() / fewest).min(4 * parallel::threads().max(2));
        if count < 2 {
            return None;
        }
        let sample = members.iter().step_by(members.len() / 512).map(|&index| &self.bounds[index]);
        let mut spans: Vec<_> = sample.map(|corners| (corners[axis], corners[axis + 2])).collect();
        spans.sort_by(|a, b| a.0.total_cmp(&b.0));
        while count >= 2 {
            let inner: Vec<f64> = (1..count).map(|k| spans[k * spans.len() / count].0).collect();
            let crossed = |cut| spans.iter().filter(|span| span.0 <= cut && cut <= span.1).count();
            if 8 * inner.iter().copied().map(crossed).sum::<usize>() < spans.len() {
                return Some([&[f64::NEG_INFINITY], &inner[..], &[f64::INFINITY]].concat());
            }
            count /= 2;
        }
        None
    }

    /// One pass over the `members`, of which those that `is_open` picks start open.
    fn round(&self, members: &[usize], is_open: &dyn Fn(&[f64; 4]) -> bool) -> Outcome {
        let (bounds, scores): (Vec<_>, Vec<_>) =
            members.iter().map(|&index| (self.bounds[index], self.scores[index])).unzip();
        // The bounds of rotated boxes may overlap less than the boxes do.
        let least_overlap = if self.rotated.is_some() { 0.0 } else { self.threshold };
        let grid = Grid::new(&bounds, &best_first(&scores), least_overlap);
        dispatch!(crate::simd::level(), simd => suppress(simd, self, members, &bounds, &grid, is_open))
    }
}

/// A filter without a branch to mispredict.
fn chosen(members: &[usize], is_wanted: impl Fn(usize) -> bool) -> Vec<usize> {
    let (mut wanted, mut count) = (vec![0; members.len()], 0);
    for &index in members {
        wanted[count] = index;
        count += usize::from(is_wanted(index));
    }
    wanted.truncate(count);
    wanted
}

/// Goes through the `members`, whose `bounds` are in the `grid`, from the best down.
#[simd]
fn suppress<S: Simd>(
    simd: S,
    contest: &Contest,
    members: &[usize],
    bounds: &[[f64; 4]],
    grid: &Grid,
    starts_open: &dyn Fn(&[f64; 4]) -> bool,
) -> Outcome {
    let Contest { rotated, threshold, cancel, .. } = *contest;
    let index_in = |slot: usize| members[grid.members()[slot] as usize];
    let (lanes, length) = (S::f64s::LEN, members.len() + SLACK);
    let mut columns = vec![0.0; 5 * length];
    let mut split = columns.chunks_exact_mut(length);
    let [x1, y1, x2, y2, areas] = std::array::from_fn(|_| split.next().expect("five columns"));
    let mut is_open = vec![false; members.len()];
    for (slot, &place) in grid.members().iter().enumerate() {
        let member = &bounds[place as usize];
        [x1[slot], y1[slot], x2[slot], y2[slot]] = *member;
        areas[slot] =
            rotated.map_or(area(member), |all| all[index_in(slot)][2] * all[index_in(slot)][3]);
        is_open[slot] = starts_open(member);
    }
    let mut outcome = Outcome::default();
    for rank in (0..members.len()).take_while(|_| !cancel.is_raised()) {
        let slot = grid.slot_of_rank(rank);
        let (best_area, open) = (areas[slot], is_open[slot]);
        if best_area == GONE {
            outcome.closed.extend(open.then(|| index_in(slot)));
            continue;
        }
        if open { &mut outcome.open } else { &mut outcome.kept }.push(index_in(slot));
        let best = [x1[slot], y1[slot], x2[slot], y2[slot]];
        for run in grid.rivals(&best, rank) {
            // Lanes past the run hold other boxes, and testing those too does no harm.
            let (start, count) = (run.start, run.len().next_multiple_of(lanes));
            let vectors = |column| <[f64]>::split_at(column, start).1[..count].chunks_exact(lanes);
            let corners = vectors(x1).zip(vectors(y1)).zip(vectors(x2).zip(vectors(y2)));
            let areas = areas[start..][..count].chunks_exact_mut(lanes).enumerate();
            for (((left, top), (right, bottom)), (step, areas)) in corners.zip(areas) {
                let load = |values: &[f64]| S::f64s::from_slice(simd, values);
                let width = load(right).min(best[2]) - load(left).max(best[0]);
                let height = load(bottom).min(best[3]) - load(top).max(best[1]);
                let area = load(areas);
                // For rotated boxes this is only the most that they can share.
                let shared = (width.max(0.0) * height.max(0.0)).min(area.min(best_area));
                let overlaps = (shared / (area + best_area - shared)).simd_gt(threshold);
                if rotated.is_none() && !open {
                    overlaps.select(S::f64s::splat(simd, GONE), area).store_slice(areas);
                    continue;
                }
                let mut rivals = overlaps.to_bitmask();
                while rivals != 0 {
                    let lane = rivals.trailing_zeros() as usize;
                    rivals &= rivals - 1;
                    let rival = start + step * lanes + lane;
                    let truly = |all: &[[f64; 5]]| {
                        rotated_iou(&all[index_in(slot)], &all[index_in(rival)]) > threshold
                    };
                    if rival != slot && rotated.is_none_or(truly) {
                        if open { is_open[rival] = true } else { areas[lane] = GONE }
                    }
                }
            }
        }
        areas[slot] = GONE;
    }
    outcome
}
