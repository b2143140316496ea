//! Classical computer vision kernels: pure functions from arrays to arrays.
//!
//! Four jobs ([`detect`], [`matching`], [`mesh`] and [`depth`]) stand on the other modules and
//! never on each other. Kernels run on the current Rayon pool, choose their SIMD level at run
//! time, and give the same result on any number of threads.
//!
//! Points in an image have the centre of the top-left pixel at `(0, 0)`. Boxes run along pixel
//! edges, so the box of a whole image is `(0, 0, width, height)`.

#![forbid(unsafe_code)]

pub mod cancel;
pub mod depth;
pub mod detect;
mod error;
pub mod hog;
pub mod image;
pub mod learn;
pub mod matching;
pub mod mesh;
pub mod nms;
pub mod parallel;
pub mod simd;

pub use cancel::Cancel;
pub use error::{Error, Result};
