"""Groups of meshes that are the same shape."""

from dataclasses import dataclass
from functools import cache, partial
from typing import Any

import numpy as np
from numpy.typing import NDArray

from lineament import _core
from lineament._batch import map_here
from lineament._checks import as_real
from lineament._meshes import MeshLike, opened_mesh
from lineament._progress import track
from lineament.mesh.alignment import Alignment, Shape, fit
from lineament.mesh.catalogue import list_meshes
from lineament.mesh.index import MeshIndex
from lineament.mesh.methods.views import Views

# Descriptors farther apart than this, plus the tolerance, are not worth aligning.
_SUSPECT = 0.003


@dataclass(frozen=True)
class Duplicate:
    """One of a group of equal shapes, measured against the group's first."""

    name: str
    mirrored: bool
    """Whether it fits the first only as its mirror image."""
    scale: float
    """How many times as large it is."""
    deviation: float
    """How far the surfaces lie apart, as a share of their root-mean-square radius."""


def find_duplicates(meshes: Any, tolerance: float = 0.01) -> list[list[Duplicate]]:
    """Groups of the same shape in any pose, unit and tessellation, mirror images included.

    `meshes` is what `MeshIndex.build` takes, or an index of files by the default method. Each
    suspect is aligned with its group's first mesh, and joins it if 99.5% of each surface lies
    within `tolerance` times their root-mean-square radius of the other.
    """
    tolerance = as_real(tolerance, "tolerance", 0, 0.2)
    index, sources = _index_and_sources(meshes)
    names, catalogue = index.names, index._catalogue
    profile = cache(lambda row: _Profile.of(sources[row]))
    groups, free = [], np.ones(len(index), bool)
    for first in track(range(len(index)), "comparing"):
        if not free[first]:
            continue
        free[first] = False
        rows, cues = Views().cues(catalogue.row(first), catalogue.descriptors, 1)
        suspects = [
            row
            for row in rows[free[rows] & (cues[:, 0] < _SUSPECT + tolerance)].tolist()
            if profile(row).may_equal(profile(first), tolerance)
        ]
        if not suspects:
            continue
        original, group = Shape(sources[first]), [Duplicate(names[first], False, 1.0, 0.0)]
        fits = map_here(partial(_best_fit, original), [sources[i] for i in suspects], "aligning")
        for row, found in zip(suspects, fits, strict=True):
            if (deviation := found.deviation / original.radius) <= tolerance:
                group.append(Duplicate(names[row], found.mirrored, 1 / found.scale, deviation))
                free[row] = False
        if len(group) > 1:
            groups.append(group)
    return groups


def _index_and_sources(meshes: Any) -> tuple[MeshIndex, list[MeshLike]]:
    if not isinstance(meshes, MeshIndex):
        named = {entry.name: mesh for entry, mesh in list_meshes(meshes).items()}
        index = MeshIndex.build(named)
        return index, [named[name] for name in index.names]
    if meshes.method != "views" or None in meshes.paths:
        raise ValueError('this needs an index of files by method "views": or give the meshes')
    return meshes, meshes.paths


@dataclass(frozen=True, eq=False)
class _Profile:
    """Lengths, in radii, that no pose changes: far quicker to compare than to align."""

    spreads: NDArray[np.float64]
    """Along the principal axes."""
    shells: NDArray[np.float64]
    """How far from the centre each 32nd of the surface lies, from the nearest outwards."""

    @classmethod
    def of(cls, source: MeshLike) -> "_Profile":
        with opened_mesh(source) as mesh:
            variances = np.linalg.eigvalsh(_core.mesh.measure(*mesh)[3]).clip(0)
            points, _ = _core.mesh.sample(mesh.vertices, mesh.faces, 65_536)
        shells = np.sort(np.linalg.norm(points, axis=1)).reshape(32, -1).mean(axis=1)
        return cls(np.sqrt(variances / variances.sum()), shells / np.sqrt(variances.sum()))

    def may_equal(self, other: "_Profile", tolerance: float) -> bool:
        # The spreads are exact sums, but the shells come from samples.
        return bool(
            np.abs(self.spreads - other.spreads).max() < 1e-4 + tolerance / 2
            and np.abs(self.shells - other.shells).mean() < 4e-3 + tolerance / 2
        )


def _best_fit(original: Shape, mesh: MeshLike) -> Alignment:
    """A symmetric shape fits both ways, and is no mirror image."""
    copy = Shape(mesh)
    _, proper = fit(copy, original, resized=True, mirrored=False, thorough=False)
    if proper.deviation < 1e-3 * original.radius:
        return proper
    _, mirrored = fit(copy, original, resized=True, mirrored=True, thorough=False)
    return mirrored if mirrored.deviation < 0.5 * proper.deviation else proper
