//! Depth from one image.

#[pyo3::pymodule(submodule, name = "depth")]
pub mod module {
    use lineament::depth::{self, Grid};
    use numpy::prelude::*;
    use numpy::{
        PyArray3, PyReadonlyArray2, PyReadonlyArray3, PyReadwriteArray2, PyReadwriteArray3,
    };
    use pyo3::prelude::*;

    use crate::arrays::{flat, image_view, shaped};
    use crate::runtime::run;

    #[derive(FromPyObject)]
    enum Pixels<'py> {
        Bytes(PyReadonlyArray3<'py, u8>),
        Floats(PyReadonlyArray3<'py, f32>),
    }

    /// Microseconds to run the filters over so many samples.
    fn filtering(samples: usize, filters: &[usize]) -> f64 {
        (samples * filters.len()) as f64 * 1e-4
    }

    #[pyfunction]
    fn patch_energies<'py>(
        py: Python<'py>,
        pixels: PyReadonlyArray3<u8>,
        rows: usize,
        columns: usize,
        filters: Vec<usize>,
    ) -> PyResult<Bound<'py, PyArray3<f32>>> {
        let (view, grid) = (image_view(&pixels)?, Grid { rows, columns });
        let cost = filtering(pixels.len(), &filters);
        let energies = run(py, cost, |cancel| depth::patch_energies(view, grid, &filters, cancel))?;
        shaped(py, energies, [rows, columns, 2 * filters.len()])
    }

    #[pyfunction]
    fn patch_features(
        py: Python,
        pixels: Pixels,
        filters: Vec<usize>,
        mut out: PyReadwriteArray3<f32>,
    ) -> PyResult<()> {
        let grid = Grid { rows: out.shape()[0], columns: out.shape()[1] };
        let out = out.as_slice_mut()?;
        let writing = out.len() as f64 * 5e-4;
        match pixels {
            Pixels::Bytes(pixels) => {
                let (view, cost) = (image_view(&pixels)?, filtering(pixels.len(), &filters));
                run(py, cost + writing, |c| depth::patch_features(view, grid, &filters, out, c))
            }
            Pixels::Floats(pixels) => {
                let (view, cost) = (image_view(&pixels)?, filtering(pixels.len(), &filters));
                run(py, cost + writing, |c| depth::patch_features(view, grid, &filters, out, c))
            }
        }
    }

    #[pyfunction]
    fn smooth_within_edges<'py>(
        py: Python<'py>,
        values: PyReadonlyArray3<f32>,
        guide: PyReadonlyArray3<u8>,
        reach: f32,
        contrast: f32,
    ) -> PyResult<Bound<'py, PyArray3<f32>>> {
        let (mut smooth, guide) = (flat(&values)?.to_vec(), image_view(&guide)?);
        run(py, 0.0, |_| depth::smooth_within_edges(&mut smooth, guide, reach, contrast))?;
        shaped(py, smooth, values.dims())
    }

    #[pyfunction]
    fn upsample(
        py: Python,
        depths: PyReadonlyArray2<f32>,
        colours: PyReadonlyArray3<u8>,
        pixels: PyReadonlyArray3<u8>,
        mut out: PyReadwriteArray2<f32>,
    ) -> PyResult<()> {
        let (depths, out) = (flat(&depths)?, out.as_slice_mut()?);
        let (colours, image) = (image_view(&colours)?, image_view(&pixels)?);
        run(py, out.len() as f64 * 3e-3, |c| depth::upsample(depths, colours, image, out, c))
    }
}
