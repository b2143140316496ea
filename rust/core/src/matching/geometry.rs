//! Points as complex numbers, so that a rotation with a scaling is one product.

use std::f64::consts::{PI, TAU};

use nalgebra::{Complex, Matrix4, Vector4};

/// `x + iy`, with y pointing down.
pub type Point = Complex<f64>;

#[inline(always)]
pub fn dot(a: Point, b: Point) -> f64 {
    a.re * b.re + a.im * b.im
}

#[inline(always)]
pub fn cross(a: Point, b: Point) -> f64 {
    a.re * b.im - a.im * b.re
}

/// `|a|`, without the slow guard against overflow that `norm` has.
#[inline(always)]
pub fn length(a: Point) -> f64 {
    a.norm_sqr().sqrt()
}

/// An angle in radians as a *direction*: 256ths of a turn, which wrap as bytes do.
#[inline(always)]
pub fn to_direction(angle: f64) -> u8 {
    (angle * (256.0 / TAU) + 1024.5) as i32 as u8
}

/// The corners of the upright box round the points.
pub fn bounds(points: impl Iterator<Item = Point>) -> [Point; 2] {
    let far = Point::new(f64::INFINITY, f64::INFINITY);
    points.fold([far, -far], |[low, high], p| {
        [
            Point::new(low.re.min(p.re), low.im.min(p.im)),
            Point::new(high.re.max(p.re), high.im.max(p.im)),
        ]
    })
}

/// A line segment from `middle - half` to `middle + half`.
#[derive(Debug, Clone, Copy)]
pub struct Segment {
    pub middle: Point,
    pub half: Point,
    pub length: f64,
}

impl Segment {
    pub fn between(start: Point, end: Point) -> Self {
        Self { middle: (start + end) * 0.5, half: (end - start) * 0.5, length: length(end - start) }
    }

    pub fn from_row(&[x1, y1, x2, y2]: &[f64; 4]) -> Self {
        Self::between(Point::new(x1, y1), Point::new(x2, y2))
    }

    pub fn to_row(self) -> [f64; 4] {
        let [start, end] = self.ends();
        [start.re, start.im, end.re, end.im]
    }

    pub fn ends(&self) -> [Point; 2] {
        [self.middle - self.half, self.middle + self.half]
    }

    /// The unit vector along the segment.
    pub fn along(&self) -> Point {
        self.half * (2.0 / self.length.max(f64::MIN_POSITIVE))
    }

    /// The middles of `count` equal pieces.
    pub fn samples(self, count: usize) -> impl Iterator<Item = Point> {
        let step = self.half * (2.0 / count as f64);
        (0..count).map(move |index| self.middle - self.half + step * (index as f64 + 0.5))
    }
}

/// Puts the model's point `p`, measured from its centre, at `linear · p + centre`.
#[derive(Debug, Clone, Copy)]
pub struct Pose {
    pub linear: Point,
    pub centre: Point,
}

impl Pose {
    #[inline(always)]
    pub fn place(&self, point: Point) -> Point {
        self.linear * point + self.centre
    }

    pub fn place_segment(&self, segment: &Segment) -> Segment {
        let (middle, half) = (self.place(segment.middle), self.linear * segment.half);
        Segment { middle, half, length: 2.0 * length(half) }
    }

    pub fn scale(&self) -> f64 {
        length(self.linear)
    }

    pub fn inverse(&self) -> Self {
        let linear = self.linear.inv();
        Self { linear, centre: -linear * self.centre }
    }

    /// The pose that takes the first of each pair nearest to the second, and its squared error.
    pub fn through(pairs: &[(Point, Point)]) -> (Self, f64) {
        let count = pairs.len() as f64;
        let from = pairs.iter().map(|pair| pair.0).sum::<Point>() / count;
        let to = pairs.iter().map(|pair| pair.1).sum::<Point>() / count;
        let product: Point = pairs.iter().map(|(p, q)| (p - from).conj() * (q - to)).sum();
        let spread: f64 = pairs.iter().map(|(p, _)| (p - from).norm_sqr()).sum();
        let linear = product / spread;
        let pose = Self { linear, centre: to - linear * from };
        (pose, pairs.iter().map(|&(p, q)| (pose.place(p) - q).norm_sqr()).sum())
    }
}

/// The poses that a search may report.
#[derive(Debug, Clone, Copy)]
pub struct PoseRange {
    /// The least and greatest turn in radians, from the x axis towards the y axis.
    pub angles: [f64; 2],
    /// The least and greatest scale.
    pub scales: [f64; 2],
}

impl PoseRange {
    /// Within a band, one level of detail serves every scale.
    const BAND_RATIO: f64 = 1.7;

    pub(super) fn is_whole_turn(&self) -> bool {
        self.angles[1] - self.angles[0] >= TAU - 1e-9
    }

    pub(super) fn middle_scale(&self) -> f64 {
        (self.scales[0] * self.scales[1]).sqrt()
    }

    /// The range, cut into narrow bands of scale.
    pub(super) fn bands(self) -> impl Iterator<Item = Self> {
        let ratio = self.scales[1] / self.scales[0];
        let count = ratio.log(Self::BAND_RATIO).ceil().max(1.0);
        let limit = move |index: usize| self.scales[0] * ratio.powf(index as f64 / count);
        (0..count as usize).map(move |band| Self { scales: [limit(band), limit(band + 1)], ..self })
    }

    /// The turn that brings `angle` into the range: zero if it is inside.
    pub(super) fn turn_into(&self, angle: f64) -> f64 {
        let [low, high] = self.angles;
        let from_middle = (angle - (low + high) / 2.0 + PI).rem_euclid(TAU) - PI;
        from_middle.clamp((low - high) / 2.0, (high - low) / 2.0) - from_middle
    }

    /// The nearest rotation and scaling in the range.
    pub(super) fn nearest(&self, linear: Point) -> Point {
        let scale = length(linear);
        let scaled = linear * (scale.clamp(self.scales[0], self.scales[1]) / scale);
        if self.is_whole_turn() {
            scaled
        } else {
            scaled * Point::cis(self.turn_into(linear.arg()))
        }
    }
}

/// Weighted least squares for the small change of pose that moves points onto lines.
#[derive(Default)]
pub struct Fit {
    pub normal_matrix: [[f64; 4]; 4],
    pub right_side: [f64; 4],
}

impl Fit {
    /// Asks the point at `arm` from the pose's centre to move by `gap` along the unit `normal`.
    #[inline(always)]
    pub fn add(&mut self, arm: Point, normal: Point, gap: f64, weight: f64) {
        let row = [normal.re, normal.im, dot(arm, normal), cross(arm, normal)];
        for (i, sums) in self.normal_matrix.iter_mut().enumerate() {
            for (sum, term) in sums.iter_mut().zip(row) {
                *sum += weight * row[i] * term;
            }
        }
        for (sum, term) in self.right_side.iter_mut().zip(row) {
            *sum += weight * gap * term;
        }
    }

    /// The improved pose, inside `range`. What the points leave free, such as a circle's angle,
    /// is held by `damping`, a small share of their weight.
    pub fn solve(&self, pose: Pose, radius: f64, range: &PoseRange, damping: f64) -> Pose {
        let mut matrix = Matrix4::from(self.normal_matrix);
        let right = Vector4::from(self.right_side);
        let damping = damping * (matrix[(0, 0)] + matrix[(1, 1)]);
        let lever = (radius * pose.scale()).powi(2);
        matrix += Matrix4::from_diagonal(&Vector4::new(1.0, 1.0, lever, lever)) * damping;
        let Some(step) = matrix.cholesky().map(|factor| factor.solve(&right)) else { return pose };
        let linear = range.nearest(pose.linear * Point::new(1.0 + step[2], step[3]));
        // The range may have held the turn or the scale back, so the shift is solved again.
        let change = linear / pose.linear - 1.0;
        let rest = right - matrix.column(2) * change.re - matrix.column(3) * change.im;
        let (xx, xy, yy) = (matrix[(0, 0)], matrix[(0, 1)], matrix[(1, 1)]);
        let shift = Point::new(yy * rest[0] - xy * rest[1], xx * rest[1] - xy * rest[0]);
        let centre = pose.centre + shift / (xx * yy - xy * xy);
        if linear.is_finite() && centre.is_finite() { Pose { linear, centre } } else { pose }
    }
}
