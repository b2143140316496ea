"""A detector from one picture of the object, with no training."""

import numpy as np
from numpy.typing import NDArray

from lineament.detect.cells import ORIENTATIONS, Grid, Octaves
from lineament.detect.layout import Component
from lineament.detect.model import Model
from lineament.detect.templates import Template

_CELLS = 64
_SMALLEST_SIDE = 8
_SIZES = 0.5, 4.0
"""The sizes searched by default, beside the template's own."""


def model_from_template(pixels: NDArray[np.uint8]) -> Model:
    """The template's own HOG as the filter. 60% of its own score gives a confidence of 0.5."""
    height, width, _ = pixels.shape
    if min(height, width) < _SMALLEST_SIDE:
        raise ValueError(
            f"a template of {width}×{height} is too small: give {_SMALLEST_SIDE} pixels a side"
        )
    box = np.array([[0.0, 0.0, width, height]])
    grid = Grid.shaped_like(width / height, np.clip(width * height / 16, 16, _CELLS), 0, 6)
    step = float(grid.steps(box)[0])
    cells = grid.describe(Octaves(pixels, 0), grid.fitted(box))[0, :, :, ORIENTATIONS]
    # Without its mean, the filter rewards edges in the right places, and not clutter as such.
    signed, unsigned = cells[..., :18], cells[..., 18:]
    pattern = np.concatenate([part - part.mean(2, keepdims=True) for part in (signed, unsigned)], 2)
    own_score = float((pattern * cells).sum())
    if own_score < 1e-3:
        raise ValueError("the template has no edges: give a picture that shows the object's shape")
    filters = np.zeros((5, *grid.shape), np.float32)
    filters[0, :, :, ORIENTATIONS] = pattern * 2 / own_score
    stretch = np.log(np.divide((width, height), (step * grid.cols, step * grid.rows)))
    biases = np.array([-1.4, 0, 0, *stretch], np.float32)
    steps = max(1.0, step * _SIZES[0]), step * _SIZES[1]
    template = Template(Component(0, grid, steps), filters, biases)
    return Model([template], None, (0.3, 0.65, 0.5), np.array([[8.0, 0.0, 1.6]]))
