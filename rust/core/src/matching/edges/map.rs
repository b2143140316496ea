//! Thin edges with their direction, strength and sub-pixel position.
//!
//! An edge is a maximum of the gradient's magnitude along the nearer image axis, placed by a
//! parabola through three magnitudes on that axis (Devernay, 1995).

use fearless_simd::prelude::*;
use fearless_simd::{dispatch, u8x32};
use fearless_simd_macros::simd;

use super::gradient::{GAIN, GradientRow, gradient};
use crate::image::ImageView;
use crate::matching::geometry::Point;
use crate::parallel;

/// Empty columns between rows, and empty rows above and below, so that a window or a neighbour
/// never needs a test of the border.
pub(super) const PAD: usize = 16;
const STRIP_ROWS: usize = 64;

const OFFSET_STEPS: f32 = 126.0;

/// Three planes of one layout. A strength of zero means no edge.
pub struct EdgeMap {
    pub width: usize,
    pub height: usize,
    /// Where the gradient points, in 256ths of a turn.
    pub(super) directions: Vec<u8>,
    /// Eight steps for each doubling of contrast: see [`contrast_of`].
    pub(super) strengths: Vec<u8>,
    /// The low bit is set if the offset runs along y; the rest is the signed offset.
    pub(super) offsets: Vec<u8>,
}

/// From a pixel's centre to its edge.
#[inline(always)]
pub(super) fn decode_offset(code: u8) -> [f32; 2] {
    let offset = f32::from(code as i8 >> 1) * (1.0 / OFFSET_STEPS);
    if code & 1 == 0 { [offset, 0.0] } else { [0.0, offset] }
}

/// The height in grey levels of a sharp step of this strength.
#[inline(always)]
pub fn contrast_of(strength: u8) -> f32 {
    f32::from_bits((u32::from(strength) + (127 << 3)) << 20)
}

/// The faintest contrast that stands out from the image's noise.
pub fn least_contrast(image: ImageView<u8>) -> f32 {
    let (width, height, channels) = (image.width(), image.height(), image.channels());
    let step = ((width * height / 1500).isqrt()).max(1);
    // A 2×2 checker is blind to ramps and upright edges, and answers to noise with twice its σ.
    let mut answers: Vec<i32> = Vec::new();
    for y in (1..height).step_by(step) {
        let (above, below) = (image.row(y - 1), image.row(y));
        answers.extend((channels..width * channels).step_by(step * channels).map(|x| {
            let rise = |row: &[u8]| i32::from(row[x]) - i32::from(row[x - channels]);
            (rise(above) - rise(below)).abs()
        }));
    }
    let middle = answers.len() / 2;
    let median = if middle == 0 { 0 } else { *answers.select_nth_unstable(middle).1 };
    (1.2 * median as f32).clamp(3.0, 40.0)
}

impl EdgeMap {
    /// The edges of the whole image whose contrast is at least `contrast`.
    pub fn new(image: ImageView<u8>, contrast: f32) -> Self {
        Self::of_region(image, [0, 0, image.width(), image.height()], contrast)
    }

    /// The edges of the box `left, top, right, bottom`, as if it were the whole image.
    pub fn of_region(image: ImageView<u8>, region: [usize; 4], contrast: f32) -> Self {
        let (width, height) = (region[2] - region[0], region[3] - region[1]);
        let stride = width + PAD;
        let plane = || vec![0; (height + 2 * PAD) * stride + PAD];
        let mut planes = [plane(), plane(), plane()];
        if width > 0 {
            let [directions, strengths, offsets] = planes.each_mut().map(|plane| {
                plane[PAD * stride..][..height * stride].chunks_mut(STRIP_ROWS * stride)
            });
            let strips = directions.zip(strengths).zip(offsets).map(|((a, b), c)| [a, b, c]);
            parallel::map(strips.enumerate(), |(index, mut strip)| {
                let (first, least) = (index * STRIP_ROWS, contrast.max(1.2) * GAIN);
                dispatch!(crate::simd::level(), simd => fill_strip(simd, image, region, first, least, &mut strip));
            });
        }
        let [directions, strengths, offsets] = planes;
        Self { width, height, directions, strengths, offsets }
    }

    #[inline(always)]
    pub(super) fn stride(&self) -> usize {
        self.width + PAD
    }

    #[inline(always)]
    pub(super) fn index(&self, x: usize, y: usize) -> usize {
        (y + PAD) * self.stride() + x
    }

    /// Where the edge in this pixel really is.
    #[inline(always)]
    pub(super) fn position(&self, x: usize, y: usize) -> Point {
        let [right, down] = decode_offset(self.offsets[self.index(x, y)]).map(f64::from);
        Point::new(f64::from(x as i32) + right, f64::from(y as i32) + down)
    }

    /// Calls `visit(x, y, direction, strength)` for each edge in the box, row by row.
    #[inline(always)]
    pub fn for_each(&self, region: [usize; 4], mut visit: impl FnMut(usize, usize, u8, u8)) {
        let [left, top, right, bottom] = region;
        dispatch!(crate::simd::level(), simd => {
            for y in top..bottom {
                for start in (left..right).step_by(32) {
                    let index = self.index(start, y);
                    let strengths = u8x32::from_slice(simd, &self.strengths[index..][..32]);
                    let inside = (1u64 << (right - start).min(32)) - 1;
                    let mut edges = !strengths.simd_eq(0).to_bitmask() & inside;
                    while edges != 0 {
                        let lane = edges.trailing_zeros() as usize;
                        let at = index + lane;
                        visit(start + lane, y, self.directions[at], self.strengths[at]);
                        edges &= edges - 1;
                    }
                }
            }
        });
    }
}

#[simd]
fn fill_strip<S: Simd>(
    _: S,
    image: ImageView<u8>,
    region: [usize; 4],
    first: usize,
    least: f32,
    [directions, strengths, offsets]: &mut [&mut [u8]; 3],
) {
    let width = region[2] - region[0];
    let stride = width + PAD;
    let mut scratch = [(); 4].map(|()| vec![0; (width + 4) * image.channels()]);
    let mut rows = [(); 3].map(|()| GradientRow {
        x: vec![0; width],
        y: vec![0; width],
        magnitude: vec![0.0; width + 2],
    });
    for step in 0..directions.len() / stride + 2 {
        rows.rotate_left(1);
        let y = (region[1] + first + step).saturating_sub(1).clamp(region[1], region[3] - 1);
        gradient(image, region, y, &mut scratch, &mut rows[2]);
        if let Some(row) = step.checked_sub(2) {
            let span = row * stride..row * stride + width;
            let (directions, strengths) =
                (&mut directions[span.clone()], &mut strengths[span.clone()]);
            thin(&rows, least, directions, strengths, &mut offsets[span]);
        }
    }
}

/// The low byte of the nearest integer. Unlike `as`, this vectorises.
#[inline(always)]
fn low_byte(value: f32) -> u32 {
    (value + 12_582_912.0).to_bits() & 0xff
}

#[inline(always)]
fn thin(
    [above, row, below]: &[GradientRow; 3],
    least: f32,
    directions: &mut [u8],
    strengths: &mut [u8],
    offsets: &mut [u8],
) {
    let count = directions.len();
    let (strengths, offsets) = (&mut strengths[..count], &mut offsets[..count]);
    let (xs, ys) = (&row.x[..count], &row.y[..count]);
    let (up, down) = (&above.magnitude[1..][..count], &below.magnitude[1..][..count]);
    let (left, here, right) =
        (&row.magnitude[..count], &row.magnitude[1..][..count], &row.magnitude[2..][..count]);
    for i in 0..count {
        let (x, y, magnitude) = (f32::from(xs[i]), f32::from(ys[i]), here[i]);
        let (up, down, left, right) = (up[i], down[i], left[i], right[i]);
        let steep = y.abs() > x.abs();
        let (before, after) = if steep { (up, down) } else { (left, right) };
        let is_edge = (magnitude > before) & (magnitude >= after) & (magnitude >= least);

        let (small, large) = if steep { (x.abs(), y.abs()) } else { (y.abs(), x.abs()) };
        let slope = small / (large + 1e-3);
        // The arctangent on 0 to 1, to a quarter of a degree.
        let turn = slope * (43.12 - 11.12 * slope);
        let turn = if steep { 64.0 - turn } else { turn };
        let turn = if x < 0.0 { 128.0 - turn } else { turn };
        directions[i] = low_byte(turn.copysign(y)) as u8;

        let strength = ((magnitude * (1.0 / GAIN)).to_bits() >> 20).wrapping_sub(127 << 3);
        strengths[i] = if is_edge { strength } else { 0 } as u8;
        let offset = 0.5 * OFFSET_STEPS * (after - before) / (2.0 * magnitude - before - after);
        offsets[i] = (low_byte(offset) << 1 | u32::from(steep)) as u8;
    }
}
