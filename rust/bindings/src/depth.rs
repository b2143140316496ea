//! Depth from one image.

#[pyo3::pymodule(submodule, name = "depth")]
pub mod module {}
