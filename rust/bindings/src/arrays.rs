//! NumPy arrays to slices and back, without copies.

use lineament::image::ImageView;
use numpy::ndarray::{Dimension, IntoDimension};
use numpy::prelude::*;
use numpy::{Element, PyArray, PyArray2, PyReadonlyArray, PyReadonlyArray2, PyReadonlyArray3};
use pyo3::exceptions::PyValueError;
use pyo3::prelude::*;

use crate::runtime::to_python;

/// The array's items in row order. `as_slice` alone would accept Fortran order too.
pub fn flat<'a, T: Element, D: Dimension>(array: &'a PyReadonlyArray<T, D>) -> PyResult<&'a [T]> {
    if !array.is_c_contiguous() {
        return Err(PyValueError::new_err("the array must be C-contiguous"));
    }
    Ok(array.as_slice()?)
}

/// The rows of an `(n, N)` array.
pub fn rows<'a, T: Element, const N: usize>(
    array: &'a PyReadonlyArray2<T>,
) -> PyResult<&'a [[T; N]]> {
    if array.shape()[1] != N {
        return Err(PyValueError::new_err(format!("expected (n, {N}), not {:?}", array.shape())));
    }
    Ok(flat(array)?.as_chunks().0)
}

/// A `(height, width, channels)` array as an image.
pub fn image_view<'a, P: Element>(array: &'a PyReadonlyArray3<P>) -> PyResult<ImageView<'a, P>> {
    let shape = array.shape();
    ImageView::new(flat(array)?, shape[1], shape[0], shape[2]).map_err(to_python)
}

/// `items` as an array of the given shape.
pub fn shaped<T: Element, S: IntoDimension>(
    py: Python<'_>,
    items: Vec<T>,
    shape: S,
) -> PyResult<Bound<'_, PyArray<T, S::Dim>>> {
    items.into_pyarray(py).reshape(shape)
}

/// `rows` as an `(n, N)` array.
pub fn from_rows<T: Element, const N: usize>(
    py: Python<'_>,
    rows: Vec<[T; N]>,
) -> PyResult<Bound<'_, PyArray2<T>>> {
    let count = rows.len();
    shaped(py, rows.into_flattened(), [count, N])
}
