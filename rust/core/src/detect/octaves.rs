//! An image and its halvings, so that any region can be resampled at a cost set by the output.

use fearless_simd::{dispatch, f32x8, i32x8, prelude::*, u16x16, u32x8};
use fearless_simd_macros::simd;

use crate::Result;
use crate::image::{Image, ImageView, resize, resize_rows};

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
        resize_rows(source, [width, height], rows)
    }

    /// The window at `width` × `height`. Beyond the image, its border pixels repeat.
    pub fn sample(&self, window: Window, width: usize, height: usize) -> Image<u8> {
        let [x, y, top_x, top_y, left_x, left_y] = window;
        let stride = ((top_x * left_y - top_y * left_x).abs() / (width * height) as f32).sqrt();
        let mut views = self.levels.iter().map(Image::view);
        let source = views
            .find(|level| stride * (level.width() as f32) < WIDEST_STRIDE * self.width as f32)
            .unwrap_or(self.levels[self.levels.len() - 1].view());

        let zoom_x = source.width() as f32 / self.width as f32;
        let zoom_y = source.height() as f32 / self.height as f32;
        let zoomed = |x: f32, y: f32| [x * zoom_x, y * zoom_y];
        let across = zoomed(top_x, top_y).map(|length| length / width as f32);
        let down = zoomed(left_x, left_y).map(|length| length / height as f32);
        let corner = zoomed(x - (top_x + left_x) / 2.0, y - (top_y + left_y) / 2.0);

        let mut out = Image::zeros(width, height, source.channels());
        let sample_row = if source.channels() == 1 { sample_row::<1> } else { sample_row::<3> };
        for (row, line) in out.data_mut().chunks_exact_mut(width * source.channels()).enumerate() {
            let start =
                [0, 1].map(|i| corner[i] + across[i] / 2.0 + down[i] * (row as f32 + 0.5) - 0.5);
            sample_row(source, start, across, line);
        }
        out
    }
}

fn sample_row<const N: usize>(
    source: ImageView<u8>,
    start: [f32; 2],
    step: [f32; 2],
    out: &mut [u8],
) {
    dispatch!(crate::simd::level(), simd => bilinear::<_, N>(simd, source, start, step, out));
}

/// Bilinear samples of `N` channels along a line. A lane holds a pixel, a byte a channel.
#[simd]
fn bilinear<S: Simd, const N: usize>(
    simd: S,
    source: ImageView<u8>,
    start: [f32; 2],
    step: [f32; 2],
    out: &mut [u8],
) {
    let (data, width, height) = (source.data(), source.width(), source.height());
    let mut counts = f32x8::from_fn(simd, |lane| lane as f32);
    for pixels in out.chunks_mut(8 * N) {
        let (x, share_x) = split_position(counts.mul_add(step[0], start[0]), width);
        let (y, share_y) = split_position(counts.mul_add(step[1], start[1]), height);
        counts += 8.0;
        let places = ((y * width as u32 + x) * N as u32).to_array();
        let mut corners = [[0; 8]; 4];
        for (lane, place) in places.into_iter().enumerate() {
            for (row, at) in [place as usize, place as usize + width * N].into_iter().enumerate() {
                let pair = eight_bytes(data, at);
                corners[2 * row][lane] = pair as u32;
                corners[2 * row + 1][lane] = (pair >> (8 * N)) as u32;
            }
        }
        let upper = mix(corners[0].simd_into(simd), corners[1].simd_into(simd), share_x);
        let lower = mix(corners[2].simd_into(simd), corners[3].simd_into(simd), share_x);
        let values = mix(upper, lower, share_y).to_array();
        for (pixel, value) in pixels.as_chunks_mut::<N>().0.iter_mut().zip(values) {
            pixel.copy_from_slice(&value.to_le_bytes()[..N]);
        }
    }
}

/// The pixel at or before each position, moved into the image, and the next one's share of 256.
#[inline(always)]
fn split_position<S: Simd>(position: f32x8<S>, length: usize) -> (u32x8<S>, u32x8<S>) {
    let inside = position.max(0.0).min((length - 1) as f32);
    let whole = inside.floor();
    let share: i32x8<S> = (inside - whole).mul_add(256.0, 0.5).to_int();
    (whole.to_int::<i32x8<S>>().bitcast(), share.bitcast())
}

/// Bytes past the end are zero. They belong to neighbours whose share is zero.
#[inline(always)]
fn eight_bytes(data: &[u8], at: usize) -> u64 {
    #[cold]
    fn near_the_end(data: &[u8], at: usize) -> [u8; 8] {
        std::array::from_fn(|offset| data.get(at + offset).copied().unwrap_or(0))
    }
    let whole = data.get(at..at + 8).and_then(|bytes| bytes.try_into().ok());
    u64::from_le_bytes(whole.unwrap_or_else(|| near_the_end(data, at)))
}

/// Each byte of `a`, moved `share` 256ths of the way to that of `b`.
#[inline(always)]
fn mix<S: Simd>(a: u32x8<S>, b: u32x8<S>, share: u32x8<S>) -> u32x8<S> {
    let (a, b): (u16x16<S>, u16x16<S>) = (a.bitcast(), b.bitcast());
    let share: u16x16<S> = (share | (share << 16)).bitcast();
    let rest = u16x16::splat(a.token(), 256) - share;
    let even = ((a & 255) * rest + (b & 255) * share + 128) >> 8;
    let odd = ((a >> 8) * rest + (b >> 8) * share + 128) & 0xff00;
    (even | odd).bitcast()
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
