//! Non-maximum suppression.

#[pyo3::pymodule(submodule, name = "nms")]
pub mod module {
    use lineament::nms::{self, Decay};
    use numpy::{IntoPyArray, PyArray1, PyArray2, PyReadonlyArray1, PyReadonlyArray2};
    use pyo3::prelude::*;

    use crate::arrays::{flat, rows, shaped};
    use crate::runtime::{run, run_alone};

    type Indices<'py> = Bound<'py, PyArray1<isize>>;

    /// Fewer boxes than this are settled on one thread.
    const UNDIVIDED: usize = 8192;

    /// Microseconds at worst, when every box meets every other.
    fn all_pairs(boxes: usize, each: f64) -> f64 {
        (boxes as f64).powi(2) * each
    }

    fn indices(py: Python<'_>, kept: Vec<usize>) -> Indices<'_> {
        // A copy is one Python object, where handing the vector over would be two.
        PyArray1::from_slice(py, &kept.into_iter().map(usize::cast_signed).collect::<Vec<_>>())
    }

    #[pyfunction]
    fn greedy<'py>(
        py: Python<'py>,
        boxes: PyReadonlyArray2<f64>,
        scores: PyReadonlyArray1<f64>,
        iou: f64,
    ) -> PyResult<Indices<'py>> {
        let (boxes, scores) = (rows(&boxes)?, flat(&scores)?);
        let cost = if boxes.len() < UNDIVIDED { 0.0 } else { all_pairs(boxes.len(), 3e-4) };
        let kept = run(py, cost, |cancel| nms::nms(boxes, scores, iou, cancel))?;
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
        let cost = all_pairs(boxes.len(), 0.05);
        Ok(indices(py, run_alone(py, cost, |cancel| nms::nms_rotated(boxes, scores, iou, cancel))?))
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
        let kept = run_alone(py, all_pairs(boxes.len(), 5e-3), |cancel| {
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
