//! A small convolutional network over the cells of a window, and its gradient.
//!
//! Each layer unfolds its input into patches and multiplies them by a matrix; all but the last
//! then rectify. The last gives a logit for each class, background first, and four box corrections.

use faer::MatRef;

use super::{CHANNELS, Cell};
use crate::learn::{as_matrix, multiply};
use crate::{Cancel, Result, ensure, parallel};

/// Windows that go through together. Gradients are added in this fixed order on any thread count.
const GROUP: usize = 8;
const TRAINING_GROUP: usize = 16;
/// The box loss is quadratic below this error and linear above it.
const BOX_KNEE: f32 = 0.3;

/// One layer's shape.
#[derive(Debug, Clone, Copy)]
pub struct Layer {
    /// The odd side of its kernel, or 0 for a dense layer.
    pub side: usize,
    /// The distance between the kernel's places.
    pub stride: usize,
    /// Outputs at each place.
    pub channels: usize,
}

/// A layer fitted to its input. Shapes are rows, columns and channels.
struct Stage<'a> {
    input: [usize; 3],
    output: [usize; 3],
    kernel: [usize; 2],
    stride: usize,
    padding: usize,
    matrix: MatRef<'a, f32>,
    bias: &'a [f32],
}

/// Layers with their weights.
pub struct Network<'a> {
    stages: Vec<Stage<'a>>,
    window: usize,
    outputs: usize,
    weights: usize,
}

/// What each stage read and wrote for one group of windows.
#[derive(Default)]
struct Tape {
    patches: Vec<Vec<f32>>,
    outputs: Vec<Vec<f32>>,
}

impl<'a> Network<'a> {
    /// `weights` holds, for each layer, a row-major matrix of inputs by outputs, then its biases.
    pub fn new([rows, cols]: [usize; 2], layers: &[Layer], weights: &'a [f32]) -> Result<Self> {
        let (mut input, mut rest, mut stages) = ([rows, cols, CHANNELS], weights, Vec::new());
        for &Layer { side, stride, channels } in layers {
            let sane = side < 16 && (1..16).contains(&stride) && (1..1 << 20).contains(&channels);
            ensure!(
                sane && (side == 0 || side % 2 == 1) && rows * cols > 0,
                "a layer is malformed"
            );
            let (kernel, output) = match side {
                0 => ([input[0], input[1]], [1, 1, channels]),
                _ => ([side; 2], [input[0].div_ceil(stride), input[1].div_ceil(stride), channels]),
            };
            let inputs = kernel[0] * kernel[1] * input[2];
            ensure!(rest.len() >= (inputs + 1) * channels, "the network has too few weights");
            let (own, later) = rest.split_at((inputs + 1) * channels);
            let (matrix, bias) = own.split_at(inputs * channels);
            let matrix = as_matrix(matrix, channels);
            stages.push(Stage { input, output, kernel, stride, padding: side / 2, matrix, bias });
            (input, rest) = (output, later);
        }
        let ends_well = !stages.is_empty() && input[0] * input[1] == 1 && input[2] >= 6;
        ensure!(ends_well && rest.is_empty(), "the network's weights do not fit its layers");
        Ok(Self { stages, window: rows * cols, outputs: input[2], weights: weights.len() })
    }

    /// Numbers that come out for each window.
    pub fn outputs(&self) -> usize {
        self.outputs
    }

    /// The outputs for each window.
    pub fn predict(&self, windows: &[Cell], cancel: &Cancel) -> Result<Vec<f32>> {
        let groups = windows.chunks(GROUP * self.window);
        let outputs = parallel::map_with(groups, Tape::default, |tape, group| {
            cancel.check().map(|()| self.forward(group, tape).to_vec())
        });
        Ok(outputs.into_iter().collect::<Result<Vec<_>>>()?.concat())
    }

    /// The gradient of the summed loss, and the outputs.
    ///
    /// `targets` is laid out as the outputs are, with probabilities in place of logits. The loss is
    /// their cross-entropy plus `box_weights` times the Huber loss of the box corrections.
    pub fn gradient(
        &self,
        windows: &[Cell],
        targets: &[f32],
        box_weights: &[f32],
    ) -> Result<(Vec<f32>, Vec<f32>)> {
        let count = box_weights.len();
        let matching =
            windows.len() == count * self.window && targets.len() == count * self.outputs;
        ensure!(matching && count > 0, "each window needs its targets and a weight");
        let groups = windows.chunks(TRAINING_GROUP * self.window).enumerate();
        let mut pieces = parallel::map_with(groups, Tape::default, |tape, (index, group)| {
            let first = index * TRAINING_GROUP;
            let outputs = self.forward(group, tape).to_vec();
            let mut slopes = outputs.clone();
            for (row, slope) in slopes.chunks_exact_mut(self.outputs).enumerate() {
                let target = &targets[(first + row) * self.outputs..][..self.outputs];
                loss_slope(slope, target, box_weights[first + row]);
            }
            (self.backward(slopes, tape), outputs)
        });
        let (mut gradient, mut outputs) = pieces.remove(0);
        for (more, more_outputs) in pieces {
            gradient.iter_mut().zip(more).for_each(|(sum, term)| *sum += term);
            outputs.extend(more_outputs);
        }
        Ok((gradient, outputs))
    }

    fn forward<'t>(&self, windows: &'t [Cell], tape: &'t mut Tape) -> &'t [f32] {
        tape.patches.resize(self.stages.len(), Vec::new());
        tape.outputs.resize(self.stages.len(), Vec::new());
        let (count, mut input) = (windows.len() / self.window, windows.as_flattened());
        let records = tape.patches.iter_mut().zip(&mut tape.outputs);
        for (index, (stage, (patches, output))) in self.stages.iter().zip(records).enumerate() {
            let places = count * stage.output[0] * stage.output[1];
            // The padding is never written, so it stays zero from one group to the next.
            patches.resize(places * stage.matrix.nrows(), 0.0);
            stage.runs(count, |from, to, length| {
                patches[to..to + length].copy_from_slice(&input[from..from + length]);
            });
            output.resize(places * stage.bias.len(), 0.0);
            multiply(output, as_matrix(patches, stage.matrix.nrows()), stage.matrix);
            let floor = if index + 1 < self.stages.len() { 0.0 } else { f32::NEG_INFINITY };
            for place in output.chunks_exact_mut(stage.bias.len()) {
                place.iter_mut().zip(stage.bias).for_each(|(x, bias)| *x = (*x + bias).max(floor));
            }
            input = output;
        }
        input
    }

    fn backward(&self, mut slopes: Vec<f32>, tape: &Tape) -> Vec<f32> {
        let count = slopes.len() / self.outputs;
        let mut gradient = vec![0.0; self.weights];
        let (mut end, mut patch_slopes) = (self.weights, Vec::new());
        for (index, stage) in self.stages.iter().enumerate().rev() {
            let (inputs, channels) = stage.matrix.shape();
            let start = end - (inputs + 1) * channels;
            let (of_matrix, of_bias) = gradient[start..end].split_at_mut(inputs * channels);
            let patches = as_matrix(&tape.patches[index], inputs);
            multiply(of_matrix, patches.transpose(), as_matrix(&slopes, channels));
            for place in slopes.chunks_exact(channels) {
                of_bias.iter_mut().zip(place).for_each(|(sum, slope)| *sum += slope);
            }
            if index == 0 {
                break;
            }
            patch_slopes.resize(patches.nrows() * inputs, 0.0);
            multiply(&mut patch_slopes, as_matrix(&slopes, channels), stage.matrix.transpose());
            let input = &tape.outputs[index - 1];
            slopes = vec![0.0; input.len()];
            stage.runs(count, |from, to, length| {
                let pairs = slopes[from..from + length].iter_mut().zip(&patch_slopes[to..]);
                pairs.for_each(|(sum, slope)| *sum += slope);
            });
            for (slope, &value) in slopes.iter_mut().zip(input) {
                *slope = if value > 0.0 { *slope } else { 0.0 };
            }
            end = start;
        }
        gradient
    }
}

impl Stage<'_> {
    /// Calls `visit(in the input, in the patches, length)` for each row of each patch.
    fn runs(&self, count: usize, mut visit: impl FnMut(usize, usize, usize)) {
        let ([rows, cols, depth], [tall, wide], pad) = (self.input, self.kernel, self.padding);
        let mut patch = 0;
        for window in 0..count {
            for top in (0..self.output[0]).map(|y| y * self.stride) {
                for left in (0..self.output[1]).map(|x| x * self.stride) {
                    let (first, last) = (left.max(pad), (left + wide).min(cols + pad));
                    for y in top.max(pad)..(top + tall).min(rows + pad) {
                        let from = (window * rows + y - pad) * cols + first - pad;
                        let to = patch + (y - top) * wide + first - left;
                        visit(from * depth, to * depth, (last - first) * depth);
                    }
                    patch += tall * wide;
                }
            }
        }
    }
}

/// Turns one window's outputs into the loss's derivatives by them.
fn loss_slope(outputs: &mut [f32], target: &[f32], box_weight: f32) {
    let (logits, corrections) = outputs.split_at_mut(target.len() - 4);
    let highest = logits.iter().copied().fold(f32::NEG_INFINITY, f32::max);
    // The floor keeps subnormal numbers, which are slow, out of the products.
    logits.iter_mut().for_each(|logit| *logit = (*logit - highest).max(-25.0).exp());
    let total: f32 = logits.iter().sum();
    logits.iter_mut().zip(target).for_each(|(odds, wanted)| *odds = *odds / total - wanted);
    for (value, wanted) in corrections.iter_mut().zip(&target[logits.len()..]) {
        *value = box_weight * ((*value - wanted) / BOX_KNEE).clamp(-1.0, 1.0);
    }
}
