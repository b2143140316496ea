//! The settings of HOG and the shape that they give.

use crate::{Result, ensure};

/// The most directions in a histogram.
pub(super) const MOST_DIRECTIONS: usize = 64;
const LARGEST_BLOCK_CELLS: usize = 8;
const LARGEST_BLOCK_PIXELS: usize = 256;

/// Whose HOG to compute.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Variant {
    /// Dalal and Triggs's, as `cv::HOGDescriptor` has it.
    OpenCv,
    /// As `skimage.feature.hog` has it.
    Skimage,
    /// The 31 channels of deformable part models.
    Felzenszwalb,
}

/// How a block is normalised.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Norm {
    /// By its sum.
    L1,
    /// By its sum, then the square root of each value.
    L1Sqrt,
    /// By its length.
    L2,
    /// By its length, clipped at 0.2, and by its length again.
    L2Hys,
}

/// The settings of HOG.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Config {
    /// Whose HOG to compute.
    pub variant: Variant,
    /// The side of a cell, in pixels.
    pub cell: usize,
    /// The side of a block, in cells. Felzenszwalb's is always 2.
    pub block: usize,
    /// Bins in a half turn.
    pub bins: usize,
    /// The normalisation of a block. Felzenszwalb's variant has its own, and wants `L2Hys` here.
    pub norm: Norm,
    /// Whether to take the square root of each pixel first.
    pub gamma: bool,
}

impl Config {
    /// Cells of 8 pixels, blocks of 2 cells, 9 bins and `L2Hys`; gamma for OpenCV's alone.
    pub fn new(variant: Variant) -> Self {
        let gamma = variant == Variant::OpenCv;
        Self { variant, cell: 8, block: 2, bins: 9, norm: Norm::L2Hys, gamma }
    }

    /// Rows, columns and channels of the features of an image.
    pub fn shape(&self, width: usize, height: usize) -> Result<[usize; 3]> {
        let Self { cell, block, bins, .. } = *self;
        let per_cell = self.variant == Variant::Felzenszwalb;
        let most_bins = MOST_DIRECTIONS / if per_cell { 2 } else { 1 };
        ensure!((1..=most_bins).contains(&bins), "bins must be from 1 to {most_bins}, not {bins}");
        ensure!(
            (1..=LARGEST_BLOCK_CELLS).contains(&block),
            "block must be from 1 to {LARGEST_BLOCK_CELLS} cells, not {block}"
        );
        let largest = LARGEST_BLOCK_PIXELS / block;
        ensure!(
            (1..=largest).contains(&cell),
            "cell must be from 1 to {largest} pixels, not {cell}"
        );
        ensure!(
            !per_cell || (block, self.norm) == (2, Norm::L2Hys),
            "Felzenszwalb's HOG has its own blocks and norm: leave both at their defaults"
        );
        let (span, channels) =
            if per_cell { (1, 3 * bins + 4) } else { (block, block * block * bins) };
        let least = span * cell;
        ensure!(
            width >= least && height >= least,
            "an image of {width}×{height} pixels is too small for these features: \
             the smallest usable size is {least}×{least}"
        );
        Ok([height / cell + 1 - span, width / cell + 1 - span, channels])
    }
}
