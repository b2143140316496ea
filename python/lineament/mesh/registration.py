"""Iterative closest points."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike, NDArray

from lineament import _core
from lineament._checks import as_array, as_integer, as_real, one_of
from lineament._meshes import as_points

METHODS = ("point-to-plane", "point-to-point")


@dataclass(frozen=True, eq=False, repr=False)
class Motion:
    """A transform from a source to a target."""

    T_target_source: NDArray[np.float64]
    """4×4: takes the source's coordinates to the target's."""

    @property
    def scale(self) -> float:
        """How many of the target's units one of the source's becomes."""
        return float(np.linalg.norm(self.T_target_source[:3, 0]))

    def apply(self, points: ArrayLike) -> NDArray[np.float64]:
        """(n, 3) points of the source, in the target's coordinates."""
        table = as_array(points, "points", (None, 3), np.float64)
        return table @ self.T_target_source[:3, :3].T + self.T_target_source[:3, 3]


@dataclass(frozen=True, eq=False, repr=False)
class Registration(Motion):
    """Where ICP left the source, and how far to trust it."""

    rmse: float
    """The root-mean-square distance of the overlapping points to their nearest target points."""
    overlap: float
    """The share of the source's points that count as overlapping: all of them, unless `robust`."""
    iterations: int
    converged: bool
    """Whether the source came to rest within `max_iterations`."""
    degenerate: bool
    """Whether the pose is left open: the overlap is a plane, a line or a point, or (seen by
    point-to-plane only) a surface that slides in itself, such as a cylinder."""

    def __repr__(self) -> str:
        return (
            f"Registration(rmse={self.rmse:.4g}, overlap={self.overlap:.2f}, "
            f"iterations={self.iterations}, converged={self.converged}, "
            f"degenerate={self.degenerate})"
        )


def icp(
    source: ArrayLike,
    target: ArrayLike,
    max_iterations: int = 50,
    *,
    method: str = "point-to-plane",
    initial: ArrayLike | None = None,
    robust: bool = True,
    scale: bool = False,
    target_normals: ArrayLike | None = None,
    tolerance: float = 1e-5,
) -> Registration:
    """Move the (n, 3) points `source` onto the (m, 3) points `target`, from nearby.

    `initial` is a 4×4 pose to start from; `lineament.mesh.align` needs none. With `robust`, points
    that have no counterpart lose their weight. With `scale`, the source may also grow or shrink.
    Normals are fitted to the target unless `target_normals` gives them. It stops when a step moves
    the source by less than `tolerance` times its radius.
    """
    moving, fixed = as_points(source, "source"), as_points(target, "target")
    to_plane = one_of(method, "method", METHODS) == "point-to-plane"
    normals = None
    if target_normals is not None:
        normals = as_array(target_normals, "target_normals", (len(fixed), 3), np.float64)
    steps = as_integer(max_iterations, "max_iterations", 0, 1_000_000)
    settings = steps, bool(robust), bool(scale), as_real(tolerance, "tolerance", 0, 1)
    start = np.eye(4) if initial is None else _as_pose(initial)
    (found,) = _core.mesh.icp(moving, fixed, normals, start[None], to_plane, settings)
    return Registration(np.array(found[0]), *found[2:])


def _as_pose(values: ArrayLike) -> NDArray[np.float64]:
    """A similarity, freed of the rounding that writing it down has left."""
    pose = as_array(values, "initial", (4, 4), np.float64).copy()
    left, scales, right = np.linalg.svd(pose[:3, :3])
    uniform = 1e-50 < scales[2] <= scales[0] < min(1.05 * scales[2], 1e50)
    if not uniform or not np.allclose(pose[3], (0, 0, 0, 1)) or np.abs(pose).max() > 1e100:
        raise ValueError(
            "initial must be a rotation, which may be scaled, with the translation in its last "
            "column and 0, 0, 0, 1 as its last row"
        )
    rigid = abs(scales.mean() - 1) <= 2 * np.ptp(scales)
    pose[:3, :3] = (1 if rigid else scales.mean()) * left @ right
    return pose
