"""Reading a folder of labelled boxes, in whichever format and layout it was exported."""

import os
import warnings
from collections import defaultdict
from dataclasses import dataclass
from pathlib import Path, PurePosixPath

import numpy as np
from numpy.typing import NDArray

from lineament._files import PathLike, find_files, read_text
from lineament._images import IMAGE_SUFFIXES, image_size
from lineament._progress import track
from lineament.datasets.box_formats import coco, xml_files, yolo
from lineament.datasets.box_formats.record import Box, Labels, Record
from lineament.datasets.labelled import LabelledImages
from lineament.datasets.pairing import ImageFinder
from lineament.datasets.splitting import require_split, split_name, split_of

_PARSERS = {".json": coco.read_json, ".xml": xml_files.read_xml}
_LABEL_FOLDERS = ("annotations", "labels")


def read_boxes(path: PathLike, split: str | None = None) -> LabelledImages:
    """Read VOC, COCO, YOLO, imglab or CVAT labels from a folder, a label file or a data.yaml.

    `split` picks one of `splits(path)`; None reads everything. An image that is missing,
    unreadable or not the size that its labels state is skipped and named in a warning.
    """
    export = _Export(Path(path))
    entries, skipped = export.entries, export.missing
    if split is not None:
        members = export.splits()
        entries = members[require_split(split, members, path)]
    usable: dict[Path, Record] = {}
    for entry in track(entries, "Reading labels"):
        try:
            size = _checked_size(entry)
        except ValueError as error:
            skipped.append(str(error))
            continue
        record = export.read(entry, size)
        earlier = usable.setdefault(entry.image, record)
        if earlier.boxes != record.boxes:
            raise ValueError(
                f"{earlier.source} and {record.source} label {entry.image} differently: "
                "remove one, or give the path of the label file to use"
            )
    if not usable:
        raise ValueError(f"no image in {path} can be used: {_first_few(skipped)}")
    if skipped:
        warnings.warn(f"skipped {len(skipped)} of the images: {_first_few(skipped)}", stacklevel=2)
    return _gather(usable, export.format, export.class_ids())


def splits(path: PathLike) -> list[str]:
    """The parts that the labels at `path` are divided into, such as ["test", "train"]."""
    return sorted(_Export(Path(path)).splits())


@dataclass(frozen=True)
class _Entry:
    image: Path
    record: Record
    """For YOLO, it only names the label file, which is read once the image's size is known."""


class _Export:
    """The label files and images below one folder, paired."""

    def __init__(self, path: Path) -> None:
        if not path.exists():
            raise FileNotFoundError(f"{path} does not exist: give a folder of images and labels")
        path = Path(os.path.abspath(path))  # noqa: PTH100 (links stay as the user sees them)
        self.root, self._part = _root_and_part(path if path.is_dir() else path.parent)
        files = find_files(self.root, IMAGE_SUFFIXES | yolo.SUFFIXES | _PARSERS.keys())
        self.images = [file for file in files if file.suffix.lower() in IMAGE_SUFFIXES]
        self.texts = [file for file in files if file.suffix.lower() in yolo.SUFFIXES]
        self.finder = ImageFinder(self.root, self.images)

        one_file = path.is_file() and path.suffix.lower() in _PARSERS
        found = _parse([path] if one_file else files)
        paired = [f for f in self.texts if f.suffix.lower() == ".txt" and self.finder.has_stem(f)]
        if paired and not one_file:
            found["yolo"] = Labels([Record(file, "", []) for file in paired])
        if not any(labels.records for labels in found.values()):
            raise ValueError(
                f"found no labels in {path}: give a folder with images and their VOC or imglab "
                "XML, COCO JSON or YOLO text files"
            )
        self.format = max(found, key=lambda name: len(found[name].records))
        self.labels = found[self.format]
        self.entries: list[_Entry] = []
        self.missing: list[str] = []
        self._pair()
        if self.format == "yolo":
            self.description = yolo.Description([path] if path.is_file() else self._name_files())
            self._add_backgrounds()
        if self._part is not None:
            self.entries = [entry for entry in self.entries if self._part in entry.image.parents]

    def _pair(self) -> None:
        find = self.finder.beside if self.format in ("voc", "yolo") else self.finder.named
        for record in self.labels.records:
            image = find(record.source, record.file_name)
            if image is None:
                name = record.file_name or record.source.stem
                self.missing.append(f"{record.source} labels {name}, which is not in {self.root}")
            else:
                self.entries.append(_Entry(image, record))

    def _name_files(self) -> list[Path]:
        # Given one split of an export, its data.yaml is a level up.
        above = self.root.parent.glob("data.yaml") if split_of([self.root.name]) else []
        return [*self.texts, *above]

    def _add_backgrounds(self) -> None:
        """To YOLO an image without a file is background, unless its whole split is unlabelled."""
        labelled = {entry.image for entry in self.entries}
        folders = {image.parent for image in labelled}
        labelled_splits = {self._folder_split(image) for image in labelled}
        for image in self.images:
            among_images = "images" in image.relative_to(self.root).parts
            belongs = among_images and self._folder_split(image) in labelled_splits
            if image not in labelled and (belongs or image.parent in folders):
                self.entries.append(_Entry(image, Record(image, "", [])))
        order = {image: place for place, image in enumerate(self.images)}
        self.entries.sort(key=lambda entry: order[entry.image])

    def _folder_split(self, file: Path) -> str | None:
        return (
            split_of(file.relative_to(self.root).parts[:-1]) if self.root in file.parents else None
        )

    def splits(self) -> dict[str, list[_Entry]]:
        """By the export's lists of images if it has any, else by the names of folders and files."""
        members = defaultdict(list)
        for name, listed in self._split_lists().items():
            members[name] = [entry for entry in self.entries if entry.image in listed]
        if not any(members.values()):
            for entry in self.entries:
                source = entry.record.source
                many = self.format not in ("voc", "yolo")
                name = split_of([source.stem], whole=False) if many else None
                members[
                    name or self._folder_split(source) or self._folder_split(entry.image)
                ].append(entry)
        return {name: entries for name, entries in members.items() if name and entries}

    def _split_lists(self) -> dict[str | None, set[Path | None]]:
        lists: dict[str | None, set[Path | None]] = defaultdict(set)
        for file in self.texts:
            # VOC's lists for one class, such as cat_train.txt, are no splits.
            in_main = file.parent.name == "Main" and "_" not in file.stem
            at_top = file.parent == self.root and split_of([file.stem]) and self.format == "yolo"
            if file.suffix.lower() == ".txt" and (in_main or at_top):
                lines = (line.strip(' \t",;') for line in read_text(file).splitlines())
                names = [f"{line}.jpg" if _lacks_suffix(line) else line for line in lines if line]
                name = split_of([file.stem]) or split_name(file.stem)
                lists[name].update(self.finder.named(file, name) for name in names)
        return lists

    def read(self, entry: _Entry, size: tuple[int, int]) -> Record:
        if self.format != "yolo" or entry.record.source == entry.image:
            return entry.record
        return yolo.read_label_file(entry.record.source, self.description, size)

    def class_ids(self) -> dict[str, int]:
        if self.format == "yolo":
            return {name: index for index, name in sorted(self.description.names.items())}
        used = {box.label for record in self.labels.records for box in record.boxes}
        return self.labels.class_ids or {name: n for n, name in enumerate(sorted(used), 1)}


def _root_and_part(folder: Path) -> tuple[Path, Path | None]:
    """The folder that holds both images and labels and, given images/train, that part of it."""
    for half, part in ((folder, None), (folder.parent, folder.name)):
        twins = all((half.parent / name).is_dir() for name in ("images", "labels"))
        if twins and half.name in ("images", "labels"):
            return half.parent, half.parent / "images" / part if part else None
    return folder.parent if folder.name.lower() in _LABEL_FOLDERS else folder, None


def _lacks_suffix(name: str) -> bool:
    return PurePosixPath(name).suffix.lower() not in IMAGE_SUFFIXES


def _parse(files: list[Path]) -> dict[str, Labels]:
    found: dict[str, Labels] = {}
    for file in files:
        # COCO's own download labels the same images for other tasks too.
        other_task = len(files) > 1 and file.name.startswith(("captions_", "person_keypoints_"))
        if file.suffix.lower() in _PARSERS and not other_task:
            _PARSERS[file.suffix.lower()](file, found)
    return found


def _checked_size(entry: _Entry) -> tuple[int, int]:
    size, stated = image_size(entry.image), entry.record.size
    if stated is not None and stated != size:
        cause = "turned by its EXIF tag" if stated == size[::-1] else "resized"
        raise ValueError(
            f"{entry.image} shows as {size[0]}×{size[1]} but {entry.record.source} gives "
            f"its size as {stated[0]:g}×{stated[1]:g} (was it {cause}?): label it again"
        )
    return size


def _first_few(reasons: list[str], most: int = 5) -> str:
    return "; ".join(reasons[:most]) + (f"; and {len(reasons) - most} more" * (len(reasons) > most))


def _gather(records: dict[Path, Record], format: str, class_ids: dict[str, int]) -> LabelledImages:
    def corners(boxes: list[Box]) -> NDArray[np.float64]:
        return np.array([box.corners for box in boxes], np.float64).reshape(-1, 4)

    objects = [[box for box in record.boxes if not box.ignored] for record in records.values()]
    ignored = [[box for box in record.boxes if box.ignored] for record in records.values()]
    ids = [record.image_id for record in records.values() if record.image_id is not None]
    return LabelledImages(
        images=list(records),
        boxes=[corners(boxes) for boxes in objects],
        labels=[[box.label for box in boxes] for boxes in objects],
        ignore=[corners(boxes) for boxes in ignored],
        ignore_labels=[[box.label for box in boxes] for boxes in ignored],
        crowd=[np.array([box.crowd for box in boxes], bool) for boxes in ignored],
        classes=list(class_ids),
        format=format,
        # Each file of a split export may count its images from 0 again.
        image_ids=ids if len(set(ids)) == len(records) else [*range(1, len(records) + 1)],
        class_ids=class_ids,
        label_files=list(dict.fromkeys(record.source for record in records.values())),
    )
