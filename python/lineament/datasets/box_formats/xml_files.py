"""Pascal VOC, dlib's imglab and CVAT's own XML, told apart by their root element."""

from pathlib import Path
from xml.etree import ElementTree
from xml.etree.ElementTree import Element

from lineament.datasets.box_formats.record import Box, Labels, Record, bounds, number, stated_size

_UNNAMED = "object"


def read_xml(path: Path, found: dict[str, Labels]) -> None:
    """Add the file's labels to `found`, under its format. Other XML files add nothing."""
    try:
        root = ElementTree.fromstring(path.read_bytes().lstrip(b" \t\r\n"))
    except (ElementTree.ParseError, LookupError, ValueError) as error:
        raise ValueError(f"{path} is not valid XML ({error}): export it again as UTF-8") from error
    if root.tag == "annotation":
        found.setdefault("voc", Labels()).records.append(_voc(root, path))
    elif root.tag == "dataset":
        records = [_imglab(image, path) for image in root.iterfind("images/image")]
        found.setdefault("imglab", Labels()).records.extend(records)
    elif root.tag == "annotations":
        records = [_cvat(image, path) for image in root.iterfind("image")]
        found.setdefault("cvat", Labels()).records.extend(records)


def _voc(root: Element, path: Path) -> Record:
    boxes = []
    # Direct children only: a person's head and hands are nested, with names and boxes of their own.
    for place, item in enumerate(root.iterfind("object"), 1):
        x1, x2, y1, y2 = (
            number(item.findtext(f"bndbox/{side}"), f"{side} of object {place}", path)
            for side in ("xmin", "xmax", "ymin", "ymax")
        )
        name, difficult = _name(item.findtext("name")), _is_set(item.findtext("difficult"))
        boxes.append(Box(bounds((x1, x2), (y1, y2)), name, difficult))
    width, height = (root.findtext(f"size/{side}", "").strip() for side in ("width", "height"))
    size = stated_size(width, height, path)
    return Record(path, root.findtext("filename", "").strip(), boxes, size)


def _imglab(image: Element, path: Path) -> Record:
    name = image.get("file", "")
    boxes = []
    for item in image.iterfind("box"):
        x, y, width, height = (
            number(item.get(key), f"{key} of a box in {name}", path)
            for key in ("left", "top", "width", "height")
        )
        corners = bounds((x, x + width), (y, y + height))
        ignored = _is_set(item.get("ignore")) or _is_set(item.get("difficult"))
        boxes.append(Box(corners, _name(item.findtext("label")), ignored))
    return Record(path, name, boxes, stated_size(image.get("width"), image.get("height"), path))


def _cvat(image: Element, path: Path) -> Record:
    name = image.get("name", "")
    boxes = []
    for item in image:
        what = f"a corner in {name}"
        if item.tag == "box":
            if number(item.get("rotation", 0), what, path) % 180:
                raise ValueError(f"{path}: {name} has a rotated box: export upright boxes")
            points = [item.get(key) for key in ("xtl", "ytl", "xbr", "ybr")]
        elif item.tag == "polygon":
            points = [*item.get("points", "").replace(";", ",").split(",")]
        else:
            continue
        values = [number(value, what, path) for value in points]
        boxes.append(Box(bounds(values[::2], values[1::2]), _name(item.get("label"))))
    return Record(path, name, boxes, stated_size(image.get("width"), image.get("height"), path))


def _name(text: str | None) -> str:
    return (text or "").strip() or _UNNAMED


def _is_set(text: str | None) -> bool:
    return (text or "").strip().lower() in ("1", "1.0", "true", "yes")
