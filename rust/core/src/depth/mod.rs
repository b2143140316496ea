//! Depth from one image.
