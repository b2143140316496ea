use criterion::Criterion;
use lineament::Cancel;
use lineament::hog::{Config, Variant, hog, hog_batch};

use crate::image::scene;

pub fn bench(criterion: &mut Criterion) {
    let cancel = &Cancel::default();
    let (grey, colour, window) = (scene(1920, 1080, 1), scene(640, 480, 3), scene(64, 128, 1));
    for variant in [Variant::OpenCv, Variant::Skimage, Variant::Felzenszwalb] {
        criterion.bench_function(&format!("hog/{variant:?} 1080p grey"), |b| {
            b.iter(|| hog(grey.view(), &Config::new(variant), cancel))
        });
    }
    criterion.bench_function("hog/640×480 colour", |b| {
        b.iter(|| hog(colour.view(), &Config::new(Variant::Felzenszwalb), cancel))
    });
    let windows = vec![window.view(); 2000];
    criterion.bench_function("hog/2,000 windows", |b| {
        b.iter(|| hog_batch(&windows, &Config::new(Variant::OpenCv), cancel))
    });
}
