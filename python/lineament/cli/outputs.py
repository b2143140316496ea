"""Where commands write. Every place is checked before the work begins."""

import os
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import click

from lineament._checks import import_extra
from lineament._files import PathLike
from lineament._frames import VIDEO_SUFFIXES
from lineament._images import IMAGE_SUFFIXES

_PAGE_SUFFIXES = (".html", ".htm")
_PICTURE_SUFFIXES = (".png", ".jpg", *sorted(IMAGE_SUFFIXES))


class Output(click.Path):
    """The type of an option that names a file to write.

    Args:
        suffixes: What the name may end in, the usual two first. The default is anything.
        chart: Whether a picture, unlike a page, needs matplotlib.
    """

    def __init__(self, suffixes: Sequence[str] = (), chart: bool = False) -> None:
        super().__init__(path_type=Path)
        self.suffixes, self.chart = suffixes, chart

    def convert(self, value: Any, param: click.Parameter | None, ctx: click.Context | None) -> Any:
        path = Path(value)
        if _names_a_folder(value):
            self.fail(f"{value} is a folder: give the name of a file to write.", param, ctx)
        if self.suffixes and path.suffix.lower() not in self.suffixes:
            usual = " or ".join(self.suffixes[:2])
            self.fail(f"cannot tell a format from {value}: end it in {usual}.", param, ctx)
        if self.chart and not is_page(path):
            import_extra("matplotlib", "plot")
        require_writable(path)
        return path


@dataclass(frozen=True)
class Destination:
    """One file for one image, or a folder with a file for each."""

    path: Path
    is_folder: bool

    def __fspath__(self) -> str:
        return os.path.join(self.path, "") if self.is_folder else str(self.path)  # noqa: PTH118

    def files(self, sources: Sequence[Path], suffix: str) -> list[Path]:
        """A file for each source. In a folder, a/x.jpg and b/x.jpg give x and x-2."""
        if self.is_folder:
            return [self.path / (stem + suffix) for stem in _distinct_stems(sources)]
        if len(sources) > 1 or sources[0].suffix.lower() in VIDEO_SUFFIXES:
            raise ValueError(f"{self.path} can hold only one image: name a folder for several")
        return [self.path]


class OutputForEach(Output):
    """The type of an option that gives a `Destination`. A name with no suffix is a folder's."""

    def convert(self, value: Any, param: click.Parameter | None, ctx: click.Context | None) -> Any:
        path = Path(value)
        if value == "":  # such as a shell variable that was never set
            self.fail("the name is empty.", param, ctx)
        if _names_a_folder(value) or not path.suffix[1:].isalpha():
            _require_writable_folder(path, value)
            return Destination(path, is_folder=True)
        return Destination(super().convert(value, param, ctx), is_folder=False)


FILE = Output()
PICTURE = Output(_PICTURE_SUFFIXES)
PICTURES = OutputForEach(_PICTURE_SUFFIXES)
CHART = Output(_PICTURE_SUFFIXES, chart=True)
PAGE_OR_PICTURE = Output((".html", *_PICTURE_SUFFIXES, *_PAGE_SUFFIXES))
PAGE_OR_CHART = Output(PAGE_OR_PICTURE.suffixes, chart=True)


def is_page(path: Path) -> bool:
    """Whether the name is that of a web page."""
    return path.suffix.lower() in _PAGE_SUFFIXES


def require_writable(path: Path) -> None:
    """Refuse a file that could not be written, without making it or its folders."""
    if path.exists() and not path.is_file():
        raise ValueError(f"{path} is a folder or a device: give the name of a file to write")
    _require_writable_folder(Path(os.path.realpath(path)).parent, path)


def protect_inputs(
    outputs: Iterable["PathLike | None"], inputs: Iterable["PathLike | None"]
) -> None:
    """Refuse to write over an input, or to write two results to one file."""
    targets = [Path(output) for output in outputs if output is not None]
    read = {_identity(Path(source)) for source in inputs if targets and source is not None}
    written = set()
    for target in targets:
        identity = _identity(target)
        if identity in read:
            raise ValueError(f"{target} is also an input: write the result somewhere else")
        if identity in written:
            raise ValueError(f"{target} is named for two results: give each its own name")
        written.add(identity)


def protect_strangers(outputs: Iterable[Path]) -> None:
    """Refuse to replace a file that Lineament did not write. For names that no user typed."""
    for output in filter(Path.exists, outputs):
        require_writable(output)
        with output.open("rb") as file:
            if b"Lineament" not in file.read(256):
                raise ValueError(
                    f"{output} exists, and is not marked as Lineament's: remove it, or name "
                    "another folder"
                )


def _identity(path: Path) -> object:
    """The same for every name of one file: links, and another case where case is ignored."""
    try:
        status = path.stat()
    except FileNotFoundError:
        return os.path.realpath(path)
    return status.st_dev, status.st_ino


def _names_a_folder(value: PathLike) -> bool:
    return os.fspath(value).endswith((os.sep, "/")) or Path(value).is_dir()


def _require_writable_folder(folder: Path, wanted: PathLike) -> None:
    nearest = next(path for path in (folder, *folder.absolute().parents) if path.exists())
    if not nearest.is_dir():
        raise ValueError(f"cannot write {wanted}, as {nearest} is a file: choose another place")
    if not os.access(nearest, os.W_OK | os.X_OK):
        raise ValueError(f"cannot write {wanted}, as {nearest} is read-only: choose another place")


def _distinct_stems(paths: Sequence[Path]) -> list[str]:
    taken = {path.stem.casefold() for path in paths}
    last_count: dict[str, int] = {}
    stems = []
    for path in paths:
        key = path.stem.casefold()
        count = last_count.get(key, 0) + 1
        while count > 1 and f"{key}-{count}" in taken:
            count += 1
        last_count[key] = count
        stems.append(path.stem if count == 1 else f"{path.stem}-{count}")
    return stems
