//! The two loops that row-by-row learners spend their time in.

use std::iter::Sum;
use std::ops::{AddAssign, Mul};

use fearless_simd::{dispatch, f32x16, prelude::*};
use fearless_simd_macros::simd;

/// The dot product of `a` with the start of `b`.
pub fn dot(a: &[f32], b: &[f32]) -> f32 {
    dispatch!(crate::simd::level(), simd => dot_singles(simd, a, &b[..a.len()]))
}

#[simd]
fn dot_singles<S: Simd>(simd: S, a: &[f32], b: &[f32]) -> f32 {
    let ((a, a_rest), (b, b_rest)) = (a.as_chunks::<16>(), b.as_chunks::<16>());
    let load = |values| f32x16::load_array_ref(simd, values);
    let (mut even, mut odd) = (f32x16::splat(simd, 0.0), f32x16::splat(simd, 0.0));
    for (a, b) in a.iter().zip(b) {
        (even, odd) = (odd, load(a).mul_add(load(b), even));
    }
    (even + odd).reduce_sum() + plain_dot(a_rest, b_rest)
}

/// The dot product in double precision.
pub fn precise_dot(a: &[f64], b: &[f64]) -> f64 {
    let ((a, a_rest), (b, b_rest)) = (a.as_chunks::<16>(), b.as_chunks::<16>());
    let mut sums = [0.0; 16];
    dispatch!(crate::simd::level(), _simd => {
        for (a, b) in a.iter().zip(b) {
            sums = std::array::from_fn(|lane| sums[lane] + a[lane] * b[lane]);
        }
    });
    sums.iter().sum::<f64>() + plain_dot(a_rest, b_rest)
}

#[inline(always)]
fn plain_dot<T: Copy + Mul<Output = T> + Sum>(a: &[T], b: &[T]) -> T {
    a.iter().zip(b).map(|(&a, &b)| a * b).sum()
}

/// `sum += factor · values`.
pub fn add<T: Copy + Mul<Output = T> + AddAssign>(sum: &mut [T], factor: T, values: &[T]) {
    dispatch!(crate::simd::level(), _simd => {
        for (sum, &value) in sum.iter_mut().zip(values) {
            *sum += factor * value;
        }
    });
}
