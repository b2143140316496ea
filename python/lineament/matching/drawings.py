"""The outlines in SVG and DXF files, through svgelements and ezdxf."""

import io
import math
import re
from collections.abc import Iterable, Iterator
from itertools import islice
from pathlib import Path
from typing import Any
from xml.etree import ElementTree

import numpy as np

from lineament._checks import as_real, import_extra
from lineament._files import PathLike
from lineament.matching.segments import Floats, as_segments, polyline_segments

DRAWING_SUFFIXES = frozenset({".dxf", ".svg"})
MOST_ELEMENTS = 50_000
# How far a chord may stray from its curve, as a share of the drawing's size.
_SAGITTA = 1e-3
_CURVE_SAMPLES = 64
_TRANSPARENT = re.compile(r"(^|;)\s*opacity\s*:\s*0(\.0*)?\s*(;|$)")
_DXF_OUTLINES = {"ARC", "CIRCLE", "ELLIPSE", "LINE", "LWPOLYLINE", "POLYLINE", "SOLID", "SPLINE"}


def read_drawing(path: PathLike, width: float | None = None) -> Floats:
    """A drawing's visible outlines as (n, 4) segments with y down, scaled to `width` if given."""
    suffix = Path(path).suffix.lower()
    if suffix not in DRAWING_SUFFIXES:
        raise ValueError(f"{path} is not a drawing: give a file ending in .svg or .dxf")
    if not Path(path).is_file():
        raise FileNotFoundError(f"{path} is not a file: check the path")
    lines = _read_svg(path) if suffix == ".svg" else _read_dxf(path)
    points = np.vstack([np.empty((0, 2)), *lines])
    if not np.isfinite(points).all():
        raise ValueError(f"{path} has coordinates that are not numbers: export it again")
    span = np.ptp(points, axis=0) if len(points) else np.zeros(2)
    sides = polyline_segments((_simplified(line, _SAGITTA * span.max()) for line in lines), False)
    if len(sides) < 2:
        raise ValueError(f"{path} has no visible outline: turn its text and images into paths")
    if width is not None and as_real(width, "width") <= 0:
        raise ValueError(f"width must be above zero, not {width}")
    return as_segments(sides if width is None else sides * width / (span[0] or span[1]), str(path))


def _read_svg(path: PathLike) -> list[Floats]:
    svg = import_extra("svgelements", "drawings")
    try:
        root = ElementTree.parse(path).getroot()
        _require_few_copies(root)
        _put_away_unseen(root)
        page = svg.SVG.parse(io.BytesIO(ElementTree.tostring(root)), on_error="raise")
        shapes = [e for e in page.elements() if isinstance(e, svg.Shape) and _is_painted(e)]
        if len(shapes) > 1 and isinstance(shapes[0], svg.Rect) and _fills_page(shapes[0], page):
            del shapes[0]
        lines = [line for shape in shapes for line in _svg_lines(shape, svg)]
    except (
        ArithmeticError,
        AttributeError,
        LookupError,
        RecursionError,
        SyntaxError,
        TypeError,
        ValueError,
    ) as error:
        raise ValueError(f"cannot read {path} as SVG ({error}): export it again") from error
    return lines


def _svg_lines(shape: Any, svg: Any) -> Iterator[Floats]:
    for part in svg.Path(shape.segments()).as_subpaths():
        pieces = [piece for piece in part if not isinstance(piece, svg.Move)]
        for piece in pieces:
            if isinstance(piece, svg.Curve):
                yield np.array(piece.npoint(np.linspace(0, 1, _CURVE_SAMPLES + 1)), float)
            else:
                yield np.array([tuple(piece.start), tuple(piece.end)], float)
        # A fill closes an open path.
        if pieces and shape.fill is not None and shape.fill.alpha:
            ends = np.array([tuple(pieces[-1].end), tuple(pieces[0].start)], float)
            is_one_line = len(pieces) == 1 and isinstance(pieces[0], svg.Linear)
            if not is_one_line and not np.allclose(*ends):
                yield ends


def _put_away_unseen(root: ElementTree.Element) -> None:
    """Move into <defs> what viewers draw only on request or never, but svgelements would list."""
    for parent in list(root.iter()):
        for place, child in enumerate(parent):
            namespace, brace, tag = child.tag.rpartition("}")
            opacity = f"opacity:{child.get('opacity')};{child.get('style')}"
            if tag in ("marker", "mask", "symbol") or _TRANSPARENT.search(opacity):
                parent[place] = ElementTree.Element(f"{namespace}{brace}defs")
                parent[place].append(child)


def _fills_page(rectangle: Any, page: Any) -> bool:
    left, top, right, bottom = rectangle.bbox()
    # Sorted, because svgelements exchanges a rectangle's sides when both are percentages.
    sides = np.sort([right - left, bottom - top])
    return bool((sides >= 0.995 * np.sort([page.width, page.height])).all())


def _require_few_copies(root: ElementTree.Element) -> None:
    """Copies of copies can make a small file unfold into billions of elements."""
    by_name = {f"#{element.get('id')}": element for element in root.iter() if element.get("id")}

    def unfolded(element: ElementTree.Element) -> Iterator[ElementTree.Element]:
        yield element
        links = [value for key, value in element.items() if key.endswith("href")]
        copied = [
            by_name[link] for link in links if link in by_name and element.tag.endswith("use")
        ]
        for child in [*element, *copied]:
            yield from unfolded(child)

    _at_most(unfolded(root))


def _at_most(elements: Iterable[Any]) -> list[Any]:
    listed = list(islice(elements, MOST_ELEMENTS + 1))
    if len(listed) > MOST_ELEMENTS:
        raise ValueError(f"it is over the limit of {MOST_ELEMENTS:,} elements")
    return listed


def _is_painted(shape: Any) -> bool:
    is_hidden = shape.values.get("visibility") in ("hidden", "collapse")
    has_paint = any(paint is not None and paint.alpha for paint in (shape.fill, shape.stroke))
    return has_paint and not is_hidden and shape.values.get("opacity") not in ("0", "0.0")


def _read_dxf(path: PathLike) -> list[Floats]:
    ezdxf, paths = import_extra("ezdxf", "drawings"), import_extra("ezdxf.path", "drawings")
    disassemble = import_extra("ezdxf.disassemble", "drawings")
    try:
        document = ezdxf.readfile(path)
        # Dimensions, text and hatching describe the part and are not on it.
        placed = (e for e in document.modelspace() if _is_drawn(e, _DXF_OUTLINES | {"INSERT"}))
        entities = _at_most(disassemble.recursive_decompose(placed))
        outlines = [
            paths.make_path(entity) for entity in entities if _is_drawn(entity, _DXF_OUTLINES)
        ]
        size = max(paths.bbox(outlines).size.xyz) if outlines else 0
        if not math.isfinite(size):
            raise ValueError("it has coordinates that are not numbers")
        lines = [list(outline.flattening(_SAGITTA * size / 4, 8)) for outline in outlines if size]
    except (
        ezdxf.DXFError,
        ArithmeticError,
        LookupError,
        OSError,
        RecursionError,
        StopIteration,
        TypeError,
        ValueError,
    ) as error:
        raise ValueError(f"cannot read {path} as DXF ({error}): export it again") from error
    # A drawing's y points up.
    return [np.array([(point.x, -point.y) for point in line]) for line in lines if line]


def _is_drawn(entity: Any, kinds: set[str]) -> bool:
    """Whether it shows as a solid line. Dashes mark axes, and edges behind the part."""
    if entity.dxftype() not in kinds or entity.dxf.invisible:
        return False
    layers, styles, style = entity.doc.layers, entity.doc.linetypes, entity.dxf.linetype
    if entity.dxf.layer in layers:
        layer = layers.get(entity.dxf.layer)
        if layer.is_off() or layer.is_frozen():
            return False
        style = layer.dxf.linetype if style.upper() == "BYLAYER" else style
    return style not in styles or not styles.get(style).simplified_line_pattern()


def _simplified(line: Floats, tolerance: float) -> Floats:
    """Douglas and Peucker's subset of a polyline's points."""
    if len(line) <= 2:
        return line
    points = np.ascontiguousarray(line).view(complex)[:, 0]
    keep, pending = {0, len(line) - 1}, [(0, len(line) - 1)]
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
