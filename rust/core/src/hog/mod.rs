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
mod planes;
mod strip;

pub use config::{Config, Norm, Variant};
pub use planes::Planes;

use crate::image::{ImageView, Pixel};
use crate::{Cancel, Result, ensure, parallel};
use blocks::Blocks;
use felzenszwalb::Cells;

/// Features with the channels of each place side by side.
#[derive(Debug, Clone, PartialEq)]
pub struct Features {
    /// Rows, columns and channels of one image's features.
    pub shape: [usize; 3],
    /// The values in that order, image after image.
    pub data: Vec<f32>,
}

/// The features of a whole image.
pub fn hog<P: Pixel>(image: ImageView<P>, config: &Config) -> Result<Features> {
    let shape = config.shape(image.width(), image.height())?;
    let mut data = vec![0.0; shape.iter().product()];
    let band = band_rows(shape[0]);
    parallel::for_chunks(&mut data, band * shape[1] * shape[2], |index, out| {
        Describer::new(config, image).describe(image, index * band, out);
    });
    Ok(Features { shape, data })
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
    let length: usize = shape.iter().product();
    let mut data = vec![0.0; images.len() * length];
    let describer = || Describer::new(config, images[0]);
    parallel::for_chunks_with(&mut data, length, describer, |describer, index, out| {
        if !cancel.is_raised() {
            describer.describe(images[index], 0, out);
        }
    });
    cancel.check().map(|()| Features { shape, data })
}

/// Felzenszwalb's features, laid out for filters that slide along rows.
pub fn planes<P: Pixel>(image: ImageView<P>, config: &Config) -> Result<Planes> {
    in_planes(image, config, 3 * config.bins + 4, |cells, first_row, out| {
        cells.describe(image, first_row, out, &|row, out| out.copy_from_slice(row));
    })
}

/// Felzenszwalb's histograms of 2·bins signed directions, before any normalisation.
pub fn cells<P: Pixel>(image: ImageView<P>, config: &Config) -> Result<Planes> {
    in_planes(image, config, 2 * config.bins, |cells, first_row, out| {
        cells.histograms(image, first_row, out);
    })
}

fn in_planes<P: Pixel>(
    image: ImageView<P>,
    config: &Config,
    channels: usize,
    fill: impl Fn(&mut Cells, usize, &mut [f32]) + Sync,
) -> Result<Planes> {
    ensure!(config.variant == Variant::Felzenszwalb, "only Felzenszwalb's HOG comes in planes");
    let [rows, cols, _] = config.shape(image.width(), image.height())?;
    let mut data = vec![0.0; rows * cols * channels];
    let band = band_rows(rows);
    parallel::for_chunks(&mut data, band * cols * channels, |index, out| {
        fill(&mut Cells::new(config, image), index * band, out);
    });
    Ok(Planes { rows, cols, channels, data })
}

/// Neighbouring bands both compute the rows that they share, so there are as few as can be.
fn band_rows(rows: usize) -> usize {
    rows.div_ceil(parallel::threads()).max(8)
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
                let cols = cells.cols;
                cells.describe(image, first_row, out, &|row, out| {
                    planes::interleave(row, cols, out)
                });
            }
        }
    }
}
