//! The dense algebra under regression.

#[pyo3::pymodule(submodule, name = "learn")]
pub mod module {
    use lineament::learn::{self, Table};
    use numpy::prelude::*;
    use numpy::{PyArray1, PyArray2, PyReadonlyArray1, PyReadonlyArray2, PyReadwriteArray2};
    use pyo3::prelude::*;

    use crate::arrays::{flat, shaped};
    use crate::runtime::{run, to_python};

    type Matrix<'py> = Bound<'py, PyArray2<f64>>;

    fn table<'a>(array: &'a PyReadonlyArray2<f32>) -> PyResult<Table<'a>> {
        Table::new(flat(array)?, array.shape()[1]).map_err(to_python)
    }

    /// Microseconds to multiply `items` numbers by `width` others each, or at least to read them.
    fn cost(items: usize, width: usize) -> f64 {
        items as f64 * width.max(8) as f64 * 3e-5
    }

    #[pyfunction]
    fn product(
        py: Python,
        left: PyReadonlyArray2<f32>,
        right: PyReadonlyArray2<f32>,
        mut out: PyReadwriteArray2<f32>,
    ) -> PyResult<()> {
        let cost = cost(left.len(), right.shape()[1]);
        let (left, right, out) = (table(&left)?, table(&right)?, out.as_slice_mut()?);
        run(py, cost, |cancel| learn::product(left, right, out, cancel))
    }

    #[pyfunction]
    fn transposed_product<'py>(
        py: Python<'py>,
        left: PyReadonlyArray2<f32>,
        right: PyReadonlyArray2<f32>,
    ) -> PyResult<Matrix<'py>> {
        let (shape, items) = ([left.shape()[1], right.shape()[1]], left.len());
        let (left, right) = (table(&left)?, table(&right)?);
        let work = |cancel: &_| learn::transposed_product(left, right, cancel);
        shaped(py, run(py, cost(items, shape[1]), work)?, shape)
    }

    #[pyfunction]
    fn gram<'py>(
        py: Python<'py>,
        rows: PyReadonlyArray2<f32>,
        weights: PyReadonlyArray1<f32>,
    ) -> PyResult<Matrix<'py>> {
        let (size, view, weights) = (rows.shape()[1], table(&rows)?, flat(&weights)?);
        let gram = run(py, cost(rows.len(), size / 2), |c| learn::gram(view, weights, c))?;
        shaped(py, gram, [size, size])
    }

    // The factorisations use one thread, so the pool would only add its latency.

    #[pyfunction]
    fn cholesky<'py>(py: Python<'py>, matrix: PyReadonlyArray2<f64>) -> PyResult<Matrix<'py>> {
        let (size, matrix) = (matrix.shape()[0], flat(&matrix)?);
        shaped(py, run(py, 0.0, |_| learn::cholesky(matrix))?, [size, size])
    }

    #[pyfunction]
    fn solve<'py>(
        py: Python<'py>,
        factor: PyReadonlyArray2<f64>,
        sides: PyReadonlyArray2<f64>,
    ) -> PyResult<Matrix<'py>> {
        let shape = [sides.shape()[0], factor.shape()[0]];
        let (factor, sides) = (flat(&factor)?, flat(&sides)?);
        shaped(py, run(py, 0.0, |_| learn::solve(factor, sides))?, shape)
    }

    #[pyfunction]
    fn eigen<'py>(
        py: Python<'py>,
        matrix: PyReadonlyArray2<f64>,
    ) -> PyResult<(Bound<'py, PyArray1<f64>>, Matrix<'py>)> {
        let (size, matrix) = (matrix.shape()[0], flat(&matrix)?);
        let (values, vectors) = run(py, 0.0, |_| learn::eigen(matrix))?;
        Ok((values.into_pyarray(py), shaped(py, vectors, [size, size])?))
    }
}
