//! Greedy suppression: from the best box down, each that is still standing ends its rivals.
//!
//! Many boxes are first settled in stripes, which fit the cache and can run side by side. A box
//! that crosses into another stripe may have been beaten there, so it is left open, and so is
//! every box that it would beat. The open ones then meet in a round of their own.

use fearless_simd::{dispatch, prelude::*};
use fearless_simd_macros::simd;

use super::overlap::area;
use super::{Grid, best_first, rotated_iou};
use crate::{Cancel, parallel};

/// Stripes have at least this many boxes, and at most this many if the boxes are small enough.
const STRIPE_BOXES: [usize; 2] = [4096, 32_768];
/// Room past the last box for the widest vector.
const SLACK: usize = 8;
/// Stands for the area of a box that is out of the running.
const GONE: f64 = f64::INFINITY;

/// Where two stripes disagree on a box, the later of these holds.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Fate {
    Kept,
    Open,
    Beaten,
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
        let mut fates = vec![Fate::Kept; self.bounds.len()];
        let mut open = members.to_vec();
        for axis in [0, 1] {
            let Some(cuts) = self.cuts(&open, axis) else { continue };
            let stripes = parallel::map(cuts.windows(2), |stripe| {
                let [start, end] = [stripe[0], stripe[1]];
                let touches = |b: &[f64; 4]| (b[axis + 2] >= start) & (b[axis] < end);
                let crosses = |b: &[f64; 4]| (b[axis] < start) | (b[axis + 2] >= end);
                self.round(&chosen(&open, |index| touches(&self.bounds[index])), &crosses)
            });
            open.iter().for_each(|&index| fates[index] = Fate::Kept);
            for &(index, fate) in stripes.iter().flatten() {
                fates[index] = fates[index].max(fate);
            }
            open = chosen(&open, |index| fates[index] == Fate::Open);
        }
        let last = self.round(&open, &|_| false);
        if open.len() == members.len() {
            return last
                .iter()
                .filter(|(_, fate)| *fate == Fate::Kept)
                .map(|kept| kept.0)
                .collect();
        }
        last.into_iter().for_each(|(index, fate)| fates[index] = fate);
        let kept = chosen(members, |index| fates[index] == Fate::Kept);
        let scores: Vec<f64> = kept.iter().map(|&index| self.scores[index]).collect();
        best_first(&scores).into_iter().map(|place| kept[place]).collect()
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

    /// The fate of each of the `members`, best first, when those that `is_open` picks start open.
    fn round(&self, members: &[usize], is_open: &dyn Fn(&[f64; 4]) -> bool) -> Vec<(usize, Fate)> {
        let (bounds, scores): (Vec<_>, Vec<_>) =
            members.iter().map(|&index| (self.bounds[index], self.scores[index])).unzip();
        // The bounds of rotated boxes may overlap less than the boxes do.
        let least_overlap = if self.rotated.is_some() { 0.0 } else { self.threshold };
        let grid = Grid::new(&bounds, &best_first(&scores), least_overlap);
        let start = |corners| if is_open(corners) { Fate::Open } else { Fate::Kept };
        let slot = |&place: &u32| (members[place as usize], start(&bounds[place as usize]));
        let mut slots: Vec<_> = grid.members().iter().map(slot).collect();
        dispatch!(crate::simd::level(), simd => suppress(simd, self, &bounds, &grid, &mut slots));
        (0..slots.len()).map(|rank| slots[grid.slot_of_rank(rank)]).collect()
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

/// Settles the fate of the box in each of the grid's `slots`.
#[simd]
fn suppress<S: Simd>(
    simd: S,
    contest: &Contest,
    bounds: &[[f64; 4]],
    grid: &Grid,
    slots: &mut [(usize, Fate)],
) {
    let Contest { rotated, threshold, cancel, .. } = *contest;
    let (lanes, length) = (S::f64s::LEN, slots.len() + SLACK);
    let mut columns = vec![0.0; 5 * length];
    let mut split = columns.chunks_exact_mut(length);
    let [x1, y1, x2, y2, areas] = std::array::from_fn(|_| split.next().expect("five columns"));
    for (slot, (&place, &(index, _))) in grid.members().iter().zip(&*slots).enumerate() {
        let member = &bounds[place as usize];
        [x1[slot], y1[slot], x2[slot], y2[slot]] = *member;
        areas[slot] = rotated.map_or(area(member), |boxes| boxes[index][2] * boxes[index][3]);
    }
    for rank in 0..slots.len() {
        let slot = grid.slot_of_rank(rank);
        let (best_area, (best_index, fate)) = (areas[slot], slots[slot]);
        if best_area == GONE || cancel.is_raised() {
            slots[slot].1 = Fate::Beaten;
            continue;
        }
        areas[slot] = GONE;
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
                if rotated.is_none() && fate == Fate::Kept {
                    overlaps.select(S::f64s::splat(simd, GONE), area).store_slice(areas);
                    continue;
                }
                let mut rivals = overlaps.to_bitmask();
                while rivals != 0 {
                    let lane = rivals.trailing_zeros() as usize;
                    rivals &= rivals - 1;
                    let (index, rival_fate) = &mut slots[start + step * lanes + lane];
                    if rotated
                        .is_none_or(|all| rotated_iou(&all[best_index], &all[*index]) > threshold)
                    {
                        match fate {
                            Fate::Kept => areas[lane] = GONE,
                            _ => *rival_fate = Fate::Open,
                        }
                    }
                }
            }
        }
    }
}
