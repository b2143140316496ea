//! The paper's figure 3: each patch with its four neighbours, at three scales.

use super::{Grid, patch_energies};
use crate::image::{ImageView, Pixel};
use crate::{Cancel, Result, ensure, parallel};

/// Three scales of five places: the patch, and those above, below, left and right of it.
pub const NEIGHBOURHOODS: usize = 15;

/// Fills `features`, `(rows, columns, 3 scales, 5 places, 2, filters)`, from [`patch_energies`].
///
/// A patch at scale `s` is the sum of `s × s` patches, and its neighbours lie `s` patches away.
/// Past the border, the outermost patches of each scale repeat.
pub fn patch_features<P: Pixel>(
    image: ImageView<P>,
    grid: Grid,
    filters: &[usize],
    features: &mut [f32],
    cancel: &Cancel,
) -> Result<()> {
    let fine = patch_energies(image, grid, filters, cancel)?;
    ensure!(features.len() == NEIGHBOURHOODS * fine.len(), "the output has the wrong size");
    let channels = 2 * filters.len();
    let fine = Patches { values: fine, grid, channels, scale: 1 };
    let middle = fine.coarser();
    let coarse = middle.coarser();
    let length = NEIGHBOURHOODS * channels;
    parallel::for_chunks(features, grid.columns * length, |row, out| {
        for (column, out) in out.chunks_exact_mut(length).enumerate() {
            let mut slots = out.chunks_exact_mut(channels);
            for patches in [&fine, &middle, &coarse] {
                for (place, slot) in
                    [(0, 0), (-1, 0), (1, 0), (0, -1), (0, 1)].into_iter().zip(&mut slots)
                {
                    slot.copy_from_slice(patches.beside(row, column, place));
                }
            }
        }
    });
    Ok(())
}

struct Patches {
    values: Vec<f32>,
    grid: Grid,
    channels: usize,
    scale: isize,
}

impl Patches {
    fn beside(&self, row: usize, column: usize, (down, right): (isize, isize)) -> &[f32] {
        let row = row.saturating_add_signed(down * self.scale).min(self.grid.rows - 1);
        let column = column.saturating_add_signed(right * self.scale).min(self.grid.columns - 1);
        &self.values[(row * self.grid.columns + column) * self.channels..][..self.channels]
    }

    fn coarser(&self) -> Self {
        Self { scale: 3 * self.scale, ..self.sum_of_three((1, 0)).sum_of_three((0, 1)) }
    }

    fn sum_of_three(&self, (down, right): (isize, isize)) -> Self {
        let mut values = vec![0.0; self.values.len()];
        parallel::for_chunks(&mut values, self.grid.columns * self.channels, |row, out| {
            for (column, sums) in out.chunks_exact_mut(self.channels).enumerate() {
                let [before, here, after] =
                    [-1, 0, 1].map(|step| self.beside(row, column, (step * down, step * right)));
                for (((sum, a), b), c) in sums.iter_mut().zip(before).zip(here).zip(after) {
                    *sum = a + b + c;
                }
            }
        });
        Self { values, ..*self }
    }
}
