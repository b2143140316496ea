//! A shape as searches use it: line segments, and oriented points at several levels of detail.

use super::distinct::Footprint;
use super::edges::WINDOW;
use super::feature::{Feature, Features, thinned};
use super::geometry::{Point, Segment, bounds, cross, dot, length, to_direction};
use super::level::{Level, SCORED_POINTS, nearest_level};
use super::symmetry::Symmetry;
use crate::{Result, ensure};

/// A shape is judged on the coarsest level at which its size is at least this many pixels.
const PIXELS_TO_SIZE: f64 = 24.0;

/// A shape to search for.
#[derive(Debug, Clone)]
pub struct Model {
    /// Where the centre is in the template. All other points are measured from it.
    pub(super) centre: Point,
    pub(super) mirrored: bool,
    /// Whether it was made from segments and not from a picture.
    pub(super) is_drawing: bool,
    /// The distance to the farthest point.
    pub(super) radius: f64,
    /// The geometric mean of half the length and half the breadth. Tolerances follow it.
    pub(super) size: f64,
    pub(super) segments: Vec<Segment>,
    /// Features on every segment, to tell which are found and which are lost.
    pub(super) outline: Features,
    /// Finest first.
    pub(super) levels: Vec<Level>,
    pub(super) footprint: Footprint,
    pub(super) symmetry: Symmetry,
    /// The share of it that its three heaviest straight lines hold.
    simplicity: f64,
}

impl Model {
    /// A model of line segments `x1, y1, x2, y2`, in any unit.
    pub fn from_segments(rows: &[[f64; 4]]) -> Result<Self> {
        let segments: Vec<_> = rows.iter().map(Segment::from_row).collect();
        let total: f64 = segments.iter().map(|segment| segment.length).sum();
        ensure!(
            segments.iter().filter(|segment| segment.length > 0.0).count() >= 2,
            "a shape needs at least two segments of some length: give more"
        );
        ensure!((1e-30..1e30).contains(&total), "the segments are too long or short: scale them");
        let spaced = |spacing: f64, pixel, least| {
            sample(&segments, spacing.max(total / 4000.0), pixel, least)
        };
        let size = Self::size_of(&spaced(total / 500.0, 0.0, 1));
        let levels = [512.0, 128.0, 48.0, 24.0, 12.0].map(|pixels| {
            let pixel = size / pixels;
            let mut features = spaced(pixel, pixel, 0);
            if pixels < 100.0 {
                features = thinned(&features, SCORED_POINTS);
                count_rivals(&mut features, &segments, pixel);
            }
            (pixel, features)
        });
        let levels = levels.into_iter().filter(|(_, features)| !features.is_empty()).collect();
        let outline = spaced(size / 48.0, Self::pixel_for(size), 2);
        Ok(Self { is_drawing: true, ..Self::assemble(segments, outline, levels) })
    }

    /// The model's segments in the template's coordinates.
    pub fn segments(&self) -> Vec<[f64; 4]> {
        let moved = |s: &Segment| Segment { middle: s.middle + self.centre, ..*s }.to_row();
        self.segments.iter().map(moved).collect()
    }

    pub(super) fn longest_segments(&self, most: usize) -> Vec<Segment> {
        let mut segments: Vec<_> =
            self.segments.iter().copied().filter(|s| s.length > 0.0).collect();
        segments.sort_by(|a, b| b.length.total_cmp(&a.length));
        segments.truncate(most);
        segments
    }

    /// The default least score in an image, for instances of this `scale`.
    ///
    /// A pose has four freedoms, so clutter can imitate almost any three lines, and more of a shape
    /// that is only a few pixels wide.
    pub fn threshold(&self, scale: f64) -> f64 {
        let smallness = (2.0 - self.size * scale / 12.0).clamp(0.0, 1.0);
        0.18 + 0.42 * (self.simplicity * (1.0 + 0.35 * smallness)).min(1.0)
    }

    /// The width of the pixels at which a shape of this size is judged.
    pub(super) fn pixel_for(size: f64) -> f64 {
        size / PIXELS_TO_SIZE
    }

    pub(super) fn size_of(features: &[Feature]) -> f64 {
        let half_extents = (0..16).map(|step| {
            let axis = Point::cis(f64::from(step) * std::f64::consts::PI / 16.0);
            let [low, high] = bounds(features.iter().map(|feature| feature.at * axis));
            (high.re - low.re) / 2.0
        });
        let (breadth, reach) =
            half_extents.fold((f64::INFINITY, 0.0), |(low, high), x| (x.min(low), x.max(high)));
        (reach * breadth.max(reach / 6.0)).sqrt()
    }

    pub(super) fn assemble(
        mut segments: Vec<Segment>,
        mut outline: Vec<Feature>,
        mut levels: Vec<(f64, Vec<Feature>)>,
    ) -> Self {
        let [low, high] = bounds(outline.iter().map(|feature| feature.at));
        let centre = (low + high) / 2.0;
        segments.iter_mut().for_each(|segment| segment.middle -= centre);
        let features = levels.iter_mut().flat_map(|(_, features)| features).chain(&mut outline);
        features.for_each(|feature| feature.at -= centre);
        let radius = outline.iter().map(|feature| length(feature.at)).fold(0.0, f64::max);
        let size = Self::size_of(&outline);
        let levels: Vec<_> =
            levels.iter().map(|(pixel, features)| Level::new(*pixel, features)).collect();
        let footprint = Footprint::new(&outline, size);
        let symmetry = Symmetry::new(&outline, &footprint, size);
        let simplicity = nearest_level(&levels, Self::pixel_for(size)).share_on_three_lines();
        let (outline, mirrored, is_drawing) = (Features::new(outline), false, false);
        Self {
            centre,
            mirrored,
            is_drawing,
            radius,
            size,
            segments,
            outline,
            levels,
            footprint,
            symmetry,
            simplicity,
        }
    }

    /// The model's reflection in the vertical line through its centre.
    pub(super) fn mirror_image(&self) -> Self {
        let mut model = self.clone();
        model.mirrored = true;

        let flip = |point: Point| -point.conj();
        for segment in &mut model.segments {
            (segment.middle, segment.half) = (flip(segment.middle), flip(segment.half));
        }
        let lists = model
            .levels
            .iter_mut()
            .flat_map(|l| [&mut l.sparse, &mut l.scored, &mut l.dense, &mut l.corners.beyond]);
        lists.chain([&mut model.outline]).for_each(|features| *features = features.mirrored());
        model.symmetry = self.symmetry.mirrored();
        model.footprint = Footprint::new(&model.outline.list, model.size);
        model
    }

    /// The level whose pixels are nearest to `pixel` model units wide.
    pub(super) fn level(&self, pixel: f64) -> &Level {
        nearest_level(&self.levels, pixel)
    }
}

/// Features `spacing` apart along the segments, and at least `least` on each.
fn sample(segments: &[Segment], spacing: f64, pixel: f64, least: usize) -> Vec<Feature> {
    let mut features: Vec<Feature> = Vec::new();
    let mut owed = 0.5;
    for (index, segment) in segments.iter().enumerate().filter(|(_, s)| s.length > 0.0) {
        owed += segment.length / spacing;
        let count = (owed as usize).max(least);
        owed = owed.fract();
        let normal = segment.along() * Point::i();
        let direction = to_direction(normal.arg());
        for at in segment.samples(count) {
            let starts_chain =
                features.last().is_none_or(|last| length(last.at - at) > 2.5 * spacing);
            // Blur rounds the corners of anything that is photographed.
            let is_at_corner = segment.length > 8.0 * pixel
                && segment.length / 2.0 - length(at - segment.middle) < 2.0 * pixel;
            let weight = if is_at_corner { 0.25 } else { 1.0 };
            features.push(Feature {
                starts_chain,
                weight,
                segment: index as u32,
                ..Feature::plain(at, normal, direction)
            });
        }
    }
    features
}

fn count_rivals(features: &mut [Feature], segments: &[Segment], pixel: f64) {
    let lines: Vec<_> = segments.iter().map(|segment| (segment, segment.along())).collect();
    for feature in features {
        let beside = lines.iter().filter(|(segment, along)| {
            let offset = segment.middle - feature.at;
            dot(*along, feature.normal).abs() < 0.35
                && cross(offset, feature.normal).abs() <= segment.length / 2.0
                && (pixel..WINDOW as f64 * pixel).contains(&dot(offset, feature.normal).abs())
        });
        feature.rivals = beside.count().min(WINDOW) as u8;
    }
}
