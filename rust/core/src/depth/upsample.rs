//! Joint bilateral upsampling (Kopf et al., 2007) of a grid of depths to an image's pixels.
//!
//! A pixel mixes the four patches around it, each weighted by nearness and by likeness of colour.
//! What is mixed is inverse depth, which is linear across the image of a plane.

use fearless_simd::{Simd, dispatch, f32x8, prelude::*};
use fearless_simd_macros::simd;

use crate::image::ImageView;
use crate::{Cancel, Result, ensure, parallel};

/// The distance in RGB at which a patch's weight has fallen to a quarter.
const CONTRAST: f32 = 40.0;
const CHUNK_ROWS: usize = 32;
const LANES: usize = 8;

/// One patch for each of `LANES` pixels.
#[derive(Clone, Copy, Default)]
struct Patches {
    colour: [[f32; LANES]; 3],
    inverse_depth: [f32; LANES],
    nearness: [f32; LANES],
}

/// Fills `out` with a depth for each pixel of `image`, given positive `depths` and the `colours`
/// of the patches that tile it.
pub fn upsample(
    depths: &[f32],
    colours: ImageView<u8>,
    image: ImageView<u8>,
    out: &mut [f32],
    cancel: &Cancel,
) -> Result<()> {
    let (width, height) = (image.width(), image.height());
    let patches = colours.width() * colours.height();
    ensure!(patches > 0 && depths.len() == patches, "give one depth for each patch's colour");
    ensure!(out.len() == width * height, "the output has the wrong size");
    let columns: Vec<_> = (0..width).map(|x| between(x, width, colours.width())).collect();
    let blocks = width.div_ceil(LANES);
    let scratch = || Band {
        rows: [usize::MAX; 2],
        patches: std::array::from_fn(|_| vec![[Patches::default(); 2]; blocks]),
        planes: std::array::from_fn(|_| vec![0.0; blocks * LANES]),
    };
    parallel::for_chunks_with(out, CHUNK_ROWS * width, scratch, |band, chunk, out| {
        let lines = out.chunks_exact_mut(width).take_while(|_| !cancel.is_raised());
        for (y, out) in (chunk * CHUNK_ROWS..).zip(lines) {
            let (rows, below) = between(y, height, colours.height());
            band.move_to(rows, depths, colours, &columns);
            dispatch!(crate::simd::level(), simd => mix(simd, band, image.row(y), below, out));
        }
    });
    cancel.check()
}

/// The two patches whose centres enclose a pixel's, and the second one's share.
fn between(pixel: usize, pixels: usize, patches: usize) -> ([usize; 2], f32) {
    let place = ((pixel as f64 + 0.5) * patches as f64 / pixels as f64 - 0.5).max(0.0);
    let first = place as usize;
    ([first, (first + 1).min(patches - 1)], (place - first as f64) as f32)
}

/// Two rows of patches, laid out beside the pixels that lie between them.
struct Band {
    rows: [usize; 2],
    /// For the upper and the lower row: the left and right patch of each pixel.
    patches: [Vec<[Patches; 2]>; 2],
    /// Red, green and blue of one row of pixels; red is overwritten by the answer.
    planes: [Vec<f32>; 3],
}

impl Band {
    fn move_to(
        &mut self,
        rows: [usize; 2],
        depths: &[f32],
        colours: ImageView<u8>,
        columns: &[([usize; 2], f32)],
    ) {
        if rows[0] != self.rows[0] && rows[0] == self.rows[1] {
            self.rows.reverse();
            self.patches.reverse();
        }
        for side in (0..2).filter(|&side| rows[side] != self.rows[side]) {
            let samples = colours.row(rows[side]).chunks_exact(colours.channels());
            let row: Vec<[f32; 4]> = (samples.zip(&depths[rows[side] * colours.width()..]))
                .map(|(rgb, depth)| {
                    let [red, green, blue] = [0, 1, 2].map(|c| f32::from(rgb[c % rgb.len()]));
                    [red, green, blue, 1.0 / depth]
                })
                .collect();
            for (block, columns) in self.patches[side].iter_mut().zip(columns.chunks(LANES)) {
                for (lane, &(pair, right)) in columns.iter().enumerate() {
                    for (end, patches) in block.iter_mut().enumerate() {
                        let [red, green, blue, inverse_depth] = row[pair[end]];
                        patches.colour[0][lane] = red;
                        patches.colour[1][lane] = green;
                        patches.colour[2][lane] = blue;
                        patches.inverse_depth[lane] = inverse_depth;
                        patches.nearness[lane] = [1.0 - right, right][end];
                    }
                }
            }
        }
        self.rows = rows;
    }
}

#[simd]
fn mix<S: Simd>(simd: S, band: &mut Band, samples: &[u8], below: f32, out: &mut [f32]) {
    let [reds, greens, blues] = &mut band.planes;
    let planes = reds.iter_mut().zip(greens.iter_mut()).zip(blues.iter_mut());
    if samples.len() == out.len() {
        for (((r, g), b), &grey) in planes.zip(samples) {
            [*r, *g, *b] = [grey.into(); 3];
        }
    } else {
        for (((r, g), b), &[red, green, blue]) in planes.zip(samples.as_chunks::<3>().0) {
            [*r, *g, *b] = [red.into(), green.into(), blue.into()];
        }
    }
    for (block, (upper, lower)) in band.patches[0].iter().zip(&band.patches[1]).enumerate() {
        let lanes = block * LANES..(block + 1) * LANES;
        let pixel = [&reds[lanes.clone()], &greens[lanes.clone()], &blues[lanes.clone()]];
        let [mut weights, mut sum] = [f32x8::splat(simd, 0.0); 2];
        for (pair, share) in [(upper, 1.0 - below), (lower, below)] {
            for patches in pair {
                let mut unlikeness = f32x8::splat(simd, CONTRAST * CONTRAST);
                for (own, other) in pixel.iter().zip(&patches.colour) {
                    let step = f32x8::from_slice(simd, own) - f32x8::from_slice(simd, other);
                    unlikeness = step.mul_add(step, unlikeness);
                }
                let nearness = f32x8::from_slice(simd, &patches.nearness) * share;
                let weight = nearness / (unlikeness * unlikeness);
                weights += weight;
                sum = weight.mul_add(f32x8::from_slice(simd, &patches.inverse_depth), sum);
            }
        }
        (weights / sum).store_slice(&mut reds[lanes]);
    }
    out.copy_from_slice(&reds[..out.len()]);
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_step_in_depth_moves_to_the_step_in_colour() {
        let pixels: Vec<u8> = (0..20).map(|x| if x < 8 { 0 } else { 255 }).collect();
        let image = ImageView::new(&pixels, 20, 1, 1).unwrap();
        let colours = ImageView::new(&[0, 255], 2, 1, 1).unwrap();
        let mut out = [0.0; 20];
        upsample(&[1.0, 3.0], colours, image, &mut out, &Cancel::default()).unwrap();
        for (depth, pixel) in out.into_iter().zip(pixels) {
            assert!((depth - if pixel == 0 { 1.0 } else { 3.0 }).abs() < 0.01);
        }
    }
}
