//! Histograms of oriented gradients.

use lineament::hog::{self, Config, Norm, Variant};
use lineament::image::{ImageView, Pixel};
use numpy::{Element, PyArray4, PyReadonlyArray4, PyUntypedArrayMethods};
use pyo3::exceptions::PyValueError;
use pyo3::prelude::*;

use crate::arrays::{flat, shaped};
use crate::runtime::run;

#[pymodule(submodule, name = "hog")]
pub mod module {
    #[pymodule_export]
    use super::describe;
}

#[pyfunction]
fn describe<'py>(
    images: &Bound<'py, PyAny>,
    variant: &str,
    cell_block_bins: [usize; 3],
    norm: &str,
    gamma: bool,
) -> PyResult<Bound<'py, PyArray4<f32>>> {
    let unknown = |name| Err(PyValueError::new_err(format!("unknown HOG setting {name:?}")));
    let variant = match variant {
        "opencv" => Variant::OpenCv,
        "skimage" => Variant::Skimage,
        "felzenszwalb" => Variant::Felzenszwalb,
        other => return unknown(other),
    };
    let norm = match norm {
        "l1" => Norm::L1,
        "l1-sqrt" => Norm::L1Sqrt,
        "l2" => Norm::L2,
        "l2-hys" => Norm::L2Hys,
        other => return unknown(other),
    };
    let [cell, block, bins] = cell_block_bins;
    let config = Config { variant, cell, block, bins, norm, gamma };
    match images.extract::<PyReadonlyArray4<u8>>() {
        Ok(bytes) => describe_stack(bytes, &config),
        Err(_) => describe_stack(images.extract::<PyReadonlyArray4<f32>>()?, &config),
    }
}

fn describe_stack<'py, P: Pixel + Element>(
    stack: PyReadonlyArray4<'py, P>,
    config: &Config,
) -> PyResult<Bound<'py, PyArray4<f32>>> {
    let (samples, shape) = (flat(&stack)?, stack.shape());
    let [count, height, width, channels] = [shape[0], shape[1], shape[2], shape[3]];
    let features = run(stack.py(), (count * height * width) as f64 * 2e-3, |cancel| {
        let shape = config.shape(width, height)?;
        let views = samples.chunks((height * width * channels).max(1));
        let views = views.map(|image| ImageView::new(image, width, height, channels));
        match views.collect::<Result<Vec<_>, _>>()?[..] {
            [] => Ok(hog::Features { shape, data: Vec::new() }),
            ref images => hog::hog_batch(images, config, cancel),
        }
    })?;
    let [rows, cols, channels] = features.shape;
    shaped(stack.py(), features.data, [count, rows, cols, channels])
}
