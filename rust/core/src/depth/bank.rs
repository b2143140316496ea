//! The 17 filters, and the sums of their responses down each column of a tile.
//!
//! | Filter | Mask | Plane |
//! |---|---|---|
//! | 0 to 8 | Laws's `vᵀh`, with `v` and `h` from L3, E3, S3; `h` changes fastest | Y |
//! | 9 to 14 | Nevatia and Babu's 5×5 edges at 0°, 30°, …, 150° | Y |
//! | 15, 16 | `L3ᵀL3` | Cb, Cr |
//!
//! Each mask is a compile-time constant, so that its zeros cost nothing and its ones an addition.
//! Vectors have the processor's own width, since wider ones would spill out of its registers.

use fearless_simd::{Simd, prelude::*};
use fearless_simd_macros::simd;

/// How many filters the bank has.
pub const FILTERS: usize = 17;
/// Pixels that a mask reaches to each side.
pub(super) const MARGIN: usize = 2;
/// Columns in a tile.
pub(super) const TILE: usize = 256;

/// A row of a tile with its margins, padded to whole cache lines.
pub(super) type Row = [f32; TILE + 16];
/// `Σ|F|` and `ΣF²` down each column.
pub(super) type ColumnSums = [[f32; TILE]; 2];

const LAWS: [[f32; 3]; 3] = [[1.0, 2.0, 1.0], [-1.0, 0.0, 1.0], [-1.0, 2.0, -1.0]];
const STEP: [f32; 5] = [-1.0, -1.0, 0.0, 1.0, 1.0];
const EDGE_30: [[f32; 5]; 5] = [
    [-1.0, 0.32, 1.0, 1.0, 1.0],
    [-1.0, -0.78, 0.92, 1.0, 1.0],
    [-1.0, -1.0, 0.0, 1.0, 1.0],
    [-1.0, -1.0, -0.92, 0.78, 1.0],
    [-1.0, -1.0, -1.0, -0.32, 1.0],
];
/// The edge masks are published in hundredths.
const EDGE_GAIN: f32 = 100.0;

/// Which of Y, Cb and Cr a filter reads.
pub(super) fn plane_of(filter: usize) -> usize {
    filter.saturating_sub(14)
}

/// Sums one filter down the first `width` columns of `rows`, which include the margins.
#[simd]
pub(super) fn sum_columns<S: Simd>(
    simd: S,
    filter: usize,
    rows: &[Row],
    width: usize,
    sums: &mut ColumnSums,
) {
    let gain = if (9..15).contains(&filter) { EDGE_GAIN } else { 1.0 };
    for x in (0..width.min(TILE)).step_by(S::f32s::LEN) {
        let [absolute, squared] = match filter {
            1 => laws::<S, 0, 1>(simd, rows, x),
            2 => laws::<S, 0, 2>(simd, rows, x),
            3 => laws::<S, 1, 0>(simd, rows, x),
            4 => laws::<S, 1, 1>(simd, rows, x),
            5 => laws::<S, 1, 2>(simd, rows, x),
            6 => laws::<S, 2, 0>(simd, rows, x),
            7 => laws::<S, 2, 1>(simd, rows, x),
            8 => laws::<S, 2, 2>(simd, rows, x),
            9 => separable(simd, rows, x, [1.0; 5], STEP),
            10 => dense(simd, rows, x, const { turned(false, false) }),
            11 => dense(simd, rows, x, const { turned(true, false) }),
            12 => separable(simd, rows, x, STEP, [1.0; 5]),
            13 => dense(simd, rows, x, const { turned(true, true) }),
            14 => dense(simd, rows, x, const { turned(false, true) }),
            _ => laws::<S, 0, 0>(simd, rows, x),
        };
        (absolute * gain).store_slice(&mut sums[0][x..x + S::f32s::LEN]);
        (squared * (gain * gain)).store_slice(&mut sums[1][x..x + S::f32s::LEN]);
    }
}

/// The 30° mask, reflected in its rising diagonal if `steep`, then left to right if `mirrored`.
const fn turned(steep: bool, mirrored: bool) -> [[f32; 5]; 5] {
    let mut mask = EDGE_30;
    let mut index = 0;
    while index < 25 {
        let (y, x) = (index / 5, if mirrored { 4 - index % 5 } else { index % 5 });
        mask[y][index % 5] = if steep { EDGE_30[4 - x][4 - y] } else { EDGE_30[y][x] };
        index += 1;
    }
    mask
}

#[inline(always)]
fn laws<S: Simd, const DOWN: usize, const ACROSS: usize>(
    simd: S,
    rows: &[Row],
    x: usize,
) -> [S::f32s; 2] {
    separable(simd, &rows[1..rows.len() - 1], x + 1, LAWS[DOWN], LAWS[ACROSS])
}

#[inline(always)]
fn separable<S: Simd, const N: usize>(
    simd: S,
    rows: &[Row],
    x: usize,
    down: [f32; N],
    across: [f32; N],
) -> [S::f32s; 2] {
    let mut sliding = Sliding::<S, N>::new(simd);
    for (y, row) in rows.iter().enumerate() {
        let mut filtered = nothing(simd);
        for (offset, weight) in across.into_iter().enumerate() {
            filtered = tap::<S>(filtered, weight, load(simd, row, x + offset));
        }
        sliding.add(filtered, down);
        sliding.advance(simd, y);
    }
    sliding.energies
}

#[inline(always)]
fn dense<S: Simd>(simd: S, rows: &[Row], x: usize, mask: [[f32; 5]; 5]) -> [S::f32s; 2] {
    let mut sliding = Sliding::<S, 5>::new(simd);
    for (y, row) in rows.iter().enumerate() {
        // Spelled out, because a loop this large is not unrolled and its weights not folded.
        sliding.add(load(simd, row, x), column(mask, 0));
        sliding.add(load(simd, row, x + 1), column(mask, 1));
        sliding.add(load(simd, row, x + 2), column(mask, 2));
        sliding.add(load(simd, row, x + 3), column(mask, 3));
        sliding.add(load(simd, row, x + 4), column(mask, 4));
        sliding.advance(simd, y);
    }
    sliding.energies
}

#[inline(always)]
fn column(mask: [[f32; 5]; 5], x: usize) -> [f32; 5] {
    [mask[0][x], mask[1][x], mask[2][x], mask[3][x], mask[4][x]]
}

/// The `N` responses that the current input row contributes to, so that it is loaded only once.
struct Sliding<S: Simd, const N: usize> {
    /// Entry `i` has the current row as row `i` of its mask.
    partial: [S::f32s; N],
    energies: [S::f32s; 2],
}

impl<S: Simd, const N: usize> Sliding<S, N> {
    #[inline(always)]
    fn new(simd: S) -> Self {
        Self { partial: [nothing(simd); N], energies: [S::f32s::splat(simd, 0.0); 2] }
    }

    #[inline(always)]
    fn add(&mut self, values: S::f32s, weights: [f32; N]) {
        for (partial, weight) in self.partial.iter_mut().zip(weights) {
            *partial = tap::<S>(*partial, weight, values);
        }
    }

    /// Counts the response that row `y` completed, and moves down.
    #[inline(always)]
    fn advance(&mut self, simd: S, y: usize) {
        if y >= N - 1 {
            let response = self.partial[N - 1];
            self.energies[0] += response.abs();
            self.energies[1] = response.mul_add(response, self.energies[1]);
        }
        for index in (1..N).rev() {
            self.partial[index] = self.partial[index - 1];
        }
        self.partial[0] = nothing(simd);
    }
}

/// Negative zero, the only start of a sum that the compiler may drop.
#[inline(always)]
fn nothing<S: Simd>(simd: S) -> S::f32s {
    S::f32s::splat(simd, -0.0)
}

#[inline(always)]
fn load<S: Simd>(simd: S, row: &Row, x: usize) -> S::f32s {
    S::f32s::from_slice(simd, &row[x..x + S::f32s::LEN])
}

#[inline(always)]
fn tap<S: Simd>(sum: S::f32s, weight: f32, values: S::f32s) -> S::f32s {
    match weight {
        0.0 => sum,
        1.0 => sum + values,
        -1.0 => sum - values,
        _ => values.mul_add(weight, sum),
    }
}
