//! An image at full size, half size, quarter size and so on.

use std::sync::OnceLock;

use super::map::least_contrast;
use crate::Result;
use crate::image::{Image, ImageView, halve};
use crate::matching::geometry::Point;

pub struct Pyramid<'a> {
    base: ImageView<'a, u8>,
    halves: Vec<Image<u8>>,
    contrasts: Vec<OnceLock<f32>>,
}

impl<'a> Pyramid<'a> {
    /// Levels 0 to `top`, or as many of them as keep a few pixels each way.
    pub fn new(base: ImageView<'a, u8>, top: usize) -> Result<Self> {
        let mut pyramid = Self { base, halves: Vec::new(), contrasts: vec![OnceLock::new()] };
        for level in 0..top {
            let image = pyramid.level(level);
            if image.width().min(image.height()) < 8 {
                break;
            }
            pyramid.halves.push(halve(image)?);
            pyramid.contrasts.push(OnceLock::new());
        }
        Ok(pyramid)
    }

    pub fn top(&self) -> usize {
        self.halves.len()
    }

    pub fn level(&self, level: usize) -> ImageView<'_, u8> {
        if level == 0 { self.base } else { self.halves[level - 1].view() }
    }

    /// The level's [`least_contrast`].
    pub fn contrast(&self, level: usize) -> f32 {
        *self.contrasts[level].get_or_init(|| least_contrast(self.level(level)))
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
