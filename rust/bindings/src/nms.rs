//! Non-maximum suppression.

#[pyo3::pymodule(submodule, name = "nms")]
pub mod module {}
