//! Histograms of oriented gradients.
//!
//! Every variant takes central differences (zero across the image's border), keeps the colour
//! channel with the strongest gradient, and lets each pixel vote its magnitude into bins of
//! direction and place. Direction runs from +x towards +y, which points down. Pixels past the last
//! whole cell do not vote. The variants differ in the weights of the votes and in what follows:
//!
//! | | Direction | Place | One output a | Channels |
//! |---|---|---|---|---|
//! | `OpenCv` | unsigned, shared by two bins | bilinear, under a Gaussian | block | cell column, cell row, bin |
//! | `Skimage` | unsigned, one bin | its own cell | block | cell row, cell column, bin |
//! | `Felzenszwalb` | signed, shared by two bins | bilinear | cell | 2·bins signed, bins unsigned, 4 energies |

mod blocks;
mod config;
mod felzenszwalb;
mod gradient;
mod strip;
mod transpose;

pub use config::{Config, Norm, Variant};
pub(crate) use felzenszwalb::Cells;
pub(crate) use transpose::interleave;

use fearless_simd::dispatch;

use crate::image::{ImageView, Pixel};
use crate::{Cancel, Result, ensure, parallel};
use blocks::Blocks;

/// In rows of features. Ctrl-C is seen between bands.
const LOWEST_BAND: usize = 8;
const TALLEST_BAND: usize = 128;

/// Features with the channels of each place side by side.
#[derive(Debug, Clone, PartialEq)]
pub struct Features {
    /// Rows, columns and channels of one image's features.
    pub shape: [usize; 3],
    /// The values in that order, image after image.
    pub data: Vec<f32>,
}

/// The features of a whole image.
pub fn hog<P: Pixel>(image: ImageView<P>, config: &Config, cancel: &Cancel) -> Result<Features> {
    hog_batch(&[image], config, cancel)
}

/// The features of images that share one size and number of channels.
pub fn hog_batch<P: Pixel>(
    images: &[ImageView<P>],
    config: &Config,
    cancel: &Cancel,
) -> Result<Features> {
    ensure!(!images.is_empty(), "a batch needs at least one image");
    let size = |image: &ImageView<P>| (image.width(), image.height(), image.channels());
    ensure!(
        images.iter().all(|image| size(image) == size(&images[0])),
        "the images of a batch must have one size: resize them first"
    );
    let shape = config.shape(images[0].width(), images[0].height())?;
    let [rows, cols, channels] = shape;
    let mut data = vec![0.0; images.len() * rows * cols * channels];
    // Neighbouring bands both compute the rows that they share, so there are as few as can be.
    let shares = if images.len() == 1 { parallel::threads() } else { 1 };
    let band = rows.div_ceil(rows.div_ceil(TALLEST_BAND).next_multiple_of(shares)).max(LOWEST_BAND);
    let mut bands = Vec::with_capacity(images.len());
    for (&image, out) in images.iter().zip(data.chunks_mut(rows * cols * channels)) {
        let own = out.chunks_mut(band * cols * channels).enumerate();
        bands.extend(own.map(|(index, out)| (image, index * band, out)));
    }
    let describer = || Describer::new(config, images[0]);
    parallel::map_with(bands, describer, |describer, (image, first_row, out)| {
        if !cancel.is_raised() {
            describer.describe(image, first_row, out);
        }
    });
    cancel.check().map(|()| Features { shape, data })
}

/// The buffers for describing images of one size.
enum Describer {
    Blocks(Blocks),
    Cells(Cells),
}

impl Describer {
    fn new<P>(config: &Config, image: ImageView<P>) -> Self {
        match config.variant {
            Variant::OpenCv | Variant::Skimage => Self::Blocks(Blocks::new(config, image)),
            Variant::Felzenszwalb => Self::Cells(Cells::new(config, image)),
        }
    }

    /// Fills `out` with rows of features, from `first_row` on.
    fn describe<P: Pixel>(&mut self, image: ImageView<P>, first_row: usize, out: &mut [f32]) {
        match self {
            Self::Blocks(blocks) => blocks.describe(image, first_row, out),
            Self::Cells(cells) => {
                let [cols, channels] = cells.row_shape();
                let rows = first_row..first_row + out.len() / (cols * channels);
                cells.describe(image, rows, &mut |y, runs| {
                    let out = &mut out[(y - first_row) * cols * channels..];
                    dispatch!(crate::simd::level(), simd => {
                        interleave(simd, runs, 0..cols, out, channels);
                    });
                });
            }
        }
    }
}
