//! The first stage: sets of scene segments that may be the model (7 to 14).

use std::collections::HashSet;

use super::neighbours::{Neighbourhoods, RelationSpace};
use super::relations::{Graph, Node};
use crate::matching::geometry::Segment;
use crate::matching::search::Clock;
use crate::{Cancel, Result, parallel};

/// The `a` of the usefulness rule (13). Half a model under the expected noise reaches about 0.07.
const USEFUL: f32 = 0.02;
/// How many members of each set C(i, j) are tried in a candidate set.
const TRIED_MEMBERS: usize = 4;

/// A scene segment, or none, for each model segment.
#[derive(Debug, Clone)]
pub struct Candidate {
    /// For each model segment, the index of its scene segment.
    pub partners: Vec<Option<usize>>,
    /// The correspondence (12) of the pair from which the set grew.
    pub correspondence: f32,
    /// The summed compatibility (14) as a share of the most that it can be.
    pub compatibility: f32,
}

/// A model segment and a scene segment, with the scene segments that agree with them.
struct Anchor {
    pair: [usize; 2],
    correspondence: f32,
    /// For each model segment, the best members of C(i, j) with their weights in (11).
    members: Vec<Vec<(f32, usize)>>,
}

/// At most `most` candidate sets, the most compatible first.
///
/// `noise` is the standard deviation of an end point in the model's units; `None` takes it from
/// the model's size.
pub fn match_candidates(
    model: &[[f64; 4]],
    scene: &[[f64; 4]],
    noise: Option<f64>,
    most: usize,
    cancel: &Cancel,
) -> Result<Vec<Candidate>> {
    let scene: Vec<_> = scene.iter().map(Segment::from_row).collect();
    let graph = Graph::checked(model, noise)?;
    let sets = extract(&graph, &scene, f64::INFINITY, most, Clock::start(None, cancel));
    cancel.check()?;
    Ok(sets)
}

/// As [`match_candidates`], relating only segments within `reach` of each other.
pub(super) fn extract(
    graph: &Graph,
    scene: &[Segment],
    reach: f64,
    most: usize,
    clock: Clock,
) -> Vec<Candidate> {
    let nodes: Vec<_> = scene.iter().copied().map(Node::new).collect();
    let neighbourhoods = Neighbourhoods::new(&nodes, reach);
    let n = graph.count;

    // (7, 8): the correspondence of model segment i and scene segment l, at l · n + i.
    let mut local = vec![0.0f32; n * scene.len()];
    parallel::for_chunks(&mut local, n, |l, row| {
        if !clock.is_up() {
            neighbourhoods.space_of(l).correspondences(graph, row);
        }
    });

    // (11, 12): the same for the most promising pairs, weighing each member by its own (7).
    let mut promising: Vec<_> = (0..local.len()).filter(|&index| local[index] > 0.0).collect();
    promising.sort_by(|&a, &b| local[b].total_cmp(&local[a]));
    promising.truncate(most.saturating_mul(4).max(4 * n));
    promising.sort_unstable();
    let by_segment: Vec<_> = promising.chunk_by(|a, b| a / n == b / n).collect();
    let anchors = parallel::map(by_segment, |pairs| {
        let space = (!clock.cancel.is_raised()).then(|| neighbourhoods.space_of(pairs[0] / n))?;
        let anchor = |index: &usize| Anchor::new(graph, [index % n, index / n], &space, &local);
        Some(pairs.iter().map(anchor).collect::<Vec<_>>())
    });
    let mut anchors: Vec<_> = anchors.into_iter().flatten().flatten().collect();
    anchors.sort_by(|a, b| b.correspondence.total_cmp(&a.correspondence));

    // (10, 13, 14), best first. A pair that is in a set already would only grow that set again.
    let (mut sets, mut taken) = (Vec::new(), HashSet::new());
    for anchor in &anchors {
        if sets.len() >= most.max(n) || clock.cancel.is_raised() {
            break;
        }
        if !taken.contains(&anchor.pair) {
            let set = anchor.best_set(graph, &nodes);
            if set.compatibility > USEFUL {
                taken.extend(set.partners.iter().enumerate().filter_map(|(j, m)| Some([j, (*m)?])));
                sets.push(set);
            }
        }
    }
    sets.sort_by(|a: &Candidate, b| b.compatibility.total_cmp(&a.compatibility));
    sets.truncate(most);
    sets
}

impl Anchor {
    fn new(graph: &Graph, pair: [usize; 2], space: &RelationSpace, local: &[f32]) -> Self {
        let n = graph.count;
        let mut anchor = Self { pair, correspondence: 0.0, members: vec![Vec::new(); n] };
        for (j, members) in anchor.members.iter_mut().enumerate().filter(|&(j, _)| j != pair[0]) {
            *members = space.members(graph.expected(pair[0], j));
            members.iter_mut().for_each(|(weight, m)| *weight *= local[*m * n + j]);
            let sum: f32 = members.iter().map(|member| member.0).sum();
            anchor.correspondence += sum / members.len().max(1) as f32 / (n - 1) as f32;
            members.sort_by(|a, b| b.0.total_cmp(&a.0));
            members.truncate(TRIED_MEMBERS);
        }
        anchor
    }

    /// The sets of (10) are too many to list. This starts from each segment's best member, then
    /// gives each in turn the member that adds most to (14).
    fn best_set(&self, graph: &Graph, scene: &[Node]) -> Candidate {
        let mut partners = vec![None; graph.count];
        partners[self.pair[0]] = Some(self.pair[1]);
        let agreement = |partners: &[Option<usize>], i: usize, l: usize| -> f32 {
            let others = partners.iter().enumerate().filter(|&(j, _)| j != i);
            let fit =
                |j, m: usize| graph.expected(i, j).compatibility(scene[l].relation_to(&scene[m]));
            others.filter_map(|(j, m)| Some(fit(j, (*m)?))).sum()
        };
        for is_first_round in [true, false] {
            for (j, members) in self.members.iter().enumerate().filter(|(_, m)| !m.is_empty()) {
                partners[j] = None;
                // The exclusion rule: no scene segment serves twice.
                let mut free =
                    members.iter().map(|member| member.1).filter(|&m| !partners.contains(&Some(m)));
                partners[j] = if is_first_round || members.len() == 1 {
                    free.next()
                } else {
                    let rated = free.map(|m| (agreement(&partners, j, m), m));
                    rated.max_by(|a, b| a.0.total_cmp(&b.0)).map(|best| best.1)
                };
            }
        }
        let n = graph.count;
        let sum: f32 =
            (0..n).filter_map(|i| Some(agreement(&partners[..i], i, partners[i]?))).sum();
        Candidate {
            partners,
            correspondence: self.correspondence,
            compatibility: sum / (n * (n - 1) / 2) as f32,
        }
    }
}
