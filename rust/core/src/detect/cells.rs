//! What every method sees of an image: 32 numbers a cell.
//!
//! Channels 0 to 26 are Felzenszwalb's 18 signed and 9 unsigned orientations. His four energy
//! channels sum to what those already say, so 27 and 28 keep only their two contrasts. Channels
//! 29 to 31 are the cell's mean brightness, red against green, and yellow against blue.
//! A cell outside the image is all zeros.

use fearless_simd::{Simd, dispatch};
use fearless_simd_macros::simd;

use super::{Octaves, Window};
use crate::hog::{Config, Variant, planes};
use crate::image::ImageView;
use crate::{Cancel, Result, ensure, parallel};

/// Numbers in a cell.
pub const CHANNELS: usize = 32;
const ORIENTATIONS: usize = 27;
/// These bring the colour channels to about the spread of the others.
const BRIGHTNESS_GAIN: f32 = 0.6 / 255.0;
const CHROMA_GAIN: f32 = 2.0 / 255.0;

/// The features of one cell.
pub type Cell = [f32; CHANNELS];

/// How a window is cut into cells.
#[derive(Debug, Clone, Copy)]
pub struct Grid {
    /// Cells down.
    pub rows: usize,
    /// Cells across.
    pub cols: usize,
    /// Pixels along a cell's side, after resampling.
    pub cell: usize,
    /// Cells computed on each side and then dropped, so that the outer ones have true neighbours.
    pub rim: usize,
}

/// Writes the cells of `image`, less `rim` on each side, into `out`, whose rows are `stride` apart.
pub fn cells(
    image: ImageView<u8>,
    cell: usize,
    rim: usize,
    out: &mut [Cell],
    stride: usize,
) -> Result<()> {
    ensure!((2..=16).contains(&cell), "a cell has 2 to 16 pixels a side, not {cell}");
    let hog = planes(image, &Config { cell, ..Config::new(Variant::Felzenszwalb) })?;
    let (rows, cols) = (image.height() / cell, image.width() / cell);
    let mut sums = vec![0; image.width() * image.channels()];
    let mut extra = vec![0.0; (CHANNELS - ORIENTATIONS) * cols];
    for (y, line) in (rim..rows - rim).zip(out.chunks_mut(stride)) {
        let energy = [0, 1, 2, 3].map(|block| &hog.row(ORIENTATIONS + block, y)[..cols]);
        let (contrast, colour) = extra.split_at_mut(2 * cols);
        dispatch!(crate::simd::level(), simd => {
            contrasts(simd, energy, contrast);
            mean_colours(simd, image, y * cell..(y + 1) * cell, &mut sums, colour);
        });
        let sources = std::array::from_fn(|channel| match channel.checked_sub(ORIENTATIONS) {
            None => &hog.row(channel, y)[rim..cols - rim],
            Some(index) => &extra[index * cols..][rim..cols - rim],
        });
        dispatch!(crate::simd::level(), simd => interleave(simd, &sources, line));
    }
    Ok(())
}

#[simd]
fn contrasts<S: Simd>(_: S, [a, b, c, d]: [&[f32]; 4], out: &mut [f32]) {
    let (first, second) = out.split_at_mut(a.len());
    for x in 0..a.len() {
        first[x] = (a[x] + b[x] - c[x] - d[x]) / 2.0;
        second[x] = (a[x] - b[x] + c[x] - d[x]) / 2.0;
    }
}

#[simd]
fn mean_colours<S: Simd>(
    _: S,
    image: ImageView<u8>,
    rows: std::ops::Range<usize>,
    sums: &mut [u16],
    out: &mut [f32],
) {
    let (cell, channels, cols) = (rows.len(), image.channels(), out.len() / 3);
    sums.fill(0);
    for y in rows {
        sums.iter_mut().zip(image.row(y)).for_each(|(sum, &sample)| *sum += u16::from(sample));
    }
    let share = 1.0 / (cell * cell) as f32;
    for (x, columns) in sums.chunks_exact(cell * channels).enumerate() {
        let [red, green, blue] = if channels == 1 {
            [columns.iter().sum(); 3]
        } else {
            let pixels = columns.as_chunks::<3>().0.iter();
            pixels.fold([0; 3], |sum, pixel| [0, 1, 2].map(|index| sum[index] + pixel[index]))
        }
        .map(|sum: u16| f32::from(sum) * share);
        out[x] = ((red + green + blue) / 3.0 - 127.5) * BRIGHTNESS_GAIN;
        out[cols + x] = (red - green) * CHROMA_GAIN;
        out[2 * cols + x] = ((red + green) / 2.0 - blue) * CHROMA_GAIN;
    }
}

/// Planes to cells, by transposing blocks of four channels and four cells.
#[simd]
fn interleave<S: Simd>(simd: S, sources: &[&[f32]; CHANNELS], out: &mut [Cell]) {
    use fearless_simd::{f32x4, prelude::*};
    let count = sources[0].len();
    let (blocks, rest) = out[..count].as_chunks_mut::<4>();
    for (group, planes) in sources.as_chunks::<4>().0.iter().enumerate() {
        let quads = planes.map(|plane| &plane.as_chunks::<4>().0[..blocks.len()]);
        for (x, block) in blocks.iter_mut().enumerate() {
            let load = |plane: usize| f32x4::load_array(simd, quads[plane][x]);
            let (low, high) = (load(0).interleave(load(2)), load(1).interleave(load(3)));
            let (left, right) = (low.0.interleave(high.0), low.1.interleave(high.1));
            for (cell, values) in block.iter_mut().zip([left.0, left.1, right.0, right.1]) {
                values.store_slice(&mut cell[4 * group..][..4]);
            }
        }
    }
    for (cell, x) in rest.iter_mut().zip(count / 4 * 4..) {
        cell.iter_mut().zip(sources).for_each(|(value, plane)| *value = plane[x]);
    }
}

/// The cells of each window, resampled from its image: `grid.rows × grid.cols` a window.
pub fn windows(places: &[(&Octaves, Window)], grid: Grid, cancel: &Cancel) -> Result<Vec<Cell>> {
    let Grid { rows, cols, cell, rim } = grid;
    let fits = |side: usize| (2..=256).contains(&side);
    ensure!(fits(rows) && fits(cols), "a window has 2 to 256 cells a side, not {rows}×{cols}");
    ensure!((2..=16).contains(&cell) && rim <= 8, "a cell has 2 to 16 pixels, and a rim 8 cells");
    let mut out = vec![[0.0; CHANNELS]; places.len() * rows * cols];
    let failure = std::sync::OnceLock::new();
    parallel::for_chunks(&mut out, rows * cols, |index, out| {
        let (octaves, window) = places[index];
        let mut describe = || parallel::serial(|| describe(octaves, window, grid, out));
        if let Err(error) = cancel.check().and_then(|()| describe()) {
            failure.get_or_init(|| error);
        }
    });
    failure.into_inner().map_or(Ok(out), Err)
}

fn describe(octaves: &Octaves, window: Window, grid: Grid, out: &mut [Cell]) -> Result<()> {
    let Grid { rows, cols, cell, rim } = grid;
    let [x, y, top_x, top_y, left_x, left_y] = window;
    let (all_rows, all_cols) = (rows + 2 * rim, cols + 2 * rim);
    let (wider, taller) = (all_cols as f32 / cols as f32, all_rows as f32 / rows as f32);
    let with_rim = [x, y, top_x * wider, top_y * wider, left_x * taller, left_y * taller];
    let pixels = octaves.sample(with_rim, all_cols * cell, all_rows * cell);
    cells(pixels.view(), cell, rim, out, cols)?;

    let [width, height] = octaves.size().map(|length| length as f32);
    for (row, line) in out.chunks_exact_mut(cols).enumerate() {
        let down = (row as f32 + 0.5) / rows as f32 - 0.5;
        for (col, features) in line.iter_mut().enumerate() {
            let across = (col as f32 + 0.5) / cols as f32 - 0.5;
            let centre = [x + across * top_x + down * left_x, y + across * top_y + down * left_y];
            if !((0.0..width).contains(&centre[0]) && (0.0..height).contains(&centre[1])) {
                features.fill(0.0);
            }
        }
    }
    Ok(())
}
