//! Object detection: templates scanned over a pyramid, and two ways to judge their hits again.
//!
//! An image becomes [`Octaves`]. [`scan`] slides linear [`Template`]s over the [`Cell`]s of every
//! pyramid level. [`windows`] resamples the few places that survive, for [`place_parts`] or a
//! small [`Network`] to score. [`merge`] leaves one box an object.

mod cells;
mod correlate;
mod merge;
mod network;
mod octaves;
mod parts;
mod scan;

pub use cells::{CHANNELS, Cell, Grid, windows};
pub use merge::{Crowding, merge};
pub use network::{Layer, Network};
pub use octaves::{Octaves, Window};
pub use parts::{PART_REACH, PART_RIM, Part, Placement, place_parts};
pub use scan::{Hit, Search, Template, scan};
