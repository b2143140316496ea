//! Choosing the edges of a template that are worth looking for.

use fearless_simd::dispatch;

use super::edges::{
    Chains, Edge, EdgeLookup, EdgeMap, Hits, Polarity, Probe, Pyramid, contrast_of, fit_segment,
    from_level, least_contrast, straight_runs, to_level,
};
use super::feature::{BLOCK, Feature, Features};
use super::geometry::{Point, Pose, Segment, bounds};
use super::model::Model;
use crate::image::ImageView;
use crate::{Cancel, Result, ensure, parallel};

/// In a mask, marks edges whose brighter side is unknown, such as the rim of a cut-out.
const EITHER_POLARITY: u8 = 2;

const SOFTEST: f32 = 2.5;
/// An edge at the template's border has been seen only in part.
const BORDER_SOFTNESS: f32 = 1.8;
/// As shares of the typical contrast: fainter chains are dropped, and so are chains of fewer than
/// [`SHORT`] pixels unless they are strong.
const FAINT: f32 = 0.12;
const STRONG: f32 = 0.6;
const SHORT: usize = 7;
/// The chosen chains would go about this many times round a small shape.
const PERIMETERS: f64 = 4.0;

/// The features of one level of the pyramid, and the segments that they lie on.
struct Tracing {
    pixel: f64,
    features: Vec<Feature>,
    segments: Vec<Segment>,
}

impl Tracing {
    fn is_enough(&self) -> bool {
        self.features.len() >= 8
    }
}

impl Model {
    /// A model of the edges of `template` where the one-channel `mask` is not zero.
    ///
    /// Where the mask is 2, an edge may have its brighter side either way.
    pub fn from_image(
        template: ImageView<u8>,
        mask: ImageView<u8>,
        cancel: &Cancel,
    ) -> Result<Self> {
        let same_size = (mask.width(), mask.height()) == (template.width(), template.height());
        ensure!(same_size && mask.channels() == 1, "the mask must have the template's size");
        let pyramid = Pyramid::new(template, 12)?;
        let mut tracings = parallel::map(0..pyramid.top() + 1, |level| {
            trace(pyramid.level(level), f64::from(1 << level), mask)
        });
        cancel.check()?;
        tracings.retain(Tracing::is_enough);
        ensure!(
            !tracings.is_empty(),
            "the template has no edges: give a picture that shows the shape with some background \
             round it, and a mask that includes its outline"
        );
        // The size comes from a level that is coarse enough to have lost specks and noise.
        let extent = |tracing: &Tracing| {
            let [low, high] = bounds(tracing.features.iter().map(|feature| feature.at));
            (high.re - low.re).max(high.im - low.im)
        };
        let rough = tracings.iter().rfind(|tracing| extent(tracing) >= 64.0 * tracing.pixel);
        let size = Self::size_of(&rough.unwrap_or(&tracings[0]).features);
        let detail = tracings.iter().rfind(|tracing| tracing.pixel <= Self::pixel_for(size));
        let Tracing { features, segments, .. } = detail.unwrap_or(&tracings[0]);
        let (outline, segments) = (features.clone(), segments.clone());

        let levels = tracings.into_iter().map(|tracing| (tracing.pixel, tracing.features));
        Ok(Self::assemble(segments, outline, levels.collect()))
    }
}

/// `image` is the template in pixels that are `pixel` of the mask's wide.
fn trace(image: ImageView<u8>, pixel: f64, mask: ImageView<u8>) -> Tracing {
    let contrast = least_contrast(image);
    let edges = EdgeLookup::new(EdgeMap::new(image, contrast));
    let mask_at = |edge: &Edge| {
        let at = from_level(edge.at, pixel);
        let y = ((at.im + 0.5) as usize).min(mask.height() - 1);
        mask.row(y)[((at.re + 0.5) as usize).min(mask.width() - 1)]
    };
    let near_border = |edge: &Edge| {
        let far = Point::new(image.width() as f64 - 1.0, image.height() as f64 - 1.0) - edge.at;
        edge.at.re.min(edge.at.im).min(far.re).min(far.im) < 2.0
    };
    let chains = Chains::trace(&edges.map, 1.3 * contrast, 3);
    let inside = (0..chains.count()).flat_map(|i| chains.get(i).split(|edge| mask_at(edge) == 0));

    let mut tracing = Tracing { pixel, features: Vec::new(), segments: Vec::new() };
    let mut runs = Vec::new();
    let is_telling =
        |chain: &&[Edge]| chain.len() >= if chain.iter().any(near_border) { SHORT } else { 3 };
    for (chain, weight) in salient(inside.filter(is_telling).collect()) {
        straight_runs(chain, &mut runs);
        let softness = softness(image, chain);
        for run in &runs {
            // Neighbouring runs share a point.
            let first = run.start + usize::from(run.start > 0);
            for (index, edge) in (first..).zip(&chain[first..run.end]) {
                tracing.features.push(Feature {
                    at: from_level(edge.at, pixel),
                    normal: normal_of(edge),
                    direction: edge.direction,
                    signed: mask_at(edge) != EITHER_POLARITY,
                    starts_chain: index == 0,
                    rivals: 0,
                    softness: if near_border(edge) {
                        softness.max(BORDER_SOFTNESS)
                    } else {
                        softness
                    },
                    weight: weight / softness,
                    segment: tracing.segments.len() as u32,
                });
            }
            let segment = fit_segment(&chain[run.clone()], |edge| from_level(edge.at, pixel));
            tracing.segments.push(segment);
        }
    }
    count_rivals(&mut tracing.features, &edges, pixel);
    tracing
}

fn normal_of(edge: &Edge) -> Point {
    Point::cis(f64::from(edge.direction) * std::f64::consts::TAU / 256.0)
}

fn count_rivals(features: &mut [Feature], edges: &EdgeLookup, pixel: f64) {
    let in_place = Pose { linear: (1.0 / pixel).into(), centre: to_level(Point::default(), pixel) };
    let (probe, mut hits) = (Probe::new(in_place, false, Polarity::Either), Hits::default());
    for (block, features) in
        Features::new(features.to_vec()).blocks.iter().zip(features.chunks_mut(BLOCK))
    {
        dispatch!(crate::simd::level(), simd => {
            edges.nearest(simd, &probe, block, &mut hits);
            for (index, feature) in features.iter_mut().enumerate() {
                feature.rivals = edges.turn_and_rivals(simd, &hits, index).1;
            }
        });
    }
}

/// How many times wider than a sharp edge the chain's is: a ramp goes on rising beyond a step.
fn softness(image: ImageView<u8>, chain: &[Edge]) -> f32 {
    let pixel = |at: Point| {
        let x = ((at.re + 0.5) as usize).min(image.width() - 1);
        let row = image.row(((at.im + 0.5) as usize).min(image.height() - 1));
        &row[x * image.channels()..][..image.channels()]
    };
    let rise = |reach: f64| -> f32 {
        let across = |edge: &Edge| {
            let step = normal_of(edge) * reach;
            let (bright, dark) = (pixel(edge.at + step), pixel(edge.at - step));
            bright.iter().zip(dark).map(|(bright, dark)| bright.saturating_sub(*dark)).max()
        };
        chain.iter().step_by(2).filter_map(across).map(f32::from).sum()
    };
    (rise(4.0) / rise(1.2).max(1.0)).clamp(1.0, SOFTEST)
}

/// The long and strong chains, each with the weight of its points.
fn salient(chains: Vec<&[Edge]>) -> Vec<(&[Edge], f32)> {
    let contrast = |chain: &[Edge]| {
        chain.iter().map(|edge| contrast_of(edge.strength)).sum::<f32>() / chain.len() as f32
    };
    let mut chains: Vec<_> = chains.into_iter().map(|chain| (chain, contrast(chain))).collect();
    let salience = |&(chain, contrast): &(&[Edge], f32)| contrast * (chain.len() as f32).sqrt();
    chains.sort_by(|a, b| salience(b).total_cmp(&salience(a)));
    let Some(&(best, _)) = chains.first() else { return Vec::new() };

    let [low, high] = bounds(chains.iter().flat_map(|(chain, _)| *chain).map(|edge| edge.at));
    let perimeter = 2.0 * (high.re - low.re + high.im - low.im);
    // The contrast of the best chains, taking as many as would go once round the shape.
    let mut total = 0;
    let (mut sum, mut weights) = (0.0, 0.0);
    for &(chain, contrast) in &chains {
        sum += contrast * contrast * chain.len() as f32;
        weights += contrast * chain.len() as f32;
        total += chain.len();
        if total as f64 >= perimeter {
            break;
        }
    }
    let typical = sum / weights;
    let shortest = (best.len() / 3).clamp(3, SHORT);
    let mut room = PERIMETERS * perimeter * (perimeter / 400.0).max(1.0).sqrt();
    chains.retain(|&(chain, contrast)| {
        let keep = room > 0.0
            && (chain.len() >= shortest || contrast >= STRONG * typical)
            && contrast >= FAINT * typical;
        room -= if keep { chain.len() as f64 } else { 0.0 };
        keep
    });
    chains.into_iter().map(|(chain, c)| (chain, (c / typical).min(1.0).sqrt())).collect()
}
