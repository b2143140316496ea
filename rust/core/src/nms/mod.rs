//! Non-maximum suppression: greedy, soft, and for rotated boxes.
//!
//! Boxes are `x1, y1, x2, y2`. Equal scores keep their input order.

mod greedy;
mod grid;
mod overlap;
mod rotated;
mod soft;

use crate::{Cancel, Error, Result, ensure};
use greedy::Contest;
use grid::Grid;
use overlap::larger;
pub use overlap::{iou, pairwise_iou};
pub use rotated::{nms_rotated, rotated_iou};
pub use soft::{Decay, soft_nms};

/// Peeling goes on while each kept box removes one in this many.
const THINNING: usize = 12;
/// Beyond this, areas could overflow.
const LARGEST_COORDINATE: f64 = 1e150;

/// The indices, best first, of the boxes that overlap no better kept box by more than `iou`.
pub fn nms(boxes: &[[f64; 4]], scores: &[f64], iou: f64, cancel: &Cancel) -> Result<Vec<usize>> {
    check(boxes, scores, iou)?;
    let (mut kept, rest) = peel_crowds(boxes, scores, iou);
    if !rest.is_empty() {
        let contest = Contest { bounds: boxes, rotated: None, scores, threshold: iou, cancel };
        kept.extend(contest.winners(&rest));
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
    let key = |(&score, index): (&f64, u64)| falling(score) & !index_mask | index;
    let mut keys: Vec<u64> = scores.iter().zip(0..).map(key).collect();
    keys.sort_unstable();
    for close in keys.chunk_by_mut(|a, b| a ^ b <= index_mask).filter(|close| close.len() > 1) {
        close.sort_by_key(|key| falling(scores[(key & index_mask) as usize]));
    }
    keys.into_iter().map(|key| (key & index_mask) as usize).collect()
}

/// A number that rises as the score falls.
fn falling(score: f64) -> u64 {
    let bits = (score + 0.0).to_bits();
    if bits >> 63 == 0 { !bits ^ 1 << 63 } else { bits }
}
