"""Reading labelled boxes, in whichever format and layout they were exported."""

import warnings
from collections.abc import Sequence
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from lineament._files import PathLike
from lineament._images import image_size
from lineament._progress import track
from lineament.datasets.box_formats import yolo
from lineament.datasets.box_formats.descriptions import Descriptions
from lineament.datasets.box_formats.record import Box, Record
from lineament.datasets.exports import Entry, Export, find_export
from lineament.datasets.labelled import LabelledImages
from lineament.datasets.splitting import require_split


def read_boxes(path: PathLike, split: str | None = None) -> LabelledImages:
    """Read VOC, COCO, YOLO, imglab or CVAT labels from a folder, a label file or a data.yaml.

    `split` picks one of `splits(path)`; None reads everything. An image that is missing,
    unreadable or not the size that its labels state is skipped and named in a warning.
    """
    export = find_export(path)
    if split is None:
        return _read(export, export.entries, path)
    members = export.splits()
    return _read(export, members[require_split(split, members, path)], path)


def read_first_split(path: PathLike, wanted: Sequence[str]) -> tuple[LabelledImages, str | None]:
    """The first of the `wanted` splits that exists and its name, or else everything and None."""
    export = find_export(path)
    members = export.splits()
    split = next((name for name in wanted if name in members), None)
    return _read(export, export.entries if split is None else members[split], path), split


def splits(path: PathLike) -> list[str]:
    """The parts that the labels at `path` are divided into, such as ["test", "train"]."""
    return sorted(find_export(path).splits())


def _read(export: Export, entries: list[Entry], path: PathLike) -> LabelledImages:
    skipped, descriptions = list(export.missing), Descriptions(export.texts)
    usable: dict[Path, Record] = {}
    for image, record in track(entries, "Reading labels"):
        try:
            size = _checked_size(image, record)
        except (OSError, ValueError) as error:
            skipped.append(str(error))
            continue
        if export.format == "yolo" and record.source != image:
            boxes = yolo.read_label_file(record.source, descriptions.of(record.source.parent), size)
            record = Record(record.source, "", boxes)
        earlier = usable.setdefault(image, record)
        if earlier is not record and earlier.boxes != record.boxes:
            raise ValueError(
                f"{earlier.source} and {record.source} label {image} differently: "
                "remove one, or give the path of the label file to use"
            )
    if not usable:
        raise ValueError(f"no image in {path} can be used: {_first_few(skipped) or 'label some'}")
    if skipped:
        warnings.warn(f"skipped {len(skipped)} of the images: {_first_few(skipped)}", stacklevel=3)
    return _gather(usable, export, export.class_ids or descriptions.class_ids())


def _checked_size(image: Path, record: Record) -> tuple[int, int]:
    size, stated = image_size(image), record.size
    if stated is not None and stated != size:
        cause = "turned by its EXIF tag" if stated == size[::-1] else "resized"
        raise ValueError(
            f"{image} shows as {size[0]}×{size[1]} but {record.source} gives "
            f"its size as {stated[0]:g}×{stated[1]:g} (was it {cause}?): label it again"
        )
    return size


def _first_few(reasons: list[str], most: int = 5) -> str:
    return "; ".join(reasons[:most]) + (f"; and {len(reasons) - most} more" * (len(reasons) > most))


def _gather(records: dict[Path, Record], export: Export, ids: dict[str, int]) -> LabelledImages:
    objects = [[box for box in record.boxes if not box.ignored] for record in records.values()]
    ignored = [[box for box in record.boxes if box.ignored] for record in records.values()]
    # Each file of a split or merged export may number its images and classes afresh.
    image_ids = [record.image_id for record in records.values() if record.image_id is not None]
    if len(set(image_ids)) < len(records):
        image_ids = [*range(1, len(records) + 1)]
    if len(set(ids.values())) < len(ids):
        ids = {name: number for number, name in enumerate(ids, 1)}
    sources = (record.source for image, record in records.items() if record.source != image)
    return LabelledImages(
        images=list(records),
        boxes=list(map(_corners, objects)),
        labels=[[box.label for box in boxes] for boxes in objects],
        ignore=list(map(_corners, ignored)),
        ignore_labels=[[box.label for box in boxes] for boxes in ignored],
        crowd=[np.array([box.crowd for box in boxes], bool) for boxes in ignored],
        classes=list(ids),
        format=export.format,
        image_ids=image_ids,
        class_ids=ids,
        label_files=[*dict.fromkeys(sources), *export.texts],
    )


def _corners(boxes: list[Box]) -> NDArray[np.float64]:
    return np.array([box.corners for box in boxes], np.float64) if boxes else np.zeros((0, 4))
