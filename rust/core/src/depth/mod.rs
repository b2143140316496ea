//! Depth from one image: the filter bank of Shin and Gwun (2011), the features built on it, and
//! the filters that make a coarse map follow the image's edges.

mod bank;
mod energies;
mod neighbours;
mod smooth;
mod upsample;

pub use bank::FILTERS;
pub use energies::{Grid, patch_energies};
pub use neighbours::{NEIGHBOURHOODS, patch_features};
pub use smooth::smooth_within_edges;
pub use upsample::upsample;
