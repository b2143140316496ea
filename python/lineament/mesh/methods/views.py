"""The default method: depth views, normals and distances along the surface, then re-ranking."""

from typing import Any, ClassVar

import numpy as np
from numpy.typing import NDArray

from lineament import _core
from lineament._meshes import Mesh
from lineament._progress import track
from lineament.mesh.methods.base import Descriptors, Method
from lineament.mesh.methods.ranking import fuse, rerank_nearest

# How many meshes a scan of the sketches hands on: as rigid shapes, and as bent ones.
_SHORTLIST = (4096, 1024)


class Views(Method):
    """A rigid and an intrinsic cue from the core's descriptor, fused and re-ranked."""

    fields: ClassVar = {"codes": ((5568,), np.int8), "sketches": ((528,), np.int8)}

    def describe(self, mesh: Mesh) -> Descriptors:
        return dict(zip(self.fields, _core.mesh.describe(*mesh), strict=True))

    def cues(
        self, query: Descriptors, index: Descriptors, wanted: int
    ) -> tuple[NDArray[np.uint32], NDArray[np.float32]]:
        """The rows worth a full comparison, and each one's rigid and intrinsic distance."""
        codes, sketches = index["codes"], index["sketches"]
        counts = max(_SHORTLIST[0], 8 * wanted), _SHORTLIST[1]
        if sum(counts) >= len(codes):
            rows = np.arange(len(codes), dtype=np.uint32)
        else:
            rows = _core.mesh.shortlist(query["sketches"], sketches, counts)
        return rows, _core.mesh.distances(
            (query["codes"], query["sketches"]), (codes, sketches), rows
        )

    def search(
        self, query: Descriptors, index: Descriptors, wanted: int, rerank: bool
    ) -> tuple[NDArray[Any], NDArray[np.float64]]:
        rows, cues = self.cues(query, index, wanted)

        def between(places: NDArray[np.intp]) -> NDArray[np.float64]:
            chosen = rows[places]
            return fuse(
                _core.mesh.distance_table(index["codes"][chosen], index["sketches"][chosen])
            )

        return rows, rerank_nearest(fuse(cues), between) if rerank else fuse(cues)

    def table(self, index: Descriptors, rerank: bool) -> NDArray[np.float64]:
        cues = _core.mesh.distance_table(index["codes"], index["sketches"])
        table = np.empty(cues.shape[:2])
        for row in range(len(table)):
            table[row] = fuse(cues[row])
        if not rerank:
            return table
        del cues  # they may fill gigabytes
        ranked = np.empty_like(table)
        for row in track(range(len(table)), "ranking"):
            ranked[row] = rerank_nearest(table[row], lambda some: table[np.ix_(some, some)])
        return ranked
