"""YOLO's text files: one an image, with corners as fractions of its size."""

import re
from collections.abc import Iterable
from pathlib import Path
from typing import Any

from lineament._files import read_text
from lineament.datasets.box_formats.record import Box, Record, bounds, number

SUFFIXES = frozenset({".txt", ".yaml", ".yml", ".names", ".labels"})
_NAME_LISTS = ("classes.txt", "labels.txt", "names.txt")
# Boxes may hang over the border, but a fraction beyond this is a count of pixels.
_LARGEST_FRACTION = 2.0


class Description:
    """What the files beside the labels say: the names of the classes, and the kind of line."""

    def __init__(self, files: Iterable[Path]) -> None:
        self.names: dict[int, str] = {}
        self.has_keypoints = False
        self.source: Path | None = None
        for path in sorted(
            files, key=lambda path: (path.suffix.lower()[:2] != ".y", len(path.parts))
        ):
            if path.suffix.lower() in (".yaml", ".yml"):
                self._read_yaml(path)
            elif path.suffix.lower() != ".txt" or path.name.lower() in _NAME_LISTS:
                lines = map(str.strip, read_text(path).rstrip().splitlines())
                self.names = {index: name for index, name in enumerate(lines) if name}
            if self.names:
                self.source = path
                break

    def _read_yaml(self, path: Path) -> None:
        import yaml

        try:
            # Everything stays text, or a class called "no" or "007" would lose its name.
            content: Any = yaml.load(path.read_bytes(), yaml.BaseLoader)
            names = content.get("names", {}) if isinstance(content, dict) else {}
            pairs = enumerate(names) if isinstance(names, list) else names.items()
            self.names = {int(index): name.strip() for index, name in pairs}
        except (AttributeError, ValueError, yaml.YAMLError) as error:
            mark = getattr(error, "problem_mark", None)
            cause = f"line {mark.line + 1}: {vars(error)['problem']}" if mark else error
            raise ValueError(f"{path} has no usable list of names ({cause}): correct it") from error
        self.has_keypoints = bool(self.names) and "kpt_shape" in content


def read_label_file(path: Path, description: Description, size: tuple[int, int]) -> Record:
    """The boxes of one image of this width and height. Outlines give the box around them."""
    boxes = []
    for line_number, line in enumerate(read_text(path).splitlines(), 1):
        where, fields = f"{path}, line {line_number}", _fields(line)
        if not fields:
            continue
        class_id, *values = (number(field, "a value", where) for field in fields)
        if len(values) in (4, 5) or (description.has_keypoints and len(values) > 5):
            x, y, width, height = values[:4]  # a fifth value is a confidence
            values = [x - width / 2, y - height / 2, x + width / 2, y + height / 2]
        elif len(values) < 6 or len(values) % 2:
            raise ValueError(f"{where} has {len(fields)} values: write class x y width height")
        if max(map(abs, values)) > _LARGEST_FRACTION:
            raise ValueError(
                f"{where} seems to be in pixels: divide by the image's width and height"
            )
        corners = bounds([x * size[0] for x in values[::2]], [y * size[1] for y in values[1::2]])
        boxes.append(Box(corners, _class_name(class_id, description, where)))
    return Record(path, "", boxes)


def _fields(line: str) -> list[str]:
    """Split at spaces, tabs or semicolons; at commas too, unless they are decimal points."""
    text = line.partition("#")[0].replace('"', " ").replace("\x1a", "")
    fields = text.replace(";", " ").split()
    if len(fields) < 5 or not all(re.fullmatch(r"[^,]+(,[^,.]+)?", field) for field in fields):
        return text.replace(";", " ").replace(",", " ").split()
    return fields


def _class_name(class_id: float, description: Description, where: str) -> str:
    if class_id < 0 or not class_id.is_integer():
        raise ValueError(f"{where} starts with {class_id:g}: start it with a class number from 0")
    if description.source is None:
        return description.names.setdefault(int(class_id), str(int(class_id)))
    if class_id not in description.names:
        raise ValueError(f"{where} has class {class_id:.0f}: add its name to {description.source}")
    return description.names[int(class_id)]
