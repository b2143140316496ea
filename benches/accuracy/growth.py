"""Time and peak memory as the input grows tenfold: python benches/score.py growth [TEXT]"""

import resource
import sys
import tempfile
import time
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from multiprocessing import get_context
from pathlib import Path

import numpy as np

import lineament as lm

MEGAPIXELS = (1_000_000, 10_000_000, 100_000_000)
SIZES = {
    "detect people, pixels": MEGAPIXELS,
    "match a shape, pixels": MEGAPIXELS,
    "depth indoors, pixels": MEGAPIXELS,
    "hog, pixels": MEGAPIXELS,
    "nms, boxes": (100_000, 1_000_000),
    "classify, training images": (1_000, 10_000),
    "index a PLY file, faces": (100_000, 1_000_000, 10_000_000),
    "icp, points": (100_000, 1_000_000),
    "modified_hausdorff, points": (100_000, 1_000_000),
    "lle, points": (10_000, 100_000),
}


def hills(x: np.ndarray, y: np.ndarray) -> np.ndarray:
    return np.stack([x, y, 0.2 * np.sin(6 * x) * np.cos(8 * y) + 0.2 * x * y], axis=1)


def write_ply(path: Path, faces: int) -> None:
    side = round((faces / 2) ** 0.5) + 1
    vertices = hills(*np.mgrid[:side, :side].reshape(2, -1) / side).astype("<f4")
    corners = np.arange(side * side, dtype=np.int32).reshape(side, side)[:-1, :-1].reshape(-1, 1)
    records = np.full(2 * len(corners), 3, [("count", "u1"), ("corners", "<i4", 3)])
    records["corners"] = (corners + np.int32([0, 1, side, 1, side + 1, side])).reshape(-1, 3)
    header = (
        f"ply\nformat binary_little_endian 1.0\nelement vertex {len(vertices)}\n"
        "property float x\nproperty float y\nproperty float z\n"
        f"element face {len(records)}\nproperty list uchar int vertex_indices\nend_header\n"
    )
    path.write_bytes(header.encode() + vertices.tobytes() + records.tobytes())


def prepare(work: str, size: int, file: Path):
    """The call to time, with its input made."""
    job, random = work.split()[0].rstrip(","), np.random.default_rng(0)
    if work.endswith("pixels"):
        made = lm.datasets.make_shape_scenes(n_images=1)
        scene, side = np.atleast_3d(made.images[0]), round(size**0.5)
        scene = np.broadcast_to(scene, (*scene.shape[:2], 3))
        image = scene.take(range(side), 1, mode="wrap").take(range(side), 0, mode="wrap")
        function = {
            "detect": lambda: lm.load("people").detect,
            "match": lambda: lm.ShapeModel.from_image(made.template).find,
            "depth": lambda: lm.load("indoor").predict,
            "hog": lambda: lm.hog,
        }[job]()
        return partial(function, image)
    if job == "nms":
        corners = random.uniform(0, 20 * size**0.5, (size, 2))
        return partial(lm.nms, np.hstack([corners, corners + 60]), random.random(size))
    if job == "classify":
        images, labels = random.integers(0, 200, (size, 48, 48, 3), np.uint8), np.arange(size) % 4
        images[np.arange(size), 10 * labels + 5] = 255
        return partial(lm.Classifier().fit, images, labels)
    if job == "index":
        return partial(lm.MeshIndex.build, [file])
    a, b = (hills(*random.random((2, size))) for _ in "ab")
    return {
        "icp": partial(lm.icp, a, b + 0.02),
        "modified_hausdorff": partial(lm.modified_hausdorff, a, b + 0.002),
        "lle": partial(lm.lle, a, n_components=2),
    }[job]


def measure(work: str, size: int, file: Path) -> tuple[float, float]:
    """Seconds, and this process's peak megabytes."""
    call = prepare(work, size, file)
    start = time.perf_counter()
    call()
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
    return time.perf_counter() - start, peak / (1e6 if sys.platform == "darwin" else 1e3)


def alone(call, *arguments):
    """In a fresh process, whose peak memory is its own."""
    with ProcessPoolExecutor(1, get_context("spawn")) as pool:
        return pool.submit(call, *arguments).result()


def main(arguments: list[str]) -> None:
    print("| Work | Size | Seconds | Peak MB |\n|---|--:|--:|--:|")
    with tempfile.TemporaryDirectory() as folder:
        file = Path(folder, "hills.ply")
        for work, sizes in SIZES.items():
            for size in sizes if "".join(arguments) in work else ():
                if "faces" in work:
                    alone(write_ply, file, size)
                seconds, peak = alone(measure, work, size, file)
                print(f"| {work} | {size:,} | {seconds:.2f} | {peak:,.0f} |", flush=True)
