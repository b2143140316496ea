"""Laying one mesh on another from any starting pose."""

from dataclasses import dataclass
from functools import cache, cached_property
from itertools import permutations, product

import numpy as np
from numpy.typing import NDArray

from lineament import _core
from lineament._meshes import Mesh, MeshLike, opened_mesh
from lineament.mesh.registration import Motion

Reals = NDArray[np.float64]

_SAMPLES = 40_000
_PROBES = 2_000
# Each round of ICP: how many of the best poses, how many source points, how many iterations.
_ROUNDS = ((1000, 80, 12), (10, 400, 25), (2, 4000, 50))
# In radii: farther than the first is no overlap, and nearer than the second is the same vertex.
_APART, _SAME = 0.03, 1e-4
_AXIS_MAPS = np.array(
    [np.diag(s)[list(o)] for o in permutations(range(3)) for s in product((1.0, -1.0), repeat=3)]
)


@dataclass(frozen=True, eq=False, repr=False)
class Alignment(Motion):
    """How a source mesh lies on a target. Distances are in the target's units."""

    rmse: float
    """The root-mean-square distance from the moved source's surface to the target's."""
    deviation: float
    """The distance within which 99.5% of each surface lies of the other."""
    overlap: float
    """The share of the source that lies on the target, to within 3% of the target's radius."""

    @property
    def mirrored(self) -> bool:
        """Whether the transform includes a reflection."""
        return bool(np.linalg.det(self.T_target_source[:3, :3] / self.scale) < 0)

    def __repr__(self) -> str:
        return (
            f"Alignment(rmse={self.rmse:.4g}, overlap={self.overlap:.2f}, scale={self.scale:.6g}, "
            f"mirrored={self.mirrored})"
        )


class Shape:
    """A mesh or a point cloud about its centre, in root-mean-square radii."""

    def __init__(self, source: MeshLike) -> None:
        self.normals: Reals | None = None
        self.area = 0.0
        with opened_mesh(source) as mesh:
            (self._sample_surface if len(mesh.faces) else self._sample_cloud)(mesh)

    def _sample_surface(self, mesh: Mesh) -> None:
        centre, extent, area, covariance = _core.mesh.measure(*mesh)
        spread = float(np.trace(covariance)) ** 0.5
        self.centre, self.radius = np.array(centre), extent * spread
        points, normals = _core.mesh.sample(mesh.vertices, mesh.faces, _SAMPLES)
        order = np.random.default_rng(0).permutation(len(points))
        self.points, self.normals = points[order] / spread, normals[order]
        self.area = area / spread**2
        self.reach = 1.5 * (self.area / _SAMPLES) ** 0.5
        self.frames = np.array(_core.mesh.frames(*mesh))
        used = np.bincount(mesh.faces.ravel(), minlength=len(mesh.vertices)) > 0
        self.vertices = (mesh.vertices[used] - self.centre) / self.radius

    def _sample_cloud(self, mesh: Mesh) -> None:
        self.centre = mesh.vertices.mean(axis=0)
        centred = mesh.vertices - self.centre
        self.radius = float(np.sqrt(np.mean(centred**2) * 3)) or 1.0
        self.vertices, self.reach = centred / self.radius, 0.0
        self.points = self.vertices[
            np.random.default_rng(0).permutation(len(centred))[: 5 * _SAMPLES]
        ]
        self.frames = np.array([np.linalg.eigh(self.points.T @ self.points)[1].T] * 2)

    def some_vertices(self) -> Reals:
        """Enough of the vertices to tell a copy by."""
        return self.vertices[:: 1 + len(self.vertices) // _PROBES].copy()

    @cached_property
    def _samples(self) -> _core.mesh.Samples:
        return _core.mesh.Samples(self.points, self.normals)

    def distances(self, points: Reals, poses: Reals) -> Reals:
        """(poses, points): how far each of `points` is from this shape after each pose."""
        moved = points @ poses[:, :3, :3].transpose(0, 2, 1) + poses[:, None, :3, 3]
        flat = np.ascontiguousarray(moved.reshape(-1, 3))
        found = self._samples.distances(flat, self.reach)
        return found.reshape(len(poses), -1)


def align(
    source: MeshLike, target: MeshLike, *, scale: bool | None = None, mirror: bool = False
) -> Alignment:
    """The transform that lays `source` on `target`, whatever their poses. Either may be a cloud.

    `scale` says whether the source may be resized; by default it is where that fits at least twice
    as well, as it does for another unit. `mirror` allows a reflection on the same terms.
    """
    moving, fixed = Shape(source), Shape(target)
    if not 1e-30 < moving.radius / fixed.radius < 1e30:
        raise ValueError("one shape is over 10³⁰ times as large as the other: check their units")
    resizings = [False, True] if scale is None else [bool(scale)]
    best: tuple[float, Alignment] | None = None
    for mirrored, resized in product([False, True] if mirror else [False], resizings):
        misfit, found = fit(moving, fixed, resized, mirrored, thorough=True)
        if best is None or misfit < 0.5 * best[0]:
            best = misfit, found
        if best[0] < _SAME:
            break
    assert best is not None
    return best[1]


def fit(
    source: Shape, target: Shape, resized: bool, mirrored: bool, thorough: bool
) -> tuple[float, Alignment]:
    """The misfit, in radii, of the best pose from the shapes' own axes or, if `thorough`, any."""
    turns = (
        target.frames.transpose(0, 2, 1)[:, None] @ _AXIS_MAPS @ source.frames[:, None]
    ).reshape(-1, 3, 3)
    size = 1 if resized else source.radius / target.radius
    poses = _best(source, target, _poses(turns, size, mirrored), 100, 12)
    poses = _best(source, target, poses, _PROBES, 2)
    if (exact := _on_same_vertices(source, target, poses[0], resized)) is not None:
        return exact
    starts = poses
    if thorough:
        turns = np.concatenate([turns, target.frames[0].T @ _spread_turns() @ source.frames[0]])
        starts = _poses(turns, size, mirrored)
    for kept, count, iterations in _ROUNDS if thorough else _ROUNDS[1:2]:
        starts = starts if kept >= len(starts) else _best(source, target, starts, count // 2, kept)
        settings = iterations, True, resized and count > _ROUNDS[0][1], 1e-5
        # The first round only has to find the right basin, for which few points do.
        fixed = slice(2_000 if count == _ROUNDS[0][1] else None)
        normals = None if target.normals is None else target.normals[fixed]
        found = _core.mesh.icp(
            source.points[:count], target.points[fixed], normals, starts, True, settings
        )
        starts = np.array([pose for pose, *_ in found])
    pose = _best(source, target, np.concatenate([poses, starts]), _PROBES, 1)[0]
    return _on_same_vertices(source, target, pose, resized) or _judge(source, target, pose)


def _poses(turns: Reals, size: float, mirrored: bool) -> Reals:
    turns = turns[(np.linalg.det(turns) < 0) == mirrored]
    poses = np.tile(np.eye(4), (len(turns), 1, 1))
    poses[:, :3, :3] = size * turns
    return poses


@cache
def _spread_turns() -> Reals:
    """Rotations and reflections between those that map axes to axes."""
    between = np.linalg.qr(np.random.default_rng(0).normal(size=(6, 3, 3)))[0]
    return (_AXIS_MAPS @ between[:, None]).reshape(-1, 3, 3)


def _misfit(distances: Reals) -> Reals:
    """A mean that what does not overlap cannot swamp."""
    return np.sqrt(np.minimum(distances, 1)).mean(axis=-1) ** 2


def _best(source: Shape, target: Shape, poses: Reals, probes: int, kept: int) -> Reals:
    sizes = np.linalg.norm(poses[:, :3, :1], axis=1)
    # Measured against the smaller shape, shrinking the source gains nothing.
    distances = target.distances(source.points[:probes], poses) / np.minimum(sizes, 1)
    return poses[np.argsort(_misfit(distances), kind="stable")[:kept]]


def _on_same_vertices(
    source: Shape, target: Shape, pose: Reals, resized: bool
) -> tuple[float, Alignment] | None:
    """The exact pose of a copy, whose vertices can be paired where samples cannot."""
    settings = 5, False, resized, 1e-9
    (found,) = _core.mesh.icp(
        source.some_vertices(), target.vertices, None, pose[None], False, settings
    )
    exact, residual = np.array(found[0]), found[2]
    if residual > _SAME or np.abs(exact - pose).max() > _APART:
        return None
    misfit, judged = _judge(source, target, exact)
    # The target may have more vertices, and the same vertices may carry other faces.
    back = Motion(np.linalg.inv(exact).astype(np.float64)).apply(target.some_vertices())
    missing = _core.mesh.Samples(source.vertices, None).distances(back, 0).max()
    area = source.area * Motion(exact).scale ** 2
    if missing > 10 * _SAME or abs(area - target.area) > _SAME * target.area:
        return misfit, judged
    distance = residual * target.radius
    return residual, Alignment(judged.T_target_source, distance, distance, 1.0)


def _judge(source: Shape, target: Shape, pose: Reals) -> tuple[float, Alignment]:
    there = target.distances(source.points[:_PROBES], pose[None])[0]
    inverse = np.linalg.inv(pose).astype(np.float64)
    back = source.distances(target.points[:_PROBES], inverse[None])[0] * np.linalg.norm(pose[:3, 0])
    transform = np.eye(4)
    transform[:3, :3] = pose[:3, :3] * target.radius / source.radius
    transform[:3, 3] = (
        target.centre + target.radius * pose[:3, 3] - transform[:3, :3] @ source.centre
    )
    rmse = float(np.sqrt(np.mean(there**2))) * target.radius
    deviation = max(float(np.quantile(way, 0.995)) for way in (there, back)) * target.radius
    misfit = float(_misfit(np.concatenate([there, back])))
    return max(misfit, _SAME), Alignment(transform, rmse, deviation, float(np.mean(there < _APART)))
