//! Pairing a placed model's segments with the scene's, and refining the pose by those pairs.
//!
//! The readings and the [`Guess`] are estimated in turn. The readings' likelihood ratios then say
//! whether so good a fit could have come about by chance.

use super::readings::Reading;
use super::scene::{Clutter, Scene};
use crate::matching::geometry::{Fit, Point, Pose, PoseRange, length};
use crate::matching::model::Model;

/// The limits of the end points' noise, as shares of the model's radius.
const NOISE_LIMITS: [f64; 2] = [0.002, 0.08];
const MOST_ROUNDS: usize = 9;
/// An attempt is given up unless its evidence grows by this much in each of its first rounds.
const EVIDENCE_A_ROUND: f64 = 2.5;
/// Of a model's segments, about this many at most are lost independently of each other.
const MOST_INDEPENDENT: usize = 24;
/// The scene offers chance one more place to put the model for each so many segments.
const SEGMENTS_A_PLACE: f64 = 20.0;
/// The logarithm of the odds is itself uncertain by about this much.
const DOUBT: f64 = 5.0;
const STUDENT_DEGREES: f64 = 8.0;
/// Below this ratio, the noise along and across the segments is taken to be the same.
const SLIPPING: f64 = 1.8;
/// A model segment with less of it covered than this is lost.
pub const FOUND_SHARE: f64 = 0.3;

/// What is believed of an instance.
#[derive(Clone, Copy)]
pub struct Guess {
    pub pose: Pose,
    /// The standard deviation of an end point across its segment, as a share of the placed model's radius.
    pub noise: f64,
    /// How many times greater that is along the segment. Detectors place lines better than their ends.
    pub slip: f64,
    /// The probability that a model segment shows as pieces and not whole.
    pub broken: f64,
}

/// A refined pose and what supports it.
pub struct Pairing {
    pub pose: Pose,
    pub score: f64,
    pub error: f64,
    /// The logarithm of the odds against chance.
    pub evidence: f64,
    /// For each model segment, the share of it that is found.
    pub covered: Vec<f64>,
    pub pairs: Vec<[usize; 2]>,
}

/// One attempt to find the model near a guess.
pub struct Attempt<'a> {
    pub scene: &'a Scene<'a>,
    pub model: &'a Model,
    pub guess: Guess,
    pub radius: f64,
    pub clutter: Clutter,
    pub readings: Vec<Reading>,
}

/// The guess refined, with its pairs and its score; or nothing if it leads nowhere.
pub fn pair(scene: &Scene, model: &Model, mut guess: Guess, range: &PoseRange) -> Option<Pairing> {
    guess.pose.linear = range.nearest(guess.pose.linear);
    guess.noise = guess.noise.clamp(NOISE_LIMITS[0], NOISE_LIMITS[1]);
    if !(guess.pose.linear.is_finite() && guess.pose.centre.is_finite() && guess.noise.is_finite())
    {
        return None;
    }
    let (scale, radius) = (guess.pose.scale(), model.radius * guess.pose.scale());
    let clutter = scene.clutter(guess.pose.centre, radius);
    let mut attempt = Attempt { scene, model, guess, radius, clutter, readings: Vec::new() };

    let (mut nearby, mut gathered_at, mut last_evidence) = (Vec::new(), None::<Guess>, 0.0);
    for round in 0..=MOST_ROUNDS {
        let Guess { pose, noise, .. } = attempt.guess;
        let is_stale = |then: Guess| {
            let moved = length(pose.centre - then.pose.centre) / radius
                + length(pose.linear - then.pose.linear) / scale;
            moved + 2.5 * noise > 3.7 * then.noise
        };
        if gathered_at.is_none_or(is_stale) {
            (nearby, gathered_at) =
                (scene.nearby(model, pose, 3.5 * noise * radius), Some(attempt.guess));
        }
        attempt.read(&nearby);
        let evidence: f64 = attempt.readings.iter().map(Reading::evidence).sum();
        if attempt.readings.len() < 2 || evidence < EVIDENCE_A_ROUND * round.min(4) as f64 {
            return None;
        }
        if round == MOST_ROUNDS || (round >= 2 && (evidence - last_evidence).abs() < 0.2) {
            break;
        }
        last_evidence = evidence;
        attempt.refit(range);
    }
    Some(attempt.judge())
}

impl Attempt<'_> {
    /// Makes the guess fit the readings.
    fn refit(&mut self, range: &PoseRange) {
        let (Guess { pose, slip, .. }, noise) = (self.guess, self.guess.noise * self.radius);
        let mut fit = Fit::default();
        let (mut along_squares, mut across_squares, mut whole, mut all) = (0.0, 0.0, 0.0, 0.0);
        for reading in &self.readings {
            let placed = pose.place_segment(&self.model.segments[reading.pair[0]]);
            let (tangent, belief, [along, across]) =
                (placed.along(), reading.belief(), reading.squares());
            let is_whole = f64::from(u8::from(reading.is_whole));
            // Student's weight keeps a few loose pairs from propping the noise up.
            let misfit = (along / (slip * slip) + across) / (noise * noise);
            let weight =
                belief * (STUDENT_DEGREES + 2.0 + 2.0 * is_whole) / (STUDENT_DEGREES + misfit);
            // Ends that slip do so mostly inwards, which must not shrink the pose: only the middle counts.
            let middle = placed.middle - pose.centre;
            let shift = (reading.gaps[0].re + reading.gaps[1].re) / 2.0;
            for (along, gap) in reading.along.into_iter().zip(reading.gaps) {
                let arm = middle + tangent * along;
                fit.add(arm, tangent * Point::i(), gap.im, weight);
                let (arm, gap) = if slip > 1.0 { (middle, shift) } else { (arm, gap.re) };
                fit.add(arm, tangent, gap, weight * is_whole / (slip * slip));
            }
            (along_squares, across_squares) =
                (along_squares + weight * along, across_squares + weight * across);
            (whole, all) = (whole + belief * is_whole, all + belief);
        }
        // The fit has taken up some of the scatter.
        let deviation =
            |squares: f64, ends: f64| 1.1 * (squares / (2.0 * ends)).sqrt() / self.radius;
        let (along, across) = (deviation(along_squares, whole), deviation(across_squares, all));
        let slips = along > SLIPPING * across;
        let noise =
            if slips { across } else { deviation(along_squares + across_squares, whole + all) };
        let noise = noise.clamp(NOISE_LIMITS[0], NOISE_LIMITS[1]);
        self.guess = Guess {
            pose: fit.solve(pose, self.model.radius, range, 1e-6),
            noise,
            slip: if slips { (along.min(NOISE_LIMITS[1]) / noise).max(1.0) } else { 1.0 },
            broken: (all - whole + 0.1) / (all + 0.5),
        };
    }

    fn judge(self) -> Pairing {
        let Self { model, guess, mut readings, .. } = self;
        // A scene segment that is one model segment whole is no part of another.
        readings.retain(|reading| reading.log_ratio > 0.0);
        readings
            .sort_by(|a, b| a.pair[1].cmp(&b.pair[1]).then(b.log_ratio.total_cmp(&a.log_ratio)));
        readings.dedup_by(|later, best| {
            later.pair[1] == best.pair[1] && (best.is_whole || later.is_whole)
        });

        let count = model.segments.len();
        let (mut covered, mut believed) = (vec![0.0; count], vec![0.0; count]);
        let (mut evidence, mut squares, mut ends) = (0.0, 0.0, 1e-12);
        for reading in &readings {
            let index = reading.pair[0];
            covered[index] = (covered[index] + reading.share).min(1.0);
            believed[index] = (believed[index] + reading.belief()).min(1.0);
            evidence += reading.evidence();
            squares += reading.share * reading.squares()[1];
            ends += 2.0 * reading.share;
        }
        // Long segments count for more than short ones, but not in proportion: each is one coincidence.
        let weights = model.segments.iter().map(|segment| segment.length.sqrt());
        let found = weights.clone().zip(&believed).map(|(w, share)| w * share).sum::<f64>()
            / weights.sum::<f64>();
        // Chance was free to choose which segments are lost, and one pose among all that the noise
        // tells apart anywhere in the scene. The evidence must pay for both.
        let entropy = -[found, 1.0 - found].map(|p| p * p.max(1e-9).ln()).iter().sum::<f64>();
        let places = (self.scene.segments.len() as f64 / SEGMENTS_A_PLACE).ln();
        let choice = entropy * count.min(MOST_INDEPENDENT) as f64 - 4.0 * guess.noise.ln() + places;
        let certainty = 1.0 / (1.0 + ((choice - evidence) / DOUBT).exp());

        let mut pairs: Vec<_> = readings
            .iter()
            .map(|r| r.pair)
            .filter(|pair| covered[pair[0]] >= FOUND_SHARE)
            .collect();
        pairs.sort_unstable();
        let score = found * certainty * (1.0 - 2.0 * (guess.noise - NOISE_LIMITS[0]));
        Pairing {
            pose: guess.pose,
            score,
            evidence: evidence - choice,
            error: (squares / ends).sqrt(),
            covered,
            pairs,
        }
    }
}
