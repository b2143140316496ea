"""Searching a collection of meshes by shape."""

import os
import threading
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from lineament._checks import as_integer, one_of
from lineament._files import PathLike
from lineament._meshes import MESH_SUFFIXES, MeshLike, is_path
from lineament._storage import Contents, Storable, load_as
from lineament.mesh.building import Rows, describe, describe_all, unchanged_rows
from lineament.mesh.catalogue import Catalogue, Entry, list_meshes
from lineament.mesh.methods import METHODS

MOST_TABLE_ROWS = 20_000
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
        self._catalogue = Catalogue.of({}, METHODS[method])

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

        The finished index is saved to `checkpoint`. Until then an earlier file there stays whole,
        and the work is kept beside it, so that an interrupted build resumes. Unchanged files that
        are in it, or in the index `reuse`, are not described again.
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
            self._catalogue = self._catalogue.without(map(os.fspath, given))

    def query(
        self, mesh: MeshLike, k: int = 10, *, rerank: bool = True, exhaustive: bool = False
    ) -> Hits:
        """The `k` nearest meshes to a file, a mesh in memory or the index's own row `mesh`.

        A query that is in the index finds itself first. `rerank` favours hits that share the
        query's neighbours. Among many thousand meshes only the most promising are compared in
        full, unless `exhaustive`. The paper's methods ignore both.
        """
        catalogue, method, k = self._catalogue, METHODS[self.method], as_integer(k, "k")
        if isinstance(mesh, (int, np.integer)):
            query = catalogue.row(as_integer(mesh, "the row", 0, len(catalogue.names) - 1))
        else:
            query = describe(method, mesh)
        if not catalogue.names:
            return Hits()
        wanted = len(catalogue.names) if exhaustive else k
        rows, distances = method.search(query, catalogue.descriptors, wanted, rerank)
        best = np.argsort(distances, kind="stable")[:k]
        return Hits(
            Hit(catalogue.names[row], distance, row, _as_path(catalogue.files[row]))
            for row, distance in zip(rows[best].tolist(), distances[best].tolist(), strict=True)
        )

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
        return list(self._catalogue.names)

    @property
    def paths(self) -> list[Path | None]:
        """The file of each mesh, as an absolute path, if it came from one."""
        return list(map(_as_path, self._catalogue.files))

    def __len__(self) -> int:
        return len(self._catalogue.names)

    def __repr__(self) -> str:
        return f"MeshIndex({len(self):,} meshes, method={self.method!r})"

    def _extend(
        self, meshes: Any, checkpoint: "PathLike | None", reuse: "MeshIndex | None"
    ) -> None:
        if checkpoint and Path(checkpoint).suffix.lower() in MESH_SUFFIXES:
            raise ValueError(f"{checkpoint} is the name of a mesh: call the index parts.index")
        method = METHODS[self.method]
        draft = Path(f"{os.fspath(checkpoint)}.partial") if checkpoint else None
        listed = list_meshes(meshes, self._catalogue.entries)
        resumed = self._rows_from(draft, listed)
        rows = self._rows_from(checkpoint, listed) | self._rows_from(reuse, listed) | resumed

        def save_draft(new: Rows) -> None:
            if draft:
                index = MeshIndex(self.method)
                index._catalogue = Catalogue.of(resumed | new, method)
                index.save(draft)

        unknown = {entry: mesh for entry, mesh in listed.items() if entry not in rows}
        new, skipped = describe_all(method, unknown, save_draft)
        if skipped and not rows and not new:
            raise ValueError(f"no mesh could be indexed: {next(iter(skipped.values()))}")
        with _UPDATING:
            self._catalogue = self._catalogue.updated(listed, rows | new, method)
        self.skipped = skipped
        if checkpoint and draft:
            self.save(checkpoint)
            draft.unlink(missing_ok=True)

    def _rows_from(self, earlier: "MeshIndex | PathLike | None", entries: Iterable[Entry]) -> Rows:
        """What an earlier index knows of these files. One that cannot be opened knows nothing."""
        if isinstance(earlier, (str, os.PathLike)):
            with suppress(FileNotFoundError, ValueError):
                earlier = load_as(earlier, MeshIndex)
        if isinstance(earlier, MeshIndex) and earlier.method == self.method:
            return unchanged_rows(entries, earlier._catalogue)
        return {}

    def _to_contents(self) -> Contents:
        return Contents({"method": self.method}, self._catalogue.to_arrays())

    @classmethod
    def _from_contents(cls, contents: Contents) -> "MeshIndex":
        index = cls(contents.settings["method"])
        index._catalogue = Catalogue.from_contents(contents, METHODS[index.method])
        return index


def _as_path(file: str) -> Path | None:
    return Path(file) if file else None
