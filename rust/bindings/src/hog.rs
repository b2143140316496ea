//! Histograms of oriented gradients.

#[pyo3::pymodule(submodule, name = "hog")]
pub mod module {}
