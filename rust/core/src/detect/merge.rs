//! From many overlapping candidates to one box an object.

use crate::{Cancel, Result, ensure};

/// Candidates that overlap a winner by this IoU vote on its box.
const VOTING_IOU: f32 = 0.6;

/// How much two distinct objects may overlap.
#[derive(Debug, Clone, Copy)]
pub struct Crowding {
    /// The largest IoU of two objects of one class.
    pub iou: f32,
    /// The largest share of an object's box that another of its class may cover.
    pub cover: f32,
    /// The largest IoU of two objects of different classes.
    pub iou_across_classes: f32,
}

/// Greedy suppression with box voting: the index and the voted box of each winner, best first.
///
/// `weights` ranks the candidates and weighs their votes.
pub fn merge(
    boxes: &[[f32; 4]],
    weights: &[f32],
    classes: &[u32],
    crowding: Crowding,
    cancel: &Cancel,
) -> Result<Vec<(usize, [f32; 4])>> {
    let count = boxes.len();
    ensure!(
        weights.len() == count && classes.len() == count,
        "each box needs a weight and a class"
    );
    let area = |[x1, y1, x2, y2]: [f32; 4]| (x2 - x1).max(0.0) * (y2 - y1).max(0.0);
    let widest = boxes.iter().map(|corners| corners[2] - corners[0]).fold(0.0, f32::max);
    let mut from_left: Vec<usize> = (0..count).collect();
    let mut from_best = from_left.clone();
    from_left.sort_by(|&a, &b| boxes[a][0].total_cmp(&boxes[b][0]));
    from_best.sort_by(|&a, &b| weights[b].total_cmp(&weights[a]));

    let mut taken = vec![false; count];
    let mut winners = Vec::new();
    for best in from_best {
        if std::mem::replace(&mut taken[best], true) {
            continue;
        }
        cancel.check()?;
        let own = boxes[best];
        let (mut shift, mut votes) = ([0.0; 4], weights[best].max(f32::MIN_POSITIVE));
        let start = from_left.partition_point(|&other| boxes[other][0] < own[0] - widest);
        for &other in from_left[start..].iter().take_while(|&&other| boxes[other][0] < own[2]) {
            let [x1, y1, x2, y2] = boxes[other];
            let shared = area([x1.max(own[0]), y1.max(own[1]), x2.min(own[2]), y2.min(own[3])]);
            if shared == 0.0 || taken[other] {
                continue;
            }
            let iou = shared / (area(own) + area(boxes[other]) - shared);
            if classes[other] != classes[best] {
                taken[other] = iou > crowding.iou_across_classes;
                continue;
            }
            let cover = shared / area(own).min(area(boxes[other]));
            taken[other] = iou > crowding.iou || cover > crowding.cover;
            if iou > VOTING_IOU.max(crowding.iou) {
                (0..4).for_each(|i| shift[i] += weights[other] * (boxes[other][i] - own[i]));
                votes += weights[other];
            }
        }
        winners.push((best, [0, 1, 2, 3].map(|i| own[i] + shift[i] / votes)));
    }
    Ok(winners)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn neighbours_vote_and_rivals_yield() {
        let boxes = [
            [0., 0., 10., 10.],
            [1., 0., 11., 10.],
            [0., 0., 10., 9.],
            [2., 2., 5., 5.],
            [2., 2., 5., 5.],
        ];
        let crowding = Crowding { iou: 0.4, cover: 0.7, iou_across_classes: 0.5 };
        let weights = [0.75, 0.25, 0.5, 0.2, 0.1];
        let kept = merge(&boxes, &weights, &[0, 0, 1, 0, 1], crowding, &Cancel::default());
        assert_eq!(kept.unwrap(), [(0, [0.25, 0.0, 10.25, 10.0]), (4, boxes[4])]);
    }
}
