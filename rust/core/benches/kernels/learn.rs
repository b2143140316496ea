use criterion::Criterion;
use lineament::Cancel;
use lineament::learn::{self, Table};

const ROWS: usize = 16_500;
const COLUMNS: usize = 510;

pub fn bench(criterion: &mut Criterion) {
    let (cancel, mut random) = (Cancel::default(), fastrand::Rng::with_seed(0));
    let values: Vec<f32> = (0..ROWS * COLUMNS).map(|_| random.f32()).collect();
    let view = |length, columns| Table::new(&values[..length], columns).expect("whole rows");
    let (table, weights) = (view(ROWS * COLUMNS, COLUMNS), &values[..ROWS]);
    let mut out = vec![0.0; ROWS];
    criterion.bench_function("learn/product 16500x510", |b| {
        b.iter(|| learn::product(table, view(COLUMNS, 1), &mut out, &cancel))
    });
    criterion.bench_function("learn/transposed product 16500x510", |b| {
        b.iter(|| learn::transposed_product(table, view(ROWS, 1), &cancel))
    });
    let gram = || learn::gram(table, weights, &cancel).expect("a weight for each row");
    criterion.bench_function("learn/gram 16500x510", |b| b.iter(gram));

    let gram = gram();
    let factor = learn::cholesky(&gram).expect("random columns are independent");
    criterion.bench_function("learn/cholesky 510", |b| b.iter(|| learn::cholesky(&gram)));
    criterion.bench_function("learn/solve 510", |b| b.iter(|| learn::solve(&factor, &gram[..510])));
    criterion.bench_function("learn/eigen 510", |b| b.iter(|| learn::eigen(&gram)));
}
