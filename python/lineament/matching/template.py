"""A template and its mask, as the kernel takes them."""

import os
import sys
from dataclasses import dataclass
from functools import reduce
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from lineament import _core
from lineament._checks import as_array, as_numbers, require_finite
from lineament._images import ImageLike, as_pixels, as_viewed, read_image
from lineament.matching.segments import Floats, as_edge_pixels

# An exact silhouette has the outline on its very border, so every mask is widened this much.
_WIDENING = 2
_EITHER_POLARITY = 2
MOST_TEMPLATE_PIXELS = 40_000_000


@dataclass(frozen=True, eq=False)
class Template:
    """The part of a picture that holds a shape."""

    pixels: NDArray[np.uint8]
    mask: NDArray[np.uint8]
    """0 outside the shape, 1 inside, 2 where either side of an edge may be the brighter."""
    origin: Floats
    """Where its first pixel is in the whole picture."""
    box: Floats
    """The shape's box in the whole picture."""


def cut_template(image: ImageLike, mask: "ImageLike | None", box: ArrayLike | None) -> Template:
    """The part of `image` that its transparency, the `mask` and the `box` all include."""
    colour, alpha = _split_alpha(image, "template")
    pixels = as_edge_pixels(colour, "template")
    inside = np.ones(pixels.shape[:2], bool) if mask is None else _as_mask(mask, pixels.shape[:2])
    if box is not None:
        x1, y1, x2, y2 = as_region(box, "box", pixels.shape[:2])
        in_box = np.zeros_like(inside)
        in_box[y1:y2, x1:x2] = True
        inside &= in_box
    if alpha is not None:
        alpha = alpha.astype(np.float32).clip(0) / max(float(alpha.max()), 1e-6)
        inside &= alpha > 0.1
    rows, columns = np.flatnonzero(inside.any(axis=1)), np.flatnonzero(inside.any(axis=0))
    if not len(rows):
        raise ValueError(
            "the template has no edges: it is empty, or its mask or box leaves nothing"
        )
    x1, y1, x2, y2 = columns[0], rows[0], columns[-1] + 1, rows[-1] + 1
    if (x2 - x1) * (y2 - y1) > MOST_TEMPLATE_PIXELS:
        raise ValueError(
            f"the template has {x2 - x1}×{y2 - y1} pixels, over the limit of "
            f"{MOST_TEMPLATE_PIXELS:,}: shrink it, and search at a greater scale"
        )

    # Coarse levels blur over many pixels, and need that many round the shape.
    margin = 8 + int(max(x2 - x1, y2 - y1)) // 16
    left, top = max(x1 - margin, 0), max(y1 - margin, 0)
    window = np.s_[top : y2 + margin, left : x2 + margin]
    pixels, inside, origin = pixels[window], inside[window], np.array([left, top], np.float64)
    if alpha is None:
        codes = _widened(inside).astype(np.uint8)
    else:
        pixels, codes = _cut_out(pixels, alpha[window], inside, margin)
        origin -= margin
    return Template(np.array(pixels, order="C"), codes, origin, np.array([x1, y1, x2, y2], float))


def as_region(box: ArrayLike, name: str, shape: tuple[int, ...]) -> tuple[int, int, int, int]:
    """The whole pixels of a box x1, y1, x2, y2 that lie in an image of `shape`."""
    corners = as_array(box, name, (4,), np.float64)
    if (corners[2:] <= corners[:2]).any():
        raise ValueError(f"{name} must be x1, y1, x2, y2 with x1 < x2 and y1 < y2, not {corners}")
    x1, y1 = np.floor(corners[:2]).clip(0, shape[1::-1]).astype(int).tolist()
    x2, y2 = np.ceil(corners[2:]).clip(0, shape[1::-1]).astype(int).tolist()
    return x1, y1, x2, y2


def _split_alpha(image: ImageLike, name: str) -> tuple[NDArray[Any], NDArray[Any] | None]:
    """The colours, and the transparency if it varies. `as_pixels` would turn that into white."""
    if isinstance(image, (str, os.PathLike)):
        image = read_image(image)
    elif "PIL.Image" in sys.modules and isinstance(image, sys.modules["PIL.Image"].Image):
        image = as_viewed(image)
    layers = as_numbers(image, name)  # type: ignore[arg-type]
    if layers.shape[2:] != (4,) or not layers.size or layers[..., 3].min() == layers[..., 3].max():
        return layers, None
    require_finite(layers, name)
    return layers[..., :3], layers[..., 3]


def _as_mask(mask: ImageLike, shape: tuple[int, ...]) -> NDArray[np.bool_]:
    colour, alpha = _split_alpha(mask, "mask")
    pixels = as_pixels(colour if alpha is None else alpha, "mask")
    levels = reduce(np.maximum, pixels.transpose(2, 0, 1))
    if levels.shape != shape:
        raise ValueError(
            f"the mask is {levels.shape[1]}×{levels.shape[0]} but the template is "
            f"{shape[1]}×{shape[0]}: give a mask of the template's size"
        )
    return levels > levels.max(initial=0) / 4


def _widened(inside: NDArray[np.bool_]) -> NDArray[np.bool_]:
    wide = inside.copy()
    for view in [wide, wide.T] * _WIDENING:
        view[1:] |= view[:-1]
        view[:-1] |= view[1:]
    return wide


def _cut_out(
    colour: NDArray[np.uint8], alpha: NDArray[np.float32], inside: NDArray[np.bool_], margin: int
) -> tuple[NDArray[np.uint8], NDArray[np.uint8]]:
    """A picture with transparency, on the backdrop that shows its outline best; and its mask."""
    alpha, inside = np.pad(alpha, margin), np.pad(inside, margin)
    colour = np.pad(colour, ((margin, margin), (margin, margin), (0, 0)))
    rim = _widened(alpha < 0.5) & _widened(alpha >= 0.5)
    greys = _core.image.to_grey(colour)[rim & (alpha >= 0.5)].astype(np.float32)
    backdrop = max((255, 0, 128), key=lambda grey: np.minimum(abs(greys - grey), 80).sum())
    blended = backdrop + (colour - np.float32(backdrop)) * alpha[:, :, None]
    # A rim of one tone has one polarity against any plain background; one of both has none.
    is_mixed = len(greys) > 0 and np.subtract(*np.percentile(greys, [90, 10])) > 40
    codes = _widened(inside) * np.where(rim & is_mixed, _EITHER_POLARITY, 1)
    return np.rint(blended).astype(np.uint8), codes.astype(np.uint8)
