"""What an export holds: its format, which labels go with which image, and its splits."""

import os
from collections import defaultdict
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import Path

from lineament._files import PathLike, find_files, list_files
from lineament._images import IMAGE_SUFFIXES
from lineament.datasets import image_lists
from lineament.datasets.box_formats import coco, descriptions, xml_files
from lineament.datasets.box_formats.descriptions import Descriptions, may_describe
from lineament.datasets.box_formats.record import Labels, Record
from lineament.datasets.pairing import (
    IMAGE_FOLDERS,
    LABEL_FOLDERS,
    ImageFinder,
    by_stem,
    folded,
    twin_folders,
)
from lineament.datasets.splitting import split_name, split_of

Entry = tuple[Path, Record]
"""An image and its labels. For YOLO the record only names the label file, or else the image."""
Members = dict[str, list[Path]]

_PARSERS = {".json": coco.read_json, ".xml": xml_files.read_xml}
_TEXT_SUFFIXES = (".txt", *descriptions.SUFFIXES)
# COCO's own download labels the same images for other tasks too.
_OTHER_TASKS = ("captions_", "person_keypoints_")


@dataclass
class Export:
    """Labels paired with images. No image has been opened yet."""

    root: Path
    format: str
    entries: list[Entry]
    missing: list[str]
    """What the files name but the folders lack."""
    class_ids: dict[str, int] = field(default_factory=dict)
    texts: list[Path] = field(default_factory=list)
    """The lists of images and of classes that came with the labels."""
    listed: Callable[[], Members] = dict
    """Gives the images of each split that the export lists."""

    def splits(self) -> dict[str, list[Entry]]:
        """By the export's lists, and for other images by the names of folders and files."""
        lists = {name: set(images) for name, images in self.listed().items()}
        listed = {
            name: [entry for entry in self.entries if entry[0] in images]
            for name, images in lists.items()
        }
        known, named = set().union(*lists.values()), defaultdict(list)
        for image, record in self.entries:
            if image not in known and (name := self._split_by_name(image, record)):
                named[name].append((image, record))
        return dict(named) | {name: entries for name, entries in listed.items() if entries}

    def _split_by_name(self, image: Path, record: Record) -> str | None:
        of_many = self.format not in ("voc", "yolo")
        return (
            split_of([record.split or ""])
            or (split_of([record.source.stem], whole=False) if of_many else None)
            or _folder_split(record.source, self.root)
            or _folder_split(image, self.root)
        )


def find_export(given: PathLike) -> Export:
    """The export that a folder, a label file, a data.yaml or a list of images stands for."""
    path = Path(os.path.abspath(given))  # noqa: PTH100 (links stay as the user sees them)
    if not path.exists():
        raise FileNotFoundError(f"{given} does not exist: give a folder of images and labels")
    if path.is_dir():
        return _from_folder(path)
    if path.suffix.lower() in descriptions.YAML_SUFFIXES:
        return _from_yaml(path)
    root, _ = _root_and_part(path.parent)
    if path.suffix.lower() in _PARSERS:
        return _paired(path, root, _parse([path]), ImageFinder(root))
    if path.suffix.lower() != ".txt" or may_describe(path):
        raise ValueError(f"{given} holds no labels: give its folder, unpacked if it is an archive")
    texts = _texts_above(path.parent, root)
    if any(map(image_lists.is_image_name, image_lists.listed_names(path)[:1])):
        missing: list[str] = []
        images = image_lists.listed_images(path, [path.parent], missing)
        return Export(root, "yolo", _yolo_entries(images), missing, texts=[path, *texts])
    export = _paired(path, root, {"yolo": Labels([Record(path, "", [])])}, ImageFinder(root))
    export.texts = texts
    return export


def _from_yaml(path: Path) -> Export:
    description, missing = descriptions.read_description(path), list[str]()
    texts = [path] if description.names else _texts_above(path.parent, path.parent)
    if not description.splits:
        return replace(_from_folder(path.parent), texts=texts)
    members = image_lists.described_images(path, description, missing)
    entries: dict[Path, Record] = {}
    for images in members.values():
        entries.update(_yolo_entries(images))
    if not entries and not missing:
        raise ValueError(f"found no labels for the images of {path}: put them in labels/ folders")
    return Export(path.parent, "yolo", [*entries.items()], missing, {}, texts, lambda: members)


def _yolo_entries(images: list[Path]) -> list[Entry]:
    """An image with no label file is background, unless none of them has one."""
    files: dict[Path, dict[str, list[Path]]] = {}
    entries = []
    for image in images:
        if (folder := image.parent) not in files:
            usual = [*twin_folders(folder, IMAGE_FOLDERS, ["labels"]), folder]
            files[folder] = by_stem(file for one in usual for file in list_files(one, [".txt"]))
        same = files[folder].get(folded(image.stem), [image])
        source = next((file for file in same if file.stem == image.stem), same[0])
        entries.append((image, Record(source, "", [])))
    return entries if any(record.source != image for image, record in entries) else []


def _from_folder(folder: Path) -> Export:
    root, part = _root_and_part(folder)
    finder, structured, texts = ImageFinder(root), [], []
    for file in find_files(root, (*_TEXT_SUFFIXES, *_PARSERS)):
        if file.suffix.lower() not in _PARSERS:
            texts.append(file)
        elif not file.name.startswith(_OTHER_TASKS):
            structured.append(file)
    formats = _parse(structured)
    paired = {
        file: None for file in texts if not may_describe(file) and folded(file.stem) in finder.stems
    }
    formats["yolo"] = Labels([Record(file, "", []) for file in paired])
    if not any(labels.records for labels in formats.values()) and not finder.images:
        remedy = "give the path of its YAML file" if _has_yaml(texts) else "export them too"
        raise ValueError(f"found no images in {folder}: {remedy}")
    export = _paired(folder, root, formats, finder)
    export.texts = [file for file in texts if file not in paired]
    if split_of([root.name]):
        export.texts += filter(may_describe, list_files(root.parent, _TEXT_SUFFIXES))
    export.listed = partial(_listed_splits, export, finder)
    if export.format == "yolo":
        export.entries = _with_backgrounds(export.entries, finder.images, root)
    if part is not None:
        export.entries = [entry for entry in export.entries if entry[0].is_relative_to(part)]
    return export


def _paired(path: Path, root: Path, formats: dict[str, Labels], finder: ImageFinder) -> Export:
    """The format that labels most images."""
    if not any(labels.records for labels in formats.values()):
        raise ValueError(
            f"found no labels in {path}: give a folder with images and their VOC, imglab or CVAT "
            "XML, COCO JSON or YOLO text files"
        )
    name = max(formats, key=lambda name: len(formats[name].records))
    export, records = Export(root, name, [], [], formats[name].class_ids), formats[name].records
    images = (finder.beside if name in ("voc", "yolo") else finder.named)(records)
    for image, record in zip(images, records, strict=True):
        if image is None:
            named = record.file_name or record.source.stem
            export.missing.append(f"{record.source} labels {named}, which is missing")
        else:
            export.entries.append((image, record))
    if not export.class_ids:
        used = sorted({box.label for record in records for box in record.boxes})
        export.class_ids = {label: number for number, label in enumerate(used, 1)}
    return export


def _parse(files: Iterable[Path]) -> dict[str, Labels]:
    formats: dict[str, Labels] = {}
    for file in files:
        _PARSERS[file.suffix.lower()](file, formats)
    return formats


def _with_backgrounds(entries: list[Entry], images: list[Path], root: Path) -> list[Entry]:
    """To YOLO an image without a file is background, unless its whole split is unlabelled."""
    labelled = defaultdict(list)
    for entry in entries:
        labelled[entry[0]].append(entry)
    examples = {image.parent: image for image in labelled}
    splits = {_folder_split(image, root) for image in examples.values()}
    everything = []
    for image in images:
        if image in labelled:
            everything += labelled[image]
        elif image.parent in examples or (
            "images" in image.parts[len(root.parts) :] and _folder_split(image, root) in splits
        ):
            everything.append((image, Record(image, "", [])))
    return everything


def _listed_splits(export: Export, finder: ImageFinder) -> Members:
    """What a data.yaml at the top lists, else VOC's ImageSets/Main or YOLO's train.txt."""
    root, members = export.root, Members()
    if export.format == "yolo":
        description = Descriptions(export.texts).of(root)
        if description.source is not None and description.source.parent == root:
            members = image_lists.described_images(description.source, description, [], root)
    for file in export.texts:
        # VOC's lists for one class, such as cat_train.txt, are no splits.
        in_main = file.parent.name == "Main" and "_" not in file.stem
        at_top = file.parent == root and split_of([file.stem]) and export.format == "yolo"
        name = split_of([file.stem]) or split_name(file.stem)
        if file.suffix.lower() == ".txt" and (in_main or at_top) and not members.get(name):
            lines = image_lists.listed_names(file)
            names = [line if image_lists.is_image_name(line) else f"{line}.jpg" for line in lines]
            images = finder.named([Record(file, name, []) for name in names])
            members[name] = [image for image in images if image is not None]
    return members


def _root_and_part(folder: Path) -> tuple[Path, Path | None]:
    """The folder that holds both images and labels and, given images/train, that part of it."""
    for half in (folder, folder.parent):
        twins = (
            twin_folders(half, IMAGE_FOLDERS, LABEL_FOLDERS) if half.name in IMAGE_FOLDERS else []
        )
        if twins:
            return half.parent, folder
        if half.name == "labels" and (half.parent / "images").is_dir():
            return half.parent, half.parent / "images" / folder.relative_to(half)
    only_labels = folder.name.lower() in LABEL_FOLDERS and not list_files(folder, IMAGE_SUFFIXES)
    return folder.parent if only_labels else folder, None


def _texts_above(folder: Path, root: Path) -> list[Path]:
    """The descriptions from `folder` up to `root`, and a level further if `root` is one split."""
    top = root.parent if split_of([root.name]) else root
    folders = [one for one in (folder, *folder.parents) if one.is_relative_to(top)]
    return [f for one in folders for f in list_files(one, _TEXT_SUFFIXES) if may_describe(f)]


def _has_yaml(files: list[Path]) -> bool:
    return any(file.suffix.lower() in descriptions.YAML_SUFFIXES for file in files)


def _folder_split(file: Path, root: Path) -> str | None:
    depth = len(root.parts)
    return split_of(file.parts[depth:-1]) if file.parts[:depth] == root.parts else None
