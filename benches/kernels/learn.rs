use criterion::Criterion;
use lineament::Cancel;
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
