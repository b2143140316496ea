"""The settings of a search, checked."""

import math
import numbers
from dataclasses import dataclass
from typing import TypeAlias

import numpy as np

from lineament._checks import as_array, as_integer, as_real, one_of

Span: TypeAlias = "float | tuple[float, float]"

METHODS = ("edges", "arg")
ANY_ANGLE = (-180.0, 180.0)
USUAL_SCALES = (0.8, 1.25)
_WIDEST_SCALES = 1000
_ALL = 2**31 - 1


@dataclass(frozen=True)
class Settings:
    """A search as the kernels take it."""

    by_graph: bool
    radians: tuple[float, float]
    """From the x axis towards the y axis, which is clockwise as an image is seen."""
    scales: tuple[float, float]
    min_score: float | None
    mirror: bool
    max_matches: int
    seconds: float | None


def as_settings(
    angle: Span,
    scale: Span,
    min_score: float | None,
    method: str,
    mirror: bool,
    max_matches: int | None,
    time_limit: float | None,
) -> Settings:
    """The arguments of `ShapeModel.find`, checked."""
    (least, most), scales = as_span(angle, "angle"), as_span(scale, "scale")
    if not 0 < scales[1] <= _WIDEST_SCALES * scales[0]:
        raise ValueError(
            f"scale must be above zero and span at most a factor of {_WIDEST_SCALES:,}, not {scale}"
        )
    return Settings(
        one_of(method, "method", METHODS) == "arg",
        (-math.radians(most), -math.radians(least)),
        scales,
        None if min_score is None else as_real(min_score, "min_score", 0, 1),
        bool(mirror),
        _ALL if max_matches is None else as_integer(max_matches, "max_matches", 1),
        None if time_limit is None else as_real(time_limit, "time_limit", 0),
    )


def as_span(span: Span, name: str) -> tuple[float, float]:
    """A least and a greatest value. One number stands for both."""
    if isinstance(span, numbers.Real):
        span = (span, span)
    low, high = as_array(span, name, (2,), np.float64).tolist()
    if not -1e9 <= low <= high <= 1e9:
        raise ValueError(f"{name} must be (least, greatest), within ±10⁹, not {span}")
    return low, high
