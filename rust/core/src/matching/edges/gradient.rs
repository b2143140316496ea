//! The gradient of a 5×5 binomial blur, in the colour channel where it is strongest.

use crate::image::ImageView;

/// The gradient's magnitude at a step of one grey level.
pub const GAIN: f32 = 48.0;

/// The gradient of one row. The magnitudes have one repeated item at each end.
pub struct GradientRow {
    pub x: Vec<i16>,
    pub y: Vec<i16>,
    pub magnitude: Vec<f32>,
}

/// Row `y` of the box `left, top, right, bottom`, whose border pixels repeat outwards.
#[inline(always)]
pub fn gradient(
    image: ImageView<u8>,
    [left, top, right, bottom]: [usize; 4],
    y: usize,
    [blurred, derived, all_x, all_y]: &mut [Vec<i16>; 4],
    out: &mut GradientRow,
) {
    let (width, channels) = (right - left, image.channels());
    let count = width * channels;
    let row = |step: usize| {
        &image.row((y + step).saturating_sub(2).clamp(top, bottom - 1))[left * channels..]
    };
    // Cut here, not in the closure: where that is not inlined, the loops keep their bounds checks.
    let (a, b, c) = (&row(0)[..count], &row(1)[..count], &row(2)[..count]);
    let (d, e) = (&row(3)[..count], &row(4)[..count]);
    let (blur, derive) =
        (&mut blurred[2 * channels..][..count], &mut derived[2 * channels..][..count]);
    for i in 0..count {
        blur[i] = a[i] as i16 + e[i] as i16 + 4 * (b[i] as i16 + d[i] as i16) + 6 * c[i] as i16;
    }
    for i in 0..count {
        derive[i] = e[i] as i16 - a[i] as i16 + 2 * (d[i] as i16 - b[i] as i16);
    }
    for line in [&mut *blurred, &mut *derived] {
        for i in (0..2 * channels).rev() {
            line[i] = line[i + channels];
            line[count + 4 * channels - 1 - i] = line[count + 3 * channels - 1 - i];
        }
    }
    let (out_x, out_y) = (&mut out.x[..width], &mut out.y[..width]);
    if channels == 1 {
        filter_across(blurred, derived, 1, out_x, out_y);
    } else {
        filter_across(blurred, derived, 3, &mut all_x[..count], &mut all_y[..count]);
        keep_strongest(all_x.as_chunks().0, all_y.as_chunks().0, out_x, out_y);
    }
    for ((magnitude, &x), &y) in out.magnitude[1..].iter_mut().zip(&*out_x).zip(&*out_y) {
        *magnitude = (f32::from(x) * f32::from(x) + f32::from(y) * f32::from(y)).sqrt();
    }
    out.magnitude[0] = out.magnitude[1];
    out.magnitude[width + 1] = out.magnitude[width];
}

#[inline(always)]
fn filter_across(blurred: &[i16], derived: &[i16], step: usize, x: &mut [i16], y: &mut [i16]) {
    let count = x.len();
    let tap = |index: usize| &blurred[index * step..][..count];
    let (a, b, d, e) = (tap(0), tap(1), tap(3), tap(4));
    for i in 0..count {
        x[i] = e[i] - a[i] + 2 * (d[i] - b[i]);
    }
    let tap = |index: usize| &derived[index * step..][..count];
    let (a, b, c, d, e, y) = (tap(0), tap(1), tap(2), tap(3), tap(4), &mut y[..count]);
    for i in 0..count {
        y[i] = a[i] + e[i] + 4 * (b[i] + d[i]) + 6 * c[i];
    }
}

#[inline(always)]
fn keep_strongest(all_x: &[[i16; 3]], all_y: &[[i16; 3]], x: &mut [i16], y: &mut [i16]) {
    for (((x, y), &[x0, x1, x2]), &[y0, y1, y2]) in x.iter_mut().zip(y).zip(all_x).zip(all_y) {
        let (size0, size1, size2) = (x0.abs() + y0.abs(), x1.abs() + y1.abs(), x2.abs() + y2.abs());
        let (best_x, best_y) = if size0 > size1 { (x0, y0) } else { (x1, y1) };
        (*x, *y) = if size2 > size0.max(size1) { (x2, y2) } else { (best_x, best_y) };
    }
}
