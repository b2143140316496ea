"""Scoring detections against labelled boxes, by COCO's rules of matching."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from lineament._checks import as_array, as_real
from lineament.detect.evaluation import Curve, Evaluation, Mistake
from lineament.detect.geometry import Floats, Integers, around, centres, covered, iou, sizes
from lineament.detect.labels import as_labels, one_an_image
from lineament.detect.results import Detections

if TYPE_CHECKING:
    from lineament.datasets.labelled import LabelledImages

FALSE_ALARM, IGNORED = -1, -2
"""What `match` gives a detection in place of an object's index."""
ANY_CLASS = -1
MOST_A_CLASS = 100
"""COCO scores this many detections of a class in an image, unless it holds more objects."""
_PAIRS_AT_ONCE = 100_000


@dataclass(frozen=True)
class Boxes:
    """The boxes of many images, as parallel arrays."""

    corners: Floats
    images: Integers
    classes: Integers

    @classmethod
    def of(cls, corners: Sequence[Floats], classes: ArrayLike) -> "Boxes":
        """From each image's boxes, and the classes of them all or one class for all."""
        images = np.arange(len(corners)).repeat([len(own) for own in corners])
        joined = np.concatenate([np.zeros((0, 4)), *corners])
        return cls(joined, images, np.broadcast_to(np.asarray(classes, np.intp), len(joined)))

    @property
    def groups(self) -> Integers:
        """A number for each pair of image and class, in that order."""
        return (self.images.astype(np.int64) << 32) + self.classes

    def __getitem__(self, rows: Integers) -> "Boxes":
        return Boxes(self.corners[rows], self.images[rows], self.classes[rows])


def match(
    guesses: Boxes, objects: Boxes, regions: Boxes, crowds: NDArray[np.bool_], threshold: float
) -> Integers:
    """For guesses, best first: the object that each claims, `FALSE_ALARM` or `IGNORED`.

    A region that is a crowd excuses any number of guesses that lie in it. Any other excuses the
    guesses that match it as an object would.
    """
    claims = np.full(len(guesses.corners), FALSE_ALARM)
    for guess, region in _pairs(guesses.images, regions.images):
        pair, classes = (guesses.corners[guess], regions.corners[region]), regions.classes[region]
        inside = np.where(crowds[region], covered(*pair), iou(*pair)) >= threshold
        applies = (classes == ANY_CLASS) | (classes == guesses.classes[guess])
        claims[guess[inside & applies]] = IGNORED

    claimed: dict[int, int] = {}
    for guess, target in _pairs(guesses.groups, objects.groups):
        overlaps = iou(guesses.corners[guess], objects.corners[target])
        close = np.flatnonzero(overlaps >= threshold)
        # Each guess takes the free object that it overlaps most; of equals, COCO takes the last.
        order = close[np.lexsort((-target[close], -overlaps[close], guess[close]))]
        served = -1
        for row, wanted in zip(guess[order].tolist(), target[order].tolist(), strict=True):
            if row != served and wanted not in claimed:
                claimed[wanted] = served = row
    claims[list(claimed.values())] = list(claimed)
    return claims


def _pairs(first: Integers, second: Integers) -> Iterator[tuple[Integers, Integers]]:
    """The indices of all pairs of equal keys, in the order of `first`, a part of it at a time."""
    order = np.argsort(second, kind="stable")
    starts, ends = (np.searchsorted(second[order], first, side) for side in ("left", "right"))
    counts = ends - starts
    cuts = np.flatnonzero(np.diff(counts.cumsum() // _PAIRS_AT_ONCE)) + 1
    for rows in np.split(np.arange(len(first)), cuts):
        own = counts[rows]
        yield (
            rows.repeat(own),
            order[np.arange(own.sum()) + (ends[rows] - own.cumsum()).repeat(own)],
        )


def evaluate(
    found: Iterable[Detections],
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
    found = list(found)
    boxes = one_an_image(boxes, len(found), "boxes")
    labels = one_an_image(labels, len(found), "labels")
    ignore = one_an_image(ignore, len(found), "ignore")
    ignore_labels = one_an_image(ignore_labels, len(found), "ignore_labels")
    crowd = one_an_image(crowd, len(found), "crowd")
    numbers: dict[str, int] = {}

    def numbered(names: Sequence[Any] | None, corners: list[Floats]) -> list[int]:
        listed = (as_labels(names, index, len(own)) for index, own in enumerate(corners))
        return [numbers.setdefault(str(name), len(numbers)) for own in listed for name in own]

    corners = _shaped(boxes, "boxes", aspect)
    objects = Boxes.of(corners, numbered(labels, corners))
    corners = _shaped([one.xyxy for one in found], "found", aspect)
    guessed = None if labels is None else [one.class_name.tolist() for one in found]
    guesses = Boxes.of(corners, numbered(guessed, corners))
    scored = dict(numbers)
    corners = _shaped([] if ignore is None else ignore, "ignore", aspect)
    by_class = labels is not None and ignore_labels is not None
    regions = Boxes.of(corners, numbered(ignore_labels, corners) if by_class else ANY_CLASS)
    crowds = np.ones(len(regions.corners), bool)
    if crowd is not None:
        flags = np.concatenate([np.zeros(0), *crowd])
        crowds = as_array(flags, "crowd, over all images,", crowds.shape, np.bool_)

    confidence = np.concatenate([np.zeros(0, np.float32), *(one.confidence for one in found)])
    rows = _best_of_each_group(guesses.groups, confidence, objects.groups)
    guesses, confidence = guesses[rows], confidence[rows]
    claims = match(guesses, objects, regions, crowds, iou)

    curves = {}
    for name, number in sorted(scored.items()):
        own = (guesses.classes == number) & (claims != IGNORED)
        count = int(np.count_nonzero(objects.classes == number))
        curves[name] = Curve(confidence[own], claims[own] >= 0, count, len(found))
    names, sure = list(numbers), confidence >= threshold
    noticed = np.zeros(len(objects.corners))
    noticed[claims[claims >= 0]] = confidence[claims >= 0]
    missed = np.delete(np.arange(len(noticed)), claims[(claims >= 0) & sure])
    missed = missed[np.argsort(noticed[missed], kind="stable")]
    alarms = np.flatnonzero((claims == FALSE_ALARM) & sure)
    return Evaluation(
        curves,
        threshold,
        _mistakes(guesses[alarms], confidence[alarms], names),
        _mistakes(objects[missed], noticed[missed], names),
    )


def _shaped(boxes: Sequence[ArrayLike], name: str, aspect: float | None) -> list[Floats]:
    arrays: list[Floats] = [
        as_array(own, f"{name}[{index}]", (None, 4), np.float64) for index, own in enumerate(boxes)
    ]
    if aspect is None:
        return arrays
    proportions = as_real(aspect, "aspect", 0), 1
    return [around(centres(own), sizes(own)[:, 1:] * proportions) for own in arrays]


def _best_of_each_group(groups: Integers, confidence: Floats, object_groups: Integers) -> Integers:
    """The guesses that count, most confident first."""
    order = np.lexsort((-confidence, groups))
    keys, object_keys = groups[order], np.sort(object_groups)
    ranks = np.arange(len(keys)) - np.searchsorted(keys, keys)
    objects = np.searchsorted(object_keys, keys, "right") - np.searchsorted(object_keys, keys)
    kept = order[ranks < MOST_A_CLASS * np.where(objects > MOST_A_CLASS, objects, 1)]
    return kept[np.argsort(-confidence[kept], kind="stable")]


def _mistakes(boxes: Boxes, confidence: Floats, names: list[str]) -> list[Mistake]:
    corners, labels = map(tuple, boxes.corners.tolist()), [names[k] for k in boxes.classes.tolist()]
    return list(map(Mistake, boxes.images.tolist(), corners, labels, confidence.tolist()))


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
