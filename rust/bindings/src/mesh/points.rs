//! Embedding, registering and comparing point sets.

use lineament::mesh;
use lineament::mesh::icp::{Settings, Source, Target};
use numpy::{PyReadonlyArray2, PyUntypedArrayMethods};
use pyo3::prelude::*;

use super::surfaces::Rows;
use crate::arrays::{flat, from_rows, rows, shaped};
use crate::runtime::run;

#[pyfunction]
pub fn modified_hausdorff(
    py: Python<'_>,
    a: PyReadonlyArray2<f64>,
    b: PyReadonlyArray2<f64>,
) -> PyResult<f64> {
    let (&[rows, width], others) = (a.shape(), b.shape()[0]) else { unreachable!() };
    let (a, b) = (flat(&a)?, flat(&b)?);
    let all_pairs = a.len() as f64 * others as f64 * 6e-5;
    let time = if width > 3 { all_pairs } else { all_pairs.min((rows + others) as f64 * 0.2) };
    run(py, time, |cancel| mesh::modified_hausdorff(a, b, width, cancel))
}

#[pyfunction]
pub fn fft_signature<'py>(py: Python<'py>, points: PyReadonlyArray2<f64>) -> PyResult<Rows<'py, f64>> {
    let (count, width, points) = (points.shape()[0], points.shape()[1], flat(&points)?);
    let time = (count as f64).powi(2) * 4e-3;
    from_rows(py, run(py, time, |cancel| mesh::spectrum::fft_signature(points, width, cancel))?)
}

/// The transform, then the rmse, overlap, iterations, and whether it converged and is degenerate.
type Registered = ([[f64; 4]; 4], f64, f64, usize, bool, bool);

#[pyfunction]
pub fn icp(
    py: Python<'_>,
    source: PyReadonlyArray2<f64>,
    target: PyReadonlyArray2<f64>,
    normals: Option<PyReadonlyArray2<f64>>,
    initial: [[f64; 4]; 4],
    to_plane: bool,
    settings: (usize, bool, bool, f64),
) -> PyResult<Registered> {
    let (source, target) = (rows(&source)?, rows(&target)?);
    let normals = normals.as_ref().map(rows).transpose()?;
    let (max_iterations, robust, scale, tolerance) = settings;
    let settings = Settings { max_iterations, robust, scale, tolerance };
    // An iteration over fewer than some thousand points is too short to share out.
    let work = (source.len() as f64 * max_iterations as f64 * 0.05) + target.len() as f64;
    let time = if source.len().max(target.len()) < 2000 { super::surfaces::alone(work) } else { work };
    run(py, time, |cancel| {
        let (source, target) =
            lineament::parallel::join(|| Source::new(source), || Target::new(target));
        let target = match (to_plane, normals) {
            (false, _) => target?,
            (true, Some(normals)) => target?.with_normals(normals)?,
            (true, None) => target?.with_fitted_normals(cancel)?,
        };
        // nalgebra's arrays are columns, and Python's are rows.
        let initial = std::array::from_fn(|column| initial.map(|row| row[column]));
        let found = mesh::icp::icp(&source?, &target, &initial.into(), &settings, cancel)?;
        let transform = found.t_target_source.transpose().into();
        Ok((transform, found.rmse, found.overlap, found.iterations, found.converged, found.degenerate))
    })
}

/// The embedding, the distinct rows, the number of neighbours used and the cost left.
#[pyfunction]
pub fn lle<'py>(
    py: Python<'py>,
    points: PyReadonlyArray2<f64>,
    neighbours: usize,
    widen: bool,
    components: usize,
) -> PyResult<(Rows<'py, f64>, Vec<usize>, usize, f64)> {
    let (count, width, points) = (points.shape()[0], points.shape()[1], flat(&points)?);
    let settings = mesh::lle::Settings { neighbours, widen, components };
    let time = count as f64 * (neighbours.pow(2) as f64 * 0.1 + points.len() as f64 * 3e-5);
    let found = run(py, time, |cancel| mesh::lle::lle(points, width, &settings, cancel))?;
    Ok((shaped(py, found.points, [count, components])?, found.distinct, found.neighbours, found.error))
}

#[pyfunction]
pub fn lle_transform<'py>(
    py: Python<'py>,
    points: PyReadonlyArray2<f64>,
    embedding: PyReadonlyArray2<f64>,
    queries: PyReadonlyArray2<f64>,
    neighbours: usize,
) -> PyResult<Rows<'py, f64>> {
    let (width, shape) = (points.shape()[1], [queries.shape()[0], embedding.shape()[1]]);
    let (points, embedding, queries) = (flat(&points)?, flat(&embedding)?, flat(&queries)?);
    let time = shape[0] as f64 * (3.0 + points.len() as f64 * 1e-4);
    let placed = run(py, time, |cancel| {
        mesh::lle::transform(points, embedding, queries, width, neighbours, cancel)
    })?;
    shaped(py, placed, shape)
}
