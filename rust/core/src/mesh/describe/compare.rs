//! Distances between descriptors. All sums are of integers, so every machine agrees on them.

use fearless_simd::{dispatch, i8x16, i16x16, i32x8, prelude::*};
use fearless_simd_macros::simd;

use super::symmetry::{ORBITS, REORDERINGS, SUMMARY, hadamard, place};
use super::{Code, FRAME, Sketch};
use crate::{Cancel, Result, parallel};

const CODES_A_TASK: usize = 128;
const SKETCHES_A_TASK: usize = 4096;

/// One minus the cosine of two meshes' features: as rigid shapes, and along their surfaces.
pub type Distance = [f32; 2];

/// A code, widened and reordered in all six ways.
struct Query<'a> {
    frames: [Vec<[[i16; 16]; 6]>; 2],
    squares: [i32; 2],
    sketch: &'a Sketch,
}

impl<'a> Query<'a> {
    fn new(code: &Code, sketch: &'a Sketch) -> Self {
        let frames = code.as_chunks::<FRAME>().0;
        let reordered = |frame: &[i8; FRAME]| {
            let mut vectors = vec![[[0; 16]; 6]; FRAME / 16];
            for (reordering, ways) in REORDERINGS.iter().enumerate() {
                for (way, &(order, flip)) in ways.iter().enumerate() {
                    for orbit in (0..ORBITS).step_by(2) {
                        let (to, from) =
                            (place(orbit, way / 8, way % 8), place(orbit, order, flip));
                        let pair = [frame[from].into(), frame[from + 1].into()];
                        vectors[to / 16][reordering][to % 16..][..2].copy_from_slice(&pair);
                    }
                }
            }
            vectors
        };
        let square = |frame: &[i8; FRAME]| frame.iter().map(|&x| i32::from(x).pow(2)).sum();
        Self {
            frames: [reordered(&frames[0]), reordered(&frames[1])],
            squares: [square(&frames[0]), square(&frames[1])],
            sketch,
        }
    }

    fn distance(&self, code: &Code, sketch: &Sketch) -> Distance {
        dispatch!(crate::simd::level(), simd => distance(simd, self, code, sketch))
    }
}

/// The distances from a query to each of the `rows` of an index.
///
/// # Panics
/// If a row is out of range.
pub fn distances(
    (code, sketch): (&Code, &Sketch),
    (codes, sketches): (&[Code], &[Sketch]),
    rows: &[u32],
    cancel: &Cancel,
) -> Result<Vec<Distance>> {
    let (query, mut distances) = (Query::new(code, sketch), vec![[0.0; 2]; rows.len()]);
    parallel::for_chunks(&mut distances, CODES_A_TASK, |task, distances| {
        let rows = rows[task * CODES_A_TASK..].iter().take_while(|_| !cancel.is_raised());
        for (distance, &row) in distances.iter_mut().zip(rows) {
            *distance = query.distance(&codes[row as usize], &sketches[row as usize]);
        }
    });
    cancel.check().map(|()| distances)
}

/// The symmetric table of the distances between all meshes, row after row.
///
/// # Panics
/// If there are fewer sketches than codes.
pub fn distance_table(
    codes: &[Code],
    sketches: &[Sketch],
    cancel: &Cancel,
) -> Result<Vec<Distance>> {
    let count = codes.len();
    let mut table = vec![[0.0; 2]; count * count];
    parallel::for_chunks(&mut table, count, |row, distances| {
        if !cancel.is_raised() {
            let query = Query::new(&codes[row], &sketches[row]);
            (0..row).for_each(|i| distances[i] = query.distance(&codes[i], &sketches[i]));
        }
    });
    for row in 0..count {
        cancel.check()?;
        (0..row).for_each(|column| table[column * count + row] = table[row * count + column]);
    }
    Ok(table)
}

/// In order, the rows whose sketches are nearest: `counts` of them by each kind of [`Distance`].
pub fn shortlist(query: &Sketch, sketches: &[Sketch], counts: [usize; 2]) -> Vec<u32> {
    let mut rough = vec![[0.0; 2]; sketches.len()];
    parallel::for_chunks(&mut rough, SKETCHES_A_TASK, |task, rough| {
        let sketches = &sketches[task * SKETCHES_A_TASK..];
        dispatch!(crate::simd::level(), simd => scan(simd, query, sketches, rough));
    });
    let best = |kind: usize| {
        // Floats that are not negative sort as their bits do.
        let key =
            |(distance, row): (&Distance, u64)| u64::from(distance[kind].to_bits()) << 32 | row;
        let mut keys: Vec<u64> = rough.iter().zip(0..).map(key).collect();
        if counts[kind] < keys.len() {
            keys.select_nth_unstable(counts[kind]);
        }
        keys.into_iter().take(counts[kind]).map(|key| key as u32).collect::<Vec<_>>()
    };
    let mut rows = parallel::map(0..2, best).concat();
    rows.sort_unstable();
    rows.dedup();
    rows
}

#[simd]
fn scan<S: Simd>(simd: S, query: &Sketch, sketches: &[Sketch], rough: &mut [Distance]) {
    for (distance, sketch) in rough.iter_mut().zip(sketches) {
        *distance = [
            plain_distance(simd, &query[..SUMMARY], &sketch[..SUMMARY]),
            plain_distance(simd, &query[SUMMARY..], &sketch[SUMMARY..]),
        ];
    }
}

#[simd]
fn distance<S: Simd>(simd: S, query: &Query, code: &Code, sketch: &Sketch) -> Distance {
    let mut rigid = f32::INFINITY;
    for (index, frame) in code.as_chunks::<FRAME>().0.iter().enumerate() {
        let zero = i32x8::splat(simd, 0);
        let (mut sums, mut square) = ([zero; 6], zero);
        for (bytes, reordered) in frame.as_chunks::<16>().0.iter().zip(&query.frames[index]) {
            let theirs = widened(simd, bytes);
            square += theirs.pairwise_dot_product(theirs);
            for (sum, ours) in sums.iter_mut().zip(reordered) {
                *sum += theirs.pairwise_dot_product(i16x16::load_array_ref(simd, ours));
            }
        }
        let mut best = 0.0;
        for sum in sums {
            for product in hadamard(*sum.to_float::<fearless_simd::f32x8<S>>()) {
                best = if product > best { product } else { best };
            }
        }
        rigid = rigid.min(from_products(best.into(), query.squares[index], square.reduce_sum()));
    }
    [rigid, plain_distance(simd, &query.sketch[SUMMARY..], &sketch[SUMMARY..])]
}

#[inline(always)]
fn plain_distance<S: Simd>(simd: S, a: &[i8], b: &[i8]) -> f32 {
    let [mut ab, mut aa, mut bb] = [i32x8::splat(simd, 0); 3];
    for (a, b) in a.as_chunks::<16>().0.iter().zip(b.as_chunks::<16>().0) {
        let (a, b) = (widened(simd, a), widened(simd, b));
        ab += a.pairwise_dot_product(b);
        aa += a.pairwise_dot_product(a);
        bb += b.pairwise_dot_product(b);
    }
    from_products(ab.reduce_sum().into(), aa.reduce_sum(), bb.reduce_sum())
}

#[inline(always)]
fn widened<S: Simd>(simd: S, bytes: &[i8; 16]) -> i16x16<S> {
    let (low, high) = i8x16::load_array_ref(simd, bytes).widen();
    low.combine(high)
}

#[inline(always)]
fn from_products(ab: f64, aa: i32, bb: i32) -> f32 {
    (1.0 - ab / (f64::from(aa) * f64::from(bb)).max(1.0).sqrt()).max(0.0) as f32
}
