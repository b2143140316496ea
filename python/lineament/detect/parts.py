"""Deformable parts (Felzenszwalb et al., 2010) as the judge of the templates' candidates.

A window scores `root · cells + Σ (part · finer cells − cost of its move) + bias`, with each part
where that is highest. A class that occurs mirrored is also tried mirrored, so the filters need
learn only one of its two directions.
"""

from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray

from lineament import _core
from lineament._storage import Contents
from lineament.detect.cells import CHANNELS, Grid, Octaves, mirrored
from lineament.detect.geometry import Floats, Integers, around, centres, corrected, sizes
from lineament.detect.templates import MARGIN_SCORE, Candidates, Template

PART_COUNT = 8
RIM = _core.detect.PART_RIM
SCALES = np.array([[0, 0, change, change] for change in (0, -0.08, 0.08)])
"""The corrections that take a window to the scales at which it is tried."""
_WINDOWS_AT_ONCE = 96


@dataclass(frozen=True)
class Placed:
    """The best arrangement in each of some windows, and the cells that it was found in."""

    scores: Floats
    mirrored: NDArray[np.bool_]
    corners: Integers
    """(n, parts, 2): each part's row and column in `fine`."""
    moves: Integers
    coarse: NDArray[np.float32]
    fine: NDArray[np.float32]


@dataclass(frozen=True)
class Star:
    """One component: a root filter with parts on springs."""

    grid: Grid
    mirror: bool
    root: NDArray[np.float32]
    filters: NDArray[np.float32]
    anchors: NDArray[np.int32]
    """(parts, 2): rows and columns among cells of half the root's size."""
    costs: NDArray[np.float32]
    """(parts, 4): the factors of dy, dy², dx and dx²."""
    bias: float

    @property
    def fine_grid(self) -> Grid:
        """The root's window in cells of half the size, with room for the parts to move."""
        return Grid(
            2 * self.grid.rows,
            2 * self.grid.cols,
            2 * self.grid.margin + RIM,
            min(self.grid.cell, 6),
        )

    def place(self, image: Octaves, windows: Floats) -> Placed:
        """The parts' best places in each window."""
        coarse = self.grid.describe(image, windows)
        fine = self.fine_grid.describe(image, windows, rim=0)
        scores, shifts, moves = self._score(coarse, fine)
        flipped = np.zeros(len(windows), bool)
        if self.mirror:
            other_scores, other_shifts, other_moves = self._mirror_image()._score(coarse, fine)
            flipped = other_scores > scores
            scores[flipped] = other_scores[flipped]
            shifts[flipped], moves[flipped] = (
                other_shifts[flipped] * (1, -1),
                other_moves[flipped] * (1, -1),
            )
        return Placed(
            scores, flipped, RIM + self.anchors + shifts[:, None] + moves, moves, coarse, fine
        )

    def part_boxes(self, windows: Floats, placed: Placed) -> Floats:
        """(n, parts, 4): the parts in the image."""
        grid, side = self.fine_grid, self.filters.shape[1]
        offsets = (placed.corners + side / 2 - np.array(grid.shape[:2]) / 2)[..., ::-1]
        offsets[placed.mirrored, :, 0] *= -1
        cell = (sizes(windows) / (grid.cols, grid.rows))[:, None]
        return around(centres(windows)[:, None] + offsets * cell, side * cell)

    def _score(
        self, coarse: NDArray[np.float32], fine: NDArray[np.float32]
    ) -> tuple[Floats, Integers, Integers]:
        anchors, costs = self.anchors.tolist(), self.costs.tolist()
        scores, shifts, moves = _core.detect.place_parts(fine, self.filters, anchors, costs)
        return scores + np.einsum("nyxc,yxc->n", coarse, self.root) + self.bias, shifts, moves

    def _mirror_image(self) -> "Star":
        anchors = self.anchors.copy()
        anchors[:, 1] = 2 * self.root.shape[1] - self.filters.shape[2] - anchors[:, 1]
        root, filters = mirrored(self.root), np.ascontiguousarray(mirrored(self.filters))
        return replace(
            self,
            root=root,
            filters=filters,
            anchors=anchors,
            costs=self.costs * np.array([1, 1, -1, 1], np.float32),
        )


@dataclass(frozen=True)
class PartsModel:
    """A star for each template."""

    stars: list[Star]

    def judge(self, image: Octaves, found: Candidates) -> Candidates:
        """Score each candidate with the star of the template that found it."""
        scores, parts = np.zeros(len(found)), np.zeros((len(found), PART_COUNT, 4))
        for index, star in enumerate(self.stars):
            own = np.flatnonzero(found.templates == index)
            for start in range(0, len(own), _WINDOWS_AT_ONCE):
                rows = own[start : start + _WINDOWS_AT_ONCE]
                windows = star.grid.fitted(found.boxes[rows])
                placed = star.place(image, windows)
                scores[rows], parts[rows] = placed.scores, star.part_boxes(windows, placed)
                # An object scores well a little larger or smaller too, unlike a chance match.
                close = placed.scores > MARGIN_SCORE
                others = [
                    star.place(image, corrected(windows[close], s)).scores for s in SCALES[1:]
                ]
                scores[rows[close]] = np.mean([placed.scores[close], *others], 0)
        return replace(found, scores=scores, parts=parts)

    def store(self) -> Contents:
        """The stars' share of a saved detector."""
        arrays = {
            f"star.{index}.{name}": getattr(star, name)
            for index, star in enumerate(self.stars)
            for name in ("root", "filters", "anchors", "costs")
        }
        arrays["star.biases"] = np.array([star.bias for star in self.stars])
        return Contents({"mirror": [star.mirror for star in self.stars]}, arrays)

    @classmethod
    def restore(cls, contents: Contents, templates: list[Template], _: int) -> "PartsModel":
        """The inverse of `store`."""
        stars, biases = [], contents.array("star.biases", (len(templates),), np.float64)
        for index, template in enumerate(templates):
            grid, name = template.component.grid, f"star.{index}"
            side = part_side(grid)
            anchors = contents.array(f"{name}.anchors", (PART_COUNT, 2), np.int32)
            if ((anchors < 0) | (anchors > 2 * np.array(grid.shape[:2]) - side)).any():
                raise ValueError("a part lies outside its root")
            root = contents.array(f"{name}.root", grid.shape, np.float32)
            filters = contents.array(
                f"{name}.filters", (PART_COUNT, side, side, CHANNELS), np.float32
            )
            costs = contents.array(f"{name}.costs", (PART_COUNT, 4), np.float32)
            mirror = bool(contents.settings["mirror"][index])
            stars.append(Star(grid, mirror, root, filters, anchors, costs, float(biases[index])))
        return cls(stars)


def part_side(grid: Grid) -> int:
    """Cells along a part's side, such that the parts together can cover most of the root."""
    rows, cols, _ = grid.shape
    return min(round((0.85 * 4 * rows * cols / PART_COUNT) ** 0.5), 2 * min(rows, cols), 6)
