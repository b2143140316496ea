//! A coarse grid that says, for each cell and orientation, how much an edge there would mean.
//!
//! A cell answers strongly to an orientation that it holds, less so if it holds every other one
//! too, and the mean answer of its surroundings is taken off. So texture and clutter sum to
//! nothing along a misplaced model, however dense they are.

use fearless_simd::{Simd, dispatch};
use fearless_simd_macros::simd;

use super::geometry::Point;

/// Orientations, over half a turn.
pub const BINS: usize = 16;
/// The answer of a cell that tells nothing. Answers run from 0 to 15, so sixteen fit in a byte.
pub const NEUTRAL: u8 = 4;
/// Bytes from one orientation's row to the next one's.
pub const STRIDE: usize = 224;
/// Bytes from one row of cells to the next.
pub const PITCH: usize = BINS * STRIDE;
/// Edges are gathered in half as many orientations as are answered.
const GATHERED: usize = BINS / 2;
/// How far the surroundings of a cell reach.
const SURROUNDINGS: usize = 3;
/// An orientation gives half its full answer when it holds this much edge, in cell widths, plus
/// this share of all the edge in its cell.
const FAINT: f32 = 0.15;
const CROWDING: f32 = 0.25;
const GAIN: f32 = 24.0;

type Cell = [f32; GATHERED];

/// The edges in a box of cells, gathered by orientation.
pub struct Field {
    /// The centre of the first cell, which like all those on the rim only catches spill.
    origin: Point,
    per_unit: f64,
    width: usize,
    height: usize,
    cells: Vec<Cell>,
    shares: [Cell; 128],
}

/// The orientation bin of a direction.
#[inline(always)]
pub fn bin_of(direction: u8) -> usize {
    usize::from(direction.wrapping_add(4) & 127) / (128 / BINS)
}

impl Field {
    /// `width` × `height` empty cells of side `cell`, the first centred on `first`.
    pub fn new(first: Point, cell: f64, width: usize, height: usize) -> Self {
        let (width, height) = (width + 2, height + 2);
        let mut shares = [[0.0; GATHERED]; 128];
        for (direction, share) in shares.iter_mut().enumerate() {
            let (bin, part) = (direction / 16, (direction % 16) as f32 / 16.0);
            (share[bin], share[(bin + 1) % GATHERED]) = (1.0 - part, part);
        }
        let (origin, cells) =
            (first - Point::new(cell, cell), vec![[0.0; GATHERED]; width * height]);
        Self { origin, per_unit: 1.0 / cell, width, height, cells, shares }
    }

    /// The corners of the box in which edges count.
    pub fn bounds(&self) -> [Point; 2] {
        let last = Point::new((self.width - 1) as f64, (self.height - 1) as f64);
        [self.origin, self.origin + last / self.per_unit]
    }

    /// Adds a piece of edge whose normal has this `direction`. `amount` is its weighted length.
    #[inline(always)]
    pub fn add(&mut self, at: Point, direction: u8, amount: f32) {
        let at = (at - self.origin) * self.per_unit;
        let (x, y) = (at.re as f32, at.im as f32);
        let (column, row) = (x as u32 as usize, y as u32 as usize);
        if x < 0.0 || y < 0.0 || column + 1 >= self.width || row + 1 >= self.height {
            return;
        }
        let (right, down) = (x - column as f32, y - row as f32);
        let (share, amount) =
            (self.shares[usize::from(direction & 127)], amount * self.per_unit as f32);
        for (row, amount) in [(row, amount * (1.0 - down)), (row + 1, amount * down)] {
            let pair = &mut self.cells[row * self.width + column..][..2];
            for (cell, amount) in pair.iter_mut().zip([amount * (1.0 - right), amount * right]) {
                *cell = std::array::from_fn(|bin| cell[bin] + share[bin] * amount);
            }
        }
    }

    /// Writes each cell's answers at `out[row · PITCH + bin · STRIDE + column]`.
    pub fn write_answers(mut self, out: &mut [u8]) {
        dispatch!(crate::simd::level(), simd => write_answers(simd, &mut self, out));
    }
}

#[simd]
fn write_answers<S: Simd>(_: S, field: &mut Field, out: &mut [u8]) {
    let (width, height) = (field.width, field.height);

    for cell in &mut field.cells {
        let rest = FAINT + CROWDING * cell.iter().sum::<f32>();
        *cell = cell.map(|amount| amount / (amount + rest));
    }
    let mut columns = vec![[0.0; GATHERED]; width + 2 * SURROUNDINGS];
    let mut answers = vec![[0.0; GATHERED]; width];
    let mut planes = vec![0.0; (GATHERED + 1) * width];
    let per_cell = 1.0 / ((2 * SURROUNDINGS + 1) * (2 * SURROUNDINGS + 1)) as f32;
    for y in 1..height - 1 {
        columns.fill([0.0; GATHERED]);
        for near in y.saturating_sub(SURROUNDINGS)..height.min(y + SURROUNDINGS + 1) {
            let row = field.cells[near * width..][..width].as_flattened();
            for (sum, value) in columns[SURROUNDINGS..].as_flattened_mut().iter_mut().zip(row) {
                *sum += value;
            }
        }
        answers.copy_from_slice(&field.cells[y * width..][..width]);
        for near in 0..=2 * SURROUNDINGS {
            for (answer, sum) in
                answers.as_flattened_mut().iter_mut().zip(columns[near..].as_flattened())
            {
                *answer -= per_cell * sum;
            }
        }
        for (bin, plane) in planes.chunks_exact_mut(width).enumerate() {
            for (value, cell) in plane.iter_mut().zip(&answers) {
                *value = cell[bin % GATHERED];
            }
        }
        for bin in 0..BINS {
            let (lower, upper) =
                (&planes[bin / 2 * width + 1..], &planes[bin.div_ceil(2) * width + 1..]);
            // Between two gathered orientations, an edge has given each only half of itself.
            let gain = GAIN * if bin % 2 == 0 { 0.5 } else { 0.58 };
            let line = &mut out[(y - 1) * PITCH + bin * STRIDE..][..width - 2];
            for ((byte, lower), upper) in line.iter_mut().zip(lower).zip(upper) {
                let answer = (f32::from(NEUTRAL) + gain * (lower + upper)).clamp(0.0, 15.0);
                *byte = crate::image::Pixel::nearest(answer);
            }
        }
    }
}
