"""Scoring detections against labelled boxes, by COCO's rules of matching."""

from collections.abc import Sequence
from dataclasses import replace
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from lineament._checks import as_array, as_real
from lineament.detect.evaluation import Curve, Evaluation, Mistake
from lineament.detect.geometry import Floats, Integers, around, centres, covered, iou, sizes
from lineament.detect.results import Detections

if TYPE_CHECKING:
    from lineament.datasets.labelled import LabelledImages

FALSE_ALARM, IGNORED = -1, -2
"""What `match` gives a detection in place of an object's index."""
MOST_A_CLASS = 100
"""COCO scores this many detections of a class in an image, unless it holds more objects."""


def match(
    boxes: Floats, objects: Floats, ignored: Floats, threshold: float, crowd: Any = True
) -> Integers:
    """For boxes of one class, best first: the object that each claims, `FALSE_ALARM` or `IGNORED`.

    A `crowd` region excuses any number of boxes that lie in it. Any other ignored region excuses
    the boxes that match it as an object would.
    """
    overlaps = iou(boxes[:, None], objects)
    pairs = boxes[:, None], ignored
    excused = (np.where(crowd, covered(*pairs), iou(*pairs)) >= threshold).any(1)
    claims = np.where(excused, IGNORED, FALSE_ALARM)
    for row in np.flatnonzero((overlaps >= threshold).any(1)):
        # Of equal overlaps COCO takes the last.
        best = len(objects) - 1 - overlaps[row, ::-1].argmax()
        if overlaps[row, best] >= threshold:
            claims[row], overlaps[:, best] = best, -1
    return claims


def evaluate(
    found: Sequence[Detections],
    boxes: Sequence[ArrayLike],
    labels: Sequence[Sequence[Any]] | None = None,
    *,
    ignore: Sequence[ArrayLike] | None = None,
    ignore_labels: Sequence[Sequence[Any]] | None = None,
    crowd: Sequence[ArrayLike] | None = None,
    iou: float = 0.5,
    threshold: float = 0.5,
    aspect: float | None = None,
) -> Evaluation:
    """Score each image's detections against its boxes. Without `labels`, classes do not count.

    `ignore` gives regions that excuse detections: of their own class, if `ignore_labels` is given.
    They are crowds, unless `crowd` says otherwise. `aspect` first sets every box's width to that
    share of its height, as benchmarks of pedestrians do with 0.41.
    """
    iou, threshold = as_real(iou, "iou", 1e-6, 1), as_real(threshold, "threshold", 0, 1)
    for name, given in {"boxes": boxes, "labels": labels, "ignore": ignore}.items():
        if given is not None and len(given) != len(found):
            raise ValueError(f"{len(found)} results but {len(given)} {name}: give one an image")

    def shaped(corners: ArrayLike, name: str) -> Floats:
        array = as_array(corners, name, (None, 4), np.float64)
        if aspect is None:
            return array
        return around(centres(array), sizes(array)[:, 1:] * (as_real(aspect, "aspect", 0), 1))

    def names(given: Sequence[Sequence[Any]] | None, index: int, count: int) -> NDArray[np.str_]:
        listed = np.array(
            ["object"] * count if given is None else list(map(str, given[index])), str
        )
        if len(listed) != count:
            raise ValueError(
                f"image {index} has {count} boxes but {len(listed)} labels: give one each"
            )
        return listed

    rows: dict[str, list[tuple[Floats, NDArray[np.bool_], int]]] = {}
    false_alarms, misses = [], []
    for index, detections in enumerate(found):
        detections = detections[np.argsort(-detections.confidence, kind="stable")]
        guesses, objects = shaped(detections.xyxy, "xyxy"), shaped(boxes[index], f"boxes[{index}]")
        regions = shaped([] if ignore is None else ignore[index], f"ignore[{index}]")
        crowds = np.ones(len(regions), bool) if crowd is None else np.asarray(crowd[index], bool)
        true_names = names(labels, index, len(objects))
        guessed = names(None, index, len(guesses)) if labels is None else detections.class_name
        for name in np.union1d(true_names, guessed).tolist():
            own = objects[true_names == name]
            mine = np.flatnonzero(guessed == name)[
                : MOST_A_CLASS * (1 if len(own) <= MOST_A_CLASS else len(own))
            ]
            excusing = np.ones(len(regions), bool)
            if ignore_labels is not None and labels is not None:
                excusing = names(ignore_labels, index, len(regions)) == name
            claims = match(guesses[mine], own, regions[excusing], iou, crowds[excusing])
            confidence, counted = detections.confidence[mine], claims != IGNORED
            rows.setdefault(name, []).append((confidence[counted], claims[counted] >= 0, len(own)))

            noticed = np.full(len(own), -1.0)
            noticed[claims[claims >= 0]] = confidence[claims >= 0]
            for row in np.flatnonzero(noticed < threshold):
                misses.append(
                    Mistake(index, tuple(own[row].tolist()), name, max(noticed[row], 0.0))
                )
            for row in np.flatnonzero((claims == FALSE_ALARM) & (confidence >= threshold)):
                box = tuple(guesses[mine[row]].tolist())
                false_alarms.append(Mistake(index, box, name, float(confidence[row])))
    curves = {name: _curve(rows[name], len(found)) for name in sorted(rows)}
    false_alarms.sort(key=lambda mistake: -mistake.confidence)
    misses.sort(key=lambda mistake: mistake.confidence)
    return Evaluation(curves, threshold, false_alarms, misses)


def _curve(rows: list[tuple[Floats, NDArray[np.bool_], int]], images: int) -> Curve:
    confidence, correct = np.concatenate([r[0] for r in rows]), np.concatenate([r[1] for r in rows])
    order = np.argsort(-confidence, kind="stable")
    return Curve(confidence[order], correct[order], sum(row[2] for row in rows), images)


def evaluate_on(
    found: Sequence[Detections],
    data: "LabelledImages",
    iou: float,
    threshold: float,
    aspect: float | None = None,
) -> Evaluation:
    """`evaluate`, with everything that a reader of label files gives."""
    return evaluate(
        found,
        data.boxes,
        data.labels,
        ignore=data.ignore,
        ignore_labels=data.ignore_labels,
        crowd=data.crowd,
        iou=iou,
        threshold=threshold,
        aspect=aspect,
    )


def named_as(
    found: list[Detections], classes: list[Any], data: "LabelledImages"
) -> list[Detections]:
    """A detector's results under the labels' names, which may differ if each side has one class."""
    used = {name for names in data.labels for name in names}
    if len(classes) == len(used) == 1:
        return [replace(one, class_name=np.full(len(one), min(used))) for one in found]
    if used and used.isdisjoint(map(str, classes)):
        raise ValueError(
            f"the detector knows {classes}, but the labels are {sorted(used)}: use the same names"
        )
    return found
