//! A shape as searches use it: line segments, and oriented points at several levels of detail.

use super::corners::Corners;
use super::distinct::Footprint;
use super::edges::WINDOW;
use super::feature::{BLOCK, Feature, Features, thinned};
use super::geometry::{Point, Segment, bounds, cross, dot, length, to_direction};
use super::symmetry::Symmetry;
use super::tune;
use crate::{Result, ensure};

const SCORED_POINTS: usize = 256;
const POLISHED_POINTS: usize = 2000;

/// The model as it looks when one pixel spans `pixel` of its units.
#[derive(Debug, Clone)]
pub struct Level {
    pub pixel: f64,
    /// A few features of equal weight, for trying many poses.
    pub sparse: Features,
    /// Enough for a score. The weights add up to one.
    pub scored: Features,
    /// Enough for the last fraction of a pixel.
    pub dense: Features,
    pub corners: Corners,
}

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
        let spaced = |spacing: f64, least| sample(&segments, spacing.max(total / 4000.0), least);
        let size = Self::size_of(&spaced(total / 500.0, 1));
        let levels = [512.0, 128.0, 48.0, 24.0, 12.0].map(|pixels| {
            let mut features = spaced(size / pixels, 0);
            if pixels < 100.0 {
                features = thinned(&features, SCORED_POINTS);
                count_rivals(&mut features, &segments, size / pixels);
            }
            (size / pixels, features)
        });
        let levels = levels.into_iter().filter(|(_, features)| !features.is_empty()).collect();
        let outline = spaced(size / 48.0, 2);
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
        tune!("T0", 0.18)
            + tune!("T1", 0.42) * (self.simplicity * (1.0 + 0.35 * smallness)).min(1.0)
    }

    /// The width of the pixels at which a shape of this size is judged.
    pub(super) fn pixel_for(size: f64) -> f64 {
        size / tune!("DETAIL", 24.0)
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

fn nearest_level(levels: &[Level], pixel: f64) -> &Level {
    let misfit = |level: &&Level| (level.pixel / pixel).max(pixel / level.pixel);
    levels.iter().min_by(|a, b| misfit(a).total_cmp(&misfit(b))).expect("a model has a level")
}

impl Level {
    fn new(pixel: f64, features: &[Feature]) -> Self {
        let mut scored = thinned(features, SCORED_POINTS);
        // Edges of a common direction fix the same freedoms of the pose, so each tells less.
        let mut by_direction = [0.0f32; 128];
        scored.iter().for_each(|f| by_direction[usize::from(f.direction & 127)] += f.weight);
        for feature in &mut scored {
            let alike: f32 = (-10..=10i8)
                .map(|turn| {
                    by_direction[usize::from(feature.direction.wrapping_add_signed(turn) & 127)]
                })
                .sum();
            feature.weight *= alike.powf(-tune!("BALANCE", 0.4) as f32);
        }
        let total: f32 = scored.iter().map(|feature| feature.weight).sum();
        scored.iter_mut().for_each(|feature| feature.weight /= total);

        let mut sparse = Vec::with_capacity(BLOCK);
        let mut passed = 0.0;
        for feature in &scored {
            passed += feature.weight * BLOCK as f32;
            while sparse.len() as f32 + 0.5 < passed {
                sparse.push(Feature { weight: 1.0 / BLOCK as f32, ..*feature });
            }
        }
        let [sparse, scored, dense] =
            [sparse, scored, thinned(features, POLISHED_POINTS)].map(Features::new);
        Self { pixel, corners: Corners::new(&scored.list, pixel), sparse, scored, dense }
    }

    fn share_on_three_lines(&self) -> f64 {
        let on_line = |a: &Feature, b: &Feature| {
            dot(b.at - a.at, a.normal).abs() < 1.2 * self.pixel
                && dot(a.normal, b.normal).abs() > 0.95
        };
        let (mut rest, mut share) = (self.scored.list.clone(), 0.0);
        for _ in 0..3 {
            let weight =
                |a: &Feature| rest.iter().filter(|b| on_line(a, b)).map(|b| b.weight).sum::<f32>();
            let lines = rest.iter().step_by(3).map(|a| (weight(a), *a));
            let Some((weight, line)) = lines.max_by(|a, b| a.0.total_cmp(&b.0)) else { break };
            share += f64::from(weight);
            rest.retain(|b| !on_line(&line, b));
        }
        share
    }
}

/// Features `spacing` apart along the segments, and at least `least` on each.
fn sample(segments: &[Segment], spacing: f64, least: usize) -> Vec<Feature> {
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
            features.push(Feature {
                starts_chain,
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
