//! Bilinear resizing that averages when it shrinks.

use fast_image_resize::images::{TypedImage, TypedImageRef};
use fast_image_resize::pixels::{U8, U8x3};
use fast_image_resize::{FilterType, PixelTrait, ResizeAlg, ResizeOptions, Resizer};

use super::{Image, ImageView};
use crate::{Error, Result};

/// The image at `width` × `height`.
pub fn resize(image: ImageView<u8>, width: usize, height: usize) -> Result<Image<u8>> {
    resize_region(image, [0.0, 0.0, image.width() as f64, image.height() as f64], width, height)
}

/// The box `x1, y1, x2, y2`, which lies inside the image, at `width` × `height`.
pub fn resize_region(
    image: ImageView<u8>,
    [x1, y1, x2, y2]: [f64; 4],
    width: usize,
    height: usize,
) -> Result<Image<u8>> {
    let mut resized = Image::zeros(width, height, image.channels());
    let options = ResizeOptions::new()
        .resize_alg(ResizeAlg::Convolution(FilterType::Bilinear))
        .crop(x1, y1, x2 - x1, y2 - y1);
    let run = if image.channels() == 1 { resize_as::<U8> } else { resize_as::<U8x3> };
    run(image, resized.data_mut(), [width as u32, height as u32], &options)
        .map_err(|cause| Error::Invalid(format!("cannot resize the image: {cause}")))?;
    Ok(resized)
}

fn resize_as<P: PixelTrait>(
    image: ImageView<u8>,
    out: &mut [u8],
    [width, height]: [u32; 2],
    options: &ResizeOptions,
) -> std::result::Result<(), Box<dyn std::error::Error>> {
    let source =
        TypedImageRef::<P>::from_buffer(image.width() as u32, image.height() as u32, image.data())?;
    let mut target = TypedImage::<P>::from_buffer(width, height, out)?;
    Ok(Resizer::new().resize_typed(&source, &mut target, options)?)
}
