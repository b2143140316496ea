//! Non-maximum suppression.

#[pyo3::pymodule(submodule, name = "nms")]
pub mod module {
    use lineament::nms::{self, Decay};
    use numpy::{IntoPyArray, PyArray1, PyArray2, PyReadonlyArray1, PyReadonlyArray2};
    use pyo3::prelude::*;

    use crate::arrays::{flat, rows, shaped};
    use crate::runtime::run;

    type Indices<'py> = Bound<'py, PyArray1<isize>>;

    fn indices(py: Python<'_>, kept: Vec<usize>) -> Indices<'_> {
        kept.into_iter().map(usize::cast_signed).collect::<Vec<_>>().into_pyarray(py)
    }

    /// These kernels use one thread, so only a call long enough to interrupt goes to the pool.
    fn microseconds(boxes: usize) -> f64 {
        if boxes < 20_000 { 0.0 } else { f64::INFINITY }
    }

    #[pyfunction]
    fn greedy<'py>(
        py: Python<'py>,
        boxes: PyReadonlyArray2<f64>,
        scores: PyReadonlyArray1<f64>,
        iou: f64,
    ) -> PyResult<Indices<'py>> {
        let (boxes, scores) = (rows(&boxes)?, flat(&scores)?);
        let kept =
            run(py, microseconds(boxes.len()), |cancel| nms::nms(boxes, scores, iou, cancel))?;
        Ok(indices(py, kept))
    }

    #[pyfunction]
    fn rotated<'py>(
        py: Python<'py>,
        boxes: PyReadonlyArray2<f64>,
        scores: PyReadonlyArray1<f64>,
        iou: f64,
    ) -> PyResult<Indices<'py>> {
        let (boxes, scores) = (rows(&boxes)?, flat(&scores)?);
        let cost = microseconds(10 * boxes.len());
        Ok(indices(py, run(py, cost, |cancel| nms::nms_rotated(boxes, scores, iou, cancel))?))
    }

    #[pyfunction]
    fn soft<'py>(
        py: Python<'py>,
        boxes: PyReadonlyArray2<f64>,
        scores: PyReadonlyArray1<f64>,
        gaussian: bool,
        parameter: f64,
        min_score: f64,
    ) -> PyResult<(Indices<'py>, Bound<'py, PyArray1<f64>>)> {
        let (boxes, scores) = (rows(&boxes)?, flat(&scores)?);
        let decay = if gaussian { Decay::Gaussian(parameter) } else { Decay::Linear(parameter) };
        let kept = run(py, microseconds(4 * boxes.len()), |cancel| {
            nms::soft_nms(boxes, scores, decay, min_score, cancel)
        })?;
        let (kept, scores): (Vec<usize>, Vec<f64>) = kept.into_iter().unzip();
        Ok((indices(py, kept), scores.into_pyarray(py)))
    }

    #[pyfunction]
    fn pairwise_iou<'py>(
        py: Python<'py>,
        first: PyReadonlyArray2<f64>,
        second: PyReadonlyArray2<f64>,
    ) -> PyResult<Bound<'py, PyArray2<f64>>> {
        let (first, second) = (rows(&first)?, rows(&second)?);
        let cost = (first.len() * second.len()) as f64 * 1e-3;
        let table = run(py, cost, |_| Ok(nms::pairwise_iou(first, second)))?;
        shaped(py, table, [first.len(), second.len()])
    }
}
