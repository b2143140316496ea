use criterion::Criterion;
use lineament::Cancel;
use lineament::nms::{Decay, nms, nms_rotated, pairwise_iou, soft_nms};

pub fn bench(criterion: &mut Criterion) {
    let (mut random, cancel) = (fastrand::Rng::with_seed(0), Cancel::default());
    for count in [100, 1_000, 100_000] {
        let field = 20.0 * (count as f64).sqrt();
        let scales = [field, field, 40.0, 40.0, 180.0];
        let turned: Vec<_> =
            (0..count).map(|_| scales.map(|most| 30.0 + most * random.f64())).collect();
        let boxes: Vec<_> = turned.iter().map(|&[x, y, w, h, _]| [x, y, x + w, y + h]).collect();
        let scores: Vec<_> = (0..count).map(|_| random.f64()).collect();
        let name = |kind: &str| format!("nms/{kind} {count}");
        criterion
            .bench_function(&name("greedy"), |b| b.iter(|| nms(&boxes, &scores, 0.5, &cancel)));
        criterion.bench_function(&name("soft"), |b| {
            b.iter(|| soft_nms(&boxes, &scores, Decay::Gaussian(0.5), 0.001, &cancel))
        });
        criterion.bench_function(&name("rotated"), |b| {
            b.iter(|| nms_rotated(&turned, &scores, 0.5, &cancel))
        });
        criterion.bench_function(&name("overlaps, 100 by"), |b| {
            b.iter(|| pairwise_iou(&boxes[..100], &boxes))
        });
    }
}
