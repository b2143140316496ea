"""Arithmetic on boxes (x1, y1, x2, y2) that training and detection share."""

from typing import Any, TypeAlias

import numpy as np
from numpy.typing import ArrayLike, NDArray

Floats: TypeAlias = NDArray[np.floating[Any]]
Integers: TypeAlias = NDArray[np.integer[Any]]

_TINY = 1e-12


def sizes(boxes: Floats) -> Floats:
    """Widths and heights."""
    return boxes[..., 2:] - boxes[..., :2]


def centres(boxes: Floats) -> Floats:
    """Middle points."""
    return (boxes[..., 2:] + boxes[..., :2]) / 2


def areas(boxes: Floats) -> Floats:
    """Width times height."""
    return (boxes[..., 2] - boxes[..., 0]) * (boxes[..., 3] - boxes[..., 1])


def around(middles: Floats, extents: Floats) -> Floats:
    """The boxes with these centres and sizes."""
    return np.concatenate([middles - extents / 2, middles + extents / 2], -1)


def shared_areas(a: Floats, b: Floats) -> Floats:
    """The areas of the intersections. Like `iou`, it broadcasts: pass a[:, None] for all pairs."""
    width = np.minimum(a[..., 2], b[..., 2]) - np.maximum(a[..., 0], b[..., 0])
    height = np.minimum(a[..., 3], b[..., 3]) - np.maximum(a[..., 1], b[..., 1])
    return np.maximum(width, 0) * np.maximum(height, 0)


def iou(a: Floats, b: Floats) -> Floats:
    """Intersection over union."""
    shared = shared_areas(a, b)
    return shared / np.maximum(areas(a) + areas(b) - shared, _TINY)


def nearest(boxes: Floats, objects: Floats) -> tuple[Integers, Floats]:
    """For each box, the index of the object that it overlaps most, and their IoU."""
    indices, overlaps = np.zeros(len(boxes), np.intp), np.zeros(len(boxes))
    if len(objects):
        # All pairs at once would take gigabytes in an image of thousands of objects.
        count = 1 + 200_000 // len(objects)
        for rows in (slice(start, start + count) for start in range(0, len(boxes), count)):
            table = iou(boxes[rows, None], objects)
            indices[rows], overlaps[rows] = table.argmax(1), table.max(1)
    return indices, overlaps


def covered(a: Floats, b: Floats) -> Floats:
    """The share of `a` that lies in `b`."""
    return shared_areas(a, b) / np.maximum(areas(a), _TINY)


def corrections(boxes: Floats, targets: Floats) -> Floats:
    """What moves each box onto its target: shifts as shares of its size, and log size ratios."""
    shifts = (centres(targets) - centres(boxes)) / sizes(boxes)
    return np.concatenate([shifts, np.log(sizes(targets) / sizes(boxes))], -1)


def corrected(boxes: Floats, changes: Floats) -> Floats:
    """The inverse of `corrections`."""
    changes, extents = changes.clip(-1, 1), sizes(boxes)
    return around(centres(boxes) + changes[..., :2] * extents, extents * np.exp(changes[..., 2:]))


def fragments(boxes: Floats, count: int, random: "np.random.Generator") -> Floats:
    """Random pieces of the boxes, about half as wide.

    They must be learned as background, or a piece of a large object passes for a small one.
    """
    if not len(boxes):
        return boxes
    changes = random.uniform((-0.25, -0.25, -0.9), (0.25, 0.25, -0.4), (count, 3))
    return corrected(boxes[random.integers(len(boxes), size=count)], changes[:, [0, 1, 2, 2]])


def as_windows(boxes: Floats, growth: ArrayLike, turn: Floats | None = None) -> NDArray[np.float32]:
    """What `_core.detect.windows` samples: the boxes, `growth` (x, y) times as large.

    Negative growth mirrors them, and `turn` rotates them, in radians.
    """
    windows = np.zeros((len(boxes), 6), np.float32)
    windows[:, :2] = centres(boxes)
    width, height = (sizes(boxes) * np.asarray(growth)).T
    if turn is None:
        windows[:, 2], windows[:, 5] = width, height
    else:
        cosine, sine = np.cos(turn), np.sin(turn)
        windows[:, 2:] = np.stack(
            [width * cosine, width * sine, -height * sine, height * cosine], 1
        )
    return windows
