"""Searching a collection of meshes by shape."""

import os
import threading
import time
import warnings
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from lineament._batch import map_items
from lineament._checks import as_integer, one_of
from lineament._files import PathLike
from lineament._meshes import MeshLike, as_mesh, is_path
from lineament._storage import Contents, Storable, load_as
from lineament.mesh.catalogue import Catalogue, Entry, list_meshes
from lineament.mesh.methods import METHODS, Descriptors
from lineament.mesh.methods.base import take

MOST_TABLE_ROWS = 20_000
_CHECKPOINT_SECONDS = 2.0
_QUICK_TO_SAVE = 5_000
# Updates take turns. The lock is not the index's own, which must pickle.
_UPDATING = threading.Lock()


@dataclass(frozen=True)
class Hit:
    """A mesh that a query found."""

    name: str
    """Its path as it was given, or the name that it was given."""
    distance: float
    """0 for the same shape."""
    row: int
    """Its place in `MeshIndex.names`."""
    path: Path | None
    """Its file, as an absolute path, if it came from one."""


class Hits(list[Hit]):
    """Hits, nearest first. A notebook shows them drawn."""

    def _repr_html_(self) -> str:
        from lineament.mesh.pictures import hit_tiles, tiles_page

        return tiles_page("Hits", [hit_tiles(None, self)])._repr_html_()


class MeshIndex(Storable):
    """Meshes that can be searched by shape, in any pose and unit.

    Wherever meshes are added, give a folder, a list of paths or of meshes in memory, or a dict
    from names to either.
    """

    _kind = "mesh-index"

    def __init__(self, method: str = "views") -> None:
        """An empty index. `method` is "views", or the paper's "lle-icp" or "lle-fft"."""
        self.method = one_of(method, "method", METHODS)
        self.skipped: dict[str, str] = {}
        """Why each mesh that the latest `build` or `add` left out could not be used."""
        self._catalogue = Catalogue.of([], METHODS[method])

    @classmethod
    def build(
        cls,
        paths: Any,
        method: str = "views",
        *,
        checkpoint: "PathLike | None" = None,
        reuse: "MeshIndex | None" = None,
    ) -> "MeshIndex":
        """Index `paths` in their order. A file that cannot be used is skipped with a warning.

        The index is saved to `checkpoint` as it grows, and a build resumes from what that holds.
        Nor are files described again that the index `reuse` holds and that have not changed.
        """
        index = cls(method)
        index._extend(paths, checkpoint, reuse)
        return index

    def add(self, meshes: Any, *, checkpoint: "PathLike | None" = None) -> None:
        """Add meshes, or bring them up to date. The others are not described again."""
        self._extend(meshes, checkpoint, self)

    def remove(self, names: "PathLike | Iterable[PathLike]") -> None:
        """Take out meshes by name or path, or all those below a folder."""
        given: list[Any] = [names] if is_path(names) else list(names)  # type: ignore[arg-type]
        with _UPDATING:
            entries, descriptors = self._catalogue.entries, self._catalogue.descriptors
            rows = {key: row for row, entry in enumerate(entries) for key in entry[:2] if key}
            gone: set[int] = set()
            for name in map(os.fspath, given):
                file = os.path.abspath(name)  # noqa: PTH100
                found = [rows[key] for key in (name, file) if key in rows][:1]
                if name and not found:
                    found = [
                        i for i, one in enumerate(entries) if one.file.startswith(file + os.sep)
                    ]
                if not found:
                    raise ValueError(f"{name} is not in the index: give a name as queries show it")
                gone.update(found)
            kept = [row for row in range(len(entries)) if row not in gone]
            self._catalogue = Catalogue([entries[row] for row in kept], take(descriptors, kept))

    def query(
        self, mesh: MeshLike, k: int = 10, *, rerank: bool = True, exhaustive: bool = False
    ) -> Hits:
        """The `k` nearest meshes to a file, a mesh in memory or the index's own row `mesh`.

        A query that is in the index finds itself first. `rerank` favours hits that share the
        query's neighbours. Among many thousand meshes only the most promising are compared in
        full, unless `exhaustive`. The paper's methods ignore both.
        """
        catalogue, method, k = self._catalogue, METHODS[self.method], as_integer(k, "k")
        entries, own = catalogue.entries, None
        if isinstance(mesh, (int, np.integer)):
            own = as_integer(mesh, "the row", 0, len(entries) - 1)
        query = _describe(self.method, mesh) if own is None else take(catalogue.descriptors, [own])
        if not entries:
            return Hits()
        wanted = len(entries) if exhaustive else k
        rows, distances = method.search(query, catalogue.descriptors, wanted, rerank)
        hits = Hits()
        for place in np.argsort(distances, kind="stable")[:k]:
            name, file, _, _ = entries[rows[place]]
            hits.append(
                Hit(name, float(distances[place]), int(rows[place]), Path(file) if file else None)
            )
        return hits

    def distances(self, *, rerank: bool = True) -> NDArray[np.float64]:
        """(n, n) in the order of `names`. Row i ranks the meshes as `query(i)` does."""
        if len(self) > MOST_TABLE_ROWS:
            raise ValueError(f"a table of over {MOST_TABLE_ROWS:,} meshes is too large: use query")
        if len(self) == 0:
            return np.zeros((0, 0))
        return METHODS[self.method].table(self._catalogue.descriptors, rerank)

    @property
    def names(self) -> list[str]:
        """The name of each mesh."""
        return [entry.name for entry in self._catalogue.entries]

    @property
    def paths(self) -> list[Path | None]:
        """The file of each mesh, as an absolute path, if it came from one."""
        return [Path(entry.file) if entry.file else None for entry in self._catalogue.entries]

    def __len__(self) -> int:
        return len(self._catalogue.entries)

    def __repr__(self) -> str:
        return f"MeshIndex({len(self):,} meshes, method={self.method!r})"

    def _extend(
        self, meshes: Any, checkpoint: "PathLike | None", reuse: "MeshIndex | None"
    ) -> None:
        listed = list_meshes(meshes, self._catalogue.entries)
        resumed = (
            load_as(checkpoint, MeshIndex) if checkpoint and Path(checkpoint).exists() else None
        )
        known = {
            entry[1:]: row
            for index in (reuse, resumed)
            if index is not None and index.method == self.method
            for entry, row in index._catalogue.rows()
            if entry.file
        }
        rows = {entry: known[entry[1:]] for entry in listed if entry[1:] in known}
        skipped = {}
        with _saving(self.method, rows, checkpoint) as save_if_due:
            for entry, answer in self._described(
                {e: m for e, m in listed.items() if e not in rows}
            ):
                if isinstance(answer, str):
                    skipped[entry.name] = answer
                    named = answer if entry.file else f"{entry.name}: {answer}"
                    warnings.warn(f"skipped a mesh: {named}", stacklevel=3)
                else:
                    rows[entry] = answer
                save_if_due()
        if skipped and not rows:
            raise ValueError(f"no mesh could be indexed: {next(iter(skipped.values()))}")
        self._merge(list(listed), rows)
        self.skipped = skipped
        if checkpoint:
            self.save(checkpoint)

    def _described(
        self, meshes: dict[Entry, MeshLike]
    ) -> Iterator[tuple[Entry, Descriptors | str]]:
        work = partial(_describe_or_explain, self.method)
        return zip(meshes, map_items(work, list(meshes.values()), "describing"), strict=True)

    def _merge(self, listed: list[Entry], rows: dict[Entry, Descriptors]) -> None:
        """Put `rows` in the places of the entries that they replace, and the rest at the end."""
        fresh = {entry.key: (entry, rows[entry]) for entry in listed if entry in rows}
        keys, names = {entry.key for entry in listed}, {entry.name for entry in listed}
        with _UPDATING:
            merged = []
            for entry, row in self._catalogue.rows():
                if entry.key in fresh:
                    merged.append(fresh.pop(entry.key))
                elif entry.key not in keys and entry.name not in names:
                    merged.append((entry, row))
            self._catalogue = Catalogue.of([*merged, *fresh.values()], METHODS[self.method])

    def _to_contents(self) -> Contents:
        return Contents({"method": self.method}, self._catalogue.to_arrays())

    @classmethod
    def _from_contents(cls, contents: Contents) -> "MeshIndex":
        index = cls(contents.settings["method"])
        index._catalogue = Catalogue.from_contents(contents, METHODS[index.method])
        return index


@contextmanager
def _saving(
    method: str, rows: dict[Entry, Descriptors], checkpoint: "PathLike | None"
) -> Iterator[Callable[[], None]]:
    """Saves the growing `rows` now and then, and on Ctrl-C if that is quick."""
    due = time.monotonic() + _CHECKPOINT_SECONDS

    def save(now: bool = False) -> None:
        nonlocal due
        if checkpoint and rows and ((start := time.monotonic()) > due or now):
            draft = MeshIndex(method)
            draft._catalogue = Catalogue.of(list(rows.items()), METHODS[method])
            draft.save(checkpoint)
            # Saving takes at most a twentieth of the time, however large the index grows.
            due = time.monotonic() + max(_CHECKPOINT_SECONDS, 20 * (time.monotonic() - start))

    try:
        yield save
    except KeyboardInterrupt:
        if len(rows) <= _QUICK_TO_SAVE:
            save(now=True)
        raise


def _describe(method: str, source: MeshLike) -> Descriptors:
    mesh = as_mesh(source)
    try:
        return METHODS[method].describe(mesh)
    except ValueError as error:
        raise ValueError(
            f"cannot use {source}: {error}" if is_path(source) else str(error)
        ) from None


def _describe_or_explain(method: str, source: MeshLike) -> Descriptors | str:
    try:
        return _describe(method, source)
    except OSError as error:
        return f"cannot read {source}: {error.strerror}"
    except ValueError as error:
        return str(error)
