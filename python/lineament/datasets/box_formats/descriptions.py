"""What stands beside YOLO's labels: Ultralytics' data.yaml, or a plain list of class names."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from lineament._files import read_text
from lineament.datasets.box_formats.record import class_name
from lineament.datasets.splitting import split_name

YAML_SUFFIXES = (".yaml", ".yml")
SUFFIXES = (*YAML_SUFFIXES, ".names", ".labels")
_NAME_LISTS = ("classes.txt", "labels.txt", "names.txt")
_SPLITS = ("train", "val", "test", "default")


@dataclass
class Description:
    """The names of the classes, the kind of line, and where the images are."""

    source: Path | None = None
    """The file that gives the names."""
    names: dict[int, str] = field(default_factory=dict)
    has_keypoints: bool = False
    root: str = ""
    """The `path` key, as written."""
    splits: dict[str, list[str]] = field(default_factory=dict)
    """The folders of images, or lists of them, of each split, as written."""


def may_describe(path: Path) -> bool:
    """Whether a file of this name may hold a description."""
    return path.suffix.lower() in SUFFIXES or path.name.lower() in _NAME_LISTS


def read_description(path: Path) -> Description:
    """A YAML file or a list of names. A YAML file about something else gives an empty one."""
    if path.suffix.lower() in YAML_SUFFIXES:
        return _read_yaml(path)
    # Spreadsheets pad a column with separators, and quote a name that holds one.
    lines = (line.strip('\t ,;"\x1a') for line in read_text(path).splitlines())
    names = {index: name for index, name in enumerate(map(class_name, lines)) if name}
    return Description(path if names else None, names)


class Descriptions:
    """The descriptions in an export. Each folder of labels follows the one nearest above it."""

    def __init__(self, files: Iterable[Path]) -> None:
        self._files = [file for file in files if may_describe(file)]
        self._read: dict[Path, Description] = {}
        self._of_folder: dict[Path, Description] = {}
        self._numbers = Description()

    def of(self, folder: Path) -> Description:
        """The description of the labels in `folder`."""
        if folder not in self._of_folder:
            self._of_folder[folder] = self._choose(folder)
        return self._of_folder[folder]

    def class_ids(self) -> dict[str, int]:
        """The number of each class of the folders that were asked about."""
        used = self._of_folder.values()
        return {name: index for one in used for index, name in sorted(one.names.items())}

    def _choose(self, folder: Path) -> Description:
        above = {folder, *folder.parents}

        def rank(file: Path) -> tuple[int, ...]:
            depth = len(file.parts)
            is_yaml = file.suffix.lower() in YAML_SUFFIXES
            place = (0, not is_yaml, -depth) if file.parent in above else (1, not is_yaml, depth)
            return *place, file.stem.lower() not in ("data", "dataset")

        best: list[tuple[Path, Description]] = []
        for file in sorted(self._files, key=rank):
            if best and rank(file) != rank(best[0][0]):
                break
            if file not in self._read:
                self._read[file] = read_description(file)
            if self._read[file].names:
                best.append((file, self._read[file]))
        for file, other in best[1:]:
            if other.names != best[0][1].names:
                raise ValueError(
                    f"{best[0][0]} and {file} name the classes of {folder} differently: "
                    "remove one, or give the path of the data.yaml to use"
                )
        return best[0][1] if best else self._numbers


def _read_yaml(path: Path) -> Description:
    import yaml

    try:
        # Everything stays text, or a class called "no" or "007" would lose its name.
        content: Any = yaml.load(path.read_bytes(), yaml.BaseLoader)
        content = content if isinstance(content, dict) else {}
        listed = content.get("names") or []
        if isinstance(listed, str):
            raise ValueError("write them as names: [cat, dog]")
        pairs = enumerate(listed) if isinstance(listed, list) else listed.items()
        names = {int(index): class_name(name) or str(index) for index, name in pairs}
    except (AttributeError, RecursionError, TypeError, ValueError, yaml.YAMLError) as error:
        mark = getattr(error, "problem_mark", None)
        cause = f"line {mark.line + 1}: {vars(error)['problem']}" if mark else error
        raise ValueError(f"{path} has no usable list of names ({cause}): correct it") from error
    splits = {split_name(key): _texts(value) for key, value in content.items()}
    return Description(
        path if names else None,
        names,
        "kpt_shape" in content,
        "".join(_texts(content.get("path"))[:1]),
        {name: places for name, places in splits.items() if name in _SPLITS and places},
    )


def _texts(value: object) -> list[str]:
    values = value if isinstance(value, list) else [value]
    return [text for text in values if isinstance(text, str) and text not in ("", "~", "null")]
