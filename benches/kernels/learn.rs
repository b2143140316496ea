use criterion::Criterion;
use lineament::Cancel;
use lineament::learn::svm::{self, Loss, Settings};
use lineament::learn::{self, Finish, Stopping, Table};

const ROWS: usize = 16_500;
const COLUMNS: usize = 510;

pub fn bench(criterion: &mut Criterion) {
    let (cancel, mut random) = (Cancel::default(), fastrand::Rng::with_seed(0));
    let values: Vec<f32> = (0..ROWS * COLUMNS).map(|_| random.f32()).collect();
    let view = |length, columns| Table::new(&values[..length], columns).expect("whole rows");
    let (table, weights) = (view(ROWS * COLUMNS, COLUMNS), &values[..ROWS]);
    let mut out = vec![0.0; ROWS];
    criterion.bench_function("learn/product 16500x510", |b| {
        b.iter(|| learn::product(table, view(COLUMNS, 1), Finish::default(), &mut out, &cancel))
    });
    let mut design = vec![0.0; ROWS * (COLUMNS + 1)];
    criterion.bench_function("learn/standardise 16500x510", |b| {
        b.iter(|| learn::standardise(&values, COLUMNS, true, &mut design))
    });
    let stopping = Stopping { tolerance: 1e-4, most_steps: 1000 };
    criterion.bench_function("learn/irls 16500x510", |b| {
        b.iter(|| learn::least_absolute(table, weights, &[0.0; COLUMNS], stopping, &cancel))
    });
    criterion.bench_function("learn/ridge 500x8192", |b| {
        b.iter(|| learn::ridge(view(500 * 8192, 8192), view(500 * 4, 4), 20.0, &cancel))
    });
    criterion.bench_function("learn/orthogonalise 1024x96", |b| {
        b.iter(|| learn::orthogonalised(view(1024 * 96, 96)))
    });
    bench_svm(criterion);
    let bytes: Vec<i8> = (0..1600 * 2048).map(|_| random.i8(..)).collect();
    criterion.bench_function("learn/distances 1600x2048", |b| {
        b.iter(|| learn::squared_distances(&bytes, &bytes[..2048]))
    });
    let gram = || learn::gram(table, weights, &cancel).expect("a weight for each row");
    criterion.bench_function("learn/gram 16500x510", |b| b.iter(gram));

    let gram = gram();
    let factor =
        learn::cholesky(&gram, &[0.0; COLUMNS], &cancel).expect("random columns are independent");
    criterion.bench_function("learn/cholesky 510", |b| {
        b.iter(|| learn::cholesky(&gram, &[0.0; COLUMNS], &cancel))
    });
    criterion.bench_function("learn/solve 510", |b| b.iter(|| learn::solve(&factor, &gram[..510])));
    criterion.bench_function("learn/eigen 510", |b| b.iter(|| learn::eigen(&gram, &cancel)));
}

fn bench_svm(criterion: &mut Criterion) {
    let (rows, columns, mut random) = (5_000, 1_000, fastrand::Rng::with_seed(0));
    let labels: Vec<u32> = (0..rows).map(|row| row as u32 % 2).collect();
    let value = |index: usize| random.f32() - 0.5 + 0.03 * labels[index / columns] as f32;
    let values: Vec<f32> = (0..rows * columns).map(value).collect();
    let (table, costs) = (Table::new(&values, columns).unwrap(), vec![0.01; rows]);
    for loss in [Loss::Hinge, Loss::SquaredHinge] {
        let settings = Settings { loss, constant: 1.0, tolerance: 1e-4, seed: 0 };
        criterion.bench_function(&format!("learn/svm {loss:?} 5000x1000"), |b| {
            b.iter(|| svm::train(table, &labels, &[1], &costs, settings, &Cancel::default()))
        });
    }
}
