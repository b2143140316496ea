"""Finding, reading and atomically writing files."""

import json
import os
import re
from collections.abc import Collection, Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, BinaryIO, TypeAlias

PathLike: TypeAlias = "str | os.PathLike[str]"

_DIGITS = re.compile(r"([0-9]+)")


def natural_order(path: PathLike) -> list[str | int]:
    """A sort key that puts frame2 before frame10."""
    pieces: list[Any] = _DIGITS.split(os.fspath(path))
    pieces[1::2] = map(int, pieces[1::2])
    return pieces


def is_hidden(name: str) -> bool:
    """Whether a file or folder is a system's litter, such as macOS's ._ twins."""
    return name.startswith(".") or name in ("__MACOSX", "@eaDir", "$RECYCLE.BIN")


def find_files(folder: PathLike, suffixes: Collection[str]) -> list[Path]:
    """The visible files below `folder` with one of the lower-case `suffixes`, in natural order."""
    if not Path(folder).is_dir():
        raise FileNotFoundError(f"{folder} is not a folder: check the path")
    found = []
    visited = set()
    for parent, folders, names in os.walk(folder, followlinks=True):
        # Data sets are often assembled from links, and a link may lead back up.
        real = os.path.realpath(parent)
        folders[:] = [] if real in visited else sorted(f for f in folders if not is_hidden(f))
        if real not in visited:
            found += _chosen(Path(parent), names, suffixes)
        visited.add(real)
    return sorted(found, key=natural_order)


def list_files(folder: Path, suffixes: Collection[str]) -> list[Path]:
    """As `find_files`, but in no order and not in the folders below."""
    _, _, names = next(os.walk(folder), (folder, [], []))
    return _chosen(folder, names, suffixes)


def _chosen(folder: Path, names: list[str], suffixes: Collection[str]) -> list[Path]:
    endings = tuple(suffixes)
    return [folder / n for n in names if n.lower().endswith(endings) and not is_hidden(n)]


def expand_folders(sources: Iterable[PathLike], suffixes: Collection[str]) -> list[Path]:
    """The given files, with each folder replaced by its files of these `suffixes`."""
    paths = []
    for source in map(Path, sources):
        if not source.exists():
            raise FileNotFoundError(f"{source} does not exist: check the path")
        found = find_files(source, suffixes) if source.is_dir() else [source]
        if not found:
            kinds = ", ".join(sorted(suffixes))
            raise ValueError(f"{source} holds no file ending in {kinds}: give another folder")
        paths += found
    return paths


def read_text(path: PathLike) -> str:
    """A UTF-8 text file, with or without a byte-order mark. Its line ends are as written."""
    try:
        with open(path, "rb", buffering=0) as file:  # noqa: PTH123
            return file.read().decode("utf-8-sig")
    except UnicodeDecodeError as error:
        raise ValueError(f"{path} is not UTF-8 text: save it again as UTF-8") from error


@contextmanager
def atomic_write(path: PathLike) -> Iterator[BinaryIO]:
    """A file that takes the place of `path` only once it is whole and on disk."""
    target = Path(os.path.realpath(path))
    if target.exists() and not target.is_file():
        raise ValueError(f"{path} is a folder or a device: give the name of a file to write")
    draft = target.with_name(f".{target.name[:50]}.{os.urandom(4).hex()}.part")
    try:
        target.parent.mkdir(parents=True, exist_ok=True)
        with draft.open("xb") as file:
            if target.exists():
                draft.chmod(target.stat().st_mode)
            yield file
            file.flush()
            os.fsync(file.fileno())
        draft.replace(target)
    except OSError as error:
        cause = f"cannot write it ({error.strerror or error}); free space or choose another place"
        raise OSError(error.errno, cause, os.fspath(path)) from error
    finally:
        if draft.exists():
            draft.unlink()


def write_bytes(path: PathLike, content: bytes) -> None:
    """Write `content` atomically."""
    with atomic_write(path) as file:
        file.write(content)


def to_json(value: object) -> str:
    """Strict JSON for plain data, paths and NumPy values. NaN and infinity become null."""

    def plain(item: object) -> object:
        if isinstance(item, os.PathLike):
            return os.fspath(item)
        if hasattr(item, "tolist"):
            return item.tolist()
        raise TypeError(f"cannot write {type(item).__name__} as JSON")

    text = json.dumps(value, default=plain)
    if "NaN" in text or "Infinity" in text:
        text = json.dumps(json.loads(text, parse_constant=lambda _: None))
    return text


def write_json(path: PathLike, value: object) -> None:
    """Write `value` as JSON, atomically."""
    write_bytes(path, to_json(value).encode() + b"\n")
