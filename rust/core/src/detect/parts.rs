//! Deformable parts (Felzenszwalb, Girshick, McAllester and Ramanan, 2010).
//!
//! A part at anchor `a` adds `D(a) = max over d of R(a + d) − cost(d)` to a window's score, where
//! `R` is its filter's response. `D` is the generalised distance transform of `R`. Parts have cells
//! half the size of the root's, so the anchors may also shift together by one of them.

use fearless_simd::{Simd, dispatch};
use fearless_simd_macros::simd;

use super::Cell;
use super::correlate::responses;
use crate::{Cancel, Result, ensure, parallel};

/// How many cells a part may move from its anchor.
pub const PART_REACH: usize = 3;
/// The cells that a window needs around the root for its parts to move in.
pub const PART_RIM: usize = PART_REACH + 1;
const SPAN: usize = 2 * PART_RIM + 1;
const SHIFTS: usize = 3;

/// A square filter on a spring.
#[derive(Debug, Clone, Copy)]
pub struct Part<'a> {
    /// `side × side` cells.
    pub filter: &'a [Cell],
    /// Cells along the filter's side.
    pub side: usize,
    /// Its resting row and column, from the root's corner.
    pub anchor: [usize; 2],
    /// What a move costs, as the factors of `dy`, `dy²`, `dx` and `dx²`.
    pub costs: [f32; 4],
}

/// The best arrangement of the parts in one window.
#[derive(Debug, Clone, PartialEq)]
pub struct Placement {
    /// The parts' responses less their costs.
    pub score: f32,
    /// How far all anchors moved together, down and across.
    pub shift: [i32; 2],
    /// How far each part moved from its shifted anchor.
    pub moves: Vec<[i32; 2]>,
}

/// Places the parts in each window of `rows × cols` cells, which include [`PART_RIM`] on each side.
pub fn place_parts(
    windows: &[Cell],
    [rows, cols]: [usize; 2],
    parts: &[Part],
    cancel: &Cancel,
) -> Result<Vec<Placement>> {
    ensure!(rows > 0 && cols > 0, "a window needs cells");
    for &Part { filter, side, anchor: [y, x], .. } in parts {
        let inside = y + side + 2 * PART_RIM <= rows && x + side + 2 * PART_RIM <= cols;
        ensure!(inside && side > 0 && filter.len() == side * side, "a part must lie in its root");
    }
    let placements = parallel::map(windows.chunks_exact(rows * cols), |window| {
        cancel.check()?;
        Ok(dispatch!(crate::simd::level(), simd => place(simd, window, cols, parts)))
    });
    placements.into_iter().collect()
}

#[simd]
fn place<S: Simd>(simd: S, window: &[Cell], cols: usize, parts: &[Part]) -> Placement {
    let mut transforms = Vec::with_capacity(parts.len());
    for part in parts {
        let mut map = [[0.0; SPAN]; SPAN];
        for (y, line) in map.iter_mut().enumerate() {
            let corner = &window[(part.anchor[0] + y) * cols + part.anchor[1]..];
            *line = responses(simd, corner, cols, part.filter, part.side);
        }
        transforms.push(distance_transform(&map, part.costs));
    }
    let total = |at: usize| transforms.iter().map(|d| d[at / SHIFTS][at % SHIFTS].0).sum::<f32>();
    let best = (0..SHIFTS * SHIFTS).max_by(|&a, &b| total(a).total_cmp(&total(b))).unwrap_or(0);
    Placement {
        score: total(best),
        shift: [best / SHIFTS, best % SHIFTS].map(|at| at as i32 - 1),
        moves: transforms.iter().map(|d| d[best / SHIFTS][best % SHIFTS].1).collect(),
    }
}

/// The value and the move at each shift of the anchor. The cost is separable: rows, then columns.
fn distance_transform(
    map: &[[f32; SPAN]; SPAN],
    [down, down_squared, across, across_squared]: [f32; 4],
) -> [[(f32, [i32; 2]); SHIFTS]; SHIFTS] {
    let rows = map.map(|line| transform_line(line, across, across_squared));
    let columns: [_; SHIFTS] =
        std::array::from_fn(|x| transform_line(rows.map(|row| row[x].0), down, down_squared));
    std::array::from_fn(|y| {
        std::array::from_fn(|x| {
            let (value, dy) = columns[x][y];
            (value, [dy, rows[((y + PART_REACH) as i32 + dy) as usize][x].1])
        })
    })
}

fn transform_line(line: [f32; SPAN], linear: f32, squared: f32) -> [(f32, i32); SHIFTS] {
    std::array::from_fn(|shift| {
        let moves = (-(PART_REACH as i32)..=PART_REACH as i32).zip(&line[shift..]);
        let values = moves.map(|(d, value)| (value - (linear + squared * d as f32) * d as f32, d));
        values.fold((f32::NEG_INFINITY, 0), |best, next| if next.0 > best.0 { next } else { best })
    })
}
