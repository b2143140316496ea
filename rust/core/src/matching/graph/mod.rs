//! Partial matching of attributed relational graphs (Park, Lee, Lee and Lee, 2001).
//!
//! Segments are the nodes, and each pair of them has four [`relations`] that do not change with
//! position, angle or scale. [`match_candidates`] extracts sets of scene segments whose relations
//! resemble the model's, and [`vote_losses`] finds the members of a set that are lost or wrong.
//! Numbers in brackets are the paper's equations.

mod candidates;
mod neighbours;
mod relations;
mod voting;

pub use candidates::{Candidate, match_candidates};
pub use relations::relations;
pub use voting::{Losses, vote_losses};

use super::geometry::{Pose, PoseRange, Segment, length};
use super::model::Model;
use super::search::Clock;
use relations::Graph;

/// The first stage grows with the square of the model's segments, so a search takes the longest.
const SEARCHED_SEGMENTS: usize = 32;

/// The poses of the candidate sets that survive loss voting.
pub(super) fn poses(model: &Model, scene: &[Segment], band: &PoseRange, clock: Clock) -> Vec<Pose> {
    let longest = model.longest_segments(SEARCHED_SEGMENTS);
    let graph = Graph::new(&longest, None);
    let reach = 2.0 * model.radius * band.scales[1];
    let sets = candidates::extract(&graph, scene, reach, 50 + scene.len() / 10, clock);
    let placed = sets.iter().filter_map(|set| {
        let lost = voting::vote(&graph, scene, &set.partners).lost;
        let kept = longest.iter().zip(&set.partners).zip(lost).filter(|(_, lost)| !lost);
        let middles: Vec<_> = kept
            .filter_map(|((own, partner), _)| Some((own.middle, scene[(*partner)?].middle)))
            .collect();
        let (pose, _) = Pose::through(&middles);
        let in_range = length(band.nearest(pose.linear) - pose.linear) < 0.15 * pose.scale();
        in_range.then_some(pose)
    });
    placed.collect()
}
