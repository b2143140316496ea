//! Images as every job sees them: views, colour and resizing.

mod colour;
mod resize;
mod view;

pub use colour::{LUMA, to_grey};
pub use resize::{resize, resize_region};
pub use view::{Image, ImageView, Pixel};
