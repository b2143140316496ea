"""What the labels decide before any learning: windows, sizes, symmetries and crowding."""

from __future__ import annotations

from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import NDArray

from lineament.detect.cells import ORIENTATIONS, Grid, Octaves
from lineament.detect.geometry import Floats, Integers, areas, covered, iou, sizes

if TYPE_CHECKING:
    from lineament.detect.album import Album, Page

TEMPLATE_CELLS = 48
_FEWEST_TEMPLATE_CELLS = 20
_MOST_COMPONENTS = 4
_FITTING_ASPECT = np.log(1.45)
"""Boxes of equal area whose proportions differ by this much have an IoU of 0.7."""
_SMALLER = (50, 1000), (0.8, 0.95)
"""How far below the labelled sizes a search goes, by how many labels vouch for them."""
_LARGER = 2.5
"""How far above them. Large objects cost almost nothing."""
_SYMMETRY_SAMPLES = 60


@dataclass(frozen=True)
class Component:
    """The objects of one class that have about the same proportions."""

    class_index: int
    grid: Grid
    steps: tuple[float, float]
    """The least and the greatest side of a cell, in pixels, to search by default."""


def all_boxes(pages: list[Page]) -> tuple[Floats, Integers]:
    """The boxes of all pages, and their classes."""
    return np.concatenate([p.boxes for p in pages]), np.concatenate([p.classes for p in pages])


def choose_components(pages: list[Page], margin: int) -> list[Component]:
    """A window for each common shape of each class."""
    boxes, classes = all_boxes(pages)
    found = []
    for class_index in np.unique(classes):
        own = boxes[classes == class_index]
        small = float(np.quantile(areas(own), 0.05))
        area = min(max(small / 16, _FEWEST_TEMPLATE_CELLS), TEMPLATE_CELLS)
        aspects = _typical_aspects(np.log(np.divide(*sizes(own).T)))
        for grid in dict.fromkeys(Grid.shaped_like(np.exp(a), area, margin, 8) for a in aspects):
            low, high = np.quantile(grid.steps(own), [0.02, 0.99])
            steps = (
                max(1.0, float(low * np.interp(len(own), *_SMALLER))),
                max(1.0, float(high) * _LARGER),
            )
            found.append((int(class_index), grid, steps))
    # All share one pyramid. Smaller cells spare it from enlarging the image, which adds no detail.
    finest = min(steps[0] for _, _, steps in found)
    cell = 8 if finest >= 9 else 6 if finest >= 5 else 4
    return [Component(c, Grid(g.rows, g.cols, margin, cell), steps) for c, g, steps in found]


def _typical_aspects(aspects: Floats) -> Floats:
    """The fewest medians of log aspect ratios that fit most of them."""
    for count in range(1, _MOST_COMPONENTS + 1):
        typical = np.quantile(aspects, (np.arange(count) + 0.5) / count, method="nearest")
        for _ in range(8):
            nearest = np.abs(aspects[:, None] - typical).argmin(1)
            typical = np.array([np.median(aspects[nearest == k]) for k in np.unique(nearest)])
        if np.mean(np.abs(aspects[:, None] - typical).min(1) < _FITTING_ASPECT) >= 0.85:
            break
    return typical


def belongs(components: list[Component], page: Page) -> NDArray[np.bool_]:
    """(components, boxes): each box teaches the components of its class that fit it about best."""
    aspects = np.log(np.divide(*sizes(page.boxes).T))
    misfit = np.abs(aspects - np.log([[c.grid.cols / c.grid.rows] for c in components]))
    misfit[page.classes != np.array([[c.class_index] for c in components])] = np.inf
    return misfit <= misfit.min(0) + 0.15


def find_symmetries(album: Album, indices: Integers) -> NDArray[np.bool_]:
    """(classes, 2): whether each class occurs mirrored left to right, and top to bottom.

    If it does, a window differs from its mirror image in no consistent direction. Arrows, letters
    and upright things do, and mirroring them would teach the wrong class.
    """
    count = all_boxes(album.pages)[1].max() + 1
    seen, needed = np.zeros(count), []
    for index in indices:
        if (seen[album.pages[index].classes] < _SYMMETRY_SAMPLES).any():
            needed.append(index)
            seen += np.bincount(album.pages[index].classes, minlength=count)
    grid = Grid(5, 5, 0, 6)

    def changes(index: int, image: Octaves) -> Floats:
        boxes = album.pages[index].boxes[:_SYMMETRY_SAMPLES]
        views = [grid.describe(image, boxes, signs) for signs in ((1, 1), (-1, 1), (1, -1))]
        plain, *flipped = (view[..., ORIENTATIONS].reshape(len(boxes), -1) for view in views)
        return np.stack([plain - view for view in flipped], 1)

    differences = np.concatenate(list(album.map(changes, needed, "Symmetries")))
    classes = np.concatenate([album.pages[i].classes[:_SYMMETRY_SAMPLES] for i in needed])
    symmetric = np.zeros((count, 2), bool)
    for class_index in range(count):
        own = differences[classes == class_index]
        if len(own) > 1:
            energy = np.square(own).sum((0, 2)) + 1e-9
            agreement = (np.square(own.sum(0)).sum(1) / energy - 1) / (len(own) - 1)
            symmetric[class_index] = agreement < (0.2, 0.03 if len(own) >= 20 else -1)
    return symmetric


def measure_crowding(pages: list[Page]) -> tuple[float, float, float]:
    """How much distinct objects overlap: IoU and cover within a class, and IoU across classes."""
    overlaps = []
    for page in pages:
        pairs = page.boxes[:300, None], page.boxes[:300]
        alike = page.classes[:300, None] == page.classes[:300]
        ious, covers = iou(*pairs), covered(*pairs)
        # Two labels of nearly one box are a slip of the labeller.
        distinct = ious < 0.8
        measures = ious * alike, covers * alike, ious * ~alike
        overlaps.append(np.stack([(m * distinct).max(1, initial=0) for m in measures], 1))
    usual = np.quantile(np.concatenate(overlaps), 0.99, axis=0) + 0.05
    within, cover, across = usual.clip((0.4, 0.7, 0.5), (0.6, 1.0, 0.7)).tolist()
    return within, cover, across
