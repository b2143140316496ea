"""COCO's JSON."""

import json
from pathlib import Path
from typing import Any

from lineament.datasets.box_formats.record import Box, Labels, Record, bounds, number, stated_size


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
    names = {_key(item["id"]): _name(item) for item in content.get("categories", [])}
    records = {}
    for image in content["images"]:
        size = stated_size(image.get("width"), image.get("height"), path)
        if _key(image["id"]) in records:
            raise ValueError(f"{path}: two images have the id {image['id']}: give each its own")
        records[_key(image["id"])] = Record(path, str(image["file_name"]), [], size, image["id"])
    declared = bool(names)
    for place, item in enumerate(content["annotations"]):
        what, category = f"annotation {item.get('id', place)}", _key(item["category_id"])
        if not declared:
            names[category] = category
        for kind, key, known in (
            ("category", category, names),
            ("image", _key(item["image_id"]), records),
        ):
            if key not in known:
                raise ValueError(
                    f"{path}: {what} names the unlisted {kind} {key}: add it to the list"
                )
        if not isinstance(item["bbox"], list) or len(item["bbox"]) != 4:
            raise ValueError(f"{path}: the bbox of {what} is not [x, y, width, height]: correct it")
        x, y, width, height = (number(value, f"the bbox of {what}", path) for value in item["bbox"])
        crowd = item.get("iscrowd") in (1, "1")
        ignored = crowd or item.get("ignore") in (1, "1")
        box = Box(bounds((x, x + width), (y, y + height)), names[category], ignored, crowd)
        records[_key(item["image_id"])].boxes.append(box)
    labels.records.extend(records.values())
    for place, (key, name) in enumerate(names.items(), 1):
        labels.class_ids[name] = int(key) if key.removeprefix("-").isdecimal() else place


def _key(identifier: object) -> str:
    """Scripts and spreadsheets write the same id as 7, 7.0 and "7"."""
    return str(identifier).removesuffix(".0")


def _name(category: dict[str, Any]) -> str:
    name = category.get("name")
    return ("" if name is None else str(name).strip()) or _key(category["id"])
