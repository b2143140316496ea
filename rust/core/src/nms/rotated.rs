//! Boxes given as centre x, centre y, width, height and degrees from +x towards +y.

use super::{Contest, check};
use crate::{Cancel, Result, ensure};

/// Intersection over union of two rotated boxes.
pub fn rotated_iou(a: &[f64; 5], b: &[f64; 5]) -> f64 {
    // In a's own frame, clipping b to it is four cuts along the axes.
    let (sin, cos) = a[4].to_radians().sin_cos();
    let (dx, dy) = (b[0] - a[0], b[1] - a[1]);
    let centre = [cos * dx + sin * dy, cos * dy - sin * dx];
    let (sin, cos) = (b[4] - a[4]).to_radians().sin_cos();
    let corner = |[u, v]: [f64; 2]| {
        let (u, v) = (u * b[2], v * b[3]);
        [centre[0] + cos * u - sin * v, centre[1] + sin * u + cos * v]
    };
    let mut polygon = [[-0.5, -0.5], [0.5, -0.5], [0.5, 0.5], [-0.5, 0.5]].map(corner).to_vec();
    let mut clipped = Vec::with_capacity(8);
    for (axis, side) in [(0, 1.0), (0, -1.0), (1, 1.0), (1, -1.0)] {
        let depth = |point: [f64; 2]| a[2 + axis] * 0.5 - side * point[axis];
        for (from, to) in edges(&polygon) {
            if depth(from) >= 0.0 {
                clipped.push(from);
            }
            if (depth(from) >= 0.0) != (depth(to) >= 0.0) {
                let along = depth(from) / (depth(from) - depth(to));
                clipped.push([0, 1].map(|k| from[k] + along * (to[k] - from[k])));
            }
        }
        std::mem::swap(&mut polygon, &mut clipped);
        clipped.clear();
    }
    let shared = 0.5 * edges(&polygon).map(|(p, q)| p[0] * q[1] - p[1] * q[0]).sum::<f64>();
    if shared > 0.0 { (shared / (a[2] * a[3] + b[2] * b[3] - shared)).min(1.0) } else { 0.0 }
}

fn edges(polygon: &[[f64; 2]]) -> impl Iterator<Item = ([f64; 2], [f64; 2])> {
    polygon.iter().copied().zip(polygon.iter().copied().cycle().skip(1))
}

/// [`nms`](super::nms) for rotated boxes.
pub fn nms_rotated(
    boxes: &[[f64; 5]],
    scores: &[f64],
    threshold: f64,
    cancel: &Cancel,
) -> Result<Vec<usize>> {
    let mut bounds = Vec::with_capacity(boxes.len());
    for (index, &[x, y, width, height, angle]) in boxes.iter().enumerate() {
        ensure!(width >= 0.0 && height >= 0.0, "boxes[{index}] has a negative width or height");
        let (sin, cos) = angle.to_radians().sin_cos();
        let across = 0.5 * (width * cos.abs() + height * sin.abs());
        let down = 0.5 * (width * sin.abs() + height * cos.abs());
        bounds.push([x - across, y - down, x + across, y + down]);
    }
    check(&bounds, scores, threshold)?;
    let contest = Contest { bounds: &bounds, rotated: Some(boxes), scores, threshold, cancel };
    let kept = contest.winners(&(0..boxes.len()).collect::<Vec<_>>());
    cancel.check().map(|()| kept)
}
