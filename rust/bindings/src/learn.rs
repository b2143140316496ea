//! The learners, and the dense algebra under them.

#[pyo3::pymodule(submodule, name = "learn")]
pub mod module {
    use lineament::learn::svm::{self, Loss, Settings};
    use lineament::learn::{self, Finish, Stopping, Table};
    use lineament::{Cancel, parallel};
    use numpy::prelude::*;
    use numpy::{PyArray1, PyArray2, PyReadonlyArray1, PyReadonlyArray2, PyReadwriteArray2};
    use pyo3::prelude::*;

    use crate::arrays::{flat, from_rows, shaped};
    use crate::runtime::{run, run_alone, to_python};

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
        bias: PyReadonlyArray1<f32>,
        rectify: bool,
        mut out: PyReadwriteArray2<f32>,
    ) -> PyResult<()> {
        let cost = cost(left.len(), right.shape()[1]);
        let (left, right, out) = (table(&left)?, table(&right)?, out.as_slice_mut()?);
        let finish = Finish { bias: flat(&bias)?, rectify };
        run(py, cost, |cancel| learn::product(left, right, finish, out, cancel))
    }

    #[pyfunction]
    fn squared_distances<'py>(
        py: Python<'py>,
        examples: PyReadonlyArray2<i8>,
        query: PyReadonlyArray1<i8>,
    ) -> PyResult<Bound<'py, PyArray1<f32>>> {
        let (examples, query) = (flat(&examples)?, flat(&query)?);
        Ok(run(py, 0.0, |_| learn::squared_distances(examples, query))?.into_pyarray(py))
    }

    #[derive(FromPyObject)]
    enum Numbers<'py> {
        Singles(PyReadonlyArray2<'py, f32>),
        Doubles(PyReadonlyArray2<'py, f64>),
    }

    #[pyfunction]
    fn standardise<'py>(
        py: Python<'py>,
        rows: Numbers,
        intercept: bool,
        mut design: PyReadwriteArray2<f32>,
    ) -> PyResult<Matrix<'py>> {
        let (columns, cost) = (design.shape()[1].saturating_sub(1), cost(design.len(), 32));
        let design = design.as_slice_mut()?;
        let scales = match rows {
            Numbers::Singles(rows) => {
                let rows = flat(&rows)?;
                run(py, cost, |_| learn::standardise(rows, columns, intercept, design))
            }
            Numbers::Doubles(rows) => {
                let rows = flat(&rows)?;
                run(py, cost, |_| learn::standardise(rows, columns, intercept, design))
            }
        };
        from_rows(py, scales?)
    }

    #[pyfunction]
    fn least_absolute<'py>(
        py: Python<'py>,
        design: PyReadonlyArray2<f32>,
        targets: PyReadonlyArray1<f32>,
        penalties: PyReadonlyArray1<f64>,
        tolerance: f64,
        most_steps: usize,
    ) -> PyResult<(Bound<'py, PyArray1<f64>>, usize)> {
        let cost = cost(design.len(), 500 + design.shape()[1]);
        let (design, targets, penalties) = (table(&design)?, flat(&targets)?, flat(&penalties)?);
        let stopping = Stopping { tolerance, most_steps };
        let (weights, steps) =
            run(py, cost, |c| learn::least_absolute(design, targets, penalties, stopping, c))?;
        Ok((weights.into_pyarray(py), steps))
    }

    /// The weights for each of `classes`, and the worst duality gap.
    #[pyfunction]
    fn train_svm<'py>(
        rows: PyReadonlyArray2<'py, f32>,
        constant: f32,
        labels: PyReadonlyArray1<u32>,
        classes: Vec<u32>,
        costs: PyReadonlyArray1<f64>,
        squared_tolerance_seed: (bool, f64, u64),
    ) -> PyResult<(Matrix<'py>, f64)> {
        let (squared, tolerance, seed) = squared_tolerance_seed;
        let loss = if squared { Loss::SquaredHinge } else { Loss::Hinge };
        let settings = Settings { loss, constant, tolerance, seed };
        let (py, view, labels, costs) = (rows.py(), table(&rows)?, flat(&labels)?, flat(&costs)?);
        // One class is mostly coordinate descent, in which each step needs the last.
        let run = if classes.len() == 1 { run_alone } else { run };
        let solutions = run(py, (rows.len() * classes.len()) as f64 * 0.02, |cancel: &Cancel| {
            svm::train(view, labels, &classes, costs, settings, cancel)
        })?;
        let worst_gap = solutions.iter().map(|solution| solution.gap).fold(0.0, f64::max);
        let weights = solutions.into_iter().flat_map(|solution| solution.weights).collect();
        Ok((shaped(py, weights, [classes.len(), view.columns() + 1])?, worst_gap))
    }

    #[pyfunction]
    fn ridge<'py>(
        py: Python<'py>,
        rows: PyReadonlyArray2<f32>,
        targets: PyReadonlyArray2<f32>,
        penalty: f32,
    ) -> PyResult<Bound<'py, PyArray2<f32>>> {
        let (cost, rows, targets) = (cost(rows.len(), 1000), table(&rows)?, table(&targets)?);
        let weights = run(py, cost, |cancel| learn::ridge(rows, targets, penalty, cancel))?;
        shaped(py, weights, [targets.columns(), rows.columns()])
    }

    #[pyfunction]
    fn orthogonalised<'py>(
        py: Python<'py>,
        matrices: Vec<PyReadonlyArray2<'py, f32>>,
    ) -> PyResult<Vec<Bound<'py, PyArray1<f32>>>> {
        let matrices = matrices.iter().map(table).collect::<PyResult<Vec<_>>>()?;
        let answers = run(py, 1e3, |_| Ok(parallel::map(matrices, learn::orthogonalised)))?;
        Ok(answers.into_iter().map(|values| values.into_pyarray(py)).collect())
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

    #[pyfunction]
    fn solve<'py>(
        py: Python<'py>,
        matrix: PyReadonlyArray2<f64>,
        penalties: PyReadonlyArray1<f64>,
        sides: PyReadonlyArray2<f64>,
    ) -> PyResult<Matrix<'py>> {
        let (size, count) = (matrix.shape()[0], sides.shape()[0]);
        let (matrix, penalties, sides) = (flat(&matrix)?, flat(&penalties)?, flat(&sides)?);
        let solutions = run_alone(py, cost(matrix.len(), size), |cancel| {
            learn::solve(&learn::cholesky(matrix, penalties, cancel)?, sides)
        })?;
        shaped(py, solutions, [count, size])
    }

    #[pyfunction]
    fn eigen<'py>(
        py: Python<'py>,
        matrix: PyReadonlyArray2<f64>,
    ) -> PyResult<(Bound<'py, PyArray1<f64>>, Matrix<'py>)> {
        let (size, matrix) = (matrix.shape()[0], flat(&matrix)?);
        let (values, vectors) =
            run_alone(py, cost(matrix.len(), 16 * size), |cancel| learn::eigen(matrix, cancel))?;
        Ok((values.into_pyarray(py), shaped(py, vectors, [size, size])?))
    }
}
