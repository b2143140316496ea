//! Finding a partly hidden shape at any angle and scale.
//!
//! A search has three steps: a source proposes poses, each pose is refined and scored against the
//! scene, and the matches that explain the same edges are reduced to one.
//!
//! | Module | Holds |
//! |---|---|
//! | `edges` | sub-pixel edges, their chains, and [`line_segments`] |
//! | [`graph`] | the relational graph method of Park, Lee, Lee and Lee (2001) |
//! | `sweep` | poses from an exhaustive search on a coarse grid of edge directions |
//! | `in_image` | [`find_in_image`]: refining and scoring poses on an image's edges |
//! | `in_segments` | [`find_in_segments`]: the same on line segments |

mod corners;
mod distinct;
mod edges;
mod feature;
mod field;
mod geometry;
pub mod graph;
mod grid;
mod in_image;
mod in_segments;
mod level;
mod model;
mod search;
mod sweep;
mod symmetry;
mod template;

pub use edges::line_segments;
pub use geometry::PoseRange;
pub use in_image::{find_in_image, inspect};
pub use in_segments::find_in_segments;
pub use model::Model;
pub use search::{Found, Match, Method, Search};

#[cfg(test)]
mod tests;
