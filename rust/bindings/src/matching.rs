//! Shape matching.

#[pyo3::pymodule(submodule, name = "matching")]
pub mod module {}
