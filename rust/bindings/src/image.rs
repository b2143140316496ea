//! Colour and resizing.

#[pyo3::pymodule(submodule, name = "image")]
pub mod module {
    use lineament::image;
    use numpy::{PyArray2, PyArray3, PyReadonlyArray3};
    use pyo3::prelude::*;

    use crate::arrays::{image_view, shaped};
    use crate::runtime::run;

    #[pyfunction]
    fn to_grey<'py>(
        py: Python<'py>,
        pixels: PyReadonlyArray3<u8>,
    ) -> PyResult<Bound<'py, PyArray2<u8>>> {
        let view = image_view(&pixels)?;
        let grey = run(py, view.data().len() as f64 * 1e-4, |_| Ok(image::to_grey(view)))?;
        shaped(py, grey.into_data(), [view.height(), view.width()])
    }

    #[pyfunction]
    fn resize<'py>(
        py: Python<'py>,
        pixels: PyReadonlyArray3<u8>,
        width: u16,
        height: u16,
    ) -> PyResult<Bound<'py, PyArray3<u8>>> {
        let (view, width, height) = (image_view(&pixels)?, width.into(), height.into());
        let cost = (view.data().len() + width * height * view.channels()) as f64 * 1.5e-4;
        let resized = run(py, cost, |_| image::resize(view, width, height))?;
        shaped(py, resized.into_data(), [height, width, view.channels()])
    }
}
