//! A mesh's own axes, up to their order and signs.
//!
//! Every sum here is exact over the triangles and even in their normals, so neither the
//! tessellation nor the winding matters. Where a symmetry leaves an axis open, as a gear's or a
//! cube's does, the frame is turned to the shape's strongest angular harmonic.

use std::f64::consts::FRAC_PI_2;

use nalgebra::{Complex, Matrix3, Matrix6, RowVector3, Vector3, Vector6};

use crate::mesh::Surface;

/// The axes that turn about each axis.
const PLANES: [(usize, usize); 3] = [(1, 2), (2, 0), (0, 1)];
/// A preference for one angle that is weaker than this is no preference.
const INDIFFERENT: f64 = 0.004;
const HARMONICS: usize = 24;

/// The principal axes, and the axes that the faces are most square to: each frame's rows.
pub fn frames(surface: &Surface, covariance: &Matrix3<f64>) -> [Matrix3<f64>; 2] {
    let (mut second, mut fourth) = (Matrix3::zeros(), Matrix6::zeros());
    for triangle in surface.triangles() {
        let area = triangle.normal.norm();
        let (normal, share) = (triangle.normal / area, area / surface.area);
        second += share * normal * normal.transpose();
        fourth += share * products(&normal, 1.0) * products(&normal, 1.0).transpose();
    }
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
    let principal = settled(principal, PLANES.map(round), surface);
    let open = PLANES
        .map(|plane| fourth_harmonic(&square, plane, &facing).norm_sqr().sqrt() < INDIFFERENT);
    [principal, settled(square, open, surface)]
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
fn settled(frame: Matrix3<f64>, open: [bool; 3], surface: &Surface) -> Matrix3<f64> {
    match open {
        [false, false, false] => frame,
        [true, false, false] => spun(frame, PLANES[0], surface),
        [false, true, false] => spun(frame, PLANES[1], surface),
        [false, false, true] => spun(frame, PLANES[2], surface),
        _ => {
            // No axis stands out, so take the farthest corner: any of a symmetric set will do.
            let corners = surface.triangles().flat_map(|triangle| triangle.corners);
            let farthest = corners.max_by(|a, b| a.norm_squared().total_cmp(&b.norm_squared()));
            let z = farthest.unwrap_or(Vector3::z()).normalize();
            let x = z.cross(&Vector3::ith(z.iamin(), 1.0)).normalize();
            spun(Matrix3::from_columns(&[x, z.cross(&x), z]).transpose(), PLANES[2], surface)
        }
    }
}

/// Turns the frame to a crest of the strongest low harmonic of the faces' planes in `plane`.
fn spun(frame: Matrix3<f64>, plane: (usize, usize), surface: &Surface) -> Matrix3<f64> {
    let mut waves = [Complex::new(0.0, 0.0); HARMONICS];
    for triangle in surface.triangles() {
        // The foot of the perpendicular from the centre is the same for all of a flat face.
        let normal = triangle.normal;
        let foot = frame * normal * (normal.dot(&triangle.corners[0]) / normal.norm());
        let mut term = Complex::new(foot[plane.0], foot[plane.1]);
        let turn = term / term.norm_sqr().sqrt().max(f64::MIN_POSITIVE);
        for wave in &mut waves {
            *wave += term;
            term *= turn;
        }
    }
    if waves.iter().all(|wave| wave.norm_sqr().sqrt() < 1e-6 * surface.area) {
        // A sheet has no faces round its rim: turn to its farthest corner.
        let corners = surface.triangles().flat_map(|triangle| triangle.corners).map(|c| frame * c);
        let places = corners.map(|corner| Complex::new(corner[plane.0], corner[plane.1]));
        waves[0] = places.max_by(|a, b| a.norm_sqr().total_cmp(&b.norm_sqr())).unwrap_or(waves[0]);
    }
    // Order k leaves k crests to choose from. Those of orders 1, 2 and 4 are all tried anyway.
    let merit =
        |k: usize| waves[k - 1].norm_sqr() / if 4 % k == 0 { 1.0 } else { (k as f64).powi(6) };
    let order = (1..=HARMONICS).max_by(|&a, &b| merit(a).total_cmp(&merit(b))).unwrap_or(1);
    turned(frame, plane, waves[order - 1].im.atan2(waves[order - 1].re) / order as f64)
}
