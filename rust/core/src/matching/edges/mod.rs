//! From pixels to sub-pixel edges, chains of them, and line segments.

mod chains;
mod gradient;
mod lines;
mod lookup;
mod map;
mod pyramid;

pub use chains::{Chains, Edge};
pub use lines::{fit_segment, line_segments, straight_runs};
pub use lookup::{EdgeLookup, Hits, Polarity, Probe, SLACK, WINDOW};
pub use map::{EdgeMap, contrast_of, least_contrast};
pub use pyramid::{Pyramid, from_level, to_level};
