"""Meshes with classes, from class folders or from a Princeton `.cla` file."""

import re
import warnings
from dataclasses import dataclass
from pathlib import Path

from lineament._files import PathLike, expand_folders, read_text
from lineament._meshes import MESH_SUFFIXES


@dataclass(frozen=True, repr=False)
class LabelledMeshes:
    """Mesh files and the class of each."""

    paths: list[Path]
    labels: list[str]

    def __len__(self) -> int:
        return len(self.paths)

    def __repr__(self) -> str:
        return f"LabelledMeshes({len(self)} meshes, {len(set(self.labels))} classes)"


def read_mesh_classes(folder: PathLike, cla: "PathLike | None" = None) -> LabelledMeshes:
    """The meshes below `folder` that the file `cla` lists, or else all, by their class folders."""
    paths = expand_folders([folder], MESH_SUFFIXES)
    return label_meshes(paths, cla, Path(folder))


def label_meshes(paths: list[Path], cla: "PathLike | None", root: Path) -> LabelledMeshes:
    """Classes for `paths`: by `cla`, or else the first folder below `root` on the way to each."""
    if cla is None:
        loose = [path for path in paths if root in (path, path.parent)]
        if loose:
            raise ValueError(
                f"{loose[0]} is in no class folder: give a .cla file, or one folder for each class"
            )
        return LabelledMeshes(paths, [path.relative_to(root).parts[0] for path in paths])

    classes = read_cla(cla)
    found: dict[str, Path] = {}
    for path in paths:
        model = path.stem if path.stem in classes else _without_prefix(path.stem)
        if model in classes and found.setdefault(model, path) != path:
            raise ValueError(f"{found[model]} and {path} are both model {model}: keep only one")
    missing = [model for model in classes if model not in found]
    if not found:
        raise ValueError(f"{root} has none of the models in {cla}: name them as m12.off or 12.off")
    if missing:
        names = ", ".join(missing[:5]) + (", ..." if len(missing) > 5 else "")
        warnings.warn(f"{len(missing)} model(s) of {cla} have no mesh: {names}", stacklevel=3)
    present = [model for model in classes if model in found]
    return LabelledMeshes([found[model] for model in present], [classes[m] for m in present])


def _without_prefix(stem: str) -> str:
    """The benchmarks name model 12 m12, T12 or D00012."""
    number = re.fullmatch(r"[A-Za-z]?0*([0-9]+)", stem)
    return number[1] if number else stem


def read_cla(path: PathLike) -> dict[str, str]:
    """The class of each model in a `.cla` file, by the model's id and in the file's order."""
    words = read_text(path).split()
    if len(words) < 4 or words[0].upper() != "PSB":
        raise ValueError(f"{path} does not begin with PSB and its counts: give a .cla file")
    classes: dict[str, str] = {}
    place = 4
    while place < len(words):
        header = words[place : place + 3]
        is_counted = len(header) == 3 and re.fullmatch("[0-9]{1,9}", header[2])
        count = int(header[2]) if is_counted else len(words)
        models = words[place + 3 : place + 3 + count]
        if len(models) < count:
            raise ValueError(
                f"{path} is cut off or miscounted at {' '.join(header)!r}: each class needs its "
                "name, its parent and its count, then that many ids"
            )
        for model in models:
            model = model.lstrip("0") or "0" if model.isdecimal() else model
            if classes.setdefault(model, header[0]) != header[0]:
                raise ValueError(f"{path} has model {model} in two classes: keep it in one")
        place += 3 + count
    if words[3] != str(len(classes)):
        raise ValueError(f"{path} claims {words[3]} models but lists {len(classes)}: mend it")
    return classes
