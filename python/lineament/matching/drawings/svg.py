"""What a viewer shows of an SVG file. svgelements parses it, but also lists much that is unseen."""

import io
import re
from collections.abc import Iterator
from typing import Any
from xml.etree import ElementTree
from xml.etree.ElementTree import Element

import numpy as np
import svgelements

from lineament.matching.segments import Floats, apply_transform

_ALONG_A_CURVE = np.linspace(0, 1, 65)[1:]
_TRANSPARENT = re.compile(r"(^|;)\s*opacity\s*:\s*0(\.0*)?\s*(;|$)")
_ABSOLUTE_LENGTH = re.compile(r"\s*[0-9.e+]+(px|pt|pc|mm|cm|in)?\s*")


def outlines(content: bytes, most_elements: int) -> list[Floats]:
    """The (n, 2) polylines of the painted shapes."""
    root = ElementTree.fromstring(content)
    if _unfolds_past(root, most_elements):
        raise ValueError(f"it is over the limit of {most_elements:,} elements")
    _put_away_unseen(root)
    is_sized = all(_ABSOLUTE_LENGTH.fullmatch(root.get(side, "")) for side in ("width", "height"))
    if not is_sized:
        # The size is left to the page that shows it, so the view box's units serve.
        root.attrib.update(width="100%", height="100%")
    text = io.BytesIO(ElementTree.tostring(root))
    page = svgelements.SVG.parse(text, reify=False, on_error="raise")
    size = np.array([page.width, page.height], float)

    shapes = [e for e in page.elements() if isinstance(e, svgelements.Shape) and _is_painted(e)]
    if len(shapes) > 1 and _is_backdrop(shapes[0], shapes[1:], size):
        del shapes[0]
    lines = [line for shape in shapes for line in _polylines(shape)]
    if is_sized or page.viewbox is not None:
        # Editors keep spare parts beside the page.
        return [x for x in lines if not ((x.max(axis=0) < -1) | (x.min(axis=0) > size + 1)).any()]
    return lines


def _unfolds_past(root: Element, limit: int) -> bool:
    """Copies of copies can make a small file unfold into billions of elements."""
    by_name = {f"#{element.get('id')}": element for element in root.iter() if element.get("id")}
    unfolded = [root]
    for element in unfolded:
        unfolded += element
        if element.tag.endswith("use"):
            links = (value for key, value in element.items() if key.endswith("href"))
            unfolded += (by_name[link] for link in links if link in by_name)
        if len(unfolded) > limit:
            return True
    return False


def _put_away_unseen(root: Element) -> None:
    """Move into <defs> what viewers draw only on request or never."""
    for parent in list(root.iter()):
        for place, child in enumerate(parent):
            namespace, brace, tag = child.tag.rpartition("}")
            if tag == "path":
                child.attrib.setdefault("d", "")
            opacity = f"opacity:{child.get('opacity')};{child.get('style')}"
            if tag in ("marker", "mask", "symbol") or _TRANSPARENT.search(opacity):
                parent[place] = Element(f"{namespace}{brace}defs")
                parent[place].append(child)


def _shows(paint: Any) -> bool:
    return paint is not None and bool(paint.alpha)


def _is_white(paint: Any) -> bool:
    return _shows(paint) and min(paint.red, paint.green, paint.blue) >= 230


def _is_painted(shape: Any) -> bool:
    is_hidden = shape.values.get("visibility") in ("hidden", "collapse")
    is_clear = shape.values.get("opacity") in ("0", "0.0")
    return (_shows(shape.fill) or _shows(shape.stroke)) and not is_hidden and not is_clear


def _is_backdrop(shape: Any, above: list[Any], page: Floats) -> bool:
    """Whether it is a rectangle behind the drawing, and not a plate that the page was cut to."""
    has_rim = _shows(shape.stroke) and shape.stroke != shape.fill
    has_holes = not _is_white(shape.fill) and all(_is_white(other.fill) for other in above)
    lines = list(_polylines(shape))
    if has_rim or has_holes or len(lines) != 1:
        return False
    low, high = lines[0].min(axis=0), lines[0].max(axis=0)
    on_corners = (np.isclose(lines[0], low) | np.isclose(lines[0], high)).all()
    # Sorted, because svgelements exchanges a rectangle's sides when both are percentages.
    fills_page = (np.sort(high - low) >= 0.995 * np.sort(page)).all()
    return bool(on_corners and len(lines[0]) > 4 and fills_page)


def _polylines(shape: Any) -> Iterator[Floats]:
    # The points are moved here, since svgelements bends the arcs that it shears or stretches.
    matrix = shape.transform
    transform = np.array([[matrix.a, matrix.c, matrix.e], [matrix.b, matrix.d, matrix.f]], float)
    for part in svgelements.Path(*shape.segments(transformed=False)).as_subpaths():
        pieces = [piece for piece in part if not isinstance(piece, svgelements.Move)]
        if not pieces:
            continue
        stretches = [[(pieces[0].start.x, pieces[0].start.y)]]
        for piece in pieces:
            is_curve = isinstance(piece, svgelements.Curve)
            stretches.append(
                piece.npoint(_ALONG_A_CURVE) if is_curve else [(piece.end.x, piece.end.y)]
            )
        points = np.concatenate(stretches, dtype=float)
        # A fill closes an open path.
        if _shows(shape.fill) and len(points) > 2 and (points[0] != points[-1]).any():
            points = np.vstack([points, points[:1]])
        yield apply_transform(transform, points)
