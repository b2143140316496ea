"""The rows of an index: which meshes, from which files, with which descriptors."""

import json
import os
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from lineament._files import expand_folders
from lineament._meshes import MESH_SUFFIXES, MeshLike, is_path
from lineament._storage import Contents
from lineament.mesh.methods import Descriptors, Method


class Entry(NamedTuple):
    """One mesh of an index."""

    name: str
    file: str
    """The absolute path, or nothing for a mesh that was given in memory."""
    size: int
    modified: int
    """With the size, this tells whether the file has changed."""

    @property
    def key(self) -> str:
        """What makes two entries the same mesh."""
        return self.file or self.name


@dataclass(frozen=True)
class Catalogue:
    """Never changed in place, so that queries can go on while an index is updated."""

    entries: list[Entry]
    descriptors: Descriptors

    @classmethod
    def of(cls, rows: Sequence[tuple[Entry, Descriptors]], method: Method) -> "Catalogue":
        """Entries, each with its own descriptors of one row."""
        arrays: Descriptors = {
            field: np.concatenate([np.empty((0, *shape), dtype), *(row[field] for _, row in rows)])
            for field, (shape, dtype) in method.fields.items()
        }
        return cls([entry for entry, _ in rows], arrays)

    def rows(self) -> Iterable[tuple[Entry, Descriptors]]:
        """What `of` takes."""
        for row, entry in enumerate(self.entries):
            yield entry, {field: array[row : row + 1] for field, array in self.descriptors.items()}

    def to_arrays(self) -> dict[str, NDArray[Any]]:
        """All of it, as a file stores it."""
        columns = [[entry[column] for entry in self.entries] for column in range(4)]
        return self.descriptors | {
            "names": np.frombuffer(json.dumps(columns[:2]).encode(), np.uint8),
            "stamps": np.array(columns[2:], np.int64),
        }

    @classmethod
    def from_contents(cls, contents: Contents, method: Method) -> "Catalogue":
        """What `to_arrays` gave, checked."""
        names, files = json.loads(contents.array("names", (None,), np.uint8).tobytes())
        if not set(map(type, names + files)) <= {str}:
            raise ValueError("its names are not all text")
        sizes, times = contents.array("stamps", (2, len(names)), np.int64).tolist()
        arrays: Descriptors = {
            field: contents.array(field, (len(names), *shape), dtype)
            for field, (shape, dtype) in method.fields.items()
        }
        return cls(list(map(Entry._make, zip(names, files, sizes, times, strict=True))), arrays)


def list_meshes(meshes: Any, present: Sequence[Entry] = ()) -> dict[Entry, MeshLike]:
    """An entry for each mesh that a caller gives, named apart from those `present`.

    `meshes` is a file, a folder, several of those or of meshes in memory, or a mapping from names.
    """
    if hasattr(meshes, "vertices") or not (is_path(meshes) or isinstance(meshes, Iterable)):
        raise TypeError("give a folder, a list of paths or meshes, or a dict from names to meshes")
    named: list[tuple[str | None, MeshLike]] = []
    if isinstance(meshes, Mapping):
        named = [(str(name), mesh) for name, mesh in meshes.items()]
    else:
        for mesh in [meshes] if is_path(meshes) else meshes:
            # One missing file among many is skipped later, as an unreadable one is.
            expand = is_path(mesh) and (mesh is meshes or Path(mesh).is_dir())
            found = expand_folders([mesh], MESH_SUFFIXES) if expand else [mesh]
            named += [(os.fspath(one) if is_path(one) else None, one) for one in found]

    owners, number = {entry.name: entry.key for entry in present}, len(present)
    listed: dict[str, tuple[Entry, MeshLike]] = {}
    for name, mesh in named:
        while name is None:
            name, number = None if str(number) in owners else str(number), number + 1
        entry = _entry(name, mesh)
        if not isinstance(meshes, Mapping) and owners.setdefault(name, entry.key) != entry.key:
            entry = entry._replace(name=entry.key)  # the same relative path, from another folder
        listed.setdefault(entry.key, (entry, entry.file or mesh))
    return dict(listed.values())


def _entry(name: str, mesh: MeshLike) -> Entry:
    if not is_path(mesh):
        return Entry(name, "", 0, 0)
    file = os.path.abspath(mesh)  # noqa: PTH100 - a link keeps its own name
    try:
        status = Path(file).stat()
    except OSError:
        return Entry(name, file, -1, 0)
    return Entry(name, file, status.st_size, status.st_mtime_ns)
