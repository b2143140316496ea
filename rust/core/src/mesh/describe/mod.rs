//! The default descriptor of a mesh, and the search among many.
//!
//! 1. [`frames`]: two guesses at the mesh's own axes, one from its mass and one from its faces.
//! 2. In each, the mesh is stretched about halfway towards a ball, so that thin things show detail.
//! 3. `cues`: the HOG of six depth views, and histograms of the normals on a coarse grid.
//! 4. `symmetry`: the axes' order and signs stay open. Their 48 choices only permute the
//!    features, which are stored so that one pass tries them all.
//! 5. `intrinsic`: distances along the surface, which bending leaves alone.
//!
//! Saved indexes hold these bytes, so any change to them needs a new method name.

mod compare;
mod cues;
mod frames;
mod intrinsic;
mod symmetry;

use nalgebra::{Matrix3, Vector3};

use super::Surface;
use super::render::Scene;
use crate::{Cancel, Result, parallel};
pub use compare::{Distance, distance_table, distances, shortlist};
pub use frames::frames;

/// Bytes that describe a mesh in one frame.
const FRAME: usize = symmetry::ORBITS * 48;
/// The bytes that a comparison needs: both frames.
pub type Code = [i8; 2 * FRAME];
/// The bytes that a scan needs: a summary of the frames, then the intrinsic histograms.
pub type Sketch = [i8; symmetry::SUMMARY + intrinsic::LENGTH];

const SAMPLES: usize = 12_288;
/// 0 would keep the mesh's proportions, and 1 would make it as wide as it is long.
const STRETCH: f64 = 0.55;

/// Describes a surface, whatever its pose, unit, tessellation and the winding of its faces.
pub fn describe(surface: &Surface, cancel: &Cancel) -> Result<(Code, Sketch)> {
    let views = || -> Result<Vec<_>> {
        let (covariance, scene) = (surface.covariance(cancel)?, Scene::new(surface, cancel)?);
        let in_frame = |frame| {
            let stretch = stretched(&frame, &covariance);
            Ok((cues::view_gradients(&scene, &stretch, cancel)?, stretch))
        };
        parallel::map(frames(surface, &covariance, cancel)?, in_frame).into_iter().collect()
    };
    let samples = || -> Result<_> {
        let (points, normals) = surface.sample(SAMPLES, cancel)?;
        Ok((intrinsic::histograms(&points, &normals, surface.area, cancel), points, normals))
    };
    let (views, samples) = parallel::join(views, samples);
    let (bends, points, normals) = samples?;
    let folded = parallel::map(cancel.check().and(views)?, |(mut features, stretch)| {
        features.extend(cues::normal_grid(&points, &normals, &stretch));
        symmetry::fold(&features)
    });

    let (mut code, mut sketch): (Code, Sketch) = ([0; _], [0; _]);
    code.chunks_mut(FRAME).zip(&folded).for_each(|(bytes, values)| quantise(values, bytes));
    let (summary, histograms) = sketch.split_at_mut(symmetry::SUMMARY);
    quantise(&symmetry::summarise(&folded), summary);
    quantise(&bends, histograms);
    Ok((code, sketch))
}

/// The frame's axes, each scaled, so that the surface's root-mean-square radius becomes 1.
fn stretched(frame: &Matrix3<f64>, covariance: &Matrix3<f64>) -> Matrix3<f64> {
    let spreads = (frame * covariance * frame.transpose()).diagonal().map(|x| x.max(0.0).sqrt());
    let gains: Vector3<f64> = spreads.map(|s| (s + 0.05 * spreads.norm()).powf(-STRETCH));
    Matrix3::from_diagonal(&(gains / spreads.component_mul(&gains).norm())) * frame
}

/// Replaces a histogram by its shares' square roots, which have unit length.
fn hellinger(histogram: &mut [f32]) {
    let total = histogram.iter().sum::<f32>().max(f32::MIN_POSITIVE);
    histogram.iter_mut().for_each(|count| *count = (count.max(0.0) / total).sqrt());
}

/// Only directions are compared, so each vector takes the whole range of a byte.
fn quantise(values: &[f32], bytes: &mut [i8]) {
    let gain = 127.0 / values.iter().fold(f32::MIN_POSITIVE, |peak, x| peak.max(x.abs()));
    bytes
        .iter_mut()
        .zip(values)
        .for_each(|(byte, x)| *byte = (x * gain + 0.5f32.copysign(*x)) as i8);
}
