//! RGB to grey.

use fearless_simd::{Simd, dispatch};
use fearless_simd_macros::simd;

use super::{Image, ImageView, Pixel};
use crate::parallel;

/// The weights of red, green and blue in luma (ITU-R BT.601).
pub const LUMA: [f32; 3] = [0.299, 0.587, 0.114];

const CHUNK_PIXELS: usize = 1 << 16;

/// The luma of an RGB image, or a copy of a grey one.
pub fn to_grey<P: Pixel>(image: ImageView<P>) -> Image<P> {
    let mut grey = Image::zeros(image.width(), image.height(), 1);
    if image.channels() == 1 {
        grey.data_mut().copy_from_slice(image.data());
    } else {
        let pixels = image.data().as_chunks::<3>().0;
        parallel::for_chunks(grey.data_mut(), CHUNK_PIXELS, |index, out| {
            dispatch!(crate::simd::level(), simd => luma(simd, &pixels[index * CHUNK_PIXELS..], out));
        });
    }
    grey
}

#[simd]
fn luma<S: Simd, P: Pixel>(_: S, pixels: &[[P; 3]], out: &mut [P]) {
    for (grey, &[red, green, blue]) in out.iter_mut().zip(pixels) {
        *grey = P::nearest(LUMA[0] * red.into() + LUMA[1] * green.into() + LUMA[2] * blue.into());
    }
}
