use criterion::Criterion;
use lineament::Cancel;
use lineament::svm::{Loss, Settings, Table, train};

pub fn bench(criterion: &mut Criterion) {
    let (rows, columns, mut random) = (5_000, 1_000, fastrand::Rng::with_seed(0));
    let labels: Vec<u32> = (0..rows).map(|row| row as u32 % 2).collect();
    let value = |index: usize| random.f32() - 0.5 + 0.03 * labels[index / columns] as f32;
    let values: Vec<f32> = (0..rows * columns).map(value).collect();
    let (table, costs) = (Table::new(&values, columns, 1.0).unwrap(), vec![0.01; rows]);
    for loss in [Loss::Hinge, Loss::SquaredHinge] {
        let settings = Settings { loss, tolerance: 1e-4, seed: 0 };
        criterion.bench_function(&format!("svm/{loss:?} 5,000 × 1,000"), |b| {
            b.iter(|| train(table, &labels, &[1], &costs, settings, &Cancel::default()))
        });
    }
}
