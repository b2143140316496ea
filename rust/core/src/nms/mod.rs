//! Non-maximum suppression: greedy, soft, and for rotated boxes.
//!
//! Boxes are `x1, y1, x2, y2`. Equal scores keep their input order.

mod grid;
mod rotated;
mod soft;

use fearless_simd::{dispatch, prelude::*};
use fearless_simd_macros::simd;

use crate::{Cancel, Error, Result, ensure, parallel};
use grid::Grid;
pub use rotated::{nms_rotated, rotated_iou};
pub use soft::{Decay, soft_nms};

/// Peeling goes on while each kept box removes one in this many.
const THINNING: usize = 12;
/// Room past the last box for the widest vector.
const SLACK: usize = 8;
/// Stands for the area of a box that is out of the running.
const SUPPRESSED: f64 = f64::INFINITY;
/// Beyond this, areas could overflow.
const LARGEST_COORDINATE: f64 = 1e150;

/// Intersection over union; 0 where the union is empty.
#[inline(always)]
pub fn iou(a: &[f64; 4], b: &[f64; 4]) -> f64 {
    let (low, high) =
        (|k: usize| larger(a[k], b[k]), |k: usize| if a[k] < b[k] { a[k] } else { b[k] });
    let shared = area(&[low(0), low(1), high(2), high(3)]);
    shared / larger(area(a) + area(b) - shared, f64::MIN_POSITIVE)
}

/// One instruction, where `f64::max` spends three on NaN.
#[inline(always)]
fn larger(a: f64, b: f64) -> f64 {
    if a > b { a } else { b }
}

/// [`iou`] of each of `first` with each of `second`, row after row.
pub fn pairwise_iou(first: &[[f64; 4]], second: &[[f64; 4]]) -> Vec<f64> {
    let mut table = vec![0.0; first.len() * second.len()];
    parallel::for_chunks(&mut table, second.len(), |row, out| {
        dispatch!(crate::simd::level(), _simd => {
            for (overlap, other) in out.iter_mut().zip(second) {
                *overlap = iou(&first[row], other);
            }
        });
    });
    table
}

#[inline(always)]
fn area([x1, y1, x2, y2]: &[f64; 4]) -> f64 {
    larger(x2 - x1, 0.0) * larger(y2 - y1, 0.0)
}

/// The indices, best first, of the boxes that overlap no better kept box by more than `iou`.
pub fn nms(boxes: &[[f64; 4]], scores: &[f64], iou: f64, cancel: &Cancel) -> Result<Vec<usize>> {
    check(boxes, scores, iou)?;
    let (mut kept, rest) = peel_crowds(boxes, scores, iou);
    if !rest.is_empty() {
        let (boxes, scores): (Vec<_>, Vec<_>) =
            rest.iter().map(|&index| (boxes[index], scores[index])).unzip();
        let mut order = best_first(&scores);
        let grid = Grid::new(&boxes, &order, iou);
        dispatch!(crate::simd::level(), simd => suppress(simd, &boxes, &grid, iou, &mut order, cancel));
        kept.extend(order.into_iter().map(|place| rest[place]));
    }
    cancel.check().map(|()| kept)
}

/// Keeps the best box and drops its rivals for as long as that thins the rest quickly: a few
/// crowded objects need no sort. Returns the kept boxes and the undecided ones.
fn peel_crowds(boxes: &[[f64; 4]], scores: &[f64], threshold: f64) -> (Vec<usize>, Vec<usize>) {
    let (mut kept, mut rest) = (Vec::with_capacity(16), (0..boxes.len()).collect::<Vec<_>>());
    let better =
        |best: usize, index: usize| if scores[index] > scores[best] { index } else { best };
    let mut leader = rest.iter().copied().reduce(better);
    while let Some(best) = leader {
        kept.push(best);
        let (before, mut left) = (rest.len(), 0);
        let (mut next, mut next_score) = (0, f64::NEG_INFINITY);
        for place in 0..before {
            let index = rest[place];
            let stays = (iou(&boxes[best], &boxes[index]) <= threshold) & (index != best);
            rest[left] = index;
            left += usize::from(stays);
            if stays & (scores[index] > next_score) {
                (next, next_score) = (index, scores[index]);
            }
        }
        rest.truncate(left);
        leader = (left > 0 && (before - left) * THINNING >= before).then_some(next);
    }
    (kept, rest)
}

/// Leaves only the kept boxes in `order`.
#[simd]
fn suppress<S: Simd>(
    simd: S,
    boxes: &[[f64; 4]],
    grid: &Grid,
    threshold: f64,
    order: &mut Vec<usize>,
    cancel: &Cancel,
) {
    let length = boxes.len() + SLACK;
    let mut columns = vec![0.0; 5 * length];
    let mut split = columns.chunks_exact_mut(length);
    let [x1, y1, x2, y2, areas] = std::array::from_fn(|_| split.next().expect("five columns"));
    for (slot, &index) in grid.members().iter().enumerate() {
        let member = &boxes[index as usize];
        [x1[slot], y1[slot], x2[slot], y2[slot]] = *member;
        areas[slot] = area(member);
    }
    let (lanes, mut kept) = (S::f64s::LEN, 0);
    for rank in 0..order.len() {
        let slot = grid.slot_of_rank(rank);
        if areas[slot] == SUPPRESSED || cancel.is_raised() {
            continue;
        }
        order[kept] = order[rank];
        kept += 1;
        let (best, best_area) = ([x1[slot], y1[slot], x2[slot], y2[slot]], areas[slot]);
        for run in grid.rivals(&best, rank) {
            // Lanes past the run hold other boxes, and testing those too does no harm.
            let (start, count) = (run.start, run.len().next_multiple_of(lanes));
            let vectors = |column| <[f64]>::split_at(column, start).1[..count].chunks_exact(lanes);
            let corners = vectors(x1).zip(vectors(y1)).zip(vectors(x2).zip(vectors(y2)));
            let areas = areas[start..][..count].chunks_exact_mut(lanes);
            for (((left, top), (right, bottom)), areas) in corners.zip(areas) {
                let load = |values: &[f64]| S::f64s::from_slice(simd, values);
                let width = load(right).min(best[2]) - load(left).max(best[0]);
                let height = load(bottom).min(best[3]) - load(top).max(best[1]);
                let (shared, area) = (width.max(0.0) * height.max(0.0), load(areas));
                let beaten = (shared / (area + best_area - shared)).simd_gt(threshold);
                beaten.select(S::f64s::splat(simd, SUPPRESSED), area).store_slice(areas);
            }
        }
    }
    order.truncate(kept);
}

fn check(boxes: &[[f64; 4]], scores: &[f64], iou: f64) -> Result<()> {
    ensure!((0.0..=1.0).contains(&iou), "iou must be from 0 to 1, not {iou}");
    ensure!(
        boxes.len() == scores.len(),
        "{} boxes came with {} scores: give one score a box",
        boxes.len(),
        scores.len()
    );
    ensure!(u32::try_from(boxes.len()).is_ok(), "the limit is {} boxes", u32::MAX);
    let sound = |&[x1, y1, x2, y2]: &[f64; 4]| {
        let bounded = larger(larger(-x1, -y1), larger(x2, y2)) < LARGEST_COORDINATE;
        (x1 <= x2) & (y1 <= y2) & bounded
    };
    if let Some(index) = boxes.iter().position(|corners| !sound(corners)) {
        return Err(Error::Invalid(format!(
            "boxes[{index}] is {:?}: give finite x1, y1, x2, y2 with x1 ≤ x2 and y1 ≤ y2",
            boxes[index]
        )));
    }
    if let Some(index) = scores.iter().position(|score| !score.is_finite()) {
        let score = scores[index];
        return Err(Error::Invalid(format!("scores[{index}] is {score}: give finite scores")));
    }
    Ok(())
}

/// Indices by falling score, then by rising index.
fn best_first(scores: &[f64]) -> Vec<usize> {
    // Integers sort several times faster than pairs, so the index takes the place of the score's
    // last bits, and the rare scores that differ only there are put right afterwards.
    let index_mask = (scores.len() as u64).next_power_of_two() - 1;
    let falling = |score: f64| {
        let bits = (score + 0.0).to_bits();
        if bits >> 63 == 0 { !bits ^ 1 << 63 } else { bits }
    };
    let key = |(&score, index): (&f64, u64)| falling(score) & !index_mask | index;
    let mut keys: Vec<u64> = scores.iter().zip(0..).map(key).collect();
    keys.sort_unstable();
    for close in keys.chunk_by_mut(|a, b| a ^ b <= index_mask).filter(|close| close.len() > 1) {
        close.sort_by_key(|key| falling(scores[(key & index_mask) as usize]));
    }
    keys.into_iter().map(|key| (key & index_mask) as usize).collect()
}
