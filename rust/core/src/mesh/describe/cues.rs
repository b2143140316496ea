//! What is measured in one frame: gradients of six depth views, and normals on a grid.

use fearless_simd::{dispatch, f32x16, prelude::*};
use fearless_simd_macros::simd;
use nalgebra::{Matrix3, Vector3};

use super::hellinger;
use crate::hog::{Cells, Config, Variant};
use crate::image::ImageView;
use crate::mesh::Point;
use crate::mesh::render::{Canvas, Scene};
use crate::{Cancel, Result};

const PIXELS: usize = 96;
const CELLS: usize = 6;
/// Half a view's width, and half the grid's, in root-mean-square radii.
const VIEW_REACH: f64 = 1.7;
const GRID_REACH: f64 = 1.5;
const GRID: usize = 4;
/// The directions of HOG's bins: right and down.
const BINS: [[i8; 2]; 8] = [[1, 0], [1, 1], [0, 1], [-1, 1], [-1, 0], [-1, -1], [0, -1], [1, -1]];
/// The lines that normals are sorted to: the axes and the diagonals between them.
const LINES: [[i8; 3]; 9] = [
    [1, 0, 0],
    [0, 1, 0],
    [0, 0, 1],
    [1, 1, 0],
    [1, -1, 0],
    [1, 0, 1],
    [1, 0, -1],
    [0, 1, 1],
    [0, 1, -1],
];

/// Where a feature is measured: the side that it is seen from, if any; its place; its direction.
pub type Key = [[i8; 3]; 3];

/// The key of each feature of [`view_gradients`] and then of [`normal_grid`].
pub fn keys() -> Vec<Key> {
    let centres = |cells: usize| (0..cells as i8).map(move |cell| 2 * cell + 1 - cells as i8);
    let mut keys = Vec::new();
    for (axis, side) in (0..3).flat_map(|axis| [(axis, 1), (axis, -1)]) {
        let in_space = |right: i8, down: i8, near: i8| {
            let mut vector = [side * right, -down, side * near];
            vector.rotate_right(axis);
            vector
        };
        for (y, [right, down]) in centres(CELLS).flat_map(|y| BINS.map(|bin| (y, bin))) {
            let key = |x| [in_space(0, 0, 1), in_space(x, y, 0), in_space(right, down, 0)];
            keys.extend(centres(CELLS).map(key));
        }
    }
    for (x, y) in centres(GRID).flat_map(|x| centres(GRID).map(move |y| (x, y))) {
        keys.extend(centres(GRID).flat_map(|z| LINES.map(|line| [[0; 3], [x, y, z], line])));
    }
    keys
}

/// Signed HOG of the depth views along both ways of each axis.
pub fn view_gradients(scene: &Scene, stretch: &Matrix3<f64>, cancel: &Cancel) -> Result<Vec<f32>> {
    let config = Config { cell: PIXELS / CELLS, bins: 4, ..Config::new(Variant::Felzenszwalb) };
    let (mut canvas, mut pair) = (Canvas::new(PIXELS), vec![0.0; 2 * PIXELS * PIXELS]);
    let mut features = Vec::new();
    for axis in 0..3 {
        let camera =
            [0, 1, 2].map(|row| (stretch.row((axis + row) % 3) / VIEW_REACH).transpose().into());
        canvas.draw(scene, &camera, &mut pair, cancel);
        cancel.check()?;
        pair.iter_mut().for_each(|depth| *depth *= 255.0);
        for view in pair.chunks(PIXELS * PIXELS) {
            let view = ImageView::new(view, PIXELS, PIXELS, 1)?;
            Cells::new(&config, view).histograms(view, &mut features);
        }
    }
    hellinger(&mut features);
    Ok(features)
}

/// For each cell of a grid, how much of the surface in it faces along each of [`LINES`].
pub fn normal_grid(points: &[Point], normals: &[Point], stretch: &Matrix3<f64>) -> Vec<f32> {
    let to_cells = (stretch * (0.5 * GRID as f64 / GRID_REACH)).cast::<f32>();
    // The stretch's rows are perpendicular, so this is its inverse transpose.
    let to_normals = Matrix3::from_fn(|i, j| stretch[(i, j)] / stretch.row(i).norm_squared());
    let mut lines = [[0.0; 16]; 3];
    for (lane, line) in LINES.iter().enumerate() {
        let line = to_normals.tr_mul(&Vector3::from(line.map(f64::from)).normalize());
        (0..3).for_each(|axis| lines[axis][lane] = (line[axis] / to_normals.amax()) as f32);
    }
    let grid = dispatch!(crate::simd::level(), s => vote(s, points, normals, &to_cells, &lines));
    let mut features: Vec<f32> =
        grid.iter().flat_map(|cell| &cell[..LINES.len()]).copied().collect();
    hellinger(&mut features);
    features
}

#[simd]
fn vote<S: Simd>(
    simd: S,
    points: &[Point],
    normals: &[Point],
    to_cells: &Matrix3<f32>,
    lines: &[[f32; 16]; 3],
) -> [[f32; 16]; GRID * GRID * GRID] {
    let mut grid = [[0.0; 16]; GRID * GRID * GRID];
    let last = (GRID - 1) as f32;
    for (point, normal) in points.iter().zip(normals) {
        let mut along = f32x16::splat(simd, 0.0);
        for axis in 0..3 {
            along = f32x16::load_array_ref(simd, &lines[axis]).mul_add(normal[axis] as f32, along);
        }
        // The eighth power shares a normal among the lines within some 30° of it.
        // The small constant keeps it from underflowing, which is slow.
        along = along.mul_add(along, 1e-9);
        along *= along;
        along *= along;
        let shares = along * along.reduce_sum().recip();
        let place = to_cells * Vector3::new(point[0] as f32, point[1] as f32, point[2] as f32);
        let (mut first, mut weights) = (0, [[0.0; 2]; 3]);
        for axis in 0..3 {
            let place = (place[axis] + 0.5 * last).clamp(0.0, last);
            let cell = place.floor().min(last - 1.0);
            first = first * GRID + cell as usize;
            weights[axis] = [1.0 + cell - place, place - cell];
        }
        for corner in 0..8 {
            let (x, y, z) = (corner >> 2, corner >> 1 & 1, corner & 1);
            let cell = &mut grid[(first + (x * GRID + y) * GRID + z) % (GRID * GRID * GRID)];
            let weight = weights[0][x] * weights[1][y] * weights[2][z];
            shares.mul_add(weight, f32x16::load_array_ref(simd, cell)).store_array(cell);
        }
    }
    grid
}
