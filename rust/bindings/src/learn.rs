//! The inner loops of the learners.

#[pyo3::pymodule(submodule, name = "learn")]
pub mod module {}
