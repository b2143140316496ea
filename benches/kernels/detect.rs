use criterion::Criterion;
use lineament::Cancel;
use lineament::detect::{
    CHANNELS, Cell, Crowding, Grid, Layer, Network, Octaves, Part, Search, Template, merge,
    place_parts, scan, windows,
};

use crate::image::scene;

fn noise(count: usize) -> Vec<f32> {
    let mut random = fastrand::Rng::with_seed(0);
    (0..count).map(|_| (random.f32() - 0.5) / 10.0).collect()
}

fn cells(count: usize) -> Vec<Cell> {
    noise(count * CHANNELS).as_chunks().0.to_vec()
}

pub fn bench(criterion: &mut Criterion) {
    let (image, cancel) = (scene(640, 480, 3), &Cancel::default());
    let octaves = Octaves::new(image.view(), 1.0).unwrap();
    criterion
        .bench_function("detect/octaves 640×480", |b| b.iter(|| Octaves::new(image.view(), 1.0)));

    let filters = &cells(5 * 14 * 6);
    let person =
        [Template { filters, biases: [0.0; 5], rows: 14, cols: 6, margin: 1, levels: 0..12 }];
    let steps: Vec<f32> = (0..12).map(|level| 8.0 * (level as f32 / 5.0).exp2()).collect();
    let search = Search { steps: &steps, cell: 6, floor: 0.0, most: 100, peaks_only: true };
    criterion.bench_function("detect/scan 640×480", |b| {
        b.iter(|| scan(&octaves, &person, search, cancel))
    });

    let places: Vec<_> = (0..64)
        .map(|k| (&octaves, [100.0 + 6.0 * k as f32, 240.0, 90.0, 4.0, -4.0, 90.0]))
        .collect();
    let grid = Grid { rows: 16, cols: 16, cell: 4, rim: 0 };
    criterion.bench_function("detect/64 windows", |b| b.iter(|| windows(&places, grid, cancel)));

    let batch = windows(&places, grid, cancel).unwrap();
    let layers = [(3, 2, 48), (3, 1, 48), (3, 2, 64), (0, 1, 96), (0, 1, 6)]
        .map(|(side, stride, channels)| Layer { side, stride, channels });
    let weights = noise(289 * 48 + 433 * 48 + 433 * 64 + 1025 * 96 + 97 * 6);
    let network = Network::new([16, 16], &layers, &weights).unwrap();
    criterion
        .bench_function("detect/network on 64", |b| b.iter(|| network.predict(&batch, cancel)));
    criterion.bench_function("detect/gradient on 64", |b| {
        b.iter(|| network.gradient(&batch, &[0.5; 64 * 6], &[1.0; 64]))
    });

    let filter = &cells(36);
    let parts = [Part { filter, side: 6, anchor: [1, 1], costs: [0.0, 0.1, 0.0, 0.1] }; 8];
    criterion.bench_function("detect/8 parts on 64", |b| {
        b.iter(|| place_parts(&batch, [16, 16], &parts, cancel))
    });

    let corners = noise(20_000);
    let boxes: Vec<_> = (corners.as_chunks().0.iter())
        .map(|&[x, y]| [1e4 * x, 1e4 * y, 1e4 * x + 40.0, 1e4 * y + 40.0])
        .collect();
    let crowding = Crowding { iou: 0.4, cover: 0.7, iou_across_classes: 0.5 };
    criterion.bench_function("detect/merge 10,000", |b| {
        b.iter(|| merge(&boxes, &[1.0; 10_000], &[0; 10_000], crowding, cancel))
    });
}
