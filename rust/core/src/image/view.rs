//! Row-major, interleaved pixels on a scale of 0 to 255.

use crate::{Result, ensure};

/// A sample type: `u8`, or `f32` on the same scale.
pub trait Pixel: bytemuck::Pod + Default + PartialOrd + Into<f32> + Send + Sync {
    /// The nearest sample to `value`, which lies in the type's range.
    fn nearest(value: f32) -> Self;
}

impl Pixel for u8 {
    #[inline(always)]
    fn nearest(value: f32) -> Self {
        // Adding 2²³ leaves the rounded integer in the low bits, and vectorises where `as` does not.
        (value + 8_388_608.0).to_bits() as u8
    }
}

impl Pixel for f32 {
    #[inline(always)]
    fn nearest(value: f32) -> Self {
        value
    }
}

/// A borrowed grey or RGB image.
#[derive(Debug, Clone, Copy)]
pub struct ImageView<'a, P> {
    data: &'a [P],
    width: usize,
    height: usize,
    channels: usize,
}

impl<'a, P> ImageView<'a, P> {
    /// Views `data` as `height` rows of `width` pixels with 1 or 3 channels.
    pub fn new(data: &'a [P], width: usize, height: usize, channels: usize) -> Result<Self> {
        ensure!(matches!(channels, 1 | 3), "an image has 1 or 3 channels, not {channels}");
        let samples = width.checked_mul(height).and_then(|pixels| pixels.checked_mul(channels));
        ensure!(
            samples == Some(data.len()),
            "{} samples do not make an image of {width}×{height}×{channels}",
            data.len()
        );
        Ok(Self { data, width, height, channels })
    }

    /// All samples, row after row.
    pub fn data(&self) -> &'a [P] {
        self.data
    }

    /// Pixels in a row.
    pub fn width(&self) -> usize {
        self.width
    }

    /// Number of rows.
    pub fn height(&self) -> usize {
        self.height
    }

    /// Samples in a pixel.
    pub fn channels(&self) -> usize {
        self.channels
    }

    /// The samples of row `y`.
    #[inline(always)]
    pub fn row(&self, y: usize) -> &'a [P] {
        let length = self.width * self.channels;
        &self.data[y * length..][..length]
    }
}

/// An owned grey or RGB image.
#[derive(Debug, Clone, PartialEq)]
pub struct Image<P> {
    data: Vec<P>,
    width: usize,
    height: usize,
    channels: usize,
}

impl<P: Pixel> Image<P> {
    /// A black image.
    ///
    /// # Panics
    /// Unless `channels` is 1 or 3.
    pub fn zeros(width: usize, height: usize, channels: usize) -> Self {
        assert!(matches!(channels, 1 | 3), "an image has 1 or 3 channels");
        Self { data: vec![P::default(); width * height * channels], width, height, channels }
    }

    /// The image, borrowed.
    pub fn view(&self) -> ImageView<'_, P> {
        let Self { width, height, channels, .. } = *self;
        ImageView { data: &self.data, width, height, channels }
    }

    /// All samples, row after row.
    pub fn data_mut(&mut self) -> &mut [P] {
        &mut self.data
    }

    /// Gives up the samples.
    pub fn into_data(self) -> Vec<P> {
        self.data
    }
}
