//! Orthographic depth images.
//!
//! A camera is three rows: right, up and towards the viewer. It maps the surface's unit ball to a
//! cube from -1 to 1, which fills the image. A pixel is 0 where it sees nothing, and otherwise
//! runs from 0 at the back of the cube to 1 at its front. One pass over the triangles keeps both
//! the nearest and the farthest depth, and so gives the opposite view too.

use fearless_simd::{dispatch, f32x8, prelude::*};
use fearless_simd_macros::simd;

use super::Surface;
use crate::{Cancel, Result, ensure, parallel};

/// Right, up and towards the viewer. Longer rows zoom in.
pub type Camera = [[f64; 3]; 3];

/// The widest image.
pub const LARGEST_VIEW: usize = 8192;
/// Triangles overlap by this share of their height, so that rounding opens no crack between them.
const OVERLAP: f32 = 1e-4;
/// The value of a surface at or beyond the back of the cube.
const FAINTEST: f32 = 1e-6;

/// Eight triangles: `[corner][axis][lane]`.
type Group = [[[f32; 8]; 3]; 3];

/// The parts of a surface, ready to draw.
pub struct Scene(Vec<Vec<Group>>);

/// Depths in tiles of 4×2 pixels, which suit small triangles better than rows do.
pub struct Canvas {
    size: usize,
    /// The greatest and the least depth of each pixel.
    tiles: Vec<[[f32; 8]; 2]>,
}

/// For each camera, its view and then the view from the opposite side, each `size`×`size`.
pub fn render_views(
    surface: &Surface,
    cameras: &[Camera],
    size: usize,
    cancel: &Cancel,
) -> Result<Vec<f32>> {
    ensure!((1..=LARGEST_VIEW).contains(&size), "size must be from 1 to {LARGEST_VIEW}");
    let scene = Scene::new(surface, cancel)?;
    let mut views = vec![0.0; 2 * cameras.len() * size * size];
    let canvas = || Canvas::new(size);
    parallel::for_chunks_with(&mut views, 2 * size * size, canvas, |canvas, index, pair| {
        canvas.draw(&scene, &cameras[index], pair, cancel);
    });
    cancel.check()?;
    Ok(views)
}

impl Scene {
    /// Lays out the triangles of `surface`.
    pub fn new(surface: &Surface, cancel: &Cancel) -> Result<Self> {
        surface.in_parts(cancel, Self::groups).map(Self)
    }

    fn groups(part: Surface) -> Vec<Group> {
        let triangles = part.triangles();
        let mut groups = Vec::with_capacity(triangles.size_hint().1.unwrap_or(0).div_ceil(8));
        for (index, triangle) in triangles.enumerate() {
            if index % 8 == 0 {
                groups.push([[[0.0; 8]; 3]; 3]);
            }
            for (lanes, corner) in groups[index / 8].iter_mut().zip(&triangle.corners) {
                (0..3).for_each(|axis| lanes[axis][index % 8] = corner[axis] as f32);
            }
        }
        groups
    }
}

impl Canvas {
    /// Room for views of `size`×`size`.
    pub fn new(size: usize) -> Self {
        Self { size, tiles: vec![[[0.0; 8]; 2]; size.div_ceil(4) * size.div_ceil(2)] }
    }

    /// Fills `pair` with the camera's view and then the opposite one, which has the same up.
    pub fn draw(&mut self, scene: &Scene, camera: &Camera, pair: &mut [f32], cancel: &Cancel) {
        let size = self.size;
        self.tiles.fill([[f32::NEG_INFINITY; 8], [f32::INFINITY; 8]]);
        let scales = [0.5 * size as f64, -0.5 * size as f64, 0.5];
        let to_pixels = [0, 1, 2].map(|row| camera[row].map(|x| (x * scales[row]) as f32));
        let batches = scene.0.iter().flat_map(|part| part.chunks(256));
        for groups in batches.take_while(|_| !cancel.is_raised()) {
            dispatch!(crate::simd::level(), simd => rasterise(simd, groups, &to_pixels, self));
        }
        let (front, back) = pair.split_at_mut(size * size);
        let rows = front.chunks_mut(size).zip(back.chunks_mut(size));
        for (y, (front, back)) in rows.enumerate() {
            let tiles = &self.tiles[y / 2 * size.div_ceil(4)..];
            for (row, side, sign) in [(&mut *front, 0, 1.0), (&mut *back, 1, -1.0)] {
                let shade = |tile: &[[f32; 8]; 2]| {
                    tile[side].as_chunks::<4>().0[y % 2].map(|depth| match 0.5 + sign * depth {
                        f32::NEG_INFINITY => 0.0,
                        value => value.clamp(FAINTEST, 1.0),
                    })
                };
                let (whole, rest) = row.as_chunks_mut::<4>();
                whole.iter_mut().zip(tiles).for_each(|(pixels, tile)| *pixels = shade(tile));
                if !rest.is_empty() {
                    rest.copy_from_slice(&shade(&tiles[size / 4])[..size % 4]);
                }
            }
            back.reverse();
        }
    }
}

#[inline(always)]
fn project<S: Simd>(simd: S, corner: &[[f32; 8]; 3], row: &[f32; 3], shift: f32) -> f32x8<S> {
    let mut sum = f32x8::splat(simd, shift);
    for axis in 0..3 {
        sum = f32x8::load_array_ref(simd, &corner[axis]).mul_add(row[axis], sum);
    }
    sum
}

#[simd]
fn rasterise<S: Simd>(
    simd: S,
    groups: &[Group],
    [right, down, near]: &[[f32; 3]; 3],
    canvas: &mut Canvas,
) {
    let last = (canvas.size - 1) as f32;
    let (middle, tiles_across) = (0.5 * last, canvas.size.div_ceil(4));
    let tile_x = f32x8::load_array(simd, [0.0, 1.0, 2.0, 3.0, 0.0, 1.0, 2.0, 3.0]);
    let tile_y = f32x8::load_array(simd, [0.0, 0.0, 0.0, 0.0, 1.0, 1.0, 1.0, 1.0]);
    for [a, b, c] in groups {
        // Eight triangles at once: most of a fine mesh's fall between the pixels and end here.
        let (ax, ay) = (project(simd, a, right, middle), project(simd, a, down, middle));
        let (bx, by) = (project(simd, b, right, middle), project(simd, b, down, middle));
        let (cx, cy) = (project(simd, c, right, middle), project(simd, c, down, middle));
        let (left, top) = (ax.min(bx).min(cx).ceil().max(0.0), ay.min(by).min(cy).ceil().max(0.0));
        let (end, bottom) = (ax.max(bx).max(cx).min(last), ay.max(by).max(cy).min(last));
        let (bx, by, cx, cy) = (bx - ax, by - ay, cx - ax, cy - ay);
        let area = bx * cy - by * cx;
        let seen = left.simd_le(end) & top.simd_le(bottom) & area.abs().simd_gt(1e-9);
        let mut lanes = seen.to_bitmask();
        if lanes == 0 {
            continue;
        }
        // A pixel at a + u·(b - a) + v·(c - a) is inside if u, v and 1 - u - v are positive.
        let inverse = area.recip();
        let (ux, uy, vx, vy) = (cy * inverse, -cx * inverse, -by * inverse, bx * inverse);
        let az = project(simd, a, near, 0.0);
        let (bz, cz) = (project(simd, b, near, 0.0) - az, project(simd, c, near, 0.0) - az);
        let first_column = left.to_int::<fearless_simd::i32x8<S>>() >> 2;
        let last_column = end.to_int::<fearless_simd::i32x8<S>>() >> 2;
        let first_row = top.to_int::<fearless_simd::i32x8<S>>() >> 1;
        let last_row = bottom.to_int::<fearless_simd::i32x8<S>>() >> 1;
        while lanes != 0 {
            let i = lanes.trailing_zeros() as usize % 8;
            lanes &= lanes - 1;
            let (mut column, mut row) = (first_column[i], first_row[i]);
            // One loop over the tiles, not two, leaves one branch to mispredict.
            while row <= last_row[i] {
                let x = tile_x + ((4 * column) as f32 - ax[i]);
                let y = tile_y + ((2 * row) as f32 - ay[i]);
                let (u, v) = (x.mul_add(ux[i], y * uy[i]), x.mul_add(vx[i], y * vy[i]));
                let inside = u.min(v).simd_ge(-OVERLAP) & (u + v).simd_le(1.0 + OVERLAP);
                let depth = u.mul_add(bz[i], v.mul_add(cz[i], az[i]));
                let [front, back] =
                    &mut canvas.tiles[row as usize * tiles_across + column as usize];
                let (nearest, farthest) =
                    (f32x8::load_array_ref(simd, front), f32x8::load_array_ref(simd, back));
                inside.select(nearest.max(depth), nearest).store_array(front);
                inside.select(farthest.min(depth), farthest).store_array(back);
                let wraps = column == last_column[i];
                column = std::hint::select_unpredictable(wraps, first_column[i], column + 1);
                row += i32::from(wraps);
            }
        }
    }
}
