//! A Fourier signature of a point set that needs no alignment.
//!
//! The paper does not say what it transforms. Here each point gives one signal: how many points
//! lie at each distance from it. Distances survive rotation, reflection, translation and
//! reordering, so the magnitudes of the signals' lowest frequencies do too.

use rustfft::algorithm::Radix4;
use rustfft::num_complex::Complex;
use rustfft::{Fft, FftDirection};

use crate::{Cancel, Result, ensure, parallel};

/// Magnitudes kept for each point.
pub const FREQUENCIES: usize = 8;
const BINS: usize = 64;
/// The signal's period, in root-mean-square radii.
const PERIOD: f64 = 8.0;

/// One row for each of the rows of `dimensions` coordinates in `points`, in their order.
pub fn fft_signature(
    points: &[f64],
    dimensions: usize,
    cancel: &Cancel,
) -> Result<Vec<[f64; FREQUENCIES]>> {
    ensure!(dimensions > 0 && points.len() >= dimensions, "the point set is empty: give points");
    let count = points.len() / dimensions;
    let centred = |axis: usize| -> Vec<f64> {
        let column = || points.iter().skip(axis).step_by(dimensions).map(|x| x - points[axis]);
        let mean = column().sum::<f64>() / count as f64;
        column().map(|x| x - mean).collect()
    };
    let columns: Vec<_> = (0..dimensions).map(centred).collect();
    let radius = (columns.iter().flatten().map(|x| x * x).sum::<f64>() / count as f64).sqrt();
    let bins_a_unit = if radius > 0.0 { BINS as f64 / (PERIOD * radius) } else { 0.0 };

    let fft = Radix4::new(BINS, FftDirection::Forward);
    let scratch = || vec![0.0; count];
    let rows = parallel::map_with(count, scratch, |places, point| {
        if cancel.is_raised() {
            return [0.0; FREQUENCIES];
        }
        places.fill(0.0);
        for column in &columns {
            let origin = column[point];
            places.iter_mut().zip(column).for_each(|(sum, x)| *sum += (x - origin).powi(2));
        }
        places.iter_mut().for_each(|place| *place = place.sqrt() * bins_a_unit);
        let mut signal = [Complex::new(0.0, 0.0); BINS];
        for &place in places.iter() {
            let bin = place as u32;
            let share = place - f64::from(bin);
            signal[bin as usize % BINS].re += 1.0 - share;
            signal[(bin as usize + 1) % BINS].re += share;
        }
        fft.process(&mut signal);
        std::array::from_fn(|frequency| signal[frequency + 1].norm() / count as f64)
    });
    cancel.check()?;
    Ok(rows)
}
