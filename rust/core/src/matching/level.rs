//! A model at one level of detail.

use super::corners::Corners;
use super::feature::{BLOCK, Feature, Features, thinned};
use super::geometry::dot;

pub const SCORED_POINTS: usize = 256;
const POLISHED_POINTS: usize = 2000;
/// From 0, where all features weigh alike, to 1, where all orientations do.
const BALANCE: f32 = 0.45;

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

/// The level whose pixels are nearest to `pixel` wide.
pub fn nearest_level(levels: &[Level], pixel: f64) -> &Level {
    let misfit = |level: &&Level| (level.pixel / pixel).max(pixel / level.pixel);
    levels.iter().min_by(|a, b| misfit(a).total_cmp(&misfit(b))).expect("a model has a level")
}

impl Level {
    pub fn new(pixel: f64, features: &[Feature]) -> Self {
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
            feature.weight *= alike.powf(-BALANCE);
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
        // Noise moves a soft edge much further than a sharp one.
        let mut dense = thinned(features, POLISHED_POINTS);
        dense.iter_mut().for_each(|feature| feature.weight /= feature.softness.powi(2));
        let [sparse, scored, dense] = [sparse, scored, dense].map(Features::new);
        Self { pixel, corners: Corners::new(&scored.list, pixel), sparse, scored, dense }
    }

    pub fn share_on_three_lines(&self) -> f64 {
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
