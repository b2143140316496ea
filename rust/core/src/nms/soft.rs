//! Soft-NMS (Bodla, Singh, Chellappa and Davis, 2017): overlap lowers a score instead of ending it.

use std::cmp::Reverse;
use std::collections::BinaryHeap;

use super::{Grid, best_first, check, iou};
use crate::{Cancel, Result, ensure};

/// What a score is multiplied by, given its box's overlap with a better one.
#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Decay {
    /// exp(−overlap² / σ), with this σ.
    Gaussian(f64),
    /// 1 − overlap, where the overlap is above this.
    Linear(f64),
}

/// The index and lowered score, best first, of each box that still scores `min_score`.
pub fn soft_nms(
    boxes: &[[f64; 4]],
    scores: &[f64],
    decay: Decay,
    min_score: f64,
    cancel: &Cancel,
) -> Result<Vec<(usize, f64)>> {
    let threshold = match decay {
        Decay::Gaussian(sigma) => {
            ensure!(sigma > 0.0, "sigma must be above 0, not {sigma}");
            0.0
        }
        Decay::Linear(threshold) => threshold,
    };
    check(boxes, scores, threshold)?;
    let negative = scores.iter().position(|&score| score < 0.0);
    ensure!(
        negative.is_none(),
        "scores[{}] is negative, and scaling it down would raise it: give probabilities",
        negative.unwrap_or_default()
    );
    let grid = Grid::new(boxes, &best_first(scores), threshold);
    // Non-negative floats are in the order of their bits.
    let entry = |score: f64, index: usize| ((score + 0.0).to_bits(), Reverse(index));
    let mut queue: BinaryHeap<_> =
        scores.iter().zip(0..).map(|(&s, index)| entry(s, index)).collect();
    let (mut scores, mut taken, mut kept) = (scores.to_vec(), vec![false; boxes.len()], Vec::new());
    while let Some(top @ (_, Reverse(best))) = queue.pop() {
        cancel.check()?;
        if scores[best] < min_score {
            continue;
        }
        if entry(scores[best], best) != top {
            queue.push(entry(scores[best], best));
            continue;
        }
        taken[best] = true;
        kept.push((best, scores[best]));
        for rival in grid.neighbours(&boxes[best], 0) {
            if taken[rival] || scores[rival] < min_score {
                continue;
            }
            let overlap = iou(&boxes[best], &boxes[rival]);
            if overlap > threshold {
                scores[rival] *= match decay {
                    Decay::Gaussian(sigma) => (-overlap * overlap / sigma).exp(),
                    Decay::Linear(_) => 1.0 - overlap,
                };
            }
        }
    }
    Ok(kept)
}
