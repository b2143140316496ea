//! Bilinear resizing that averages when it shrinks.

use std::ops::Range;

use fast_image_resize::images::{TypedImage, TypedImageRef};
use fast_image_resize::pixels::{U8, U8x3};
use fast_image_resize::{FilterType, PixelTrait, ResizeAlg, ResizeOptions, Resizer};

use super::{Image, ImageView};
use crate::{Error, Result, parallel};

/// The most rows that a thread resizes at a time. Setting up costs as much as some thirty do.
const STRIP_ROWS: usize = 192;

/// The image at `width` × `height`.
pub fn resize(image: ImageView<u8>, width: usize, height: usize) -> Result<Image<u8>> {
    Resizing { image, from: [image.width(), image.height()], to: [width, height] }.in_strips()
}

/// The image at exactly half its size, without an odd last row or column.
pub fn halve(image: ImageView<u8>) -> Result<Image<u8>> {
    let to = [image.width() / 2, image.height() / 2];
    Resizing { image, from: to.map(|side| 2 * side), to }.in_strips()
}

/// Some `rows` of the image at the width and height `to`.
pub fn resize_rows(image: ImageView<u8>, to: [usize; 2], rows: Range<usize>) -> Result<Image<u8>> {
    let mut resized = Image::zeros(to[0], rows.len(), image.channels());
    Resizing { image, from: [image.width(), image.height()], to }
        .write(rows, resized.data_mut())?;
    Ok(resized)
}

/// The top left `from` pixels of `image` become `to` pixels. Both are a width and a height.
struct Resizing<'a> {
    image: ImageView<'a, u8>,
    from: [usize; 2],
    to: [usize; 2],
}

impl Resizing<'_> {
    fn in_strips(&self) -> Result<Image<u8>> {
        let ([width, height], channels) = (self.to, self.image.channels());
        let mut resized = Image::zeros(width, height, channels);
        let rows = height.div_ceil(height.div_ceil(STRIP_ROWS).max(1));
        let strips = resized.data_mut().chunks_mut((rows * width * channels).max(1)).enumerate();
        let outcomes = parallel::map(strips, |(index, out)| {
            self.write(index * rows..height.min((index + 1) * rows), out)
        });
        outcomes.into_iter().collect::<Result<()>>().map(|()| resized)
    }

    fn write(&self, rows: Range<usize>, out: &mut [u8]) -> Result<()> {
        let edge = |row: usize| (row * self.from[1]) as f64 / self.to[1] as f64;
        let options = ResizeOptions::new()
            .resize_alg(ResizeAlg::Convolution(FilterType::Bilinear))
            .crop(0.0, edge(rows.start), self.from[0] as f64, edge(rows.end) - edge(rows.start));
        let run = if self.image.channels() == 1 { resize_as::<U8> } else { resize_as::<U8x3> };
        run(self.image, out, [self.to[0] as u32, rows.len() as u32], &options)
            .map_err(|cause| Error::Invalid(format!("cannot resize the image: {cause}")))
    }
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
