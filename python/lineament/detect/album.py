"""The training images: checked once, decoded on demand, and cached within a fixed budget."""

import os
import threading
import warnings
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any, TypeVar

import numpy as np
from numpy.typing import ArrayLike, NDArray

from lineament._batch import map_here
from lineament._checks import as_array
from lineament._images import ImageLike, as_bytes, image_size, require_many
from lineament.detect.cells import Octaves
from lineament.detect.geometry import Floats, Integers, covered, iou, sizes
from lineament.detect.labels import as_labels, checked_classes, one_an_image

Answer = TypeVar("Answer")

CACHE_BYTES = 600_000_000
MOST_IMAGES = 5_000
"""Training draws on this many images at most: more would not be visited in its fixed schedule."""
_SMALLEST_SIDE = 2


@dataclass(frozen=True)
class Page:
    """One image and its labels."""

    read: Callable[[], NDArray[np.uint8]]
    size: tuple[int, int]
    boxes: Floats
    classes: Integers
    ignore: Floats

    def is_ignored(self, boxes: Floats) -> NDArray[np.bool_]:
        """Which boxes lie in, or much like, a region that is neither object nor background."""
        pairs = boxes[:, None], self.ignore
        return np.any((covered(*pairs) > 0.5) | (iou(*pairs) > 0.3), axis=1)


class Album:
    """Pages, and their pixels as the kernels take them."""

    def __init__(self, pages: list[Page], finest: float) -> None:
        self.pages = pages
        self.saw_colour = False
        self._finest = finest
        self._cache: dict[int, Octaves] = {}
        self._bytes = np.zeros(len(pages))
        self._lock = threading.Lock()

    def image(self, index: int) -> Octaves:
        """The pixels of one page."""
        if index in self._cache:
            return self._cache[index]
        pixels = self.pages[index].read()
        image = Octaves(pixels, self._finest)
        with self._lock:
            self.saw_colour = self.saw_colour or bool(np.ptp(pixels[::8, ::8], axis=2).any())
            self._bytes[index] = image.nbytes
            if self._bytes[list(self._cache)].sum() + image.nbytes <= CACHE_BYTES:
                self._cache[index] = image
        return image

    def map(
        self, work: Callable[[int, Octaves], Answer], indices: Iterable[int], description: str
    ) -> Iterable[Answer]:
        """`work(index, image)` for these pages, in order."""
        return map_here(lambda index: work(index, self.image(index)), list(indices), description)

    def shelves(self, indices: Integers) -> list[Integers]:
        """Pages that have been read, cut into as few groups as each fit the cache."""
        count = int(self._bytes[indices].sum() // CACHE_BYTES) + 1
        return np.array_split(indices, min(count, len(indices)))

    def hold(self, indices: Integers) -> dict[int, Octaves]:
        """The pixels of these pages, which replace all others in the cache."""
        self._cache = {index: self._cache[index] for index in indices if index in self._cache}
        return dict(self.map(lambda index, image: (index, image), indices, "Reading"))


def read_pages(
    images: Sequence[ImageLike],
    boxes: Sequence[ArrayLike],
    labels: Sequence[Sequence[Any]] | None,
    ignore: Sequence[ArrayLike] | None,
) -> tuple[list[Page], list[Any]]:
    """Checked pages, and the sorted labels that their class numbers stand for."""
    require_many(images)
    boxes = one_an_image(boxes, len(images), "boxes")
    labels = one_an_image(labels, len(images), "labels")
    ignore = one_an_image(ignore, len(images), "ignore")
    rows, skipped = [], []
    for index, image in enumerate(images):
        is_path = isinstance(image, (str, os.PathLike))
        name = str(image) if is_path else f"images[{index}]"
        size = image_size(name) if is_path else as_bytes(image, name).shape[1::-1]
        corners = as_array(boxes[index], f"boxes[{index}]", (None, 4), np.float64)
        names = as_labels(labels, index, len(corners))
        regions = as_array(
            [] if ignore is None else ignore[index], f"ignore[{index}]", (None, 4), np.float64
        )
        inside = corners.clip(0, size * 2)
        usable = sizes(inside).min(1) >= _SMALLEST_SIDE
        skipped += [f"{name} box {number}" for number in np.flatnonzero(~usable)]
        names = [label for label, kept in zip(names, usable, strict=True) if kept]
        if min(size) > 0:
            rows.append(
                (partial(as_bytes, image, name), (size[0], size[1]), inside[usable], names, regions)
            )
    if skipped:
        warnings.warn(
            f"skipped {len(skipped)} of the boxes, with under {_SMALLEST_SIDE} pixels a side in "
            f"their image (boxes are x1, y1, x2, y2 in pixels): {', '.join(skipped[:10])}"
            + (", ..." if len(skipped) > 10 else ""),
            stacklevel=3,
        )
    used = {label for row in rows for label in row[3]}
    if not used:
        raise ValueError("there is no usable box to learn from: give x1, y1, x2, y2 in pixels")
    classes = sorted(checked_classes(used))
    number = {label: index for index, label in enumerate(classes)}
    pages = [
        Page(read, size, corners, np.array([number[n] for n in names], np.intp), regions)
        for read, size, corners, names, regions in rows
    ]
    return pages, classes


def split(pages: list[Page], random: np.random.Generator) -> tuple[Integers, Integers]:
    """Shuffled pages to learn from first, and about one in seven to hold out."""
    totals = np.bincount(np.concatenate([page.classes for page in pages]))
    # When there are too many pages, those with rare classes are the likeliest to stay.
    commonness = [totals[page.classes].min(initial=totals.max()) for page in pages]
    chosen = np.argsort(random.exponential(commonness))[:MOST_IMAGES]
    order = random.permutation(chosen)
    totals = np.bincount(np.concatenate([pages[index].classes for index in order]))
    held: list[int] = []
    taken = np.zeros_like(totals)
    for index in order:
        counts = np.bincount(pages[index].classes, minlength=len(totals))
        wanted = len(held) < min(len(order) / 7, 200) and (held or counts.any())
        if wanted and (3 * (taken + counts) <= totals).all():
            held.append(index)
            taken += counts
    return order[~np.isin(order, held)], np.array(held, np.intp)
