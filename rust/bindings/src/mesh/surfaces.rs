//! Reading, measuring and drawing meshes.

use lineament::mesh::read::Format;
use lineament::mesh::{self, Point, Surface};
use numpy::{PyArray2, PyArray3, PyReadonlyArray2, PyReadonlyArray3};
use pyo3::exceptions::PyValueError;
use pyo3::prelude::*;

use crate::arrays::{flat, from_rows, rows, shaped};
use crate::runtime::{run, run_alone};

pub type Rows<'py, T> = Bound<'py, PyArray2<T>>;

#[pyfunction]
pub fn read<'py>(
    py: Python<'py>,
    content: &[u8],
    suffix: &str,
) -> PyResult<(Rows<'py, f64>, Rows<'py, u32>)> {
    let format = match suffix {
        ".off" => Format::Off,
        ".obj" => Format::Obj,
        ".stl" => Format::Stl,
        ".ply" => Format::Ply,
        _ => return Err(PyValueError::new_err(format!("{suffix} is not a mesh format"))),
    };
    let time = content.len() as f64 * 3e-3;
    let (vertices, faces) =
        run_alone(py, time, |cancel| mesh::read::read(content, format, cancel))?;
    Ok((from_rows(py, vertices)?, from_rows(py, faces)?))
}

/// The centre, the radius, and in units of the radius the area and the covariance.
#[pyfunction]
pub fn measure(
    py: Python<'_>,
    vertices: PyReadonlyArray2<f64>,
    faces: PyReadonlyArray2<u32>,
) -> PyResult<(Point, f64, f64, [Point; 3])> {
    let (vertices, faces) = (rows(&vertices)?, rows(&faces)?);
    run(py, faces.len() as f64 * 0.01, |cancel| {
        let surface = Surface::new(vertices, faces, cancel)?;
        Ok((
            surface.centre.into(),
            surface.radius,
            surface.area,
            surface.covariance(cancel)?.into(),
        ))
    })
}

#[pyfunction]
pub fn sample<'py>(
    py: Python<'py>,
    vertices: PyReadonlyArray2<f64>,
    faces: PyReadonlyArray2<u32>,
    count: usize,
) -> PyResult<(Rows<'py, f64>, Rows<'py, f64>)> {
    let (vertices, faces) = (rows(&vertices)?, rows(&faces)?);
    let time = (faces.len() + count) as f64 * 0.03;
    let (points, normals) =
        run_alone(py, time, |cancel| Surface::new(vertices, faces, cancel)?.sample(count, cancel))?;
    Ok((from_rows(py, points)?, from_rows(py, normals)?))
}

#[pyfunction]
pub fn render<'py>(
    py: Python<'py>,
    vertices: PyReadonlyArray2<f64>,
    faces: PyReadonlyArray2<u32>,
    cameras: PyReadonlyArray3<f64>,
    size: usize,
) -> PyResult<Bound<'py, PyArray3<f32>>> {
    let (vertices, faces) = (rows(&vertices)?, rows(&faces)?);
    let cameras = flat(&cameras)?.as_chunks::<3>().0.as_chunks::<3>().0;
    let time = cameras.len() as f64 * (faces.len() as f64 * 5e-3 + (size as f64).powi(2) * 2e-3);
    let views = run(py, time, |cancel| {
        mesh::render::render_views(&Surface::new(vertices, faces, cancel)?, cameras, size, cancel)
    })?;
    shaped(py, views, [2 * cameras.len(), size, size])
}
