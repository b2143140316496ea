"""Line segments: finding them in an image, checking them and moving them."""

from collections.abc import Iterable
from typing import TypeAlias

import numpy as np
from numpy.typing import ArrayLike, NDArray

from lineament import _core
from lineament._checks import as_array, as_numbers, as_real
from lineament._images import ImageLike, as_bytes

Floats: TypeAlias = NDArray[np.float64]

_FARTHEST = 1e12
_DIM = 32


def line_segments(
    image: ImageLike, *, contrast: float | None = None, min_length: float = 8.0
) -> Floats:
    """The straight edges of an image as (n, 4) rows of x1, y1, x2, y2, to a fraction of a pixel.

    Each segment runs with its brighter side on the left. Curves come as chains of segments.

    Args:
        contrast: The step in grey levels (of 255) that a curve must reach somewhere. By default
            it is 16, or more in a noisy image.
        min_length: The shortest segment, in pixels.
    """
    if contrast is not None:
        contrast = as_real(contrast, "contrast", 0, 255)
    return _core.matching.line_segments(
        as_edge_pixels(image), contrast, as_real(min_length, "min_length", 0)
    )


def as_edge_pixels(image: ImageLike, name: str = "image") -> NDArray[np.uint8]:
    """The image as bytes, without losing the few levels of a 10- or 12-bit camera's 16-bit file."""
    return as_bytes(image, name, _DIM)


def as_segments(segments: ArrayLike, name: str) -> Floats:
    """(n, 4) rows of x1, y1, x2, y2, which may also come as (n, 2, 2) or OpenCV's (n, 1, 4)."""
    array = as_numbers(segments, name)
    if array.shape[1:] in ((2, 2), (1, 4)):
        array = array.reshape(-1, 4)
    rows = as_array(array, name, (None, 4), np.float64)
    if np.abs(rows).max(initial=0) > _FARTHEST:
        raise ValueError(f"{name} has coordinates beyond {_FARTHEST:g}: use a larger unit")
    return rows


def polyline_segments(polylines: Iterable[ArrayLike], closed: bool) -> Floats:
    """The sides of (n, 2) polylines, without those of no length."""
    sides = [np.empty((0, 4))]
    for index, polyline in enumerate(polylines):
        points = as_numbers(polyline, f"polylines[{index}]")
        if points.shape[1:] == (1, 2):  # OpenCV's contours
            points = points[:, 0]
        points = as_array(points, f"polylines[{index}]", (None, 2), np.float64)
        if closed and len(points) > 2:
            points = np.vstack([points, points[:1]])
        sides.append(np.hstack([points[:-1], points[1:]]))
    rows = np.vstack(sides)
    return rows[(rows[:, :2] != rows[:, 2:]).any(axis=1)]


def apply_transform(transform: Floats, coordinates: Floats) -> Floats:
    """Rows of one or more x, y pairs, moved by a 2×3 transform."""
    points = coordinates.reshape(-1, 2) @ transform[:, :2].T + transform[:, 2]
    return points.reshape(coordinates.shape)
