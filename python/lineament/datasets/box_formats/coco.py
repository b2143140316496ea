"""COCO's JSON."""

import json
from pathlib import Path
from typing import Any

from lineament.datasets.box_formats.record import (
    Box,
    Labels,
    Record,
    between,
    class_name,
    numbers,
    stated_size,
)

_YES = (1, "1", "true", "True")


def read_json(path: Path, found: dict[str, Labels]) -> None:
    """Add the file's labels to `found` as "coco". Other JSON files add nothing."""
    try:
        content = json.loads(path.read_bytes())
    except (RecursionError, ValueError) as error:
        raise ValueError(f"{path} is not valid JSON ({error}): export it again as UTF-8") from error
    if not (isinstance(content, dict) and {"images", "annotations"} <= content.keys()):
        return
    try:
        _add(content, path, found.setdefault("coco", Labels()))
    except (AttributeError, KeyError, TypeError) as error:
        cause = f"an entry lacks {error}" if isinstance(error, KeyError) else error
        raise ValueError(
            f"{path} is not COCO detection labels ({cause}): export it again"
        ) from error


def _add(content: dict[str, Any], path: Path, labels: Labels) -> None:
    names = _class_names(content, path)
    records = {}
    for image in content["images"]:
        key, size = _key(image["id"]), stated_size(image.get("width"), image.get("height"), path)
        if key in records:
            raise ValueError(f"{path}: two images have the id {key}: give each its own")
        image_id = image["id"] if isinstance(image["id"], (int, str)) else key
        records[key] = Record(path, str(image["file_name"]).strip(), [], size, image_id)
    for place, item in enumerate(content["annotations"]):
        what = f"annotation {item.get('id', place)}"
        category, image, bbox = _key(item["category_id"]), _key(item["image_id"]), item["bbox"]
        if category not in names or image not in records:
            unlisted = f"image {image}" if category in names else f"category {category}"
            raise ValueError(f"{path}: {what} names the unlisted {unlisted}: add it to the list")
        if not isinstance(bbox, list) or len(bbox) != 4:
            raise ValueError(f"{path}: the bbox of {what} is not [x, y, width, height]: correct it")
        x, y, width, height = numbers(bbox, what, path)
        crowd = item.get("iscrowd") in _YES
        ignored = crowd or item.get("ignore") in _YES
        box = Box(between(x, y, x + width, y + height), names[category], ignored, crowd)
        records[image].boxes.append(box)
    labels.records.extend(records.values())
    for place, (key, name) in enumerate(names.items(), 1):
        labels.class_ids[name] = int(key) if key.removeprefix("-").isdecimal() else place


def _class_names(content: dict[str, Any], path: Path) -> dict[str, str]:
    """The name of each category's id. In a file that lists no categories, the ids are the names."""
    names: dict[str, str] = {}
    for item in content.get("categories") or []:
        key, given = _key(item["id"]), item.get("name")
        name = class_name(None if given is None else str(given)) or key
        if names.setdefault(key, name) != name:
            raise ValueError(f"{path}: two categories have the id {key}: give each its own")
    return names or {(id_ := _key(item["category_id"])): id_ for item in content["annotations"]}


def _key(identifier: object) -> str:
    """Scripts and spreadsheets write the same id as 7, 7.0 and "7"."""
    return str(identifier).removesuffix(".0")
