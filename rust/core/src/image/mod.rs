//! Images as every job sees them: views, colour and resizing.

mod colour;
mod resize;
mod view;

pub use colour::{LUMA, to_grey};
pub use resize::{halve, resize, resize_rows};
pub use view::{Image, ImageView, Pixel};
