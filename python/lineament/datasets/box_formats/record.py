"""What a label file says of one image."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path


@dataclass(frozen=True)
class Box:
    """One labelled box."""

    corners: tuple[float, float, float, float]
    label: str
    ignored: bool = False
    crowd: bool = False


@dataclass(frozen=True)
class Record:
    """One image's labels."""

    source: Path
    file_name: str
    """The image as the label file names it; it may be wrong or empty where stems pair them."""
    boxes: list[Box]
    size: tuple[float, float] | None = None
    """The width and height that the labels were drawn on, if the file says."""
    image_id: int | str | None = None


@dataclass
class Labels:
    """Everything that the files of one format say."""

    records: list[Record] = field(default_factory=list)
    class_ids: dict[str, int] = field(default_factory=dict)
    """The classes that the files declare, with boxes or without."""


def number(value: object, what: str, source: object) -> float:
    """A finite number. No coordinate has a thousands separator, so a comma is a decimal point."""
    try:
        parsed = float(str(value).replace(",", "."))
    except ValueError:
        parsed = math.nan
    if not math.isfinite(parsed):
        found = "missing" if value is None else f"{value!r}, not a number"
        raise ValueError(f"{source}: {what} is {found}: correct the label")
    return parsed


def bounds(xs: Sequence[float], ys: Sequence[float]) -> tuple[float, float, float, float]:
    """The box around points. It also puts right a box that was dragged upwards or leftwards."""
    return min(xs), min(ys), max(xs), max(ys)


def stated_size(width: object, height: object, source: Path) -> tuple[float, float] | None:
    """The size that a label file states. Tools that could not read the image write 0 or nothing."""
    size = number(width or 0, "the width", source), number(height or 0, "the height", source)
    return size if min(size) > 0 else None
