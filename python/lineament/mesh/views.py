"""Depth images from all round a mesh."""

from functools import lru_cache
from itertools import combinations, product

import numpy as np
from numpy.typing import ArrayLike, NDArray

from lineament import _core
from lineament._checks import as_integer
from lineament._meshes import to_mesh

MOST_VIEWS = 100_000
MOST_PIXELS = 2**31
_GOLDEN = (1 + 5**0.5) / 2


def render_views(
    vertices: ArrayLike, faces: ArrayLike, n_views: int = 642, size: int = 64
) -> NDArray[np.float32]:
    """(n_views, size, size) orthographic depth images, by the cameras of `view_cameras`.

    The ball about the surface's centre of area that just holds it fills each image. The background
    is 0; the surface runs from just above 0 at the back of that ball to 1 at its front.
    """
    mesh = to_mesh(vertices, faces)
    cameras, size = view_cameras(n_views), as_integer(size, "size", 1, 8192)
    if len(cameras) * size**2 > MOST_PIXELS:
        raise ValueError(f"that is over {MOST_PIXELS:,} pixels: ask for fewer or smaller views")
    # Each camera renders the opposite view too.
    return _core.mesh.render(mesh.vertices, mesh.faces, cameras[::2].copy(), size)[: len(cameras)]


def view_cameras(n_views: int = 642) -> NDArray[np.float64]:
    """(n_views, 3, 3): for each view, the rows right, up and towards the viewer.

    Views 2i and 2i + 1 are opposite. For 12, 42, 92, 162, ... (10f² + 2) views they are the
    corners of a geodesic sphere, and otherwise a spiral. Up is as near to +z as it can be.
    """
    return _cameras(as_integer(n_views, "n_views", 1, MOST_VIEWS)).copy()


def _cameras_towards(directions: NDArray[np.float64]) -> NDArray[np.float64]:
    """An upright camera that looks at the origin from each direction."""
    towards = directions / np.linalg.norm(directions, axis=1, keepdims=True)
    right = np.cross((0, 0, 1), towards)
    right[np.abs(towards[:, 2]) > 1 - 1e-12] = (1, 0, 0)
    right /= np.linalg.norm(right, axis=1, keepdims=True)
    return np.stack([right, np.cross(towards, right), towards], axis=1)


@lru_cache(maxsize=8)
def _cameras(count: int) -> NDArray[np.float64]:
    frequency = round((max(count - 2, 10) / 10) ** 0.5)
    geodesic = count == 10 * frequency**2 + 2
    half = _cameras_towards(_geodesic_half(frequency) if geodesic else _spiral_half(-(-count // 2)))
    opposite = half * np.array([-1, 1, -1])[:, None]
    return np.stack([half, opposite], axis=1).reshape(-1, 3, 3)[:count]


def _spiral_half(count: int) -> NDArray[np.float64]:
    heights, turns = 1 - (np.arange(count) + 0.5) / count, 2 * np.pi / _GOLDEN * np.arange(count)
    radii = np.sqrt(1 - heights**2)
    return np.stack([radii * np.cos(turns), radii * np.sin(turns), heights], axis=1)


def _geodesic_half(frequency: int) -> NDArray[np.float64]:
    """One of each opposite pair of points that cut an icosahedron's edges into `frequency`,
    from the highest down.
    """
    signs = product((-1, 1), (-1, 1), range(3))
    corners = [np.roll((0, a, b * _GOLDEN), shift) for a, b, shift in signs]
    faces = [f for f in combinations(corners, 3) if all(a @ b > 0 for a, b in combinations(f, 2))]
    steps = range(frequency + 1)
    shares = np.array([(i, j, frequency - i - j) for i in steps for j in steps[: len(steps) - i]])
    points = (shares @ np.array(faces)).reshape(-1, 3)
    points /= np.linalg.norm(points, axis=1, keepdims=True)
    _, firsts = np.unique(points.round(9)[:, ::-1] + 0.0, axis=0, return_index=True)
    return points[firsts[::-1][: len(firsts) // 2]]
