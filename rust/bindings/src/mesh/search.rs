//! Describing meshes and searching among their descriptors.

use lineament::mesh::describe::{self, Code, Sketch};
use lineament::mesh::{Point, Surface};
use numpy::{IntoPyArray, PyArray1, PyArray3, PyReadonlyArray1, PyReadonlyArray2};
use pyo3::exceptions::PyValueError;
use pyo3::prelude::*;

use super::surfaces::Rows;
use crate::arrays::{flat, from_rows, rows, shaped};
use crate::runtime::{run, run_alone};

type Table<'py> = PyReadonlyArray2<'py, i8>;

/// The code and the sketch, each as a table of one row.
#[pyfunction(name = "describe")]
pub fn describe_mesh<'py>(
    py: Python<'py>,
    vertices: PyReadonlyArray2<f64>,
    faces: PyReadonlyArray2<u32>,
) -> PyResult<(Rows<'py, i8>, Rows<'py, i8>)> {
    let (vertices, faces) = (rows(&vertices)?, rows(&faces)?);
    // An index is built a mesh a thread, so only a large mesh is worth sharing out.
    let time = faces.len() as f64;
    let (code, sketch) = run_alone(py, time, |cancel| {
        describe::describe(&Surface::new(vertices, faces, cancel)?, cancel)
    })?;
    Ok((from_rows(py, vec![code])?, from_rows(py, vec![sketch])?))
}

/// Two frames, with their axes as rows.
#[pyfunction]
pub fn frames(
    py: Python<'_>,
    vertices: PyReadonlyArray2<f64>,
    faces: PyReadonlyArray2<u32>,
) -> PyResult<[[Point; 3]; 2]> {
    let (vertices, faces) = (rows(&vertices)?, rows(&faces)?);
    run(py, faces.len() as f64 * 0.01, |cancel| {
        let surface = Surface::new(vertices, faces, cancel)?;
        let frames = describe::frames(&surface, &surface.covariance(cancel)?, cancel)?;
        Ok(frames.map(|frame| frame.transpose().into()))
    })
}

fn descriptors<'a>(codes: &'a Table, sketches: &'a Table) -> PyResult<(&'a [Code], &'a [Sketch])> {
    let (codes, sketches) = (rows(codes)?, rows(sketches)?);
    if codes.is_empty() || codes.len() != sketches.len() {
        return Err(PyValueError::new_err("give as many sketches as codes, and at least one"));
    }
    Ok((codes, sketches))
}

#[pyfunction]
pub fn distances<'py>(
    py: Python<'py>,
    query: (Table, Table),
    index: (Table, Table),
    chosen: PyReadonlyArray1<u32>,
) -> PyResult<Rows<'py, f32>> {
    let (query, index) = (descriptors(&query.0, &query.1)?, descriptors(&index.0, &index.1)?);
    let (query, chosen) = ((&query.0[0], &query.1[0]), flat(&chosen)?);
    if chosen.iter().any(|&row| row as usize >= index.0.len()) {
        return Err(PyValueError::new_err("a row is outside the index"));
    }
    let time = chosen.len() as f64 * 0.5;
    from_rows(py, run(py, time, |cancel| describe::distances(query, index, chosen, cancel))?)
}

#[pyfunction]
pub fn distance_table<'py>(
    py: Python<'py>,
    codes: Table,
    sketches: Table,
) -> PyResult<Bound<'py, PyArray3<f32>>> {
    let (codes, sketches) = descriptors(&codes, &sketches)?;
    let time = (codes.len() as f64).powi(2) * 0.4;
    let table = run(py, time, |cancel| describe::distance_table(codes, sketches, cancel))?;
    shaped(py, table.into_flattened(), [codes.len(), codes.len(), 2])
}

#[pyfunction]
pub fn shortlist<'py>(
    py: Python<'py>,
    query: Table,
    sketches: Table,
    counts: [usize; 2],
) -> PyResult<Bound<'py, PyArray1<u32>>> {
    let query = rows(&query)?.first().ok_or_else(|| PyValueError::new_err("give one query"))?;
    let sketches = rows(&sketches)?;
    let time = sketches.len() as f64 * 0.06;
    Ok(run(py, time, |_| Ok(describe::shortlist(query, sketches, counts)))?.into_pyarray(py))
}
