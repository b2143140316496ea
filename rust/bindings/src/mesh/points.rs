//! Embedding, registering and comparing point sets.

use lineament::mesh::icp::{Settings, Source, Target};
use lineament::{Cancel, mesh, parallel};
use numpy::{IntoPyArray, PyArray1, PyReadonlyArray2, PyReadonlyArray3, PyUntypedArrayMethods};
use pyo3::prelude::*;

use super::surfaces::Rows;
use crate::arrays::{flat, from_rows, rows, shaped};
use crate::runtime::{run, run_alone};

#[pyfunction]
pub fn modified_hausdorff(
    py: Python<'_>,
    a: PyReadonlyArray2<f64>,
    b: PyReadonlyArray2<f64>,
) -> PyResult<f64> {
    let (&[rows, width], others) = (a.shape(), b.shape()[0]) else { unreachable!() };
    let (a, b) = (flat(&a)?, flat(&b)?);
    let all_pairs = a.len() as f64 * others as f64 * 6e-5;
    let time = if width > 3 { all_pairs } else { (rows + others) as f64 * 0.1 };
    run(py, time, |cancel| mesh::modified_hausdorff(a, b, width, cancel))
}

#[pyfunction]
pub fn fft_signature<'py>(
    py: Python<'py>,
    points: PyReadonlyArray2<f64>,
) -> PyResult<Rows<'py, f64>> {
    let points = rows(&points)?;
    from_rows(py, run(py, 0.0, |_| mesh::spectrum::fft_signature(points))?)
}

/// The transform, mean distance, rmse, overlap, iterations, convergence and degeneracy.
type Registered = ([[f64; 4]; 4], f64, f64, f64, usize, bool, bool);

/// ICP from each of the poses `starts`.
#[pyfunction]
pub fn icp(
    py: Python<'_>,
    source: PyReadonlyArray2<f64>,
    target: PyReadonlyArray2<f64>,
    normals: Option<PyReadonlyArray2<f64>>,
    starts: PyReadonlyArray3<f64>,
    to_plane: bool,
    settings: (usize, bool, bool, f64),
) -> PyResult<Vec<Registered>> {
    let (source, target) = (rows(&source)?, rows(&target)?);
    let normals = normals.as_ref().map(rows).transpose()?;
    let starts = flat(&starts)?.as_chunks::<4>().0.as_chunks::<4>().0;
    let (max_iterations, robust, scale, tolerance) = settings;
    let settings = Settings { max_iterations, robust, scale, tolerance };
    let work = (starts.len() * source.len()) as f64 * max_iterations as f64 * 0.06;
    // An iteration over fewer than some hundred points is too short to share out.
    let small = (starts.len() * source.len()).max(target.len()) < 400;
    let run = if small { run_alone } else { run };
    run(py, work + target.len() as f64, |cancel: &Cancel| {
        let (source, target) =
            parallel::join(|| Source::new(source, cancel), || Target::new(target, cancel));
        let (source, target) = match (to_plane, normals) {
            (false, _) => (source?, target?),
            (true, Some(normals)) => (source?, target?.with_normals(normals)?),
            (true, None) => (source?, target?.with_fitted_normals(cancel)?),
        };
        let register = |start: &[[f64; 4]; 4]| {
            // nalgebra's arrays are columns, and Python's are rows.
            let start = std::array::from_fn(|column| start.map(|row| row[column])).into();
            let r = mesh::icp::icp(&source, &target, &start, &settings, cancel)?;
            let pose = r.t_target_source.transpose().into();
            Ok((pose, r.mean_distance, r.rmse, r.overlap, r.iterations, r.converged, r.degenerate))
        };
        parallel::map(starts, register).into_iter().collect()
    })
}

/// Points on a surface, indexed once for many questions.
#[pyclass(frozen)]
pub struct Samples(Target);

#[pymethods]
impl Samples {
    #[new]
    fn new(
        py: Python<'_>,
        points: PyReadonlyArray2<f64>,
        normals: Option<PyReadonlyArray2<f64>>,
    ) -> PyResult<Self> {
        let (points, normals) = (rows(&points)?, normals.as_ref().map(rows).transpose()?);
        let target = run(py, points.len() as f64 * 0.2, |cancel| {
            let target = Target::new(points, cancel)?;
            if let Some(normals) = normals { target.with_normals(normals) } else { Ok(target) }
        });
        target.map(Self)
    }

    fn distances<'py>(
        &self,
        points: PyReadonlyArray2<'py, f64>,
        reach: f64,
    ) -> PyResult<Bound<'py, PyArray1<f64>>> {
        let (py, points) = (points.py(), rows(&points)?);
        let time = points.len() as f64 * 0.5;
        Ok(run(py, time, |cancel| self.0.distances(points, reach, cancel))?.into_pyarray(py))
    }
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
    // The eigenvectors take most of a small embedding's time, and are found on one thread.
    let run = if count < 256 { run_alone } else { run };
    let found = run(py, time, |cancel: &Cancel| mesh::lle::lle(points, width, &settings, cancel))?;
    Ok((
        shaped(py, found.points, [count, components])?,
        found.distinct,
        found.neighbours,
        found.error,
    ))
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
