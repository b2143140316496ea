"""The usual picture of HOG: a star of strokes in each cell."""

from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import ArrayLike

from lineament._checks import as_array, as_integer

if TYPE_CHECKING:
    from PIL import Image


def hog_glyphs(features: ArrayLike, size: int = 20, bins: int = 9) -> "Image.Image":
    """Draw (rows, cols, channels) features of any variant, or the positive part of weights.

    A stroke lies along the edge that its bin stands for, and is as bright as the bin is strong.
    Each entry takes `size` × `size` pixels.
    """
    from PIL import Image

    values = as_array(features, "features", (None, None, None), np.float32).clip(min=0)
    size, bins = as_integer(size, "size", 3, 256), as_integer(bins, "bins", 1, 64)
    rows, cols, channels = values.shape
    if channels == 3 * bins + 4:
        strengths = values[:, :, : 3 * bins].reshape(rows, cols, 3, bins).sum(2)
        angles = np.arange(bins) * np.pi / bins
    elif channels and channels % bins == 0:
        strengths = values.reshape(rows, cols, channels // bins, bins).sum(2)
        angles = (np.arange(bins) + 0.5) * np.pi / bins
    else:
        raise ValueError(f"{channels} channels are no HOG of {bins} bins: pass the right bins")
    y, x = np.mgrid[:size, :size] - (size - 1) / 2
    inside = np.hypot(x, y) < size / 2
    canvas = np.zeros((rows, size, cols, size), np.float32)
    for strength, angle in zip(np.moveaxis(strengths, 2, 0), angles, strict=True):
        stroke = (1.2 - np.abs(x * np.cos(angle) + y * np.sin(angle))).clip(0, 1) * inside
        np.maximum(
            canvas, strength[:, None, :, None] * stroke[:, None].astype(np.float32), out=canvas
        )
    canvas *= 255 / (canvas.max(initial=0) or 1)
    return Image.fromarray(canvas.reshape(rows * size, cols * size).astype(np.uint8)).convert("RGB")
