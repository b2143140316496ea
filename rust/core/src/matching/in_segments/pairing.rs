//! Pairing a placed model's segments with the scene's, and refining the pose by those pairs.
//!
//! A scene segment can be a model segment *whole*, with both ends in place, or a *piece* that only
//! lies along it. Each reading has a likelihood ratio against clutter of the local density. The
//! readings and the [`Guess`] are estimated in turn, and the ratios then say whether so good a fit
//! could have come about by chance.

use std::f64::consts::{PI, TAU};

use super::scene::{PIECE_SLANT, Scene};
use crate::matching::geometry::{Fit, Point, Pose, PoseRange, length};
use crate::matching::model::Model;
use crate::matching::tune;

/// The limits of the end points' noise, as shares of the model's radius.
const NOISE_LIMITS: [f64; 2] = [0.002, 0.08];
const MOST_ROUNDS: usize = 9;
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

/// One reading of a scene segment as part of a model segment.
#[derive(Clone, Copy)]
struct Reading {
    pair: [usize; 2],
    log_ratio: f64,
    is_whole: bool,
    /// The share of the model segment that it covers.
    share: f64,
    /// The share of one independent coincidence that it is: a scene segment may span many short ones.
    independence: f64,
    /// Where its two ends are along the placed model segment, from the middle.
    along: [f64; 2],
    /// From there to the scene segment, along and across.
    gaps: [Point; 2],
}

impl Reading {
    fn evidence(&self) -> f64 {
        self.log_ratio.max(0.0) * self.independence
    }

    /// Its share, times the probability that it is the model's and not clutter.
    fn belief(&self) -> f64 {
        self.share / (1.0 + (-self.log_ratio).exp())
    }

    /// The summed squares of the gaps along and across.
    fn squares(&self) -> [f64; 2] {
        let [start, end] = self.gaps;
        [start.re * start.re + end.re * end.re, start.im * start.im + end.im * end.im]
    }
}

/// How much clutter there is like one placed model segment.
struct Density {
    /// Of segments with both ends where its ends are.
    twins: f64,
    /// Of lines in its direction, by distance and angle.
    lines: f64,
}

/// One attempt to find the model near a guess.
struct Attempt<'a> {
    scene: &'a Scene<'a>,
    model: &'a Model,
    guess: Guess,
    radius: f64,
    /// For each model segment.
    densities: Vec<Density>,
    readings: Vec<Reading>,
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
    let densities = model.segments.iter().map(|segment| {
        let length = segment.length * scale;
        let bias = clutter.bias_towards(guess.pose.linear * segment.half);
        let twins = bias * clutter.segments_per_area * scene.length_density(length) / (PI * length);
        Density { twins, lines: bias * clutter.length_per_area / PI }
    });
    let mut attempt = Attempt {
        scene,
        model,
        guess,
        radius,
        densities: densities.collect(),
        readings: Vec::new(),
    };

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
        if attempt.readings.len() < 2 || evidence < tune!("SBAR", 2.5) * round.min(4) as f64 {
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
    /// Keeps the likely readings: for each model segment one whole partner, or its pieces.
    fn read(&mut self, nearby: &[[usize; 2]]) {
        let (Guess { pose, broken, slip, .. }, noise) =
            (self.guess, self.guess.noise * self.radius);
        let (variance, per_square) = (TAU * noise * noise, 0.5 / (noise * noise));
        let out = &mut self.readings;
        out.clear();
        for group in nearby.chunk_by(|a, b| a[0] == b[0]) {
            let placed = pose.place_segment(&self.model.segments[group[0][0]]);
            let density = &self.densities[group[0][0]];
            let (to_local, reach) = (placed.along().conj(), placed.length / 2.0);
            let whole_odds = ((1.0 - broken) / ((variance * slip).powi(2) * density.twins)).ln();
            let (first, mut whole) = (out.len(), None::<Reading>);
            for &pair in group {
                let segment = &self.scene.segments[pair[1]];
                let (middle, half) =
                    ((segment.middle - placed.middle) * to_local, segment.half * to_local);
                let half = half * half.re.signum();
                let gaps = [middle - half + reach, middle + half - reach];
                let misfit = gaps.map(|gap| (gap.re / slip).powi(2) + gap.im * gap.im);
                let log_ratio = whole_odds - per_square * (misfit[0] + misfit[1]);
                if log_ratio > whole.map_or(-1.5, |best| best.log_ratio) {
                    whole = Some(Reading {
                        pair,
                        log_ratio,
                        is_whole: true,
                        share: 1.0,
                        independence: 1.0,
                        along: [-reach, reach],
                        gaps,
                    });
                }
                let along = [(middle.re - half.re).max(-reach), (middle.re + half.re).min(reach)];
                let gaps =
                    along.map(|x| Point::new(0.0, middle.im + (x - middle.re) * half.im / half.re));
                let (misfit, overlap) =
                    (per_square * (gaps[0].norm_sqr() + gaps[1].norm_sqr()), along[1] - along[0]);
                if misfit < 8.0
                    && overlap > 0.2 * segment.length.min(placed.length)
                    && half.im.abs() < PIECE_SLANT * half.re
                {
                    let span = overlap.max(segment.length.min(self.radius / 3.0));
                    let independence = overlap / placed.length.max(span);
                    let odds = span / (variance * density.lines);
                    let (log_ratio, share) =
                        ((broken * odds).ln() - misfit, overlap / placed.length);
                    out.extend((log_ratio > -1.5).then_some(Reading {
                        pair,
                        log_ratio,
                        is_whole: false,
                        share,
                        independence,
                        along,
                        gaps,
                    }));
                }
            }
            drop_overlapped(out, first);
            let in_pieces: f64 = out[first..].iter().map(Reading::evidence).sum();
            if let Some(whole) = whole.filter(|whole| whole.evidence() >= in_pieces) {
                out.truncate(first);
                out.push(whole);
            }
        }
    }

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
            for (along, gap) in reading.along.into_iter().zip(reading.gaps) {
                let arm = placed.middle - pose.centre + tangent * along;
                fit.add(arm, tangent * Point::i(), gap.im, weight);
                fit.add(arm, tangent, gap.re, weight * is_whole / (slip * slip));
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
        let noise = noise.max(NOISE_LIMITS[0]).min(NOISE_LIMITS[1]);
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
        let places = (self.scene.segments.len() as f64).ln();
        let choice = entropy * count.min(tune!("ECOUNT", 24.0) as usize) as f64
            - 4.0 * guess.noise.ln()
            + places
            + tune!("SCOST", -3.0);
        let certainty = 1.0 / (1.0 + ((choice - evidence) / tune!("SWIDTH", 5.0)).exp());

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

/// Of the pieces from `first` on that lie side by side, keeps the likeliest.
fn drop_overlapped(pieces: &mut Vec<Reading>, first: usize) {
    pieces[first..].sort_by(|a, b| b.log_ratio.total_cmp(&a.log_ratio));
    let mut kept = first;
    for index in first..pieces.len() {
        let [start, end] = pieces[index].along;
        let shared =
            |other: &Reading| (end.min(other.along[1]) - start.max(other.along[0])).max(0.0);
        if pieces[first..kept].iter().map(shared).sum::<f64>() < 0.5 * (end - start) {
            pieces[kept] = pieces[index];
            kept += 1;
        }
    }
    pieces.truncate(kept);
}
