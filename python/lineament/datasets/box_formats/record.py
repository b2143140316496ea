"""What a label file says of one image."""

import math
import unicodedata
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, NamedTuple

Corners = tuple[float, float, float, float]

# Far beyond any coordinate or class number, and small enough that sums and areas stay finite.
_LARGEST = 1e15


class Box(NamedTuple):
    """One labelled box."""

    corners: Corners
    label: str
    ignored: bool = False
    crowd: bool = False


class Record(NamedTuple):
    """One image's labels."""

    source: Path
    file_name: str
    """The image as the label file names it; it may be wrong or empty where stems pair them."""
    boxes: list[Box]
    size: tuple[float, float] | None = None
    """The width and height that the labels were drawn on, if the file says."""
    image_id: int | str | None = None
    split: str | None = None


@dataclass
class Labels:
    """Everything that the files of one format say."""

    records: list[Record] = field(default_factory=list)
    class_ids: dict[str, int] = field(default_factory=dict)
    """The classes that the files declare, with boxes or without."""


def numbers(values: Sequence[Any], what: str, source: object) -> list[float]:
    """Finite numbers. No coordinate has a thousands separator, so a comma is a decimal point."""
    try:
        parsed = list(map(float, values))
        if math.hypot(*parsed) < _LARGEST:
            return parsed
    except (OverflowError, TypeError, ValueError):
        pass
    return [_number(value, what, source) for value in values]


def _number(value: object, what: str, source: object) -> float:
    try:
        parsed = float(str(value).replace(",", "."))
    except ValueError:
        parsed = math.nan
    if not abs(parsed) < _LARGEST:
        found = "lacks a value" if value is None else f"has {value!r}, not a usable number"
        raise ValueError(f"{source}: {what} {found}: correct the label")
    return parsed


def class_name(text: str | None) -> str:
    """A name without the differences that nobody sees, which would split one class in two."""
    return " ".join(unicodedata.normalize("NFC", text or "").replace("\0", "").split())


def between(x1: float, y1: float, x2: float, y2: float) -> Corners:
    """The box with these opposite corners, even if it was dragged upwards or leftwards."""
    if x1 <= x2 and y1 <= y2:
        return x1, y1, x2, y2
    return around([x1, y1, x2, y2])


def around(points: Sequence[float]) -> Corners:
    """The box around the points x, y, x, y..."""
    xs, ys = points[::2], points[1::2]
    return min(xs), min(ys), max(xs), max(ys)


def stated_size(width: object, height: object, source: Path) -> tuple[float, float] | None:
    """The size that a label file states. Tools that could not read the image write 0 or nothing."""
    across, down = numbers([width or 0, height or 0], "the image's size", source)
    return (across, down) if across > 0 and down > 0 else None
