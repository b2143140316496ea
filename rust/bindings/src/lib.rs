//! `lineament._core`: each function checks its arrays, releases the GIL, calls a kernel and wraps
//! the answer.

mod arrays;
mod depth;
mod detect;
mod hog;

mod image;
mod learn;
mod matching;
#[cfg(target_os = "linux")]
mod memory;
mod mesh;
mod nms;
mod runtime;

#[pyo3::pymodule]
mod _core {
    #[pymodule_export]
    use crate::{
        depth::module as depth,
        detect::module as detect,
        hog::module as hog,
        image::module as image,
        learn::module as learn,
        matching::module as matching,
        mesh::module as mesh,
        nms::module as nms,
        runtime::{get_num_threads, join_batch, set_num_threads, simd_level, simd_levels},
    };

    #[pymodule_export]
    #[allow(non_upper_case_globals)]
    const __version__: &str = env!("CARGO_PKG_VERSION");

    #[pymodule_init]
    fn start(_module: &pyo3::Bound<'_, pyo3::types::PyModule>) -> pyo3::PyResult<()> {
        #[cfg(target_os = "linux")]
        crate::memory::keep_freed_blocks();
        Ok(())
    }
}
