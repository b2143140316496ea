//! The linear support vector machine.

#[pyo3::pymodule(submodule, name = "svm")]
pub mod module {
    use lineament::Cancel;
    use lineament::svm::{self, Loss, Settings, Table};
    use numpy::{PyArray2, PyReadonlyArray1, PyReadonlyArray2, PyUntypedArrayMethods};
    use pyo3::prelude::*;

    use crate::arrays::{flat, shaped};
    use crate::runtime::{run, run_alone};

    #[pyfunction]
    fn train<'py>(
        table: PyReadonlyArray2<'py, f32>,
        constant: f32,
        labels: PyReadonlyArray1<u32>,
        classes: Vec<u32>,
        costs: PyReadonlyArray1<f64>,
        squared_tolerance_seed: (bool, f64, u64),
    ) -> PyResult<(Bound<'py, PyArray2<f64>>, f64)> {
        let (squared, tolerance, seed) = squared_tolerance_seed;
        let loss = if squared { Loss::SquaredHinge } else { Loss::Hinge };
        let (values, labels, costs) = (flat(&table)?, flat(&labels)?, flat(&costs)?);
        let columns = table.shape()[1];
        let cost = (values.len() * classes.len()) as f64 * 0.02;
        // One class is mostly coordinate descent, in which each step needs the last.
        let run = if classes.len() == 1 { run_alone } else { run };
        let solutions = run(table.py(), cost, |cancel: &Cancel| {
            let (table, settings) =
                (Table::new(values, columns, constant)?, Settings { loss, tolerance, seed });
            svm::train(table, labels, &classes, costs, settings, cancel)
        })?;
        let worst_gap = solutions.iter().map(|solution| solution.gap).fold(0.0, f64::max);
        let weights = solutions.into_iter().flat_map(|solution| solution.weights).collect();
        Ok((shaped(table.py(), weights, [classes.len(), columns + 1])?, worst_gap))
    }
}
