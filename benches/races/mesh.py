"""Rendering, LLE, ICP and the modified Hausdorff distance."""

from collections.abc import Iterator

import fricp
import numpy as np
import open3d
import small_gicp
from embreex import mesh_construction, rtcore_scene
from harness import Race
from pykdtree.kdtree import KDTree
from scipy.spatial.transform import Rotation
from sklearn.datasets import make_swiss_roll
from sklearn.manifold import locally_linear_embedding

import lineament as lm
from lineament import _core
from lineament.mesh import Mesh, view_cameras


def lumpy_ring(faces: int) -> Mesh:
    """A torus with no symmetry and about this many faces."""
    side = round((faces / 2) ** 0.5)
    u, v = np.mgrid[:side, :side].reshape(2, -1) * 2 * np.pi / side
    tube = 0.35 + 0.1 * np.sin(3 * u + 1) + 0.06 * np.cos(2 * v + u)
    ring = 1 + 0.2 * np.cos(u) + tube * np.cos(v)
    vertices = np.stack([ring * np.cos(u), 0.8 * ring * np.sin(u), tube * np.sin(v)], axis=1)
    a = np.arange(side * side).reshape(side, side)
    b, c, d = np.roll(a, 1, 0), np.roll(a, (1, 1), (0, 1)), np.roll(a, 1, 1)
    return Mesh(vertices, np.stack([a, b, c, a, c, d], axis=2).reshape(-1, 3).astype(np.uint32))


def rendering(faces: int, views: int, size: int, threads: int, target: float) -> Race:
    from concurrent.futures import ThreadPoolExecutor

    mesh = lumpy_ring(faces)
    centre, radius, _, _ = _core.mesh.measure(*mesh)
    vertices = ((mesh.vertices - centre) / radius).astype(np.float32)
    y, x = (np.mgrid[:size, :size].reshape(2, -1) + 0.5) * 2 / size - 1
    cameras = view_cameras(views)
    # The rays are made ahead, which favours Embree.
    origins = (np.stack([x, -y, 0 * x + 1.5], axis=1) @ cameras).reshape(-1, 3).astype(np.float32)
    directions = np.repeat(-cameras[:, 2], size * size, axis=0).astype(np.float32)

    def embree() -> np.ndarray:
        scene = rtcore_scene.EmbreeScene()
        mesh_construction.TriangleMesh(scene, vertices, mesh.faces.astype(np.int32))
        scene.run(origins[:1], directions[:1])
        with ThreadPoolExecutor(threads) as pool:
            rays = np.array_split(origins, threads), np.array_split(directions, threads)
            return np.concatenate(list(pool.map(lambda *r: scene.run(*r, query="DISTANCE"), *rays)))

    def agree(ours: np.ndarray, lengths: np.ndarray) -> bool:
        theirs = np.where(lengths < 3, (2.5 - lengths) / 2, 0)
        return np.mean(np.abs(ours.ravel() - theirs) > 1e-3) < 1e-3

    name = f"{views} depth views, {size} px, {faces:,} faces"
    return Race(
        name, lambda: lm.render_views(*mesh, views, size), {"Embree": embree}, agree, target
    )


def embedding(points: np.ndarray, components: int, target: float) -> Race:
    def theirs() -> np.ndarray:
        options = {"n_neighbors": 12, "n_components": components, "random_state": 0, "n_jobs": None}
        return locally_linear_embedding(points, **options)[0]

    return Race(
        f"LLE, {len(points):,} × {points.shape[1]:,}",
        lambda: lm.lle(points, 12, components),
        {"scikit-learn": theirs},
        lambda a, b: np.abs(np.sum(a * b, axis=0)).min() > 0.999,
        target,
    )


def two_samples(count: int) -> tuple[np.ndarray, np.ndarray]:
    """Different points of one surface, in no order, 6° and a twentieth of its size apart."""
    points = np.random.default_rng(0).permutation(lumpy_ring(20_000).sample(8 * count))
    moved = Rotation.from_rotvec((3, -4, 3), degrees=True).apply(points[count : 2 * count])
    return points[:count], moved + np.array([0.03, 0.02, -0.03])


def registration(count: int, method: str, threads: int, target: float) -> Race:
    source, fixed = two_samples(count)

    def theirs() -> np.ndarray:
        cloud = small_gicp.PointCloud(fixed)
        tree = small_gicp.KdTree(cloud, num_threads=threads)
        if method == "point-to-plane":
            small_gicp.estimate_normals(cloud, tree, num_neighbors=12, num_threads=threads)
        return small_gicp.align(
            cloud,
            small_gicp.PointCloud(source),
            tree,
            registration_type="ICP" if method == "point-to-point" else "PLANE_ICP",
            max_correspondence_distance=10,
            num_threads=threads,
            max_iterations=30,
            rotation_epsilon=0,
            translation_epsilon=0,
        ).T_target_source

    def by_open3d() -> np.ndarray:
        steps = open3d.pipelines.registration
        clouds = [
            open3d.geometry.PointCloud(open3d.utility.Vector3dVector(p)) for p in (source, fixed)
        ]
        estimation = steps.TransformationEstimationPointToPoint()
        if method == "point-to-plane":
            clouds[1].estimate_normals(open3d.geometry.KDTreeSearchParamKNN(12))
            estimation = steps.TransformationEstimationPointToPlane()
        until = steps.ICPConvergenceCriteria(0, 0, 30)
        return steps.registration_icp(*clouds, 10, np.eye(4), estimation, until).transformation

    def by_fricp() -> np.ndarray:
        normals = fricp.estimate_normals(fixed, 12) if method == "point-to-plane" else None
        name = "icp" if normals is None else "point_to_plane"
        options = {
            "target_normals": normals,
            "max_iterations": 30,
            "tolerance": 0.0,
            "init": np.eye(4),
        }
        return fricp.register(source, fixed, method=name, **options).transform

    return Race(
        f"ICP {method}, 30 iterations, {count:,} points",
        lambda: lm.icp(source, fixed, 30, method=method, robust=False, tolerance=0).T_target_source,
        {"small_gicp": theirs, "Open3D": by_open3d, "fricp": by_fricp},
        lambda a, b: (
            np.abs(a - b).max() < (0.002 if method == "point-to-point" else 1 / count**0.5)
        ),
        target,
    )


def hausdorff(name: str, a: np.ndarray, b: np.ndarray, target: float) -> Race:
    return Race(
        f"Mean nearest distance both ways, {name}",
        lambda: lm.modified_hausdorff(a, b),
        {"pykdtree": lambda: max(KDTree(b).query(a)[0].mean(), KDTree(a).query(b)[0].mean())},
        lambda ours, theirs: abs(ours - theirs) < 1e-9 * theirs,
        target,
    )


def races(threads: int) -> Iterator[Race]:
    yield rendering(5_000, 642, 64, threads, 4)
    yield rendering(100_000, 642, 64, threads, 2)
    yield rendering(32, 12, 500, threads, 1)
    yield rendering(1_000_000, 12, 255, threads, 1)

    views = lm.render_views(*lumpy_ring(5_000)).reshape(642, -1).astype(np.float64)
    yield embedding(views, 3, 5)
    yield embedding(make_swiss_roll(20_000, random_state=0)[0], 2, 5)
    yield embedding(make_swiss_roll(150, random_state=0)[0], 2, 1)
    roll = make_swiss_roll(4_000, random_state=0)[0]
    yield embedding(roll @ np.random.default_rng(0).normal(size=(3, 50)), 2, 1)

    for count in 642, 10_000, 100_000:
        yield registration(count, "point-to-point", threads, 2)
    yield registration(10_000, "point-to-plane", threads, 2)
    yield registration(100, "point-to-point", threads, 1)

    for count in 642, 100_000:
        yield hausdorff(f"{count:,} points", *two_samples(count), 2)
    random = np.random.default_rng(0)
    yield hausdorff("3,000 in a volume", *random.normal(size=(2, 3_000, 3)), 1)
    yield hausdorff("50 and 200,000", random.random((50, 3)), random.random((200_000, 3)), 1)
    yield hausdorff("20,000 in a plane", *random.random((2, 20_000, 2)), 1)
    yield hausdorff("5,000 × 8", *random.random((2, 5_000, 8)), 1)
