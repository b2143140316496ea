//! Sliding linear templates over an image pyramid.

use std::ops::Range;

use fearless_simd::{Simd, dispatch};
use fearless_simd_macros::simd;

use super::cells::cells;
use super::correlate::responses;
use super::{CHANNELS, Cell, Octaves};
use crate::{Cancel, Result, ensure, parallel};

/// Windows scored at once.
const RUN: usize = 8;
/// A level is scanned in bands of about this many cells, which bounds the memory.
const BAND_CELLS: usize = 1 << 16;
const MOST_CELLS: f64 = 4e8;

/// A linear filter that scores a window, and four that move its box onto the object.
#[derive(Debug, Clone)]
pub struct Template<'a> {
    /// Five filters of `rows × cols` cells: the score; the shifts in x and y as shares of the
    /// box's width and height; the logarithms of the changes in width and height.
    pub filters: &'a [Cell],
    /// What is added to each filter's response.
    pub biases: [f32; 5],
    /// Cells down, with the margins.
    pub rows: usize,
    /// Cells across, with the margins.
    pub cols: usize,
    /// Cells of context on each side of the object's box.
    pub margin: usize,
    /// The template is tried on these levels.
    pub levels: Range<usize>,
}

impl Template<'_> {
    /// How many cells down and across a window may reach out of the image.
    fn overhang(&self) -> [usize; 2] {
        [self.rows, self.cols].map(|side| self.margin + (side - 2 * self.margin).div_ceil(4))
    }
}

/// Where to look, and what to keep.
#[derive(Debug, Clone, Copy)]
pub struct Search<'a> {
    /// For each level, the side of its cells in pixels of the image.
    pub steps: &'a [f32],
    /// The side of a cell in pixels of a level.
    pub cell: usize,
    /// Lower scores are dropped.
    pub floor: f32,
    /// At most this many hits, the best, are kept.
    pub most: usize,
    /// Keep only windows that score no lower than their eight neighbours.
    pub peaks_only: bool,
}

/// One window of one template.
#[derive(Debug, Clone, Copy, PartialEq)]
pub struct Hit {
    /// The window without its margins: `x1, y1, x2, y2`.
    pub window: [f32; 4],
    /// The responses of the template's four box filters.
    pub correction: [f32; 4],
    /// The response of its first filter.
    pub score: f32,
    /// The template's index.
    pub template: u32,
}

/// The windows whose top rows are `tops`, counted from the top of the level's padding.
struct Band {
    level: usize,
    /// The level's cells down and across, without padding.
    shape: [usize; 2],
    padding: [usize; 2],
    tops: Range<usize>,
    tallest: usize,
}

/// The best windows of all templates over all levels, best first.
pub fn scan(
    octaves: &Octaves,
    templates: &[Template],
    search: Search,
    cancel: &Cancel,
) -> Result<Vec<Hit>> {
    for template in templates {
        let Template { rows, cols, margin, .. } = *template;
        let whole = rows.min(cols) > 2 * margin && template.filters.len() == 5 * rows * cols;
        ensure!(whole, "a template needs five filters that are larger than their margins");
    }
    let bands = bands(octaves.size(), templates, search.steps)?;
    let found = parallel::map_with(&bands, Vec::new, |map, band| {
        cancel.check()?;
        scan_band(octaves, templates, search, band, map)
    });
    let mut hits = found.into_iter().collect::<Result<Vec<_>>>()?.concat();
    hits.sort_by(|a, b| b.score.total_cmp(&a.score));
    hits.truncate(search.most);
    Ok(hits)
}

fn bands([width, height]: [usize; 2], templates: &[Template], steps: &[f32]) -> Result<Vec<Band>> {
    let total: f64 =
        steps.iter().map(|&step| (width * height) as f64 / f64::from(step * step)).sum();
    ensure!(
        total <= MOST_CELLS && steps.iter().all(|&step| step > 0.0),
        "objects so small in an image of {width}×{height} mean {total:.0} windows, over the limit \
         of {MOST_CELLS:.0}: raise min_size or cut the image into tiles"
    );
    let mut bands = Vec::new();
    for (level, step) in steps.iter().enumerate() {
        let shape = [height, width].map(|length| (length as f32 / step).round() as usize);
        let active = || templates.iter().filter(|template| template.levels.contains(&level));
        let Some(tallest) = active().map(|template| template.rows).max() else { continue };
        if shape[0].min(shape[1]) < 2 {
            continue;
        }
        let padding = [0, 1].map(|axis| active().map(|t| t.overhang()[axis]).max().unwrap_or(0));
        let all_tops = shape[0] + padding[0];
        let count = all_tops.div_ceil((BAND_CELLS / shape[1]).max(4 * tallest));
        bands.extend((0..count).map(|index| {
            let tops = index * all_tops / count..(index + 1) * all_tops / count;
            Band { level, shape, padding, tops, tallest }
        }));
    }
    Ok(bands)
}

fn scan_band(
    octaves: &Octaves,
    templates: &[Template],
    search: Search,
    band: &Band,
    map: &mut Vec<Cell>,
) -> Result<Vec<Hit>> {
    let Band { shape: [rows, cols], padding: [pad_y, pad_x], .. } = *band;
    // One more row of windows on each side tells the peaks, and two of cells feed the outer ones.
    let first = band.tops.start.saturating_sub(3);
    let last = (band.tops.end + band.tallest + 2).min(rows + 2 * pad_y);
    let seen = first.saturating_sub(pad_y)..(last - pad_y).min(rows);
    let (cell, stride) = (search.cell, cols + 2 * pad_x);
    let pixels = octaves.band([cols * cell, rows * cell], seen.start * cell..seen.end * cell)?;
    map.clear();
    map.resize((last - first) * stride + RUN, [0.0; CHANNELS]);
    let inside = (seen.start + pad_y - first) * stride + pad_x;
    cells(pixels.view(), cell, 0, &mut map[inside..], stride)?;

    let [width, height] = octaves.size();
    let (step_x, step_y) = (width as f32 / cols as f32, height as f32 / rows as f32);
    let mut hits = Vec::new();
    for (index, template) in templates.iter().enumerate() {
        if !template.levels.contains(&band.level) {
            continue;
        }
        let [over_y, over_x] = template.overhang();
        let end_y = (pad_y + rows + over_y + 1).saturating_sub(template.rows);
        let end_x = (pad_x + cols + over_x + 1).saturating_sub(template.cols);
        let ys =
            (pad_y - over_y).max(band.tops.start.saturating_sub(1))..end_y.min(band.tops.end + 1);
        let xs = pad_x - over_x..end_x;
        if ys.is_empty() || xs.is_empty() {
            continue;
        }
        let origin = &map[(ys.start - first) * stride + xs.start..];
        let scores = dispatch!(crate::simd::level(), simd => {
            score_map(simd, origin, stride, template, [ys.len(), xs.len()])
        });
        let mut kept = select(&scores, xs.len(), search);
        kept.retain(|at| band.tops.contains(&(ys.start + at / xs.len())));
        if kept.len() > search.most {
            kept.sort_by(|&a, &b| scores[b].total_cmp(&scores[a]));
            kept.truncate(search.most);
        }
        hits.extend(kept.into_iter().map(|at| {
            let (y, x) = (at / xs.len(), at % xs.len());
            let corner = &origin[y * stride + x..];
            let left = (xs.start + x + template.margin) as f32 - pad_x as f32;
            let top = (ys.start + y + template.margin) as f32 - pad_y as f32;
            let right = left + (template.cols - 2 * template.margin) as f32;
            let bottom = top + (template.rows - 2 * template.margin) as f32;
            Hit {
                window: [left * step_x, top * step_y, right * step_x, bottom * step_y],
                correction: dispatch!(crate::simd::level(), simd => correction(simd, corner, stride, template)),
                score: scores[at],
                template: index as u32,
            }
        }));
    }
    Ok(hits)
}

#[simd]
fn score_map<S: Simd>(
    simd: S,
    map: &[Cell],
    stride: usize,
    template: &Template,
    [rows, cols]: [usize; 2],
) -> Vec<f32> {
    let filter = &template.filters[..template.rows * template.cols];
    let mut scores = vec![template.biases[0]; rows * cols];
    // Going down a column of runs keeps the cells that they share in the nearest cache.
    for x in (0..cols).step_by(RUN) {
        for (y, line) in scores.chunks_exact_mut(cols).enumerate() {
            let run =
                responses::<S, RUN>(simd, &map[y * stride + x..], stride, filter, template.cols);
            line[x..].iter_mut().zip(run).for_each(|(score, response)| *score += response);
        }
    }
    scores
}

#[simd]
fn correction<S: Simd>(simd: S, map: &[Cell], stride: usize, template: &Template) -> [f32; 4] {
    let mut values = [0.0; 4];
    let filters = template.filters.chunks_exact(template.rows * template.cols);
    for (index, filter) in filters.enumerate().skip(1) {
        let [response] = responses(simd, map, stride, filter, template.cols);
        values[index - 1] = response + template.biases[index];
    }
    values
}

/// The places in a map of scores, `cols` wide, that the search keeps.
fn select(scores: &[f32], cols: usize, search: Search) -> Vec<usize> {
    let rows = scores.len() / cols;
    let is_peak = |at: usize| {
        let around = |middle: usize, end: usize| middle.saturating_sub(1)..(middle + 2).min(end);
        // Of equal neighbours the first wins, or a flat region would be all peaks.
        let yields = |other: usize| {
            scores[other] < scores[at] || (scores[other] == scores[at] && other >= at)
        };
        around(at / cols, rows).all(|y| around(at % cols, cols).all(|x| yields(y * cols + x)))
    };
    let wanted = |&at: &usize| scores[at] >= search.floor && (!search.peaks_only || is_peak(at));
    (0..scores.len()).filter(wanted).collect()
}
