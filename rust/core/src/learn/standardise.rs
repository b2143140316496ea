//! Bringing a table's columns into a range that single precision can hold.

use crate::{Result, ensure, parallel};

/// Writes each row of `table`, then a column for the intercept, to `design`, with every column
/// within ±1 and, if there is an `intercept`, centred. Returns each column's `[centre, spread]`.
///
/// NaN or infinity in a column makes its spread infinite.
pub fn standardise<T: Copy + Into<f64> + Sync>(
    table: &[T],
    columns: usize,
    intercept: bool,
    design: &mut [f32],
) -> Result<Vec<[f64; 2]>> {
    let rows = table.len().checked_div(columns).unwrap_or(0);
    ensure!(rows > 0 && rows * columns == table.len(), "the table must have whole rows");
    ensure!(design.len() == rows * (columns + 1), "the output has the wrong size");
    let block = ((1 << 17) / columns).max(64);
    let parts = parallel::map(table.chunks(block * columns), |part| {
        let [mut lows, mut highs, mut sums] =
            [f64::INFINITY, f64::NEG_INFINITY, 0.0].map(|start| vec![start; columns]);
        for row in part.chunks_exact(columns) {
            for (((low, high), sum), &value) in
                lows.iter_mut().zip(&mut highs).zip(&mut sums).zip(row)
            {
                let value = value.into();
                *low = if value < *low { value } else { *low };
                *high = if value > *high { value } else { *high };
                *sum += value;
            }
        }
        [lows, highs, sums]
    });
    let scales: Vec<[f64; 2]> = (0..columns)
        .map(|column| {
            let all = |which: usize| parts.iter().map(move |part| part[which][column]);
            let (low, high) = (all(0).fold(f64::MAX, f64::min), all(1).fold(f64::MIN, f64::max));
            let mean = all(2).sum::<f64>() / rows as f64;
            let centre = if intercept { mean.max(low).min(high) } else { 0.0 };
            let spread =
                if mean.is_finite() { (high - centre).max(centre - low) } else { f64::INFINITY };
            [centre, if spread.is_subnormal() || spread == 0.0 { 1.0 } else { spread }]
        })
        .collect();
    let (centres, gains): (Vec<f64>, Vec<f64>) = scales.iter().map(|[c, s]| (c, 1.0 / s)).unzip();
    parallel::for_chunks(design, block * (columns + 1), |index, design| {
        let rows = table[index * block * columns..].chunks_exact(columns);
        for (out, row) in design.chunks_exact_mut(columns + 1).zip(rows) {
            for (((out, &value), centre), gain) in out.iter_mut().zip(row).zip(&centres).zip(&gains)
            {
                *out = ((value.into() - centre) * gain) as f32;
            }
            out[columns] = f32::from(intercept);
        }
    });
    Ok(scales)
}
