//! The paper's equation 1: the sums of `|F|` and `F²` over each patch.

use std::ops::Range;

use fearless_simd::{Simd, dispatch};
use fearless_simd_macros::simd;

use super::bank::{self, ColumnSums, FILTERS, MARGIN, Row, TILE};
use crate::image::{ImageView, LUMA, Pixel};
use crate::{Cancel, Result, ensure, parallel};

/// Rows in a tile, which keeps its planes in the cache however tall a patch is.
const TILE_ROWS: usize = 64;
/// JPEG's full-range chroma is `128 + gain × (blue or red − luma)`.
const CHROMA_GAINS: [f32; 2] = [0.5 / (1.0 - LUMA[2]), 0.5 / (1.0 - LUMA[0])];

/// Patches that tile an image: of `n` along `length` pixels, patch `i` starts at `⌊i·length/n⌋`.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Grid {
    /// Patches from top to bottom.
    pub rows: usize,
    /// Patches from left to right.
    pub columns: usize,
}

/// `(rows, columns, 2, filters)`: `Σ|F|` of each filter, then `ΣF²`. The image's border repeats.
///
/// Only the listed filters, and the colour planes that they read, are computed.
pub fn patch_energies<P: Pixel>(
    image: ImageView<P>,
    grid: Grid,
    filters: &[usize],
    cancel: &Cancel,
) -> Result<Vec<f32>> {
    let (Grid { rows, columns }, width, height) = (grid, image.width(), image.height());
    ensure!(rows > 0 && columns > 0, "the grid needs at least one row and one column");
    ensure!(
        rows <= height && columns <= width,
        "an image of {width}×{height} pixels is too small for {rows} rows of {columns} patches: \
         give one of at least {columns}×{rows}, or a coarser grid"
    );
    ensure!(
        (1..=FILTERS).contains(&filters.len()) && filters.iter().all(|&filter| filter < FILTERS),
        "give 1 to {FILTERS} filters, numbered from 0 to {}",
        FILTERS - 1
    );
    let chroma = filters.iter().any(|&filter| bank::plane_of(filter) > 0);
    let patch_of: Vec<usize> = (0..width).map(|x| ((x + 1) * columns - 1) / width).collect();
    let channels = 2 * filters.len();
    let mut energies = vec![0.0; rows * columns * channels];
    let tallest = height.div_ceil(rows).min(TILE_ROWS) + 2 * MARGIN;
    let scratch = || Tile {
        planes: std::array::from_fn(|_| vec![[0.0; _]; tallest]),
        sums: vec![[[0.0; TILE]; 2]; filters.len()],
    };
    parallel::for_chunks_with(&mut energies, columns * channels, scratch, |tile, row, patches| {
        for ys in pieces(row * height / rows..(row + 1) * height / rows, TILE_ROWS) {
            for xs in pieces(0..width, TILE).take_while(|_| !cancel.is_raised()) {
                dispatch!(crate::simd::level(), simd => {
                    tile.convert(simd, image, &xs, &ys, chroma);
                    tile.filter(simd, filters, xs.len(), ys.len());
                });
                tile.add_to_patches(&patch_of[xs], patches);
            }
        }
    });
    cancel.check().map(|()| energies)
}

fn pieces(whole: Range<usize>, length: usize) -> impl Iterator<Item = Range<usize>> {
    whole.clone().step_by(length).map(move |start| start..whole.end.min(start + length))
}

/// A piece of the image in Y, Cb and Cr, and each filter's sums down its columns.
struct Tile {
    planes: [Vec<Row>; 3],
    sums: Vec<ColumnSums>,
}

impl Tile {
    #[inline(always)]
    fn convert<S: Simd, P: Pixel>(
        &mut self,
        simd: S,
        image: ImageView<P>,
        xs: &Range<usize>,
        ys: &Range<usize>,
        chroma: bool,
    ) {
        let (left, right) = (xs.start.saturating_sub(MARGIN), image.width().min(xs.end + MARGIN));
        let inside = left + MARGIN - xs.start..right + MARGIN - xs.start;
        let [luma, blue, red] = &mut self.planes;
        for index in 0..ys.len() + 2 * MARGIN {
            let y = (ys.start + index).saturating_sub(MARGIN).min(image.height() - 1);
            let samples = &image.row(y)[left * image.channels()..right * image.channels()];
            let mut rows = [&mut luma[index], &mut blue[index], &mut red[index]];
            to_planes(simd, samples, rows.each_mut().map(|row| &mut row[inside.clone()]), chroma);
            for row in rows {
                let (first, last) = (row[inside.start], row[inside.end - 1]);
                row[..inside.start].fill(first);
                row[inside.end..][..MARGIN].fill(last);
            }
        }
    }

    #[inline(always)]
    fn filter<S: Simd>(&mut self, simd: S, filters: &[usize], width: usize, height: usize) {
        for (&filter, sums) in filters.iter().zip(&mut self.sums) {
            let rows = &self.planes[bank::plane_of(filter)][..height + 2 * MARGIN];
            bank::sum_columns(simd, filter, rows, width, sums);
        }
    }

    fn add_to_patches(&self, patch_of: &[usize], patches: &mut [f32]) {
        let filters = self.sums.len();
        let mut start = 0;
        for run in patch_of.chunk_by(|a, b| a == b) {
            let columns = start..start + run.len();
            let (absolute, squared) =
                patches[run[0] * 2 * filters..][..2 * filters].split_at_mut(filters);
            for ((sums, absolute), squared) in self.sums.iter().zip(absolute).zip(squared) {
                for (a, s) in sums[0][columns.clone()].iter().zip(&sums[1][columns.clone()]) {
                    *absolute += a;
                    *squared += s;
                }
            }
            start = columns.end;
        }
    }
}

#[simd]
fn to_planes<S: Simd, P: Pixel>(_: S, samples: &[P], planes: [&mut [f32]; 3], chroma: bool) {
    let [luma, blue, red] = planes;
    if samples.len() == luma.len() {
        luma.iter_mut().zip(samples).for_each(|(y, &grey)| *y = grey.into());
        blue.fill(128.0);
        red.fill(128.0);
        return;
    }
    // Written about green, so that a grey pixel's luma is exact and its chroma exactly neutral.
    let luma_of = |[r, g, b]: [f32; 3]| g + LUMA[0] * (r - g) + LUMA[2] * (b - g);
    let pixels = samples.as_chunks::<3>().0.iter().map(|&[r, g, b]| [r.into(), g.into(), b.into()]);
    if chroma {
        for (((pixel, y), cb), cr) in pixels.zip(luma).zip(blue).zip(red) {
            *y = luma_of(pixel);
            *cb = 128.0 + CHROMA_GAINS[0] * (pixel[2] - *y);
            *cr = 128.0 + CHROMA_GAINS[1] * (pixel[0] - *y);
        }
    } else {
        pixels.zip(luma).for_each(|(pixel, y)| *y = luma_of(pixel));
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    proptest! {
        #[test]
        fn patches_add_up_to_the_whole_image(
            width in 1..300usize, height in 1..80usize, rows in 1..9usize, columns in 1..9usize,
        ) {
            let mut random = fastrand::Rng::with_seed(0);
            let pixels: Vec<u8> = (0..width * height * 3).map(|_| random.u8(..)).collect();
            let image = ImageView::new(&pixels, width, height, 3).unwrap();
            let energies = |rows, columns| {
                patch_energies(image, Grid { rows, columns }, &[2, 10, 16], &Cancel::default())
            };
            let patches = energies(rows, columns);
            prop_assert_eq!(patches.is_ok(), rows <= height && columns <= width);
            if let Ok(patches) = patches {
                for (channel, whole) in energies(1, 1).unwrap().into_iter().enumerate() {
                    let sum: f32 = patches[channel..].iter().step_by(6).sum();
                    prop_assert!((sum - whole).abs() <= 1e-4 * whole);
                }
            }
        }
    }
}
