"""The solid lines in a DXF file's model space, through ezdxf."""

import io
import math
from collections.abc import Iterable, Iterator
from itertools import islice
from typing import Any

import ezdxf
import ezdxf.path
import numpy as np
from ezdxf.document import Drawing
from ezdxf.lldxf.tagger import binary_tags_loader

from lineament.matching.segments import Floats

# Dimensions, text and hatching describe the part and are not on it.
_OUTLINES = {"ARC", "CIRCLE", "ELLIPSE", "LINE", "LWPOLYLINE", "POLYLINE", "SOLID", "SPLINE"}
# How far a chord may stray from its curve, as a share of the drawing's size.
_SAGITTA = 2.5e-4


def outlines(content: bytes, most_elements: int) -> list[Floats]:
    """The (n, 2) polylines, with y down."""
    entities = list(islice(_unfolded(_parse(content).modelspace()), most_elements + 1))
    if len(entities) > most_elements:
        raise ValueError(f"it is over the limit of {most_elements:,} elements")
    paths = [ezdxf.path.make_path(entity) for entity in entities if _is_outline(entity)]
    size = max(ezdxf.path.bbox(paths, fast=True).size.xyz) if paths else 0
    if not math.isfinite(size):
        raise ValueError("it has coordinates that are not numbers")
    lines = [list(path.flattening(_SAGITTA * size, 8)) for path in paths if size]
    return [np.array([(point.x, -point.y) for point in line]) for line in lines if line]


def _parse(content: bytes) -> Any:
    if content.startswith(b"AutoCAD Binary DXF"):
        return Drawing.load(binary_tags_loader(content))
    # Only names depend on the code page, and they need do no more than equal one another.
    text = content.decode("utf-8-sig", "surrogateescape").lstrip()
    return ezdxf.read(io.StringIO("".join(f"{x.strip()}\n" for x in io.StringIO(text, None))))


def _unfolded(entities: Iterable[Any], insert: Any = None) -> Iterator[Any]:
    """The entities, each visible block reference followed by what it places."""
    for entity in entities:
        if insert is not None and entity.dxf.layer == "0":
            entity.dxf.layer = insert.dxf.layer
        if insert is not None and entity.dxf.linetype.upper() == "BYBLOCK":
            entity.dxf.linetype = _line_type(insert)
        yield entity
        if entity.dxftype() == "INSERT" and not _is_hidden(entity):
            placed = entity.multi_insert() if entity.mcount > 1 else entity.virtual_entities()
            yield from _unfolded(placed, entity)


def _is_outline(entity: Any) -> bool:
    """Whether it shows as a solid line. Dashes mark axes, and edges behind the part."""
    if entity.dxftype() not in _OUTLINES or _is_hidden(entity):
        return False
    styles, style = entity.doc.linetypes, _line_type(entity)
    return style not in styles or not styles.get(style).simplified_line_pattern()


def _is_hidden(entity: Any) -> bool:
    layer = _layer(entity)
    return entity.dxf.invisible or (layer is not None and (layer.is_off() or layer.is_frozen()))


def _line_type(entity: Any) -> str:
    layer, own = _layer(entity), entity.dxf.linetype
    return layer.dxf.linetype if layer is not None and own.upper() == "BYLAYER" else own


def _layer(entity: Any) -> Any:
    layers = entity.doc.layers
    return layers.get(entity.dxf.layer) if entity.dxf.layer in layers else None
