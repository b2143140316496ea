//! Poses from segments that have kept their end points.
//!
//! A model segment laid on a scene segment is a vote for a whole pose, though a rough one. Votes
//! are sorted into a grid of position and angle, and each is rated by the neighbours with which it
//! fits one pose. The tighter the fit the more it counts, so the noise need not be known.

use std::f64::consts::TAU;

use super::pairing::Guess;
use crate::matching::geometry::{Point, Pose, PoseRange, Segment, bounds};
use crate::matching::grid::{Entry, Grid};
use crate::matching::model::Model;
use crate::matching::search::Clock;
use crate::parallel;

/// How many of the longest model segments vote.
const VOTERS: usize = 32;
const ANGLES: usize = 24;
/// As shares of the model's radius: the most noise that is allowed for, and how far apart the
/// centres of two votes for one pose may be.
const NOISE: f64 = 0.045;
const REACH: f64 = 0.16;
/// How many neighbours a vote should have by chance. In denser scenes the cells shrink to keep to it.
const USUAL_NEIGHBOURS: f64 = 40.0;
/// The most votes that are read from one row of cells, for scenes that repeat themselves.
const MOST_IN_A_ROW: usize = 48;
const VOTES_A_TASK: usize = 1024;

#[derive(Clone, Copy)]
struct Vote {
    voter: u32,
    layer: u32,
    centre: Point,
    /// The scene segment's middle, and its half turned to run as the voter does.
    middle: Point,
    half: Point,
}

struct Ballot {
    voters: Vec<Segment>,
    /// In the grid's order.
    votes: Vec<Vote>,
    grid: Grid,
    reach: f64,
    /// The greatest summed squared error of two segments' ends that still counts as a fit.
    loosest: f64,
}

/// Poses, the best supported first.
pub fn guesses(
    model: &Model,
    scene: &[Segment],
    band: &PoseRange,
    clock: Clock,
) -> impl Iterator<Item = Guess> + use<> {
    let radius = model.radius;
    let ballot = Ballot::new(model, scene, band, clock);
    let mut support = vec![0.0f32; ballot.votes.len()];
    parallel::for_chunks(&mut support, VOTES_A_TASK, |task, support| {
        if !clock.is_up() {
            for (vote, support) in ballot.votes[task * VOTES_A_TASK..].iter().zip(support) {
                let mut best = [0.0f32; VOTERS];
                ballot.for_each_ally(vote, |ally, closeness| {
                    let slot = &mut best[ballot.votes[ally].voter as usize];
                    *support += (closeness - *slot).max(0.0);
                    *slot = slot.max(closeness);
                });
            }
        }
    });
    let mut order: Vec<_> = (0..support.len()).filter(|&index| support[index] > 0.0).collect();
    order.sort_unstable_by_key(|&index| (std::cmp::Reverse(support[index].to_bits()), index));

    // The allies of a good vote would each give the same pose again.
    let mut spoken_for = vec![false; support.len()];
    order.into_iter().filter_map(move |index| {
        if spoken_for[index] {
            return None;
        }
        let (pose, scatter, members) = ballot.consensus(index);
        members.into_iter().for_each(|member| spoken_for[member] = true);
        // The allies were chosen for fitting well, so the true noise is greater.
        Some(Guess { pose, noise: 1.4 * scatter / (radius * pose.scale()), slip: 1.0, broken: 0.1 })
    })
}

impl Ballot {
    fn new(model: &Model, scene: &[Segment], band: &PoseRange, clock: Clock) -> Self {
        let voters = model.longest_segments(VOTERS);
        let radius = model.radius * band.middle_scale();
        let noise = NOISE * radius;
        let angles: Vec<_> = scene.iter().map(|segment| segment.half.arg()).collect();
        let mut votes = Vec::new();
        for (index, voter) in voters.iter().enumerate().take_while(|_| !clock.is_up()) {
            let [shortest, longest] = band.scales.map(|scale| scale * voter.length);
            let slack = (2.0 * noise).min(0.25 * shortest);
            let (own_angle, arm) = (voter.half.arg(), voter.middle / voter.along());
            for (segment, angle) in scene.iter().zip(&angles) {
                if !(shortest - slack..=longest + slack).contains(&segment.length) {
                    continue;
                }
                let scale = segment.length.clamp(shortest, longest) / voter.length;
                for (sign, turn) in
                    [(1.0, angle - own_angle), (-1.0, angle - own_angle + TAU / 2.0)]
                {
                    if band.is_whole_turn() || band.turn_into(turn).abs() < 0.3 {
                        votes.push(Vote {
                            voter: index as u32,
                            layer: ((turn / TAU + 2.0) * (2 * ANGLES) as f64) as u32
                                % (2 * ANGLES) as u32,
                            centre: segment.middle - arm * segment.along() * (sign * scale),
                            middle: segment.middle,
                            half: segment.half * sign,
                        });
                    }
                }
            }
        }
        let [low, high] = bounds(votes.iter().map(|vote| vote.centre));
        let layers = ((band.angles[1] - band.angles[0] + 0.6) / TAU).min(1.0) * ANGLES as f64;
        let density = votes.len() as f64 / ((high.re - low.re) * (high.im - low.im) * layers);
        let reach =
            (REACH * radius).min((USUAL_NEIGHBOURS / (18.0 * density)).sqrt()).max(0.01 * radius);

        let entry = |(item, vote): (usize, &Vote)| Entry {
            at: vote.centre,
            layer: vote.layer as usize / 2,
            item: item as u32,
        };
        if clock.is_up() {
            votes.clear();
        }
        let grid =
            Grid::new(&votes.iter().enumerate().map(entry).collect::<Vec<_>>(), ANGLES, reach);
        let votes = grid.items.iter().map(|&item| votes[item as usize]).collect();
        Self { voters, votes, grid, reach, loosest: 16.0 * noise * noise }
    }

    /// Calls `visit` with each vote that fits one pose with `vote`, and how close the fit is.
    #[inline(always)]
    fn for_each_ally(&self, vote: &Vote, mut visit: impl FnMut(usize, f32)) {
        let own = &self.voters[vote.voter as usize];
        let (own_product, own_spread, own_size) =
            (own.half.conj() * vote.half, own.half.norm_sqr(), vote.half.norm_sqr());
        // The vote's own layer, and the one that it lies nearer to.
        let lower = (vote.layer as usize + 2 * ANGLES - 1) / 2;
        for layer in [lower % ANGLES, (lower + 1) % ANGLES] {
            self.grid.near(vote.centre, Point::new(self.reach, self.reach), layer, |span| {
                for (index, ally) in span.clone().zip(&self.votes[span]).take(MOST_IN_A_ROW) {
                    let other = &self.voters[ally.voter as usize];
                    let (from, to) = (other.middle - own.middle, ally.middle - vote.middle);
                    // Least squares on the four end points, in closed form.
                    let product =
                        own_product + other.half.conj() * ally.half + from.conj() * to * 0.5;
                    let spread = own_spread + other.half.norm_sqr() + 0.5 * from.norm_sqr();
                    let size = own_size + ally.half.norm_sqr() + 0.5 * to.norm_sqr();
                    let error = 2.0 * (size - product.norm_sqr() / spread);
                    if error < self.loosest
                        && ally.voter != vote.voter
                        && ally.middle != vote.middle
                    {
                        // The bits of a float rise with its logarithm.
                        let misfit = (error / self.loosest) as f32 + 0.003;
                        visit(
                            index,
                            (1.004f32.to_bits() - misfit.to_bits().min(1f32.to_bits())) as f32,
                        );
                    }
                }
            });
        }
    }

    /// The pose of a vote and its best allies, less those that disagree with the rest; the scatter
    /// of their end points; and the votes themselves.
    fn consensus(&self, vote: usize) -> (Pose, f64, Vec<usize>) {
        let mut best = [(0.0, vote); VOTERS];
        self.for_each_ally(&self.votes[vote], |ally, closeness| {
            let slot = &mut best[self.votes[ally].voter as usize];
            if closeness > slot.0 {
                *slot = (closeness, ally);
            }
        });
        let mut members: Vec<_> =
            best.iter().map(|best| best.1).filter(|&ally| ally != vote).chain([vote]).collect();
        let ends = |&member: &usize| {
            let Vote { voter, middle, half, .. } = self.votes[member];
            let [start, end] = self.voters[voter as usize].ends();
            [(start, middle - half), (end, middle + half)]
        };
        loop {
            let (pose, total) = Pose::through(&members.iter().flat_map(ends).collect::<Vec<_>>());
            let error = |member: &usize| ends(member).map(|(p, q)| (pose.place(p) - q).norm_sqr());
            let before = members.len();
            let limit = (2.5 * total / before as f64).max(1e-3 * self.loosest);
            members.retain(|member| error(member).iter().sum::<f64>() <= limit);
            if members.len() == before || members.len() < 3 {
                return (pose, (total / (4 * before - 4) as f64).sqrt(), members);
            }
        }
    }
}
