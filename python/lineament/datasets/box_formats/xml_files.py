"""Pascal VOC, dlib's imglab and CVAT's own XML, told apart by their root element."""

import math
from pathlib import Path
from xml.etree import ElementTree
from xml.etree.ElementTree import Element

from lineament.datasets.box_formats.record import (
    Box,
    Corners,
    Labels,
    Record,
    around,
    between,
    class_name,
    numbers,
    stated_size,
)

_UNNAMED = "object"


def read_xml(path: Path, found: dict[str, Labels]) -> None:
    """Add the file's labels to `found`, under its format. Other XML files add nothing."""
    try:
        root = ElementTree.fromstring(path.read_bytes().lstrip(b" \t\r\n"))
    except (ElementTree.ParseError, LookupError, ValueError) as error:
        raise ValueError(f"{path} is not valid XML ({error}): export it again as UTF-8") from error
    if root.tag.startswith("{"):
        for element in root.iter():
            element.tag = element.tag.rpartition("}")[2]
    if root.tag == "annotation":
        found.setdefault("voc", Labels()).records.append(_voc(root, path))
    elif root.tag == "dataset":
        records = [_imglab(image, path) for image in root.iterfind("images/image")]
        found.setdefault("imglab", Labels()).records.extend(records)
    elif root.tag == "annotations":
        if root.find("track") is not None:
            raise ValueError(f'{path} holds tracks: export it again as "CVAT for images"')
        records = [_cvat(image, path) for image in root.findall("image")]
        found.setdefault("cvat", Labels()).records.extend(records)


def _voc(root: Element, path: Path) -> Record:
    boxes = []
    # Direct children only: a person's head and hands are nested, with names and boxes of their own.
    for place, item in enumerate(root.findall("object"), 1):
        box = item.find("bndbox")
        if box is None:
            raise ValueError(f"{path}: object {place} has no bndbox: export upright boxes")
        sides = [box.findtext(side) for side in ("xmin", "ymin", "xmax", "ymax")]
        corners = between(*numbers(sides, f"the bndbox of object {place}", path))
        name, difficult = _name(item.findtext("name")), _is_set(item.findtext("difficult"))
        boxes.append(Box(corners, name, difficult))
    width, height = (root.findtext(f"size/{side}", "").strip() for side in ("width", "height"))
    size = stated_size(width, height, path)
    return Record(path, root.findtext("filename", "").strip(), boxes, size)


def _imglab(image: Element, path: Path) -> Record:
    name = image.get("file", "").strip()
    boxes = []
    for item in image.findall("box"):
        x, y, width, height = _attributes(item, "left top width height", name, path)
        ignored = _is_set(item.get("ignore")) or _is_set(item.get("difficult"))
        corners = between(x, y, x + width, y + height)
        boxes.append(Box(corners, _name(item.findtext("label")), ignored))
    return Record(path, name, boxes, stated_size(image.get("width"), image.get("height"), path))


def _cvat(image: Element, path: Path) -> Record:
    name = image.get("name", "").strip()
    boxes = [
        Box(_cvat_corners(shape, name, path), _name(shape.get("label")))
        for shape in image
        if shape.tag in ("box", "ellipse", "mask", "polygon")
    ]
    size = stated_size(image.get("width"), image.get("height"), path)
    return Record(path, name, boxes, size, split=image.get("subset"))


def _cvat_corners(shape: Element, name: str, path: Path) -> Corners:
    """The upright box around a shape."""
    if shape.tag == "polygon":
        points = shape.get("points", "").replace(";", ",").split(",")
        if len(points) % 2:
            raise ValueError(f"{path}: a polygon in {name} is not x,y;x,y...: correct the label")
        return around(numbers(points, f"a polygon in {name}", path))
    if shape.tag == "mask":
        x, y, width, height = _attributes(shape, "left top width height", name, path)
        return between(x, y, x + width, y + height)
    (degrees,) = numbers([shape.get("rotation") or 0], f"a rotation in {name}", path)
    cos, sin = abs(math.cos(math.radians(degrees))), abs(math.sin(math.radians(degrees)))
    if shape.tag == "ellipse":
        x, y, a, b = _attributes(shape, "cx cy rx ry", name, path)
        across, down = math.hypot(a * cos, b * sin), math.hypot(a * sin, b * cos)
    else:
        x1, y1, x2, y2 = between(*_attributes(shape, "xtl ytl xbr ybr", name, path))
        if not degrees:
            return x1, y1, x2, y2
        x, y, a, b = (x1 + x2) / 2, (y1 + y2) / 2, (x2 - x1) / 2, (y2 - y1) / 2
        across, down = a * cos + b * sin, a * sin + b * cos
    return x - across, y - down, x + across, y + down


def _attributes(shape: Element, keys: str, name: str, path: Path) -> list[float]:
    return numbers([shape.get(key) for key in keys.split()], f"a {shape.tag} in {name}", path)


def _name(text: str | None) -> str:
    return class_name(text) or _UNNAMED


def _is_set(text: str | None) -> bool:
    return (text or "").strip().lower() in ("1", "1.0", "true", "yes")
