//! Smoothing that stops at edges: Gastal and Oliveira's recursive domain transform (2011).

use fearless_simd::{Simd, dispatch};
use fearless_simd_macros::simd;

use crate::image::ImageView;
use crate::{Result, ensure};

/// Smooths `values`, which hold the same number of channels for each pixel of `guide`.
///
/// A value fades by `1/e` over `reach` pixels, and as much across `contrast` levels of the guide.
pub fn smooth_within_edges(
    values: &mut [f32],
    guide: ImageView<u8>,
    reach: f32,
    contrast: f32,
) -> Result<()> {
    let (width, pixels) = (guide.width(), guide.width() * guide.height());
    ensure!(
        pixels > 0 && !values.is_empty() && values.len().is_multiple_of(pixels),
        "give as many values for each pixel of the guide"
    );
    ensure!(reach > 0.0 && contrast > 0.0, "the reach and the contrast must be above zero");
    let colour = |pixel: usize| &guide.data()[pixel * guide.channels()..][..guide.channels()];
    let link = |a: usize, b: usize| {
        let steps = colour(a).iter().zip(colour(b)).map(|(a, b)| f32::from(a.abs_diff(*b)));
        (-1.0 / reach - steps.sum::<f32>() / (guide.channels() as f32 * contrast)).exp()
    };
    let across: Vec<f32> =
        (1..pixels).map(|p| if p % width == 0 { 0.0 } else { link(p - 1, p) }).collect();
    let down: Vec<f32> = (width..pixels).map(|p| link(p - width, p)).collect();
    let channels = values.len() / pixels;
    for (links, step) in [(&across, 1), (&down, width)] {
        dispatch!(crate::simd::level(), simd => there_and_back(simd, values, channels, links, step));
    }
    Ok(())
}

/// Link `p` joins pixel `p` to pixel `p + step`.
#[simd]
fn there_and_back<S: Simd>(_: S, values: &mut [f32], channels: usize, links: &[f32], step: usize) {
    for (pixel, &link) in links.iter().enumerate() {
        let (near, far) = values[pixel * channels..].split_at_mut(step * channels);
        far.iter_mut().zip(&near[..channels]).for_each(|(to, from)| *to += link * (from - *to));
    }
    for (pixel, &link) in links.iter().enumerate().rev() {
        let (near, far) = values[pixel * channels..].split_at_mut(step * channels);
        near.iter_mut().zip(&far[..channels]).for_each(|(to, from)| *to += link * (from - *to));
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn values_mix_within_a_region_and_not_across_its_edge() {
        let guide = ImageView::new(&[0, 0, 255, 255], 4, 1, 1).unwrap();
        let mut values = [0.0, 2.0, 10.0, 10.0];
        smooth_within_edges(&mut values, guide, 2.0, 10.0).unwrap();
        assert!(0.0 < values[0] && values[0] < values[1] && values[1] < 2.0);
        assert!((values[2] - 10.0).abs() < 1e-4);
    }
}
