"""The outlines in SVG and DXF files, as few segments."""

from importlib import import_module
from itertools import pairwise
from pathlib import Path

import numpy as np

from lineament._checks import as_real, import_extra
from lineament._files import PathLike
from lineament.matching.segments import Floats, as_segments, polyline_segments

_LIBRARIES = {".dxf": "ezdxf", ".svg": "svgelements"}
DRAWING_SUFFIXES = frozenset(_LIBRARIES)
MOST_ELEMENTS = 50_000
# How far a chord may stray from its curve, as a share of the drawing's size.
_SAGITTA = 1e-3


def read_drawing(path: PathLike, width: float | None = None) -> Floats:
    """A drawing's visible outlines as (n, 4) segments with y down, scaled to `width` if given."""
    if width is not None and as_real(width, "width") <= 0:
        raise ValueError(f"width must be above zero, not {width}")
    lines = _read_lines(path)
    points = np.vstack([np.empty((0, 2)), *lines])
    if not np.abs(points).max(initial=0) < 1e100:
        raise ValueError(f"{path} has coordinates that are huge or no numbers: export it again")
    span = np.ptp(points, axis=0) if len(points) else np.zeros(2)
    sides = polyline_segments((_simplified(line, _SAGITTA * span.max()) for line in lines), False)
    if len(sides) < 2 or span.min() <= 1e-9 * span.max():
        raise ValueError(
            f"{path} has no visible outline: turn its text, images and hatching into paths, which "
            "in a DXF must lie in the xy plane of the model space"
        )
    return as_segments(sides if width is None else sides * width / span[0], str(path))


def _read_lines(path: PathLike) -> list[Floats]:
    suffix = Path(path).suffix.lower()
    if suffix not in DRAWING_SUFFIXES:
        raise ValueError(f"{path} is not a drawing: give a file ending in .svg or .dxf")
    import_extra(_LIBRARIES[suffix], "drawings")
    reader, content = import_module(__name__ + suffix), Path(path).read_bytes()
    try:
        with np.errstate(all="ignore"):
            return reader.outlines(content, MOST_ELEMENTS)
    except Exception as error:  # a damaged file makes these libraries raise all kinds
        cause = str(error) or type(error).__name__
        raise ValueError(
            f"cannot read {path} as {suffix[1:].upper()} ({cause}): export it again"
        ) from error


def _simplified(line: Floats, tolerance: float) -> Floats:
    """Douglas and Peucker's subset of a polyline's points."""
    if len(line) <= 2:
        return line
    points = np.ascontiguousarray(line).view(complex)[:, 0]
    # A long side keeps its own ends, or it would tilt towards the curve that it runs into.
    long = np.flatnonzero(np.abs(np.diff(points)) > 50 * tolerance)
    keep = {0, len(line) - 1, *long.tolist(), *(long + 1).tolist()}
    pending = list(pairwise(sorted(keep)))
    while pending:
        first, last = pending.pop()
        offsets, chord = points[first:last] - points[first], points[last] - points[first]
        along = (offsets / chord).real.clip(0, 1) if abs(chord) > tolerance else 0
        distances = np.abs(offsets - along * chord)
        if distances.max() > tolerance:
            corner = first + int(distances.argmax())
            keep.add(corner)
            pending += [(first, corner), (corner, last)]
    return line[sorted(keep)]
