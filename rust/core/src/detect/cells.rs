//! What every method sees of an image: 32 numbers a cell.
//!
//! Channels 0 to 26 are Felzenszwalb's 18 signed and 9 unsigned orientations. His four energy
//! channels sum to what those already say, so 27 and 28 keep only their two contrasts. Channels
//! 29 to 31 are the cell's mean brightness, red against green, and yellow against blue.
//! A cell outside the image is all zeros.

use fearless_simd::{Simd, dispatch};
use fearless_simd_macros::simd;

use super::{Octaves, Window};
use crate::hog::{Cells, Config, Variant, interleave};
use crate::image::ImageView;
use crate::{Cancel, Result, ensure, parallel};

/// Numbers in a cell.
pub const CHANNELS: usize = 32;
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
pub(super) fn cells(
    image: ImageView<u8>,
    cell: usize,
    rim: usize,
    out: &mut [Cell],
    stride: usize,
) -> Result<()> {
    ensure!((2..=16).contains(&cell), "a cell has 2 to 16 pixels a side, not {cell}");
    let config = Config { cell, ..Config::new(Variant::Felzenszwalb) };
    let [rows, cols, _] = config.shape(image.width(), image.height())?;
    ensure!(2 * rim < rows.min(cols), "the rim leaves no cells");
    let mut sums = vec![0; image.width() * image.channels()];
    Cells::new(&config, image).describe(image, rim..rows - rim, &mut |y, hog| {
        let line = &mut out[(y - rim) * stride..][..cols - 2 * rim];
        dispatch!(crate::simd::level(), simd => {
            interleave(simd, hog, rim..cols - rim, line.as_flattened_mut(), CHANNELS);
            sum_rows(simd, image, y * cell..(y + 1) * cell, &mut sums);
            let sums = &sums[rim * cell * image.channels()..];
            add_contrasts_and_colours(simd, sums, [cell, image.channels()], line);
        });
    });
    Ok(())
}

#[simd]
fn sum_rows<S: Simd>(_: S, image: ImageView<u8>, rows: std::ops::Range<usize>, sums: &mut [u16]) {
    sums.fill(0);
    for y in rows {
        sums.iter_mut().zip(image.row(y)).for_each(|(sum, &sample)| *sum += u16::from(sample));
    }
}

/// Rewrites the channels after the orientations, which arrive holding the four energies.
#[simd]
fn add_contrasts_and_colours<S: Simd>(
    _: S,
    column_sums: &[u16],
    [cell, channels]: [usize; 2],
    out: &mut [Cell],
) {
    let share = 1.0 / (cell * cell) as f32;
    for (columns, out) in column_sums.chunks_exact(cell * channels).zip(out) {
        let (mut red, mut green, mut blue) = (0, 0, 0);
        if channels == 1 {
            red = columns.iter().sum();
            (green, blue) = (red, red);
        } else {
            for pixel in columns.as_chunks::<3>().0 {
                (red, green, blue) = (red + pixel[0], green + pixel[1], blue + pixel[2]);
            }
        }
        let (red, green, blue) = (f32::from(red), f32::from(green), f32::from(blue));
        let [.., upper_left, upper_right, lower_left, lower_right, _] = *out;
        out[27] = (upper_left + upper_right - lower_left - lower_right) / 2.0;
        out[28] = (upper_left - upper_right + lower_left - lower_right) / 2.0;
        out[29] = ((red + green + blue) * (share / 3.0) - 127.5) * BRIGHTNESS_GAIN;
        out[30] = (red - green) * (share * CHROMA_GAIN);
        out[31] = ((red + green) / 2.0 - blue) * (share * CHROMA_GAIN);
    }
}

/// The cells of each window, resampled from its image: `grid.rows × grid.cols` a window.
pub fn windows(places: &[(&Octaves, Window)], grid: Grid, cancel: &Cancel) -> Result<Vec<Cell>> {
    let Grid { rows, cols, cell, rim } = grid;
    let fits = |side: usize| (2..=256).contains(&side);
    ensure!(fits(rows) && fits(cols), "a window has 2 to 256 cells a side, not {rows}×{cols}");
    ensure!((2..=16).contains(&cell) && rim <= 8, "a cell has 2 to 16 pixels, and a rim 8 cells");
    let mut out = vec![[0.0; CHANNELS]; places.len() * rows * cols];
    let slots = places.iter().zip(out.chunks_mut(rows * cols));
    let outcomes = parallel::map(slots, |(&(octaves, window), out)| {
        cancel.check().and_then(|()| describe(octaves, window, grid, out))
    });
    outcomes.into_iter().collect::<Result<()>>().map(|()| out)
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
