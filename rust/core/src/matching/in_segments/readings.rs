//! Reading scene segments as parts of a placed model.
//!
//! A scene segment can be a model segment *whole*, with both ends in place, or a *piece* that only
//! lies along it. Each reading has a likelihood ratio against clutter of the local density.

use std::f64::consts::TAU;

use super::pairing::{Attempt, Guess};
use super::scene::PIECE_SLANT;
use crate::matching::geometry::Point;

/// Readings with a lower log ratio are dropped.
const UNLIKELY: f64 = -1.5;

/// One reading of a scene segment as part of a model segment.
#[derive(Clone, Copy)]
pub struct Reading {
    pub pair: [usize; 2],
    pub log_ratio: f64,
    pub is_whole: bool,
    /// The share of the model segment that it covers.
    pub share: f64,
    /// The share of one independent coincidence that it is: a scene segment may span many short ones.
    pub independence: f64,
    /// Where its two ends are along the placed model segment, from the middle.
    pub along: [f64; 2],
    /// From there to the scene segment, along and across.
    pub gaps: [Point; 2],
}

impl Reading {
    pub fn evidence(&self) -> f64 {
        self.log_ratio.max(0.0) * self.independence
    }

    /// Its share, times the probability that it is the model's and not clutter.
    pub fn belief(&self) -> f64 {
        self.share / (1.0 + (-self.log_ratio).exp())
    }

    /// The summed squares of the gaps along and across.
    pub fn squares(&self) -> [f64; 2] {
        let [start, end] = self.gaps;
        [start.re * start.re + end.re * end.re, start.im * start.im + end.im * end.im]
    }
}

impl Attempt<'_> {
    /// Keeps the likely readings: for each model segment one whole partner, or its pieces.
    pub fn read(&mut self, nearby: &[[usize; 2]]) {
        let (Guess { pose, broken, slip, .. }, noise) =
            (self.guess, self.guess.noise * self.radius);
        let (variance, per_square) = (TAU * noise * noise, 0.5 / (noise * noise));
        let (whole_odds, piece_odds) =
            ((1.0 - broken) / (variance * slip).powi(2), broken / variance);
        let (whole_odds, out) = (whole_odds.ln(), &mut self.readings);
        out.clear();
        for group in nearby.chunk_by(|a, b| a[0] == b[0]) {
            let placed = pose.place_segment(&self.model.segments[group[0][0]]);

            let (to_local, reach) = (placed.along().conj(), placed.length / 2.0);

            let (first, mut whole) = (out.len(), None::<Reading>);
            for &pair in group {
                let segment = &self.scene.segments[pair[1]];
                let (middle, half) =
                    ((segment.middle - placed.middle) * to_local, segment.half * to_local);
                let half = half * half.re.signum();
                let gaps = [middle - half + reach, middle + half - reach];
                let misfit = gaps.map(|gap| (gap.re / slip).powi(2) + gap.im * gap.im);
                let log_ratio = whole_odds
                    - self.scene.log_twin_density(&self.clutter, pair[1])
                    - per_square * (misfit[0] + misfit[1]);
                if log_ratio > whole.map_or(UNLIKELY, |best| best.log_ratio) {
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
                    let odds = (piece_odds * span).ln()
                        - self.scene.log_line_density(&self.clutter, pair[1]);
                    let (log_ratio, share) = (odds - misfit, overlap / placed.length);
                    out.extend((log_ratio > UNLIKELY).then_some(Reading {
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
