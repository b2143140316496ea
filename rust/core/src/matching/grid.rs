//! Items sorted into square cells, to find those near a point.
//!
//! A grid that would have far more cells than items wraps round instead, so memory follows the
//! items however far apart they lie. Callers test what they are given, and so never notice.

use std::ops::Range;

use super::geometry::{Point, bounds};

pub struct Grid {
    origin: Point,
    per_unit: f64,
    /// Columns and rows before wrapping.
    extent: [usize; 2],
    /// Powers of two.
    width: usize,
    height: usize,
    starts: Vec<u32>,
    /// The items, cell by cell.
    pub items: Vec<u32>,
}

pub struct Entry {
    pub at: Point,
    pub layer: usize,
    pub item: u32,
}

impl Grid {
    pub fn new(entries: &[Entry], layers: usize, cell: f64) -> Self {
        let [origin, far] = bounds(entries.iter().map(|entry| entry.at));
        let span = (far - origin) / cell;
        let extent = [span.re, span.im].map(|cells| (cells as u32 as usize).min(1 << 30) + 1);
        let [mut width, mut height] = extent.map(usize::next_power_of_two);
        while width.saturating_mul(height) > (16 * entries.len() / layers).max(256) {
            *if width > height { &mut width } else { &mut height } /= 2;
        }
        let (starts, items) = (vec![0; layers * width * height + 1], vec![0; entries.len()]);
        let mut grid = Self { origin, per_unit: 1.0 / cell, extent, width, height, starts, items };
        let cells: Vec<_> = entries
            .iter()
            .map(|entry| {
                let [x, y] = grid.cell_of(entry.at);
                grid.row_start(entry.layer, y) + (x & (width - 1))
            })
            .collect();
        cells.iter().for_each(|&cell| grid.starts[cell] += 1);
        let mut total = 0;
        for start in &mut grid.starts {
            total += *start;
            *start = total;
        }
        for (entry, &cell) in entries.iter().zip(&cells).rev() {
            grid.starts[cell] -= 1;
            grid.items[grid.starts[cell] as usize] = entry.item;
        }
        grid
    }

    #[inline(always)]
    fn cell_of(&self, point: Point) -> [usize; 2] {
        let at = (point - self.origin) * self.per_unit;
        [
            (at.re as u32 as usize).min(self.extent[0] - 1),
            (at.im as u32 as usize).min(self.extent[1] - 1),
        ]
    }

    #[inline(always)]
    fn row_start(&self, layer: usize, y: usize) -> usize {
        (layer * self.height + (y & (self.height - 1))) * self.width
    }

    /// Calls `visit` with spans of [`items`](Self::items) that together hold all within `reach` of
    /// `centre` on each axis.
    #[inline(always)]
    pub fn near(
        &self,
        centre: Point,
        reach: Point,
        layer: usize,
        mut visit: impl FnMut(Range<usize>),
    ) {
        let ([left, top], [right, bottom]) =
            (self.cell_of(centre - reach), self.cell_of(centre + reach));
        let first = left & (self.width - 1);
        let end = first + (right + 1).saturating_sub(left).min(self.width);
        for y in top..(bottom + 1).min(top + self.height) {
            let starts = &self.starts[self.row_start(layer, y)..];
            visit(starts[first] as usize..starts[end.min(self.width)] as usize);
            if end > self.width {
                visit(starts[0] as usize..starts[end - self.width] as usize);
            }
        }
    }
}
