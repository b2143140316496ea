"""Overlap of boxes, and non-maximum suppression."""

from collections.abc import Iterator

import numpy as np
from numpy.typing import ArrayLike, NDArray

from lineament import _core
from lineament._checks import as_array, as_real, one_of

__all__ = ["box_iou", "nms", "nms_rotated", "soft_nms"]

_MOST_PAIRS = 1_000_000_000
_LARGEST_COORDINATE = 1e150
_greedy = _core.nms.greedy


def box_iou(first: ArrayLike, second: ArrayLike) -> NDArray[np.float64]:
    """Intersection over union of (n, 4) boxes with (m, 4) boxes, as (n, m)."""
    rows, columns = _upright(first, "first"), _upright(second, "second")
    if len(rows) * len(columns) > _MOST_PAIRS:
        raise ValueError(f"the limit is {_MOST_PAIRS:,} pairs of boxes: compare them in parts")
    return _core.nms.pairwise_iou(rows, columns)


def nms(
    boxes: ArrayLike, scores: ArrayLike, iou: float = 0.5, class_id: ArrayLike | None = None
) -> NDArray[np.intp]:
    """The indices, best first, of the boxes that overlap no better kept box by more than `iou`.

    Boxes are (n, 4): x1, y1, x2, y2. Equal scores keep their input order. Given `class_id`, a box
    suppresses only its own class.
    """
    if class_id is None:
        # On a hundred boxes, converting costs as much as the work. The kernel checks values itself.
        try:
            return _greedy(boxes, scores, iou)  # type: ignore[arg-type]
        except (TypeError, ValueError):
            pass
    boxes, scores = _checked(boxes, scores, 4)
    iou = as_real(iou, "iou", 0, 1)
    if class_id is None:
        return _greedy(boxes, scores, iou)
    kept = [rows[_greedy(boxes[rows], scores[rows], iou)] for rows in _classes(class_id, scores)]
    return _best_first(np.concatenate(kept), scores)


def nms_rotated(
    boxes: ArrayLike, scores: ArrayLike, iou: float = 0.5, class_id: ArrayLike | None = None
) -> NDArray[np.intp]:
    """`nms` for (n, 5) boxes: centre x, centre y, width, height, degrees from +x towards +y."""
    boxes, scores = _checked(boxes, scores, 5)
    iou = as_real(iou, "iou", 0, 1)
    groups = _classes(class_id, scores)
    kept = [rows[_core.nms.rotated(boxes[rows], scores[rows], iou)] for rows in groups]
    return _best_first(np.concatenate(kept), scores)


def soft_nms(
    boxes: ArrayLike,
    scores: ArrayLike,
    *,
    method: str = "gaussian",
    sigma: float = 0.5,
    iou: float = 0.3,
    min_score: float = 0.001,
    class_id: ArrayLike | None = None,
) -> tuple[NDArray[np.intp], NDArray[np.float64]]:
    """Lower the scores of overlapped boxes; return the indices and new scores, best first.

    Each better box multiplies a score by exp(−overlap² / sigma) or, with `method="linear"`, by
    1 − overlap where that is above `iou`. Boxes that fall below `min_score` are dropped.
    """
    boxes, scores = _checked(boxes, scores, 4)
    gaussian = one_of(method, "method", ("gaussian", "linear")) == "gaussian"
    parameter = as_real(sigma, "sigma", 0) if gaussian else as_real(iou, "iou", 0, 1)
    min_score = as_real(min_score, "min_score")
    lowered = np.full(len(scores), -1.0)
    for rows in _classes(class_id, scores):
        kept, values = _core.nms.soft(boxes[rows], scores[rows], gaussian, parameter, min_score)
        lowered[rows[kept]] = values
    kept = _best_first(np.flatnonzero(lowered >= 0), lowered)
    return kept, lowered[kept]


def _upright(boxes: ArrayLike, name: str) -> NDArray[np.float64]:
    table = as_array(boxes, name, (None, 4), np.float64)
    backwards, huge = table[:, :2] > table[:, 2:], np.abs(table) > _LARGEST_COORDINATE
    if backwards.any() or huge.any():
        row = (backwards.any(1) | huge.any(1)).argmax()
        raise ValueError(
            f"{name}[{row}] is {table[row].tolist()}: give x1, y1, x2, y2 with x1 ≤ x2 and "
            f"y1 ≤ y2, within ±{_LARGEST_COORDINATE:g}"
        )
    return table


def _checked(
    boxes: ArrayLike, scores: ArrayLike, columns: int
) -> tuple[NDArray[np.float64], NDArray[np.float64]]:
    table = as_array(boxes, "boxes", (None, columns), np.float64)
    return table, as_array(scores, "scores", (len(table),), np.float64)


def _classes(class_id: ArrayLike | None, scores: NDArray[np.float64]) -> Iterator[NDArray[np.intp]]:
    """The rows of each class, in input order."""
    classes = np.zeros(len(scores), bool) if class_id is None else np.asarray(class_id)
    if classes.shape != scores.shape:
        raise ValueError(f"class_id must have shape {scores.shape}, not {classes.shape}")
    order = np.argsort(classes, kind="stable")
    yield from np.split(order, np.flatnonzero(classes[order][1:] != classes[order][:-1]) + 1)


def _best_first(kept: NDArray[np.intp], scores: NDArray[np.float64]) -> NDArray[np.intp]:
    return kept[np.lexsort((kept, -scores[kept]))]
