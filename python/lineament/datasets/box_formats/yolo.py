"""YOLO's text files: one an image, with corners as fractions of its size."""

import re
from pathlib import Path

from lineament._files import read_text
from lineament.datasets.box_formats.descriptions import Description
from lineament.datasets.box_formats.record import Box, around, between, numbers

# Boxes may hang over the border, but a fraction beyond this is a count of pixels.
_LARGEST_FRACTION = 2.0
_VISIBLE = 2.0
"""What follows the x and y of a key point that can be seen."""
_DECIMAL_COMMA_AT_MOST = re.compile(r"[^,]+(,[^,.]+)?")


def read_label_file(path: Path, description: Description, size: tuple[int, int]) -> list[Box]:
    """The boxes of one image of this width and height. Outlines give the box around them."""
    boxes = []
    for line_number, line in enumerate(read_text(path).splitlines(), 1):
        if not (fields := _fields(line)):
            continue
        where = f"line {line_number}"
        class_id, *values = numbers(fields, where, path)
        if len(values) in (4, 5) or (description.has_keypoints and len(values) > 5):
            x, y, width, height = values[:4]  # a fifth value is a confidence or a track
            x1, y1, x2, y2 = between(x - width / 2, y - height / 2, x + width / 2, y + height / 2)
        elif len(values) % 3 == 1 and _VISIBLE in values[6::3]:
            raise ValueError(f"{path}: {where} has key points: add a data.yaml with its kpt_shape")
        elif len(values) >= 6 and len(values) % 2 == 0:
            x1, y1, x2, y2 = around(values)
        else:
            raise ValueError(f"{path}: {where} has {len(fields)} values: write class x y w h")
        if max(-x1, -y1, x2, y2) > _LARGEST_FRACTION:
            raise ValueError(
                f"{path}: {where} seems to be in pixels: divide by the image's width and height"
            )
        if class_id not in description.names:
            _add_class(class_id, description, f"{path}: {where}")
        corners = x1 * size[0], y1 * size[1], x2 * size[0], y2 * size[1]
        boxes.append(Box(corners, description.names[int(class_id)]))
    return boxes


def _fields(line: str) -> list[str]:
    """Split at spaces, tabs or semicolons; at commas too, unless they are decimal points."""
    text = line.partition("#")[0].replace('"', " ").replace(";", " ").replace("\x1a", "")
    fields = text.split()
    if "," in text and (len(fields) < 5 or not all(map(_DECIMAL_COMMA_AT_MOST.fullmatch, fields))):
        return text.replace(",", " ").split()
    return fields


def _add_class(class_id: float, description: Description, where: str) -> None:
    """Where no file names the classes, each is called by its number."""
    if class_id < 0 or not class_id.is_integer():
        raise ValueError(f"{where} starts with {class_id:g}: start it with a class number from 0")
    if description.source is not None:
        raise ValueError(f"{where} has class {class_id:.0f}: add its name to {description.source}")
    description.names[int(class_id)] = str(int(class_id))
