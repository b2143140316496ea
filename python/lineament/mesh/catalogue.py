"""The rows of an index: which meshes, from which files, with which descriptors."""

import json
import os
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import compress
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from lineament._files import expand_folders
from lineament._meshes import MESH_SUFFIXES, MeshLike, is_path
from lineament._storage import Contents
from lineament.mesh.methods import Descriptors, Method
from lineament.mesh.methods.base import take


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


@dataclass(frozen=True, eq=False)
class Catalogue:
    """Never changed in place, so that queries can go on while an index is updated."""

    names: list[str]
    files: list[str]
    stamps: NDArray[np.int64]
    """(2, n): each file's size and time."""
    descriptors: Descriptors

    @classmethod
    def of(cls, rows: Mapping[Entry, Descriptors], method: Method) -> "Catalogue":
        """Entries, each with its own descriptors of one row."""
        arrays: Descriptors = {
            field: np.concatenate([np.empty((0, *shape), kind), *(r[field] for r in rows.values())])
            for field, (shape, kind) in method.fields.items()
        }
        names, files = [entry.name for entry in rows], [entry.file for entry in rows]
        stamps = np.array([entry[2:] for entry in rows], np.int64).reshape(-1, 2).T
        return cls(names, files, stamps, arrays)

    @cached_property
    def entries(self) -> list[Entry]:
        """Made only for an update, since a query should not wait for them."""
        return list(map(Entry, self.names, self.files, *self.stamps.tolist()))

    def row(self, number: int) -> Descriptors:
        """One mesh's descriptors, without a copy."""
        return take(self.descriptors, slice(number, number + 1))

    def updated(
        self, listed: Iterable[Entry], rows: Mapping[Entry, Descriptors], method: Method
    ) -> "Catalogue":
        """With `rows` in the places of the entries that they replace, and the rest at the end.

        An entry that was `listed` again but has no row is dropped.
        """
        fresh = {entry.key: entry for entry in listed}
        names = {entry.name for entry in fresh.values()}
        merged = {}
        for number, entry in enumerate(self.entries):
            if entry.key not in fresh and entry.name not in names:
                merged[entry] = self.row(number)
            elif fresh.get(entry.key) in rows:
                merged[fresh[entry.key]] = rows[fresh[entry.key]]
        return self.of(merged | {e: rows[e] for e in fresh.values() if e in rows}, method)

    def without(self, names: Iterable[str]) -> "Catalogue":
        """Less the meshes of these names or paths, and those below these folders."""
        places = {key: row for keys in (self.files, self.names) for row, key in enumerate(keys)}
        keep = np.ones(len(self.names), bool)
        for name in names:
            file = os.path.abspath(name)  # noqa: PTH100
            folder = os.path.join(file, "")  # noqa: PTH118
            found = [places[key] for key in (name, file) if key in places][:1] or [
                row for row, one in enumerate(self.files) if one.startswith(folder)
            ]
            if not name or not found:
                raise ValueError(f"{name} is not in the index: give a name as queries show it")
            keep[found] = False
        names, files = (list(compress(column, keep)) for column in (self.names, self.files))
        return Catalogue(names, files, self.stamps[:, keep], take(self.descriptors, keep))

    def to_arrays(self) -> dict[str, NDArray[Any]]:
        """All of it, as a file stores it."""
        names = np.frombuffer(json.dumps([self.names, self.files]).encode(), np.uint8)
        return self.descriptors | {"names": names, "stamps": self.stamps}

    @classmethod
    def from_contents(cls, contents: Contents, method: Method) -> "Catalogue":
        """What `to_arrays` gave, checked."""
        names, files = json.loads(contents.array("names", (None,), np.uint8).tobytes())
        are_lists = isinstance(names, list) and isinstance(files, list) and len(names) == len(files)
        if not are_lists or not set(map(type, names + files)) <= {str}:
            raise ValueError("it does not give each mesh a name and a file")
        arrays: Descriptors = {
            field: contents.array(field, (len(names), *shape), kind)
            for field, (shape, kind) in method.fields.items()
        }
        return cls(names, files, contents.array("stamps", (2, len(names)), np.int64), arrays)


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
