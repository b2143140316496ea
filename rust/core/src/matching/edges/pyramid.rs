//! An image at full size, half size, quarter size and so on.

use crate::Result;
use crate::image::{Image, ImageView, resize_region};
use crate::matching::geometry::Point;

pub struct Pyramid<'a> {
    base: ImageView<'a, u8>,
    halves: Vec<Image<u8>>,
}

impl<'a> Pyramid<'a> {
    /// Levels 0 to `top`, or as many of them as keep a few pixels each way.
    pub fn new(base: ImageView<'a, u8>, top: usize) -> Result<Self> {
        let mut pyramid = Self { base, halves: Vec::new() };
        for level in 0..top {
            let image = pyramid.level(level);
            let (width, height) = (image.width() / 2, image.height() / 2);
            if width.min(height) < 4 {
                break;
            }
            let even = [0.0, 0.0, 2.0 * width as f64, 2.0 * height as f64];
            pyramid.halves.push(resize_region(image, even, width, height)?);
        }
        Ok(pyramid)
    }

    pub fn top(&self) -> usize {
        self.halves.len()
    }

    pub fn level(&self, level: usize) -> ImageView<'_, u8> {
        if level == 0 { self.base } else { self.halves[level - 1].view() }
    }
}

/// A point of the full image, on the level whose pixels are `pixel` wide.
pub fn to_level(point: Point, pixel: f64) -> Point {
    (point + Point::new(0.5, 0.5)) / pixel - Point::new(0.5, 0.5)
}

/// The inverse of [`to_level`].
pub fn from_level(point: Point, pixel: f64) -> Point {
    to_level(point, 1.0 / pixel)
}
