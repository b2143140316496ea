//! Object detection.

#[pyo3::pymodule(submodule, name = "detect")]
pub mod module {}
