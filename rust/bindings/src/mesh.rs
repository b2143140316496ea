//! Mesh retrieval.

#[pyo3::pymodule(submodule, name = "mesh")]
pub mod module {}
