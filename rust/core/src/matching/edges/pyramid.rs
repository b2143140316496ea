//! An image at full size, half size, quarter size and so on.

use std::sync::OnceLock;

use super::map::least_contrast;
use crate::image::{Image, ImageView, resize_region};
use crate::matching::geometry::Point;
use crate::{Result, parallel};

const STRIP_ROWS: usize = 64;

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
            let Some(half) = halved(pyramid.level(level))? else { break };
            pyramid.halves.push(half);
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

/// The image at exactly half its size, without an odd last row or column, unless too little is left.
fn halved(image: ImageView<u8>) -> Result<Option<Image<u8>>> {
    let (width, height) = (image.width() / 2, image.height() / 2);
    if width.min(height) < 4 {
        return Ok(None);
    }
    let mut half = Image::zeros(width, height, image.channels());
    let strips = half.data_mut().chunks_mut(STRIP_ROWS * width * image.channels());
    let mut strips: Vec<_> = strips.map(|strip| (strip, Ok(()))).collect();
    parallel::for_chunks(&mut strips, 1, |index, strip| {
        let ((out, outcome), top) = (&mut strip[0], index * STRIP_ROWS);
        let bottom = height.min(top + STRIP_ROWS);
        let region = [0, top, width, bottom].map(|edge| 2.0 * edge as f64);
        let resized = resize_region(image, region, width, bottom - top);
        *outcome = resized.map(|strip| out.copy_from_slice(strip.view().data()));
    });
    strips.into_iter().try_for_each(|strip| strip.1)?;
    Ok(Some(half))
}

/// A point of the full image, on the level whose pixels are `pixel` wide.
pub fn to_level(point: Point, pixel: f64) -> Point {
    (point + Point::new(0.5, 0.5)) / pixel - Point::new(0.5, 0.5)
}

/// The inverse of [`to_level`].
pub fn from_level(point: Point, pixel: f64) -> Point {
    to_level(point, 1.0 / pixel)
}
