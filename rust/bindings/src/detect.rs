//! Object detection.

#[pyo3::pymodule(submodule, name = "detect")]
pub mod module {
    use lineament::detect::{self, CHANNELS, Cell, Crowding, Grid, Layer, Network, Part, Search};
    use numpy::ndarray::Dimension;
    use numpy::prelude::*;
    use numpy::{
        PyArray1, PyArray2, PyArray3, PyArray4, PyReadonlyArray, PyReadonlyArray1,
        PyReadonlyArray2, PyReadonlyArray3, PyReadonlyArray4,
    };
    use pyo3::exceptions::PyValueError;
    use pyo3::prelude::*;

    use crate::arrays::{flat, from_rows, image_view, rows, shaped};
    use crate::runtime::{run, run_alone};

    type Vector<'py, T = f32> = Bound<'py, PyArray1<T>>;
    type Matrix<'py, T = f32> = Bound<'py, PyArray2<T>>;
    /// Filters, biases, margin, first level and the level after the last.
    type Template<'py> = (PyReadonlyArray4<'py, f32>, [f32; 5], u8, usize, usize);
    /// Scores, shifts and moves.
    type Placements<'py> = (Vector<'py>, Matrix<'py, i32>, Bound<'py, PyArray3<i32>>);

    #[pymodule_export]
    const PART_RIM: usize = detect::PART_RIM;

    #[pyclass(frozen)]
    struct Octaves(detect::Octaves);

    #[pymethods]
    impl Octaves {
        #[new]
        fn new(py: Python<'_>, pixels: PyReadonlyArray3<u8>, finest: f32) -> PyResult<Self> {
            let view = image_view(&pixels)?;
            run(py, view.data().len() as f64 * 2e-4, |_| detect::Octaves::new(view, finest))
                .map(Self)
        }

        #[getter]
        fn size(&self) -> (usize, usize) {
            self.0.size().into()
        }

        #[getter]
        fn nbytes(&self) -> usize {
            self.0.bytes()
        }
    }

    fn cells<'a, D: Dimension>(array: &'a PyReadonlyArray<f32, D>) -> PyResult<&'a [Cell]> {
        if array.shape().last() != Some(&CHANNELS) {
            return Err(PyValueError::new_err(format!("a cell has {CHANNELS} channels")));
        }
        Ok(flat(array)?.as_chunks().0)
    }

    #[pyfunction]
    fn windows<'py>(
        py: Python<'py>,
        images: Vec<Bound<'py, Octaves>>,
        places: PyReadonlyArray2<f32>,
        grid: [u16; 4],
    ) -> PyResult<Bound<'py, PyArray4<f32>>> {
        let images = images.iter().map(|image| &image.get().0);
        let places: Vec<_> = images.zip(rows(&places)?.iter().copied()).collect();
        let [rows, cols, cell, rim] = grid.map(usize::from);
        let pixels = places.len() as f64 * (rows * cell) as f64 * (cols * cell) as f64;
        let grid = Grid { rows, cols, cell, rim };
        let cells = run(py, pixels * 0.01, |cancel| detect::windows(&places, grid, cancel))?;
        shaped(py, cells.into_flattened(), [places.len(), rows, cols, CHANNELS])
    }

    /// Each row is a window, its corrections and its score; the templates' indices come apart.
    #[pyfunction]
    fn scan<'py>(
        image: &Bound<'py, Octaves>,
        templates: Vec<Template<'py>>,
        steps: Vec<f32>,
        cell: u8,
        floor: f32,
        most: usize,
        peaks_only: bool,
    ) -> PyResult<(Matrix<'py>, Vector<'py, u32>)> {
        let (py, image) = (image.py(), &image.get().0);
        let templates = templates.iter().map(|(filters, biases, margin, first, end)| {
            let (rows, cols) = (filters.shape()[1], filters.shape()[2]);
            let (filters, margin) = (cells(filters)?, usize::from(*margin));
            Ok(detect::Template {
                filters,
                biases: *biases,
                rows,
                cols,
                margin,
                levels: *first..*end,
            })
        });
        let templates = templates.collect::<PyResult<Vec<_>>>()?;
        let search = Search { steps: &steps, cell: cell.into(), floor, most, peaks_only };
        let area = image.size().iter().product::<usize>() as f32;
        let count: f32 = steps.iter().map(|step| area / (step * step)).sum();
        let microseconds = f64::from(count) * (0.3 + 0.1 * templates.len() as f64);
        let hits = run(py, microseconds, |cancel| detect::scan(image, &templates, search, cancel))?;
        let table = hits
            .iter()
            .flat_map(|hit| [hit.window, hit.correction].concat().into_iter().chain([hit.score]));
        let indices: Vec<u32> = hits.iter().map(|hit| hit.template).collect();
        Ok((shaped(py, table.collect(), [hits.len(), 9])?, indices.into_pyarray(py)))
    }

    #[pyfunction]
    fn merge<'py>(
        py: Python<'py>,
        boxes: PyReadonlyArray2<f32>,
        weights: PyReadonlyArray1<f32>,
        classes: PyReadonlyArray1<u32>,
        crowding: [f32; 3],
    ) -> PyResult<(Vector<'py, usize>, Matrix<'py>)> {
        let (boxes, weights, classes) = (rows(&boxes)?, flat(&weights)?, flat(&classes)?);
        let [iou, cover, iou_across_classes] = crowding;
        let crowding = Crowding { iou, cover, iou_across_classes };
        let winners = run_alone(py, boxes.len() as f64 * 5.0, |cancel| {
            detect::merge(boxes, weights, classes, crowding, cancel)
        })?;
        let (indices, voted): (Vec<_>, Vec<_>) = winners.into_iter().unzip();
        Ok((indices.into_pyarray(py), from_rows(py, voted)?))
    }

    #[pyfunction]
    fn place_parts<'py>(
        py: Python<'py>,
        windows: PyReadonlyArray4<f32>,
        filters: PyReadonlyArray4<f32>,
        anchors: Vec<[u16; 2]>,
        costs: Vec<[f32; 4]>,
    ) -> PyResult<Placements<'py>> {
        let (side, shape) = (filters.shape()[1], [windows.shape()[1], windows.shape()[2]]);
        let parts: Vec<_> = (cells(&filters)?.chunks((side * side).max(1)).zip(anchors).zip(costs))
            .map(|((filter, at), costs)| Part { filter, side, anchor: at.map(usize::from), costs })
            .collect();
        let windows = cells(&windows)?;
        let microseconds = windows.len() as f64 * 0.05;
        let found = run(py, microseconds, |c| detect::place_parts(windows, shape, &parts, c))?;
        let scores: Vec<f32> = found.iter().map(|placement| placement.score).collect();
        let shifts = from_rows(py, found.iter().map(|placement| placement.shift).collect())?;
        let moves = found.iter().flat_map(|placement| placement.moves.concat()).collect();
        Ok((scores.into_pyarray(py), shifts, shaped(py, moves, [found.len(), parts.len(), 2])?))
    }

    fn network<'a>(
        windows: &PyReadonlyArray4<f32>,
        layers: &[[usize; 3]],
        weights: &'a PyReadonlyArray1<f32>,
    ) -> PyResult<Network<'a>> {
        let layer = |&[side, stride, channels]: &[usize; 3]| Layer { side, stride, channels };
        let layers: Vec<_> = layers.iter().map(layer).collect();
        Network::new([windows.shape()[1], windows.shape()[2]], &layers, flat(weights)?)
            .map_err(crate::runtime::to_python)
    }

    #[pyfunction]
    fn predict<'py>(
        py: Python<'py>,
        windows: PyReadonlyArray4<f32>,
        layers: Vec<[usize; 3]>,
        weights: PyReadonlyArray1<f32>,
    ) -> PyResult<Matrix<'py>> {
        let (network, cells) = (network(&windows, &layers, &weights)?, cells(&windows)?);
        let outputs = run(py, cells.len() as f64 * 0.3, |cancel| network.predict(cells, cancel))?;
        shaped(py, outputs, [windows.shape()[0], network.outputs()])
    }

    #[pyfunction]
    fn gradient<'py>(
        py: Python<'py>,
        windows: PyReadonlyArray4<f32>,
        layers: Vec<[usize; 3]>,
        weights: PyReadonlyArray1<f32>,
        targets: PyReadonlyArray2<f32>,
        box_weights: PyReadonlyArray1<f32>,
    ) -> PyResult<(Vector<'py>, Matrix<'py>)> {
        let (network, cells) = (network(&windows, &layers, &weights)?, cells(&windows)?);
        let (targets, box_weights) = (flat(&targets)?, flat(&box_weights)?);
        let (gradient, outputs) =
            run(py, cells.len() as f64, |_| network.gradient(cells, targets, box_weights))?;
        let shape = [box_weights.len(), network.outputs()];
        Ok((gradient.into_pyarray(py), shaped(py, outputs, shape)?))
    }
}
