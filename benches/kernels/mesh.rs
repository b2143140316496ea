use std::f64::consts::TAU;
use std::fmt::Write;

use criterion::Criterion;
use lineament::Cancel;
use lineament::mesh::icp::{self, Source, Target};
use lineament::mesh::read::{Format, read};
use lineament::mesh::render::{Camera, render_views};
use lineament::mesh::{Point, Surface, describe, lle, modified_hausdorff, spectrum};
use nalgebra::{Matrix4, Rotation3};

/// A lumpy torus of 2·side² faces.
fn ring(side: u32) -> (Vec<Point>, Vec<[u32; 3]>) {
    let (mut vertices, mut faces) = (Vec::new(), Vec::new());
    for (i, j) in (0..side).flat_map(|i| (0..side).map(move |j| (i, j))) {
        let [u, v] = [i, j].map(|step| TAU * f64::from(step) / f64::from(side));
        let tube = 0.35 + 0.1 * (3.0 * u + 1.0).sin();
        let reach = 1.0 + 0.2 * u.cos() + tube * v.cos();
        vertices.push([reach * u.cos(), 0.8 * reach * u.sin(), tube * v.sin()]);
        let at = |di, dj| (i + di) % side * side + (j + dj) % side;
        faces.extend([[at(0, 0), at(1, 0), at(1, 1)], [at(0, 0), at(1, 1), at(0, 1)]]);
    }
    (vertices, faces)
}

fn cameras(count: u32) -> Vec<Camera> {
    let camera = |i: f64| Rotation3::from_euler_angles(0.0, i / f64::from(count) * 1.5, 2.4 * i);
    (0..count).map(|i| (*camera(i.into()).matrix()).into()).collect()
}

pub fn bench(criterion: &mut Criterion) {
    let go = &Cancel::default();
    let cameras = cameras(321);
    for side in [50, 224] {
        let (vertices, faces) = ring(side);
        let (surface, count) = (Surface::new(&vertices, &faces, go).unwrap(), faces.len());
        criterion.bench_function(&format!("mesh/642 views of {count} faces"), |b| {
            b.iter(|| render_views(&surface, &cameras, 64, go))
        });
        criterion.bench_function(&format!("mesh/describe {count} faces"), |b| {
            b.iter(|| describe::describe(&surface, go))
        });
    }
    let (vertices, faces) = ring(50);
    let surface = Surface::new(&vertices, &faces, go).unwrap();
    let mut off = format!("OFF\n{} {} 0\n", vertices.len(), faces.len());
    vertices.iter().for_each(|[x, y, z]| writeln!(off, "{x:.6} {y:.6} {z:.6}").unwrap());
    faces.iter().for_each(|[a, b, c]| writeln!(off, "3 {a} {b} {c}").unwrap());
    criterion.bench_function("mesh/read 5000 faces of OFF", |b| {
        b.iter(|| read(off.as_bytes(), Format::Off, go))
    });

    let (code, sketch) = describe::describe(&surface, go).unwrap();
    let (codes, sketches) = (vec![code; 4096], vec![sketch; 100_000]);
    let rows: Vec<u32> = (0..4096).collect();
    criterion.bench_function("mesh/scan 100000 sketches", |b| {
        b.iter(|| describe::shortlist(&sketch, &sketches, [4096, 1024]))
    });
    criterion.bench_function("mesh/compare 4096 codes", |b| {
        b.iter(|| describe::distances((&code, &sketch), (&codes, &sketches), &rows, go))
    });

    let views = render_views(&surface, &cameras, 64, go).unwrap();
    let views: Vec<f64> = views.into_iter().map(f64::from).collect();
    let settings = lle::Settings { neighbours: 12, widen: true, components: 3 };
    criterion
        .bench_function("mesh/LLE 642×4096", |b| b.iter(|| lle::lle(&views, 4096, &settings, go)));
    let points = surface.sample(642, go).unwrap().0;
    criterion.bench_function("mesh/signature of 642 points", |b| {
        b.iter(|| spectrum::fft_signature(&points))
    });
    for count in [642, 10_000] {
        point_sets(criterion, &surface, count);
    }
}

fn point_sets(criterion: &mut Criterion, surface: &Surface, count: usize) {
    let go = &Cancel::default();
    let [a, b] = [count, count + 7].map(|count| surface.sample(count, go).unwrap().0);
    criterion.bench_function(&format!("mesh/Hausdorff {count} points"), |bencher| {
        bencher.iter(|| modified_hausdorff(a.as_flattened(), b.as_flattened(), 3, go))
    });
    let settings = icp::Settings { max_iterations: 30, robust: true, scale: false, tolerance: 0.0 };
    let start = Matrix4::from_euler_angles(0.05, -0.07, 0.05);
    criterion.bench_function(&format!("mesh/ICP {count} points"), |bencher| {
        bencher.iter(|| {
            let target = Target::new(&b, go)?.with_fitted_normals(go)?;
            icp::icp(&Source::new(&a, go)?, &target, &start, &settings, go)
        })
    });
}
