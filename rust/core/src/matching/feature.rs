//! Oriented points on a model's edges.

use super::geometry::Point;

/// Features are looked up this many at a time.
pub const BLOCK: usize = 64;

/// A point on an edge of the model.
#[derive(Debug, Clone, Copy)]
pub struct Feature {
    pub at: Point,
    pub normal: Point,
    /// The normal in 256ths of a turn.
    pub direction: u8,
    /// Whether the normal is known to point to the brighter side.
    pub signed: bool,
    /// Set unless the feature before this one is its neighbour on a curve.
    pub starts_chain: bool,
    /// How many like edges lie beside it in the model itself.
    pub rivals: u8,
    /// How many times less exactly it is placed than a sharp edge is.
    pub softness: f32,
    pub weight: f32,
    pub segment: u32,
}

impl Feature {
    /// A sharp edge of unknown polarity that stands alone.
    pub fn plain(at: Point, normal: Point, direction: u8) -> Self {
        Self {
            at,
            normal,
            direction,
            signed: false,
            starts_chain: true,
            rivals: 0,
            softness: 1.0,
            weight: 1.0,
            segment: 0,
        }
    }
}

/// Features field by field, for vector code. Spare places have no weight.
#[derive(Debug, Clone)]
pub struct Block {
    pub x: [f32; BLOCK],
    pub y: [f32; BLOCK],
    pub normal_x: [f32; BLOCK],
    pub normal_y: [f32; BLOCK],
    pub weight: [f32; BLOCK],
    /// One over the softness.
    pub sharpness: [f32; BLOCK],
    pub direction: [u8; BLOCK],
    pub signed: [bool; BLOCK],
}

/// The same features one by one and in blocks.
#[derive(Debug, Clone)]
pub struct Features {
    pub list: Vec<Feature>,
    pub blocks: Vec<Block>,
}

impl Features {
    pub fn new(list: Vec<Feature>) -> Self {
        let block = |chunk: &[Feature]| {
            let at = |index: usize| &chunk[index.min(chunk.len() - 1)];
            Block {
                x: std::array::from_fn(|i| at(i).at.re as f32),
                y: std::array::from_fn(|i| at(i).at.im as f32),
                normal_x: std::array::from_fn(|i| at(i).normal.re as f32),
                normal_y: std::array::from_fn(|i| at(i).normal.im as f32),
                weight: std::array::from_fn(|i| chunk.get(i).map_or(0.0, |feature| feature.weight)),
                sharpness: std::array::from_fn(|i| 1.0 / at(i).softness),
                direction: std::array::from_fn(|i| at(i).direction),
                signed: std::array::from_fn(|i| at(i).signed),
            }
        };
        Self { blocks: list.chunks(BLOCK).map(block).collect(), list }
    }

    /// Flipped left to right, so that an upright mirror image has the angle zero.
    pub fn mirrored(&self) -> Self {
        let flipped = self.list.iter().map(|feature| Feature {
            at: -feature.at.conj(),
            normal: -feature.normal.conj(),
            direction: 128u8.wrapping_sub(feature.direction),
            ..*feature
        });
        Self::new(flipped.collect())
    }
}

/// At most `most` of the features, evenly spaced and in order.
pub fn thinned(features: &[Feature], most: usize) -> Vec<Feature> {
    let count = features.len().min(most);
    let end = |index: usize| index * features.len() / count;
    let last_of = |group: &[Feature]| Feature {
        starts_chain: group.iter().any(|feature| feature.starts_chain),
        ..group[group.len() - 1]
    };
    (0..count).map(|index| last_of(&features[end(index)..end(index + 1)])).collect()
}
