"""Meshes in memory, and every way that callers hand one over."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import ArrayLike, NDArray

from lineament import _core
from lineament._checks import as_array, as_integer, as_numbers
from lineament._files import PathLike

MESH_SUFFIXES = frozenset({".glb", ".obj", ".off", ".ply", ".stl"})
MOST_POINTS = 200_000_000
# Past this, squared distances overflow.
_LARGEST_COORDINATE = 1e100

# A path, a Mesh, a (vertices, faces) pair, (n, 3) points, or a mesh of trimesh or Open3D.
MeshLike: TypeAlias = Any


@dataclass(frozen=True, eq=False, repr=False)
class Mesh:
    """Triangles, or with no faces a point cloud. It unpacks as `vertices, faces = mesh`."""

    vertices: NDArray[np.float64]
    """(n, 3)."""
    faces: NDArray[np.uint32]
    """(m, 3) indices into `vertices`."""

    def __iter__(self) -> Any:
        return iter((self.vertices, self.faces))

    def sample(self, count: int) -> NDArray[np.float64]:
        """(count, 3) points spread evenly over the surface, the same each time."""
        count = as_integer(count, "count", 1, MOST_POINTS)
        vertices, faces = as_mesh(self)
        centre, radius, _, _ = _core.mesh.measure(vertices, faces)
        return _core.mesh.sample(vertices, faces, count)[0] * radius + centre

    def __repr__(self) -> str:
        return f"Mesh({len(self.vertices):,} vertices, {len(self.faces):,} faces)"

    def _repr_png_(self) -> bytes | None:
        from lineament.pictures.meshes import draw_mesh

        return draw_mesh(self)._repr_png_()


def read_mesh(path: PathLike) -> Mesh:
    """The triangles of an OFF, OBJ, STL, PLY or GLB file, with all its parts in one mesh."""
    suffix = Path(path).suffix.lower()
    if suffix not in MESH_SUFFIXES:
        raise ValueError(f"{path} is not an OFF, OBJ, STL, PLY or GLB file: export it as one")
    content = Path(path).read_bytes()
    try:
        if suffix == ".glb":
            from lineament._glb import read_glb

            return to_mesh(*read_glb(content))
        if content.startswith((b"\xff\xfe", b"\xfe\xff")) and suffix != ".stl":
            raise ValueError("it is UTF-16 text, not UTF-8")
        return Mesh(*_core.mesh.read(content, suffix))
    except ValueError as error:
        raise ValueError(f"cannot read {path}: {error}; copy or export it again") from error


def is_path(value: object) -> bool:
    """Whether `value` names a file."""
    return isinstance(value, (str, os.PathLike))


def to_mesh(vertices: ArrayLike, faces: ArrayLike) -> Mesh:
    """A checked mesh."""
    mesh = Mesh(as_points(vertices, "vertices"), as_array(faces, "faces", (None, 3), np.uint32))
    if mesh.faces.size and mesh.faces.max() >= len(mesh.vertices):
        raise ValueError(
            f"faces use vertex {mesh.faces.max()} of only {len(mesh.vertices)}: count them from 0"
        )
    return mesh


def as_mesh(mesh: MeshLike) -> Mesh:
    """Whatever a caller passes as a mesh. An (n, 3) array is a point cloud."""
    if is_path(mesh):
        return read_mesh(mesh)
    if hasattr(mesh, "to_geometry"):  # a trimesh scene
        mesh = mesh.to_geometry()
    if hasattr(mesh, "vertices"):
        faces = mesh.faces if hasattr(mesh, "faces") else getattr(mesh, "triangles", ())
        return to_mesh(mesh.vertices, faces)
    if isinstance(mesh, (tuple, list)) and len(mesh) == 2:
        return to_mesh(*mesh)
    if isinstance(mesh, (np.ndarray, tuple, list)):
        return to_mesh(mesh, ())
    raise TypeError(
        f"a mesh is a path, a (vertices, faces) pair or a trimesh mesh, not {type(mesh).__name__}"
    )


@contextmanager
def opened_mesh(source: MeshLike) -> Iterator[Mesh]:
    """`as_mesh`, for work whose refusal should name the file."""
    mesh = as_mesh(source)
    try:
        yield mesh
    except ValueError as error:
        if not is_path(source):
            raise
        raise ValueError(f"cannot use {source}: {error}") from error


def as_points(values: ArrayLike, name: str, width: int | None = 3) -> NDArray[np.float64]:
    """At least one finite row of `width` coordinates."""
    points = as_numbers(values, name)
    if points.size == 0:
        raise ValueError(f"{name} is empty: give at least one point")
    # The sum of squares shows NaN and infinity too, so the usual case needs no other pass.
    usual = points.ndim == 2 and width in (None, points.shape[1])
    if not (usual and float(np.einsum("ij,ij", points, points)) <= _LARGEST_COORDINATE**2):
        checked = as_array(points, name, (None, width), np.float64)
        if np.abs(checked).max() > _LARGEST_COORDINATE:
            limit = f"{_LARGEST_COORDINATE:g}"
            raise ValueError(f"{name} has coordinates beyond {limit}: scale them down")
    if len(points) > MOST_POINTS:
        raise ValueError(f"{name} has over {MOST_POINTS:,} points: pass a sample of them")
    return np.require(points, np.float64, ["C", "A", "E"])
