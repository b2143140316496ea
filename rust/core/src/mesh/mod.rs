//! Mesh retrieval: reading, rendering, describing, comparing and aligning.

pub mod describe;
mod hausdorff;
pub mod icp;
pub mod lle;
pub mod read;
pub mod render;
pub mod spectrum;
mod surface;
mod tree;

pub use hausdorff::modified_hausdorff;
pub use surface::{Surface, Triangle};

/// x, y and z.
pub type Point = [f64; 3];
