//! Boxes sorted into a grid by their centres, so that a box meets only its neighbours.

use std::ops::Range;

/// With fewer boxes, testing every pair costs less than building a grid.
const WORTH_A_GRID: usize = 160;
const BOXES_A_CELL: usize = 4;
const SAMPLE: usize = 64;

#[derive(Default)]
struct Axis {
    origin: f64,
    cells_a_unit: f64,
    last_cell: usize,
    longest_side: f64,
}

impl Axis {
    fn new(boxes: &[[f64; 4]], axis: usize, cells: usize) -> Self {
        // The span of a sample, less its ends: a stray box must not squeeze the rest into one cell.
        let mut centres: [f64; SAMPLE] = std::array::from_fn(|k| {
            let golden = (k as f64 * 0.618_033_988_749_895).fract();
            centre(&boxes[(golden * boxes.len() as f64) as usize], axis)
        });
        centres.sort_unstable_by(f64::total_cmp);
        let span = centres[SAMPLE - 2] - centres[1];
        let margin = span / SAMPLE as f64 * 2.0;
        Self {
            origin: centres[1] - margin,
            cells_a_unit: cells as f64 / (span + 2.0 * margin).max(1e-150),
            last_cell: cells - 1,
            longest_side: boxes.iter().map(|b| b[axis + 2] - b[axis]).fold(0.0, f64::max),
        }
    }

    #[inline(always)]
    fn cell(&self, position: f64) -> usize {
        (((position - self.origin) * self.cells_a_unit) as u32 as usize).min(self.last_cell)
    }
}

#[inline(always)]
fn centre(corners: &[f64; 4], axis: usize) -> f64 {
    (corners[axis] + corners[axis + 2]) * 0.5
}

/// The boxes' indices, cell after cell in row order; a box's place in that list is its slot.
pub(super) struct Grid {
    axes: [Axis; 2],
    /// A box that overlaps another by more than the threshold has its centre within this many of
    /// the other's sides.
    reach: f64,
    members: Vec<u32>,
    /// Both are empty when there is one cell, whose slots are the ranks.
    slots: Vec<u32>,
    cell_starts: Vec<u32>,
}

impl Grid {
    /// A grid for finding overlaps above `threshold`. `order` gives the box of each rank.
    pub fn new(boxes: &[[f64; 4]], order: &[usize], threshold: f64) -> Self {
        let reach = ((1.0 - threshold) / (2.0 * threshold)).min(f64::MAX) + 1e-9;
        let mut members: Vec<u32> = order.iter().map(|&index| index as u32).collect();
        if boxes.len() < WORTH_A_GRID {
            let axes = Default::default();
            return Self { axes, reach, members, slots: Vec::new(), cell_starts: Vec::new() };
        }
        // A row's cells are scanned as one run, so few tall rows of narrow cells serve best.
        let rows = (boxes.len() / BOXES_A_CELL / 4).isqrt();
        let cols = boxes.len() / BOXES_A_CELL / rows;
        let axes = [Axis::new(boxes, 0, cols), Axis::new(boxes, 1, rows)];
        let cell = |b: &[f64; 4]| axes[1].cell(centre(b, 1)) * cols + axes[0].cell(centre(b, 0));
        let cells: Vec<u32> = boxes.iter().map(|corners| cell(corners) as u32).collect();
        let mut cell_starts = vec![0u32; rows * cols + 2];
        for &cell in &cells {
            cell_starts[cell as usize + 2] += 1;
        }
        for cell in 2..cell_starts.len() {
            cell_starts[cell] += cell_starts[cell - 1];
        }
        let place = |&index: &usize| {
            let next = &mut cell_starts[cells[index] as usize + 1];
            members[*next as usize] = index as u32;
            *next += 1;
            *next - 1
        };
        let slots = order.iter().map(place).collect();
        Self { axes, reach, members, slots, cell_starts }
    }

    /// The box in each slot.
    #[inline(always)]
    pub fn members(&self) -> &[u32] {
        &self.members
    }

    #[inline(always)]
    pub fn slot_of_rank(&self, rank: usize) -> usize {
        self.slots.get(rank).map_or(rank, |&slot| slot as usize)
    }

    /// Runs of slots that hold every box from `first_rank` on that overlaps `corners` enough.
    #[inline(always)]
    pub fn rivals(
        &self,
        corners: &[f64; 4],
        first_rank: usize,
    ) -> impl Iterator<Item = Range<usize>> {
        let [across, down] = [0, 1].map(|axis| {
            let (scale, side) = (&self.axes[axis], corners[axis + 2] - corners[axis]);
            let reach = (side * self.reach).min((side + scale.longest_side) * 0.5);
            let middle = centre(corners, axis);
            scale.cell(middle - reach)..scale.cell(middle + reach) + 1
        });
        down.map(move |row| {
            if self.cell_starts.is_empty() {
                return first_rank..self.members.len();
            }
            let starts = &self.cell_starts[row * (self.axes[0].last_cell + 1)..];
            starts[across.start] as usize..starts[across.end] as usize
        })
    }

    /// The indices of the boxes in [`Self::rivals`].
    pub fn neighbours(&self, corners: &[f64; 4], first_rank: usize) -> impl Iterator<Item = usize> {
        self.rivals(corners, first_rank).flat_map(|run| &self.members[run]).map(|&i| i as usize)
    }
}
