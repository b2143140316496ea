//! An image and its halvings, so that any region can be resampled at a cost set by the output.

use crate::Result;
use crate::image::{Image, ImageView, resize, resize_region};

/// A parallelogram of an image: its centre `x, y`, its top edge `dx, dy` and its left edge `dx, dy`.
/// A negative edge mirrors the window.
pub type Window = [f32; 6];

/// Bilinear samples further apart than this many pixels would alias.
const WIDEST_STRIDE: f32 = 1.5;

/// An image at full size, half size, and so on. Coordinates always refer to the full size.
#[derive(Debug, Clone)]
pub struct Octaves {
    levels: Vec<Image<u8>>,
    width: usize,
    height: usize,
}

impl Octaves {
    /// Keeps only the levels that samples `finest` or more pixels apart would read.
    pub fn new(image: ImageView<u8>, finest: f32) -> Result<Self> {
        let (width, height) = (image.width(), image.height());
        crate::ensure!(width > 0 && height > 0, "the image has no pixels");
        let mut shrink = 1;
        while finest >= WIDEST_STRIDE * shrink as f32 && shrink < width.max(height) {
            shrink *= 2;
        }
        let mut levels = vec![resize(image, width.div_ceil(shrink), height.div_ceil(shrink))?];
        loop {
            let last = levels[levels.len() - 1].view();
            if last.width().max(last.height()) < 64 {
                return Ok(Self { levels, width, height });
            }
            levels.push(resize(last, last.width().div_ceil(2), last.height().div_ceil(2))?);
        }
    }

    /// Width and height at full size.
    pub fn size(&self) -> [usize; 2] {
        [self.width, self.height]
    }

    /// The memory that the pixels take.
    pub fn bytes(&self) -> usize {
        self.levels.iter().map(|level| level.view().data().len()).sum()
    }

    /// Rows `rows` of the whole image resized to `width` × `height`.
    pub(super) fn band(
        &self,
        [width, height]: [usize; 2],
        rows: std::ops::Range<usize>,
    ) -> Result<Image<u8>> {
        let mut views = self.levels.iter().map(Image::view);
        let large_enough = views.rfind(|level| 20 * level.width() >= 19 * width);
        let source = large_enough.unwrap_or(self.levels[0].view());
        let edge = |row: usize| (row * source.height()) as f64 / height as f64;
        let region = [0.0, edge(rows.start), source.width() as f64, edge(rows.end)];
        resize_region(source, region, width, rows.len())
    }

    /// The window at `width` × `height`. Beyond the image, its border pixels repeat.
    pub fn sample(&self, window: Window, width: usize, height: usize) -> Image<u8> {
        let [x, y, top_x, top_y, left_x, left_y] = window;
        let stride = ((top_x * left_y - top_y * left_x).abs() / (width * height) as f32).sqrt();
        let mut views = self.levels.iter().map(Image::view);
        let source = views
            .find(|level| stride * (level.width() as f32) < WIDEST_STRIDE * self.width as f32)
            .unwrap_or(self.levels[self.levels.len() - 1].view());

        let zoom_x = source.width() as f64 / self.width as f64;
        let zoom_y = source.height() as f64 / self.height as f64;
        let zoomed = |x: f32, y: f32| [f64::from(x) * zoom_x, f64::from(y) * zoom_y];
        let across = zoomed(top_x, top_y).map(|length| length / width as f64);
        let down = zoomed(left_x, left_y).map(|length| length / height as f64);
        let corner = zoomed(x - (top_x + left_x) / 2.0, y - (top_y + left_y) / 2.0);

        let mut out = Image::zeros(width, height, source.channels());
        let sample_row = if source.channels() == 1 { sample_row::<1> } else { sample_row::<3> };
        for (row, line) in out.data_mut().chunks_exact_mut(width * source.channels()).enumerate() {
            let start =
                [0, 1].map(|i| corner[i] + across[i] / 2.0 + down[i] * (row as f64 + 0.5) - 0.5);
            sample_row(source, start, across, line);
        }
        out
    }
}

/// Bilinear samples along a line, in 16.16 fixed point.
fn sample_row<const N: usize>(
    source: ImageView<u8>,
    start: [f64; 2],
    step: [f64; 2],
    out: &mut [u8],
) {
    // All samples of a pixel share one integer, 16 bits each, so one product weighs them all.
    const LOW_BYTES: u64 = 0x00ff_00ff_00ff_00ff;
    const HALVES: u64 = 0x0080_0080_0080_0080;
    let mix =
        |a: u64, b: u64, share: u64| (a * (256 - share) + b * share + HALVES) >> 8 & LOW_BYTES;
    let fixed = |value: f64| (value.clamp(-1e9, 1e9) * 65536.0) as i64;
    let ([mut x, mut y], [step_x, step_y]) = (start.map(fixed), step.map(fixed));
    let (data, width, height) = (source.data(), source.width(), source.height());
    let spread = |at: usize| {
        if N == 1 {
            return u64::from(data[at]);
        }
        // One load fetches a pixel and a spare byte, except at the very end of the image.
        let bytes = match data[at * N..].first_chunk::<4>() {
            Some(&bytes) => bytes,
            None => [data[at * N], data[at * N + 1], data[at * N + 2], 0],
        };
        let packed = u64::from(u32::from_le_bytes(bytes));
        (packed | packed << 24) & LOW_BYTES
    };
    for pixel in out.as_chunks_mut::<N>().0 {
        let inside_x = x.clamp(0, (width as i64 - 1) << 16) as usize;
        let inside_y = y.clamp(0, (height as i64 - 1) << 16) as usize;
        let (share_x, share_y) = ((inside_x >> 8 & 255) as u64, (inside_y >> 8 & 255) as u64);
        let above = (inside_y >> 16) * width + (inside_x >> 16);
        let below = above + if share_y > 0 { width } else { 0 };
        let right = usize::from(share_x > 0);
        let upper = mix(spread(above), spread(above + right), share_x);
        let lower = mix(spread(below), spread(below + right), share_x);
        let value = mix(upper, lower, share_y);
        pixel.copy_from_slice(&[value as u8, (value >> 32) as u8, (value >> 16) as u8][..N]);
        (x, y) = (x + step_x, y + step_y);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_whole_image_as_a_window_is_the_image() {
        let data: Vec<u8> = (0..7 * 5 * 3).map(|index| (index * 37 % 251) as u8).collect();
        let octaves = Octaves::new(ImageView::new(&data, 7, 5, 3).unwrap(), 1.0).unwrap();
        assert_eq!(octaves.sample([3.5, 2.5, 7.0, 0.0, 0.0, 5.0], 7, 5).into_data(), data);
        let mirrored = octaves.sample([3.5, 2.5, -7.0, 0.0, 0.0, 5.0], 7, 5).into_data();
        assert_eq!(mirrored[..3], data[18..21]);
    }
}
