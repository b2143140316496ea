"""The labels that callers give with their boxes: names or whole numbers."""

from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np

MOST_CLASSES = 200


def one_an_image(entries: Iterable[Any] | None, count: int, name: str) -> Any:
    """A list of one entry for each of `count` images, or None for None.

    A shuffled pandas column is indexed by its old positions, so only its order can be trusted.
    """
    listed = None if entries is None else list(entries)
    if listed is not None and len(listed) != count:
        raise ValueError(f"{count} images but {len(listed)} {name}: give one entry an image")
    return listed


def as_labels(labels: Sequence[Any] | None, index: int, count: int) -> list[Any]:
    """The plain labels of the `count` boxes of image `index`. Without labels, all are "object"."""
    if labels is None:
        return ["object"] * count
    own = labels[index]
    if isinstance(own, str) or not isinstance(own, Iterable):
        raise TypeError(f"labels[{index}] must be a list with a label for each box, not {own!r}")
    plain = [label.item() if isinstance(label, np.generic) else label for label in own]
    if len(plain) != count:
        raise ValueError(f"image {index} has {count} boxes but {len(plain)} labels: give one each")
    return [int(x) if isinstance(x, float) and x.is_integer() else x for x in plain]


def checked_classes(classes: Iterable[Any]) -> list[Any]:
    """Classes that `Detections` can hold."""
    listed = list(classes)
    kinds = set(map(type, listed))
    if kinds not in ({str}, {int}) or (int in kinds and max(map(abs, listed)) >= 2**63):
        raise TypeError("labels must be all names or all whole numbers of up to 64 bits")
    if len(listed) > MOST_CLASSES:
        raise ValueError(f"{len(listed)} classes are over the limit of {MOST_CLASSES}: merge some")
    return listed
