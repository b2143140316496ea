//! The second stage: voting out the lost segments of a candidate set (17, 18), and its similarity.

use super::relations::{Graph, Node};
use crate::matching::geometry::Segment;
use crate::{Result, ensure};

/// The `f` of (17): a relation less compatible than this is in error. It is e⁻⁸.
const IN_ERROR: f32 = 3.35e-4;
/// A segment is lost when more than this share of its remaining relations are in error.
const LOST_SHARE: f32 = 0.25;
/// The fewest segments that still represent a model.
const FEWEST: usize = 3;

/// The outcome of loss voting.
#[derive(Debug, Clone)]
pub struct Losses {
    /// For each model segment, whether it has no partner or was voted out.
    pub lost: Vec<bool>,
    /// The loss vector (18) of the first round.
    pub votes: Vec<u32>,
    /// The similarity (4, 5) of what remains: 1 for a whole and exact copy.
    pub similarity: f32,
}

/// Finds which of a candidate set's `partners` do not belong to it.
pub fn vote_losses(
    model: &[[f64; 4]],
    scene: &[[f64; 4]],
    partners: &[Option<usize>],
    noise: Option<f64>,
) -> Result<Losses> {
    ensure!(
        partners.len() == model.len()
            && partners.iter().flatten().all(|&index| index < scene.len()),
        "give each of the {} model segments one partner: an index into the {} scene segments, or -1",
        model.len(),
        scene.len()
    );
    let scene: Vec<_> = scene.iter().map(Segment::from_row).collect();
    Ok(vote(&Graph::checked(model, noise)?, &scene, partners))
}

pub fn vote(graph: &Graph, scene: &[Segment], partners: &[Option<usize>]) -> Losses {
    let n = graph.count;
    let nodes: Vec<_> =
        partners.iter().map(|partner| partner.map(|m| Node::new(scene[m]))).collect();
    let compatibility: Vec<f32> = (0..n * n)
        .map(|pair| match (pair / n, pair % n, &nodes[pair / n], &nodes[pair % n]) {
            (i, j, Some(a), Some(b)) if i != j => {
                graph.expected(i, j).compatibility(a.relation_to(b))
            }
            _ => 1.0,
        })
        .collect();
    let loss = |i: usize, kept: &[usize]| {
        kept.iter().filter(|&&j| compatibility[i * n + j] < IN_ERROR).count()
    };

    let mut kept: Vec<_> = (0..n).filter(|&i| partners[i].is_some()).collect();
    let votes =
        (0..n).map(|i| if partners[i].is_some() { loss(i, &kept) } else { n - 1 } as u32).collect();
    while kept.len() > FEWEST {
        let losses = kept.iter().enumerate().map(|(place, &i)| (loss(i, &kept), place));
        match losses.max() {
            Some((most, place)) if most as f32 > LOST_SHARE * (kept.len() - 1) as f32 => {
                kept.remove(place)
            }
            _ => break,
        };
    }

    // Each factor of (5) is taken to the power 1 / (their number), so that sets of any size compare.
    let root = 1.0 / kept.len().saturating_sub(1).max(1) as f32;
    let product =
        |&i: &usize| kept.iter().map(|&j| compatibility[i * n + j].powf(root)).product::<f32>();
    let similarity = kept.iter().map(product).sum::<f32>() / n as f32;
    Losses { lost: (0..n).map(|i| !kept.contains(&i)).collect(), votes, similarity }
}
