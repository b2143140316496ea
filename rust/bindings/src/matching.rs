//! Shape matching.

#[pyo3::pymodule(submodule, name = "matching")]
pub mod module {
    use std::time::Duration;

    use lineament::matching::{self, Found, Method, PoseRange, Search, graph};
    use numpy::{PyArray2, PyArray3, PyReadonlyArray2, PyReadonlyArray3};
    use pyo3::prelude::*;

    use crate::arrays::{from_rows, image_view, rows, shaped};
    use crate::runtime::run;

    type Table<'py, T = f64> = Bound<'py, PyArray2<T>>;
    /// Model, transform, score, coverage, error, pairs and scene segments.
    type Match<'py> = (usize, Table<'py>, f64, f64, f64, Table<'py, i64>, Table<'py>);

    /// A shape, ready to be searched for. It never changes.
    #[pyclass(frozen)]
    struct Model(matching::Model);

    #[pymethods]
    impl Model {
        #[staticmethod]
        fn from_image(
            py: Python,
            template: PyReadonlyArray3<u8>,
            mask: PyReadonlyArray3<u8>,
        ) -> PyResult<Self> {
            let (template, mask) = (image_view(&template)?, image_view(&mask)?);
            let time = mask.data().len() as f64 * 0.03;
            run(py, time, |cancel| matching::Model::from_image(template, mask, cancel)).map(Self)
        }

        #[staticmethod]
        fn from_segments(py: Python, segments: PyReadonlyArray2<f64>) -> PyResult<Self> {
            let segments = rows(&segments)?;
            run(py, 0.0, |_| matching::Model::from_segments(segments)).map(Self)
        }

        fn min_score(&self) -> f64 {
            self.0.threshold(1.0)
        }

        fn segments<'py>(&self, py: Python<'py>) -> PyResult<Table<'py>> {
            from_rows(py, self.0.segments())
        }
    }

    #[derive(FromPyObject)]
    struct Settings {
        by_graph: bool,
        radians: [f64; 2],
        scales: [f64; 2],
        min_score: Option<f64>,
        mirror: bool,
        max_matches: usize,
        seconds: Option<f64>,
    }

    impl Settings {
        fn search(&self) -> Search {
            Search {
                method: if self.by_graph { Method::Arg } else { Method::Edges },
                range: PoseRange { angles: self.radians, scales: self.scales },
                min_score: self.min_score,
                mirror: self.mirror,
                max_matches: self.max_matches,
                time_limit: self
                    .seconds
                    .and_then(|seconds| Duration::try_from_secs_f64(seconds).ok()),
            }
        }

        /// How many times the usual search's work this one is, roughly.
        fn effort(&self, models: usize) -> f64 {
            let bands = (self.scales[1] / self.scales[0]).log2().max(1.0);
            models as f64 * bands * bands * if self.by_graph { 100.0 } else { 1.0 }
        }
    }

    fn wrap_one(py: Python<'_>, found: matching::Match) -> PyResult<Match<'_>> {
        let pairs = found.pairs.iter().map(|pair| pair.map(|index| index as i64)).collect();
        Ok((
            found.model,
            from_rows(py, found.transform.to_vec())?,
            found.score,
            found.coverage,
            found.error,
            from_rows(py, pairs)?,
            from_rows(py, found.scene_segments)?,
        ))
    }

    fn wrap(py: Python<'_>, found: Found) -> PyResult<(Vec<Match<'_>>, bool)> {
        let matches = found.matches.into_iter().map(|found| wrap_one(py, found));
        Ok((matches.collect::<PyResult<_>>()?, found.timed_out))
    }

    #[pyfunction]
    fn inspect<'py>(
        py: Python<'py>,
        model: &Model,
        pixels: PyReadonlyArray3<u8>,
        transform: [[f64; 3]; 2],
    ) -> PyResult<Match<'py>> {
        let image = image_view(&pixels)?;
        let time = (image.width() * image.height()) as f64 * 2e-3;
        wrap_one(py, run(py, time, |_| matching::inspect(&model.0, image, transform))?)
    }

    #[pyfunction]
    fn find_in_image<'py>(
        py: Python<'py>,
        models: Vec<Bound<'py, Model>>,
        pixels: PyReadonlyArray3<u8>,
        settings: Settings,
    ) -> PyResult<(Vec<Match<'py>>, bool)> {
        let models: Vec<_> = models.iter().map(|model| &model.get().0).collect();
        let (image, search) = (image_view(&pixels)?, settings.search());
        let time = (image.width() * image.height()) as f64 * 0.03 * settings.effort(models.len());
        wrap(py, run(py, time, |cancel| matching::find_in_image(&models, image, &search, cancel))?)
    }

    #[pyfunction]
    fn find_in_segments<'py>(
        py: Python<'py>,
        models: Vec<Bound<'py, Model>>,
        segments: PyReadonlyArray2<f64>,
        settings: Settings,
    ) -> PyResult<(Vec<Match<'py>>, bool)> {
        let models: Vec<_> = models.iter().map(|model| &model.get().0).collect();
        let (segments, search) = (rows(&segments)?, settings.search());
        // A small search is many short steps, which gain nothing from threads.
        let time = (segments.len() as f64 * settings.effort(models.len()) - 150.0) * 20.0;
        wrap(
            py,
            run(py, time, |cancel| matching::find_in_segments(&models, segments, &search, cancel))?,
        )
    }

    #[pyfunction]
    fn line_segments<'py>(
        py: Python<'py>,
        pixels: PyReadonlyArray3<u8>,
        contrast: Option<f32>,
        min_length: f64,
    ) -> PyResult<Table<'py>> {
        let image = image_view(&pixels)?;
        let time = (image.width() * image.height()) as f64 * 5e-3;
        from_rows(
            py,
            run(py, time, |cancel| matching::line_segments(image, contrast, min_length, cancel))?,
        )
    }

    #[pyfunction]
    fn relations<'py>(
        py: Python<'py>,
        segments: PyReadonlyArray2<f64>,
    ) -> PyResult<Bound<'py, PyArray3<f64>>> {
        let segments = rows(&segments)?;
        let count = segments.len();
        let table =
            run(py, (count * count) as f64 * 0.03, |cancel| graph::relations(segments, cancel))?;
        shaped(py, table.into_flattened(), [count, count, 4])
    }

    /// Partners with -1 for none, correspondence and compatibility.
    #[pyfunction]
    fn match_candidates(
        py: Python,
        model: PyReadonlyArray2<f64>,
        scene: PyReadonlyArray2<f64>,
        noise: Option<f64>,
        most: usize,
    ) -> PyResult<Vec<(Vec<i64>, f32, f32)>> {
        let (model, scene) = (rows(&model)?, rows(&scene)?);
        let time = (model.len() * model.len() * scene.len()) as f64 * 0.2;
        let sets =
            run(py, time, |cancel| graph::match_candidates(model, scene, noise, most, cancel))?;
        let plain = |set: graph::Candidate| {
            let partners =
                set.partners.iter().map(|partner| partner.map_or(-1, |index| index as i64));
            (partners.collect(), set.correspondence, set.compatibility)
        };
        Ok(sets.into_iter().map(plain).collect())
    }

    /// Which segments are lost, the first round's votes and the similarity.
    #[pyfunction]
    fn vote_losses(
        py: Python,
        model: PyReadonlyArray2<f64>,
        scene: PyReadonlyArray2<f64>,
        partners: Vec<i64>,
        noise: Option<f64>,
    ) -> PyResult<(Vec<bool>, Vec<u32>, f32)> {
        let (model, scene) = (rows(&model)?, rows(&scene)?);
        let partners: Vec<_> =
            partners.into_iter().map(|index| usize::try_from(index).ok()).collect();
        let losses = run(py, 0.0, |_| graph::vote_losses(model, scene, &partners, noise))?;
        Ok((losses.lost, losses.votes, losses.similarity))
    }
}
