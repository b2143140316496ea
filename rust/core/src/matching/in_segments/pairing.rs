//! Pairing a placed model's segments with the scene's, and refining the pose by those pairs.
//!
//! A scene segment can be a model segment *whole*, with both ends in place, or a *piece* that only
//! lies along it. Each reading has a likelihood ratio against clutter of the local density. The
//! pairs, the pose and the noise are estimated in turn, and the ratios then say whether so good a
//! fit could have come about by chance.

use std::f64::consts::{PI, TAU};

use crate::matching::geometry::{Fit, Point, Pose, PoseRange, Segment, dot};
use crate::matching::grid::{Entry, Grid};
use crate::matching::model::Model;
use crate::matching::tune;

/// The end points' noise as a share of the model's radius: where it starts, and its limits.
const FIRST_NOISE: f64 = 0.035;
const NOISE_LIMITS: [f64; 2] = [0.002, 0.08];
/// How much rarer a piece is taken to be than a whole segment.
const PIECE_PRIOR: f64 = 0.3;
/// The tangent of the angle by which a piece may always differ, as chords of one curve do.
const PIECE_SLANT: f64 = 0.4;
const MOST_SAMPLES: usize = 512;
const ROUNDS: usize = 6;

/// The scene's segments, with points along them in a grid.
pub struct Scene<'a> {
    segments: &'a [Segment],
    grid: Grid,
    spacing: f64,
}

/// A refined pose and what supports it.
pub struct Pairing {
    pub pose: Pose,
    pub score: f64,
    pub error: f64,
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
    /// Where its two ends are along the placed model segment, from the middle.
    along: [f64; 2],
    /// From there to the scene segment, along and across.
    gaps: [Point; 2],
}

/// The density of clutter round a pose.
#[derive(Clone, Copy)]
struct Clutter {
    length_per_area: f64,
    segments_per_area: f64,
}

impl<'a> Scene<'a> {
    pub fn new(segments: &'a [Segment], radius: f64) -> Self {
        let spacing = radius / 6.0;
        let mut entries = Vec::new();
        for (item, segment) in segments.iter().enumerate().filter(|(_, s)| s.length > 0.0) {
            let count = ((segment.length / spacing) as usize).min(MOST_SAMPLES) + 1;
            entries.extend(segment.samples(count).map(|at| Entry {
                at,
                layer: 0,
                item: item as u32,
            }));
        }
        Self { segments, grid: Grid::new(&entries, 1, spacing), spacing }
    }

    fn clutter(&self, centre: Point, radius: f64) -> Clutter {
        let (mut length, mut count) = (radius, 1.0);
        self.grid.near(centre, Point::new(radius, radius), 0, |span| {
            // A sample of a long row tells its density well enough.
            let step = span.len() / 16 + 1;
            for &item in self.grid.items[span].iter().step_by(step) {
                let whole = self.segments[item as usize].length;
                let share = step as f64 / ((whole / self.spacing) as u32 + 1) as f64;
                (length, count) = (length + share * whole, count + share);
            }
        });
        let area = (2.0 * radius + self.spacing).powi(2);
        Clutter { length_per_area: length / area, segments_per_area: count / area }
    }

    /// The pairs of a model and a scene segment that run within `margin` of each other.
    fn nearby(&self, model: &Model, pose: Pose, margin: f64) -> Vec<[usize; 2]> {
        let mut pairs = Vec::new();
        for (index, own) in model.segments.iter().enumerate().filter(|(_, s)| s.length > 0.0) {
            let (placed, first) = (pose.place_segment(own), pairs.len());
            let (to_local, pad) = (placed.along().conj(), margin / 2.0 + self.spacing / 2.0);
            let reach = Point::new(placed.half.re.abs() + pad, placed.half.im.abs() + pad);
            self.grid.near(placed.middle, reach, 0, |span| {
                for other in self.grid.items[span].iter().map(|&item| item as usize) {
                    let segment = &self.segments[other];
                    let (middle, half) =
                        ((segment.middle - placed.middle) * to_local, segment.half * to_local);
                    let is_near = (half.im.abs() < (PIECE_SLANT * half.re.abs()).max(0.7 * margin))
                        & (middle.im.abs() < margin + half.im.abs())
                        & (middle.re.abs() < placed.length / 2.0 + half.re.abs());
                    if is_near && !pairs[first..].contains(&[index, other]) {
                        pairs.push([index, other]);
                    }
                }
            });
        }
        pairs
    }

    /// The pose refined, with its pairs and its score.
    pub fn pair(&self, model: &Model, start: Pose, range: &PoseRange) -> Option<Pairing> {
        let mut pose = Pose { linear: range.nearest(start.linear), ..start };
        if !(pose.linear.is_finite() && pose.centre.is_finite()) {
            return None;
        }
        let radius = model.radius * pose.scale();
        let clutter = self.clutter(pose.centre, radius);
        let mut noise = FIRST_NOISE * radius;
        let mut nearby = self.nearby(model, pose, 3.5 * noise);
        let (mut readings, mut error) = (Vec::new(), 0.0);
        for round in 0..=ROUNDS {
            self.read(model, pose, &nearby, noise, clutter, &mut readings);
            let evidence: f64 = readings.iter().map(|reading| reading.evidence(model, pose)).sum();
            if readings.len() < 2 || (round >= 2 && evidence < tune!("SBAR", 1.0) * round as f64) {
                return None;
            }
            if round < ROUNDS {
                let scatter;
                (pose, scatter, error) = refit(model, pose, &readings, noise, range);
                noise = (1.1 * scatter).clamp(NOISE_LIMITS[0] * radius, NOISE_LIMITS[1] * radius);
            }
            if round == 2 {
                nearby = self.nearby(model, pose, 3.5 * noise);
            }
        }
        Some(judge(model, pose, readings, noise, error, clutter))
    }

    /// Sets `out` to the likely readings: for each model segment one whole partner, or its pieces.
    fn read(
        &self,
        model: &Model,
        pose: Pose,
        nearby: &[[usize; 2]],
        noise: f64,
        clutter: Clutter,
        out: &mut Vec<Reading>,
    ) {
        out.clear();
        let (variance, per_square) = (TAU * noise * noise, 0.5 / (noise * noise));
        for group in nearby.chunk_by(|a, b| a[0] == b[0]) {
            let placed = pose.place_segment(&model.segments[group[0][0]]);
            let (to_local, reach) = (placed.along().conj(), placed.length / 2.0);
            // Clutter's lengths are taken to spread evenly over a factor of e² round this one.
            let whole_odds =
                (TAU * (placed.length / variance).powi(2) / clutter.segments_per_area).ln();
            let (first, mut whole) = (out.len(), None::<Reading>);
            for &pair in group {
                let segment = &self.segments[pair[1]];
                let (middle, half) =
                    ((segment.middle - placed.middle) * to_local, segment.half * to_local);
                let half = half * half.re.signum();
                let gaps = [middle - half + reach, middle + half - reach];
                let log_ratio = whole_odds - per_square * (gaps[0].norm_sqr() + gaps[1].norm_sqr());
                if log_ratio > whole.map_or(0.0, |best| best.log_ratio) {
                    whole = Some(Reading {
                        pair,
                        log_ratio,
                        is_whole: true,
                        along: [-reach, reach],
                        gaps,
                    });
                }
                let along = [(middle.re - half.re).max(-reach), (middle.re + half.re).min(reach)];
                let gaps =
                    along.map(|x| Point::new(0.0, middle.im + (x - middle.re) * half.im / half.re));
                let misfit = per_square * (gaps[0].norm_sqr() + gaps[1].norm_sqr());
                let overlap = along[1] - along[0];
                if misfit < 8.0
                    && overlap > 0.2 * segment.length.min(placed.length)
                    && half.im.abs() < PIECE_SLANT * half.re
                {
                    let odds =
                        (PI * overlap / variance).min(4.0 / noise * PI) / clutter.length_per_area;
                    let log_ratio = (PIECE_PRIOR * odds).ln() - misfit;
                    out.extend((log_ratio > -1.5).then_some(Reading {
                        pair,
                        log_ratio,
                        is_whole: false,
                        along,
                        gaps,
                    }));
                }
            }
            // Of pieces that lie side by side, the likeliest is the model's.
            out[first..].sort_by(|a, b| b.log_ratio.total_cmp(&a.log_ratio));
            let mut kept = first;
            for index in first..out.len() {
                let [start, end] = out[index].along;
                let shared = |other: &Reading| {
                    (end.min(other.along[1]) - start.max(other.along[0])).max(0.0)
                };
                if out[first..kept].iter().map(shared).sum::<f64>() < 0.5 * (end - start) {
                    out[kept] = out[index];
                    kept += 1;
                }
            }
            out.truncate(kept);
            let in_pieces: f64 = out[first..].iter().map(|piece| piece.evidence(model, pose)).sum();
            if let Some(whole) = whole.filter(|whole| whole.log_ratio > in_pieces) {
                out.truncate(first);
                out.push(whole);
            }
        }
    }
}

impl Reading {
    /// The share of the model segment that it covers.
    fn share(&self, model: &Model, pose: Pose) -> f64 {
        (self.along[1] - self.along[0]) / (model.segments[self.pair[0]].length * pose.scale())
    }

    fn evidence(&self, model: &Model, pose: Pose) -> f64 {
        self.log_ratio.max(0.0) * self.share(model, pose)
    }

    /// The probability that it is the model's and not clutter.
    fn belief(&self) -> f64 {
        1.0 / (1.0 + (-self.log_ratio).exp())
    }
}

/// The pose that fits the readings best, their scatter, and their distance from the model's lines.
fn refit(
    model: &Model,
    pose: Pose,
    readings: &[Reading],
    noise: f64,
    range: &PoseRange,
) -> (Pose, f64, f64) {
    let mut fit = Fit::default();
    let (mut squares, mut count, mut across, mut ends) = (0.0, 0.0, 0.0, 0.0);
    for reading in readings {
        let placed = pose.place_segment(&model.segments[reading.pair[0]]);
        let tangent = placed.along();
        // Cauchy's weight keeps a few loose pairs from propping the noise up.
        let misfit = (reading.gaps[0].norm_sqr() + reading.gaps[1].norm_sqr()) / (noise * noise);
        let weight = reading.belief() * reading.share(model, pose) / (1.0 + misfit / 12.0);
        for (along, gap) in reading.along.into_iter().zip(reading.gaps) {
            let arm = placed.middle - pose.centre + tangent * along;
            fit.add(arm, tangent * Point::i(), gap.im, weight);
            if reading.is_whole {
                fit.add(arm, tangent, gap.re, weight);
            }
            (squares, count) = (
                squares + weight * dot(gap, gap),
                count + weight * f64::from(1 + u8::from(reading.is_whole)),
            );
            (across, ends) = (across + weight * gap.im * gap.im, ends + weight);
        }
    }
    (fit.solve(pose, model.radius, range), (squares / count).sqrt(), (across / ends).sqrt())
}

fn judge(
    model: &Model,
    pose: Pose,
    mut readings: Vec<Reading>,
    noise: f64,
    error: f64,
    clutter: Clutter,
) -> Pairing {
    // A scene segment that is one model segment whole is no part of another.
    readings.retain(|reading| reading.log_ratio > 0.0);
    readings.sort_by(|a, b| a.pair[1].cmp(&b.pair[1]).then(b.log_ratio.total_cmp(&a.log_ratio)));
    readings
        .dedup_by(|later, best| later.pair[1] == best.pair[1] && (best.is_whole || later.is_whole));

    let count = model.segments.len();
    let (mut covered, mut believed, mut log_ratios) =
        (vec![0.0; count], vec![0.0; count], vec![0.0; count]);
    for reading in &readings {
        let (index, share) = (reading.pair[0], reading.share(model, pose));
        covered[index] = (covered[index] + share).min(1.0);
        believed[index] = (believed[index] + share * reading.belief()).min(1.0);
        log_ratios[index] += reading.evidence(model, pose);
    }
    // Long segments count for more than short ones, but not in proportion: each is one coincidence.
    let weights = model.segments.iter().map(|segment| segment.length.sqrt());
    let found = weights.clone().zip(&believed).map(|(w, share)| w * share).sum::<f64>()
        / weights.sum::<f64>();
    // Saying which segments are lost takes this much from the evidence, and so does the choice of
    // one pose among all that the noise can tell apart in a neighbourhood.
    let entropy = -[found, 1.0 - found].map(|p| p * p.max(1e-9).ln()).iter().sum::<f64>();
    let radius = model.radius * pose.scale();
    let choice = entropy * count.min(32) as f64 + 4.0 * (radius / noise).ln() + tune!("SCOST", 2.0);
    let _ = clutter;
    let certainty = 1.0 / (1.0 + ((choice - log_ratios.iter().sum::<f64>()) / 3.0).exp());

    let mut pairs: Vec<_> =
        readings.iter().map(|r| r.pair).filter(|pair| covered[pair[0]] >= 0.3).collect();
    pairs.sort_unstable();
    Pairing { pose, score: found * certainty * (1.0 - 0.5 * error / radius), error, covered, pairs }
}
