//! A Fourier signature of a point set that needs no alignment.
//!
//! The paper does not say what it transforms. Here it is the density of the points, which does not
//! depend on their order. Its magnitudes do not depend on their place either, and flipping an axis
//! only swaps them between mirror-image frequencies, whose powers are therefore pooled.

use rustfft::algorithm::Radix4;
use rustfft::num_complex::Complex;
use rustfft::{Fft, FftDirection};

use super::Point;
use crate::{Result, ensure};

/// Frequencies kept along each axis.
pub const FREQUENCIES: usize = 6;
const CELLS: usize = 32;
/// The grid's width, in root-mean-square radii. Points beyond it wrap round.
const PERIOD: f64 = 10.0;

/// A point for each low frequency: its three wave numbers, then its magnitude from 0 to 1.
pub fn fft_signature(points: &[Point]) -> Result<Vec<[f64; 4]>> {
    ensure!(!points.is_empty(), "the point set is empty: give at least one point");
    let mut grid = density(points);
    // Each pass transforms the last axis and makes it the first.
    let fft = Radix4::new(CELLS, FftDirection::Forward);
    for _ in 0..3 {
        fft.process(&mut grid);
        grid = (0..grid.len())
            .map(|i| grid[i % (CELLS * CELLS) * CELLS + i / (CELLS * CELLS)])
            .collect();
    }
    let row = |index: usize| {
        let [x, y, z] =
            [FREQUENCIES * FREQUENCIES, FREQUENCIES, 1].map(|step| index / step % FREQUENCIES);
        let mirrors = [[x, y, z], [CELLS - x, y, z], [x, CELLS - y, z], [x, y, CELLS - z]];
        let power: f64 = mirrors.iter().map(|&wave| grid[cell(wave)].norm_sqr()).sum();
        [x as f64, y as f64, z as f64, (power / 4.0).sqrt()]
    };
    Ok((0..FREQUENCIES.pow(3)).map(row).collect())
}

fn cell(place: [usize; 3]) -> usize {
    place.iter().fold(0, |index, step| index * CELLS + step % CELLS)
}

/// The share of the points at each cell, each point spread over the eight about it.
fn density(points: &[Point]) -> Vec<Complex<f64>> {
    let share = 1.0 / points.len() as f64;
    let mean = |term: &dyn Fn(&Point) -> f64| points.iter().map(term).sum::<f64>() * share;
    let centre = [0, 1, 2].map(|i| points[0][i] + mean(&|point| point[i] - points[0][i]));
    let radius = mean(&|point| (0..3).map(|i| (point[i] - centre[i]).powi(2)).sum()).sqrt();
    let cells_a_unit = if radius > 0.0 { CELLS as f64 / (PERIOD * radius) } else { 0.0 };

    let mut grid = vec![Complex::new(0.0, 0.0); CELLS.pow(3)];
    for point in points {
        let place =
            [0, 1, 2].map(|i| ((point[i] - centre[i]) * cells_a_unit).rem_euclid(CELLS as f64));
        for corner in 0..8 {
            let steps = [0, 1, 2].map(|i| place[i] as usize + (corner >> i & 1));
            let weight: f64 = (0..3).map(|i| 1.0 - (place[i] - steps[i] as f64).abs()).product();
            grid[cell(steps)].re += share * weight;
        }
    }
    grid
}
