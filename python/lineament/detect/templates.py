"""Linear templates over a pyramid: the whole of the rigid method, and the others' first stage."""

import math
from collections.abc import Sequence
from dataclasses import astuple, dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from lineament import _core
from lineament._checks import as_integer, as_real
from lineament._storage import Contents
from lineament.detect.cells import Grid, Octaves
from lineament.detect.geometry import Floats, Integers, corrected
from lineament.detect.layout import Component

LEVELS_AN_OCTAVE = 5
MARGIN_SCORE = -1.0
"""The SVM pushes background below this score."""

Steps = Sequence[tuple[float, float]]
"""For each template, the least and the greatest side of a cell in pixels."""


@dataclass(frozen=True)
class Candidates:
    """Places that may hold an object, as parallel arrays."""

    windows: Floats
    """Where the template lay."""
    boxes: Floats
    """The best guess at the object's box."""
    templates: Integers
    classes: Integers
    scan_scores: Floats
    scores: Floats
    """The last stage's scores."""
    parts: Floats | None = None

    def __len__(self) -> int:
        return len(self.boxes)

    def __getitem__(self, which: Any) -> "Candidates":
        return Candidates(*(None if x is None else x[which] for x in vars(self).values()))  # type: ignore[arg-type]

    def merged(self, weights: Floats, crowding: tuple[float, float, float]) -> "Candidates":
        """The candidates of most weight among those that overlap, with their neighbours' votes."""
        kept, boxes = _core.detect.merge(
            self.boxes.astype(np.float32),
            weights.astype(np.float32),
            self.classes.astype(np.uint32),
            crowding,
        )
        return replace(self[kept], boxes=boxes)


@dataclass(frozen=True)
class Template:
    """A component's filters and biases: first the score's, then those of four box corrections."""

    component: Component
    filters: NDArray[np.float32]
    biases: NDArray[np.float32]


def search_steps(
    templates: Sequence[Template], min_size: float | None = None, max_size: float | None = None
) -> Steps:
    """The learned ranges, or those for objects of the given heights."""
    ranges = []
    for template in templates:
        (low, high), rows = template.component.steps, template.component.grid.rows
        # One limit given beyond the other's learned value still leaves an octave to search.
        if min_size is not None:
            low, high = min_size / rows, max(high, 2 * min_size / rows)
        if max_size is not None:
            high = max_size / rows
            low = low if min_size is not None or low <= high else high / 2
        ranges.append((max(low, 1.0), max(high, 1.0)))
    return ranges


def scan(
    templates: Sequence[Template],
    image: Octaves,
    steps: Steps,
    most: int,
    floor: float = MARGIN_SCORE,
    peaks_only: bool = True,
) -> Candidates:
    """The best windows, best first."""
    finest = min(low for low, _ in steps)

    def level(step: float) -> int:
        return round(LEVELS_AN_OCTAVE * math.log2(min(step, max(*image.size, finest)) / finest))

    filters = [
        (t.filters, t.biases.tolist(), t.component.grid.margin, level(low), level(high) + 1)
        for t, (low, high) in zip(templates, steps, strict=True)
    ]
    levels = [finest * 2 ** (k / LEVELS_AN_OCTAVE) for k in range(max(f[4] for f in filters))]
    cell = templates[0].component.grid.cell
    hits, which = _core.detect.scan(image, filters, levels, cell, floor, most, peaks_only)
    classes = np.array([template.component.class_index for template in templates])[which]
    windows, scores = hits[:, :4], hits[:, 8]
    return Candidates(windows, corrected(windows, hits[:, 4:8]), which, classes, scores, scores)


def shortlist(found: Candidates, image: Octaves, steps: Steps, usual: int) -> Candidates:
    """The candidates worth a second look: about `usual`, and more in a crowded or large search."""
    distinct = found.merged(np.exp(found.scores), (0.7, 1.0, 0.7))
    cells = image.size[0] * image.size[1] / min(low for low, _ in steps) ** 2
    promising = np.count_nonzero(distinct.scores > -0.4)
    return distinct[: int(usual * max(1, cells / 10_000) ** 0.5) + 2 * promising]


def store_templates(templates: Sequence[Template]) -> Contents:
    """The templates' share of a saved detector."""
    arrays = {f"filters.{index}": template.filters for index, template in enumerate(templates)}
    arrays["biases"] = np.stack([template.biases for template in templates])
    return Contents({"components": [astuple(t.component) for t in templates]}, arrays)


def restore_templates(contents: Contents, class_count: int) -> list[Template]:
    """The inverse of `store_templates`."""
    templates = []
    biases = contents.array("biases", (len(contents.settings["components"]), 5), np.float32)
    for index, (class_index, grid, (low, high)) in enumerate(contents.settings["components"]):
        steps = as_real(low, "a step", 1, 1e6), as_real(high, "a step", low, 1e6)
        component = Component(
            as_integer(class_index, "a class", 0, class_count - 1), Grid(*grid), steps
        )
        filters = contents.array(f"filters.{index}", (5, *component.grid.shape), np.float32)
        templates.append(Template(component, filters, biases[index]))
    if any(template.component.grid.margin < 0 for template in templates):
        raise ValueError("a template's margin is negative")
    if len({template.component.grid.cell for template in templates}) != 1:
        raise ValueError("its templates must share one size of cell")
    return templates
