//! Times every kernel: `cargo bench`, or `cargo bench -- hog` for some.

mod depth;
mod detect;
mod hog;
mod image;
mod learn;
mod matching;
mod mesh;
mod nms;

use std::time::Duration;

use criterion::{Criterion, criterion_group, criterion_main};

criterion_group! {
    name = kernels;
    config = Criterion::default()
        .sample_size(10)
        .warm_up_time(Duration::from_millis(200))
        .measurement_time(Duration::from_millis(600));
    targets = image::bench, hog::bench, nms::bench, learn::bench, detect::bench, matching::bench,
        mesh::bench, depth::bench
}
criterion_main!(kernels);
