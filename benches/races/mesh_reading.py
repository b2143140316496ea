"""Reading a mesh file of each format, beside trimesh and Open3D."""

import tempfile
from collections.abc import Iterator
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import open3d
import trimesh
from harness import Race

import lineament as lm

FORMATS = {
    "OFF": ("a.off", {}),
    "OBJ": ("a.obj", {}),
    "binary STL": ("a.stl", {}),
    "binary PLY": ("a.ply", {}),
    "text PLY": ("b.ply", {"encoding": "ascii"}),
    "GLB": ("a.glb", {}),
}


def read_by_trimesh(path: Path) -> tuple[Any, Any]:
    mesh = trimesh.load_mesh(path, process=False)
    return mesh.vertices, mesh.faces


def read_by_open3d(path: Path) -> tuple[Any, Any]:
    mesh = open3d.io.read_triangle_mesh(path)
    return np.asarray(mesh.vertices), np.asarray(mesh.triangles)


def same_triangles(ours: lm.Mesh, theirs: tuple[Any, Any]) -> bool:
    corners, (vertices, faces) = ours.vertices[ours.faces], theirs
    return len(faces) == len(corners) and np.allclose(corners, vertices[faces], atol=1e-6)


def races(threads: int) -> Iterator[Race]:
    readers = {"trimesh": read_by_trimesh, "Open3D": read_by_open3d}
    ball = trimesh.creation.icosphere(6)
    with tempfile.TemporaryDirectory() as folder:
        for title, (name, options) in FORMATS.items():
            path = Path(folder, name)
            ball.export(path, **options)
            yield Race(
                f"Read {len(ball.faces):,} faces of {title}",
                partial(lm.read_mesh, path),
                {peer: partial(read, path) for peer, read in readers.items()},
                same_triangles,
            )
