//! Mesh retrieval.

mod points;
mod surfaces;

#[pyo3::pymodule(submodule, name = "mesh")]
pub mod module {
    #[pymodule_export]
    use super::{
        points::{fft_signature, icp, lle, lle_transform, modified_hausdorff},
        surfaces::{measure, read, render, sample},
    };
}
