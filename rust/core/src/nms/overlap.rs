//! The overlap of upright boxes.

use fearless_simd::dispatch;

use crate::parallel;

/// Intersection over union; 0 where the union is empty.
#[inline(always)]
pub fn iou(a: &[f64; 4], b: &[f64; 4]) -> f64 {
    let (low, high) =
        (|k: usize| larger(a[k], b[k]), |k: usize| if a[k] < b[k] { a[k] } else { b[k] });
    let shared = area(&[low(0), low(1), high(2), high(3)]);
    shared / larger(area(a) + area(b) - shared, f64::MIN_POSITIVE)
}

/// [`iou`] of each of `first` with each of `second`, row after row.
pub fn pairwise_iou(first: &[[f64; 4]], second: &[[f64; 4]]) -> Vec<f64> {
    let [x1, y1, x2, y2] = [0, 1, 2, 3].map(|k| second.iter().map(|b| b[k]).collect::<Vec<_>>());
    let mut table = vec![0.0; first.len() * second.len()];
    parallel::for_chunks(&mut table, second.len(), |row, out| {
        let (own, others) = (first[row], x1.iter().zip(&y1).zip(x2.iter().zip(&y2)));
        dispatch!(crate::simd::level(), _simd => {
            for (overlap, ((&x1, &y1), (&x2, &y2))) in out.iter_mut().zip(others) {
                *overlap = iou(&own, &[x1, y1, x2, y2]);
            }
        });
    });
    table
}

#[inline(always)]
pub(super) fn area([x1, y1, x2, y2]: &[f64; 4]) -> f64 {
    larger(x2 - x1, 0.0) * larger(y2 - y1, 0.0)
}

/// One instruction, where `f64::max` spends three on NaN.
#[inline(always)]
pub(super) fn larger(a: f64, b: f64) -> f64 {
    if a > b { a } else { b }
}
