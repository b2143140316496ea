"""Every kind of work that users ask for, on generated input of any size. No data set is needed."""

import tempfile
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

import lineament as lm

Call = Callable[[], Any]


@dataclass(frozen=True)
class Workload:
    prepare: Callable[[int], Call]
    """Makes an input of the given size, and returns the call to time."""
    unit: str
    small: int
    large: int


WORKLOADS: dict[str, Workload] = {}


def workload(name: str, unit: str, small: int, large: int):
    def register(prepare):
        WORKLOADS[name] = Workload(prepare, unit, small, large)
        return prepare

    return register


def random() -> np.random.Generator:
    return np.random.default_rng(0)


def photograph(pixels: int) -> np.ndarray:
    """A cluttered colour scene with odd sides."""
    scene = np.atleast_3d(lm.datasets.make_shape_scenes(n_images=1).images[0])
    scene, side = np.broadcast_to(scene, (*scene.shape[:2], 3)), round(pixels**0.5) | 1
    return scene.take(range(side), 1, mode="wrap").take(range(side), 0, mode="wrap")


def hills(x: np.ndarray, y: np.ndarray) -> np.ndarray:
    return np.stack([x, y, 0.2 * np.sin(6 * x) * np.cos(8 * y) + 0.2 * x * y], axis=1)


def terrain(faces: int) -> lm.Mesh:
    side = round((faces / 2) ** 0.5) + 1
    corners = np.arange(side * side, dtype=np.uint32).reshape(side, side)[:-1, :-1].reshape(-1, 1)
    triangles = (corners + np.uint32([0, 1, side, 1, side + 1, side])).reshape(-1, 3)
    return lm.Mesh(hills(*np.mgrid[:side, :side].reshape(2, -1) / side), triangles)


def two_clouds(points: int, shift: float) -> tuple[np.ndarray, np.ndarray]:
    first, second = (hills(*plane) for plane in random().random((2, 2, points)))
    return first, second + shift


def crowded_boxes(count: int) -> tuple[np.ndarray, np.ndarray]:
    corners = random().uniform(0, 20 * count**0.5, (count, 2))
    return np.hstack([corners, corners + 60]), random().permutation(count) / count


def noisy_table(rows: int, columns: int) -> tuple[np.ndarray, np.ndarray]:
    generator = random()
    table = generator.standard_normal((rows, columns), np.float32)
    return table, table[:, :8].sum(1) + 0.3 * generator.laplace(size=rows)


def on_images(name: str, make_function: Callable[[], Callable[[np.ndarray], Any]]) -> None:
    register = workload(name, "pixels", 10_000, 6_000_000)
    register(lambda pixels: partial(make_function(), photograph(pixels)))


def plate() -> lm.ShapeModel:
    return lm.ShapeModel.from_image(lm.datasets.make_shape_scenes(n_images=1).template)


on_images("Detect people", lambda: lm.load("people").detect)
on_images("Match a shape", lambda: plate().find)
on_images("Predict depth", lambda: lm.load("indoor").predict)
on_images("HOG", lambda: lm.hog)
on_images("Line segments", lambda: lm.line_segments)
on_images("Patch features", lambda: partial(lm.patch_features, grid=(55, 95)))


@workload("HOG of a batch", "windows", 4, 3_000)
def _(count):
    return partial(lm.hog_batch, random().integers(0, 256, (count, 96, 56), np.uint8))


@workload("Train a detector", "images", 2, 24)
def _(count):
    signs = lm.datasets.make_signs(count)
    return partial(lm.Detector().fit, signs.images, signs.boxes, signs.labels)


@workload("Train a rigid detector", "images", 2, 60)
def _(count):
    signs = lm.datasets.make_signs(count)
    return partial(lm.Detector("rigid").fit, signs.images, signs.boxes, signs.labels)


@workload("Train a classifier", "images", 12, 10_000)
def _(count):
    images, labels = random().integers(0, 200, (count, 48, 48, 3), np.uint8), np.arange(count) % 4
    images[np.arange(count), 10 * labels + 5] = 255
    return partial(lm.Classifier().fit, images, labels)


@workload("Train depth", "pairs", 4, 80)
def _(count):
    return partial(lm.DepthEstimator().fit, *lm.datasets.make_depth_pairs(count))


@workload("NMS", "boxes", 50, 500_000)
def _(count):
    return partial(lm.nms, *crowded_boxes(count))


@workload("Soft NMS", "boxes", 50, 100_000)
def _(count):
    return partial(lm.soft_nms, *crowded_boxes(count))


@workload("Rotated NMS", "boxes", 50, 100_000)
def _(count):
    boxes, scores = crowded_boxes(count)
    turns = random().uniform(0, 180, (count, 1))
    return partial(lm.nms_rotated, np.hstack([boxes[:, :2], [[70, 50]] * count, turns]), scores)


@workload("IoU of all pairs", "boxes", 20, 4_000)
def _(count):
    return partial(lm.box_iou, *[crowded_boxes(count)[0]] * 2)


@workload("SVM, two classes", "rows of 1,000", 20, 40_000)
def _(rows):
    table, targets = noisy_table(rows, 1_000)
    return partial(lm.learn.LinearSVM(C=0.001).fit, table, targets > 0)


@workload("IRLS", "rows of 300", 400, 40_000)
def _(rows):
    return partial(lm.learn.IRLSRegressor().fit, *noisy_table(rows, 300))


@workload("Match among segments", "segments", 30, 5_000)
def _(count):
    made = lm.datasets.make_segment_scene(20, count - 20, seed=1)
    return partial(lm.ShapeModel.from_segments(made.model).find_in_segments, made.scene)


@workload("Relations", "segments", 10, 1_500)
def _(count):
    return partial(lm.relations, random().uniform(0, 500, (count, 4)))


@workload("Render 642 views", "faces", 8, 100_000)
def _(faces):
    return partial(lm.render_views, *terrain(faces))


@workload("Render 12 views", "faces", 8, 2_000_000)
def _(faces):
    return partial(lm.render_views, *terrain(faces), 12, 255)


@workload("Index one PLY file", "faces", 200, 2_000_000)
def _(faces):
    vertices, triangles = terrain(faces)
    records = np.full(len(triangles), 3, [("count", "u1"), ("corners", "<i4", 3)])
    records["corners"] = triangles
    header = (
        f"ply\nformat binary_little_endian 1.0\nelement vertex {len(vertices)}\n"
        "property float x\nproperty float y\nproperty float z\n"
        f"element face {len(records)}\nproperty list uchar int vertex_indices\nend_header\n"
    )
    folder = tempfile.TemporaryDirectory()
    with Path(folder.name, "hills.ply").open("wb") as file:
        file.writelines([header.encode(), vertices.astype("<f4").data, records.view(np.uint8).data])
    return lambda: lm.MeshIndex.build([Path(folder.name, "hills.ply")])


@workload("Index many meshes", "meshes", 2, 100)
def _(count):
    return partial(lm.MeshIndex.build, lm.datasets.make_meshes(count)[0])


@workload("ICP", "points", 100, 200_000)
def _(points):
    return partial(lm.icp, *two_clouds(points, 0.02))


@workload("Modified Hausdorff", "points", 100, 500_000)
def _(points):
    return partial(lm.modified_hausdorff, *two_clouds(points, 0.002))


@workload("LLE, 3 columns", "points", 60, 30_000)
def _(points):
    return partial(lm.lle, two_clouds(points, 0)[0], n_components=2)


@workload("LLE, 3,000 columns", "points", 30, 1_500)
def _(points):
    waves = np.sin(two_clouds(points, 0)[0] @ random().normal(size=(3, 3_000)))
    return partial(lm.lle, waves, n_components=2)
