use criterion::Criterion;
use lineament::Cancel;
use lineament::depth::{self, FILTERS, Grid, NEIGHBOURHOODS};
use lineament::image::resize;

use crate::image::scene;

pub fn bench(criterion: &mut Criterion) {
    let (cancel, filters) = (Cancel::default(), Vec::from_iter(0..FILTERS));
    let (large, grid) = (scene(1704, 2272, 3), Grid { rows: 55, columns: 305 });
    criterion.bench_function("depth/energies 1704x2272", |b| {
        b.iter(|| depth::patch_energies(large.view(), grid, &filters, &cancel))
    });
    let mut features = vec![0.0; 55 * 305 * NEIGHBOURHOODS * 2 * FILTERS];
    criterion.bench_function("depth/features 1704x2272", |b| {
        b.iter(|| depth::patch_features(large.view(), grid, &filters, &mut features, &cancel))
    });

    let image = scene(640, 480, 3);
    let colours = resize(image.view(), 40, 30).expect("the size is usable");
    let mut cues = vec![1.0; 30 * 40 * 20];
    criterion.bench_function("depth/smooth 40x30x20", |b| {
        b.iter(|| depth::smooth_within_edges(&mut cues, colours.view(), 8.0, 30.0))
    });
    let mut out = vec![0.0; 640 * 480];
    criterion.bench_function("depth/upsample 640x480", |b| {
        b.iter(|| depth::upsample(&[2.0; 1200], colours.view(), image.view(), &mut out, &cancel))
    });
}
