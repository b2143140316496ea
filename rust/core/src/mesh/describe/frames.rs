//! A mesh's own axes, up to their order and signs.
//!
//! Every sum here is exact over the triangles and even in their normals, so neither the
//! tessellation nor the winding matters. Where a symmetry leaves an axis open, as a gear's or a
//! cube's does, the frame is turned to the shape's strongest angular harmonic.

use std::f64::consts::FRAC_PI_2;

use fearless_simd::{dispatch, f64x8, prelude::*};
use fearless_simd_macros::simd;
use nalgebra::{Complex, Matrix3, Matrix6, RowVector3, Vector3, Vector6};

use crate::mesh::Surface;
use crate::mesh::surface::Triangle;
use crate::{Cancel, Result};

/// The axes that turn about each axis.
const PLANES: [(usize, usize); 3] = [(1, 2), (2, 0), (0, 1)];
/// A preference for one angle that is weaker than this is no preference.
const INDIFFERENT: f64 = 0.004;
const HARMONICS: usize = 24;

/// The principal axes, and the axes that the faces are most square to: each frame's rows.
pub fn frames(
    surface: &Surface,
    covariance: &Matrix3<f64>,
    cancel: &Cancel,
) -> Result<[Matrix3<f64>; 2]> {
    let moments = surface.in_parts(cancel, normal_moments)?;
    let second: Matrix3<f64> = moments.iter().map(|part| part.0).sum();
    let fourth: Matrix6<f64> = moments.iter().map(|part| part.1).sum();
    let facing = |axis: RowVector3<f64>| {
        let terms = products(&axis.transpose(), 2.0);
        terms.dot(&(fourth * terms))
    };
    let principal = covariance.symmetric_eigen().eigenvectors.transpose();
    let squareness =
        |frame: &Matrix3<f64>| (0..3).map(|i| facing(frame.row(i).into())).sum::<f64>();
    let [first, other] = [principal, second.symmetric_eigen().eigenvectors.transpose()]
        .map(|start| squared_up(start, &facing));
    let square = if squareness(&other) > squareness(&first) + 1e-6 { other } else { first };

    let spreads = (principal * covariance * principal.transpose()).diagonal();
    let round = |(a, b): (usize, usize)| {
        (spreads[a] - spreads[b]).abs() < 5.0 * INDIFFERENT * (spreads[a] + spreads[b])
    };
    let principal = settled(principal, PLANES.map(round), surface, cancel)?;
    let open = PLANES
        .map(|plane| fourth_harmonic(&square, plane, &facing).norm_sqr().sqrt() < INDIFFERENT);
    Ok([principal, settled(square, open, surface, cancel)?])
}

/// A part's share in the second and the fourth moments of the surface's normals.
fn normal_moments(part: Surface) -> (Matrix3<f64>, Matrix6<f64>) {
    let (mut second, mut fourth) = (Matrix3::zeros(), Matrix6::zeros());
    for triangle in part.triangles() {
        let area = triangle.normal.norm();
        let (normal, share) = (triangle.normal / area, area / part.area);
        second += share * normal * normal.transpose();
        fourth += share * products(&normal, 1.0) * products(&normal, 1.0).transpose();
    }
    (second, fourth)
}

/// With `cross` at 1 for `n` and at 2 for `a`, the dot product of these is (n·a)².
fn products(v: &Vector3<f64>, cross: f64) -> Vector6<f64> {
    let [x, y, z] = [v.x, v.y, v.z];
    Vector6::new(x * x, y * y, z * z, cross * x * y, cross * y * z, cross * z * x)
}

/// The mean of (n·a)⁴ over the surface's normals, for an axis a.
type Facing<'a> = &'a dyn Fn(RowVector3<f64>) -> f64;

/// Turns two of the frame's axes in their plane.
fn turned(mut frame: Matrix3<f64>, (a, b): (usize, usize), angle: f64) -> Matrix3<f64> {
    let ((sin, cos), u, v) =
        (angle.sin_cos(), frame.row(a).into_owned(), frame.row(b).into_owned());
    frame.set_row(a, &(cos * u + sin * v));
    frame.set_row(b, &(cos * v - sin * u));
    frame
}

/// How squareness varies as two axes turn by θ: as the real part of this times e^(-4iθ).
fn fourth_harmonic(frame: &Matrix3<f64>, plane: (usize, usize), facing: Facing) -> Complex<f64> {
    let [at_0, at_90, at_180, at_270] = [0.0, 0.25, 0.5, 0.75].map(|share| {
        let frame = turned(*frame, plane, share * FRAC_PI_2);
        facing(frame.row(plane.0).into()) + facing(frame.row(plane.1).into())
    });
    Complex::new(at_0 - at_180, at_90 - at_270)
}

/// Climbs to the nearest peak of squareness, always by the turn that gains most.
fn squared_up(mut frame: Matrix3<f64>, facing: Facing) -> Matrix3<f64> {
    for _ in 0..40 {
        let gain = |wave: &Complex<f64>| wave.norm_sqr().sqrt() - wave.re;
        let waves = PLANES.map(|plane| (plane, fourth_harmonic(&frame, plane, facing)));
        let best = waves.into_iter().max_by(|a, b| gain(&a.1).total_cmp(&gain(&b.1)));
        match best {
            Some((plane, wave)) if gain(&wave) > 1e-10 => {
                frame = turned(frame, plane, wave.im.atan2(wave.re) / 4.0);
            }
            _ => break,
        }
    }
    frame
}

/// Fixes the turn about each axis for which it is `open`.
fn settled(
    frame: Matrix3<f64>,
    open: [bool; 3],
    surface: &Surface,
    cancel: &Cancel,
) -> Result<Matrix3<f64>> {
    let (frame, plane) = match open {
        [false, false, false] => return Ok(frame),
        [true, false, false] => (frame, PLANES[0]),
        [false, true, false] => (frame, PLANES[1]),
        [false, false, true] => (frame, PLANES[2]),
        _ => {
            // No axis stands out, so take the farthest corner: any of a symmetric set will do.
            let z = farthest_corner(surface, &Matrix3::identity(), cancel)?.normalize();
            let x = z.cross(&Vector3::ith(z.iamin(), 1.0)).normalize();
            (Matrix3::from_columns(&[x, z.cross(&x), z]).transpose(), PLANES[2])
        }
    };
    spun(frame, plane, surface, cancel)
}

/// The longest of the corners, once `view` has multiplied them.
fn farthest_corner(
    surface: &Surface,
    view: &Matrix3<f64>,
    cancel: &Cancel,
) -> Result<Vector3<f64>> {
    let longer =
        |a: Vector3<f64>, b: Vector3<f64>| if b.norm_squared() >= a.norm_squared() { b } else { a };
    let longest = surface.in_parts(cancel, |part| {
        let corners = part.triangles().flat_map(|triangle| triangle.corners);
        corners.map(|corner| view * corner).fold(Vector3::zeros(), longer)
    })?;
    Ok(longest.into_iter().fold(Vector3::zeros(), longer))
}

/// Turns the frame to a crest of the strongest low harmonic of the faces' planes in `plane`.
fn spun(
    frame: Matrix3<f64>,
    plane: (usize, usize),
    surface: &Surface,
    cancel: &Cancel,
) -> Result<Matrix3<f64>> {
    let view = Matrix3::from_rows(&[
        frame.row(plane.0).into(),
        frame.row(plane.1).into(),
        RowVector3::zeros(),
    ]);
    let parts = surface.in_parts(
        cancel,
        |part| dispatch!(crate::simd::level(), simd => harmonics(simd, part, &view)),
    )?;
    let mut waves: [Complex<f64>; HARMONICS] =
        std::array::from_fn(|k| parts.iter().map(|part| part[k]).sum());
    if waves.iter().all(|wave| wave.norm_sqr().sqrt() < 1e-6 * surface.area) {
        // A sheet has no faces round its rim: turn to its farthest corner.
        let corner = farthest_corner(surface, &view, cancel)?;
        waves[0] = Complex::new(corner.x, corner.y);
    }
    // Order k leaves k crests to choose from. Those of orders 1, 2 and 4 are all tried anyway.
    let merit =
        |k: usize| waves[k - 1].norm_sqr() / if 4 % k == 0 { 1.0 } else { (k as f64).powi(6) };
    let order = (1..=HARMONICS).max_by(|&a, &b| merit(a).total_cmp(&merit(b))).unwrap_or(1);
    Ok(turned(frame, plane, waves[order - 1].im.atan2(waves[order - 1].re) / order as f64))
}

/// For each order k, the sum of r·e^(ikθ) over the faces' feet, which `view` brings into a plane.
#[simd]
fn harmonics<S: Simd>(simd: S, part: Surface, view: &Matrix3<f64>) -> [Complex<f64>; HARMONICS] {
    // The foot of the perpendicular from the centre is the same for all of a flat face.
    let mut feet = part
        .triangles()
        .map(|Triangle { corners, normal }| {
            view * normal * (normal.dot(&corners[0]) / normal.norm())
        })
        .peekable();
    let mut waves = [[f64x8::splat(simd, 0.0); 2]; HARMONICS];
    while feet.peek().is_some() {
        let mut lanes = [[0.0; 8]; 2];
        for (lane, foot) in (0..8).zip(&mut feet) {
            [lanes[0][lane], lanes[1][lane]] = [foot.x, foot.y];
        }
        let (mut re, mut im) =
            (f64x8::load_array(simd, lanes[0]), f64x8::load_array(simd, lanes[1]));
        let length = (re * re + im * im).sqrt().max(f64::MIN_POSITIVE);
        let (cos, sin) = (re / length, im / length);
        for wave in &mut waves {
            *wave = [wave[0] + re, wave[1] + im];
            (re, im) = (re * cos - im * sin, re * sin + im * cos);
        }
    }
    waves.map(|[re, im]| Complex::new(re.reduce_sum(), im.reduce_sum()))
}
