//! Mesh retrieval.

mod points;
mod search;
mod surfaces;

#[pyo3::pymodule(submodule, name = "mesh")]
pub mod module {
    #[pymodule_export]
    use super::{
        points::{Samples, fft_signature, icp, lle, lle_transform, modified_hausdorff},
        search::{describe_mesh, distance_table, distances, frames, shortlist},
        surfaces::{measure, read, render, sample},
    };
}
