"""Hot kernels beside the machine's limits, on one thread.

    OPENBLAS_NUM_THREADS=1 python benches/score.py limits

A step is one arithmetic operation on one 32-bit lane: a multiply-add is one, and a root or a
division is eight. A kernel's limit is the longer of the times that its steps would take at the pace
of NumPy's matrix product, and its bytes at the pace of NumPy's copy.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial

import numpy as np
from harness import least_time
from workloads import Call, crowded_boxes, photograph, random, terrain

import lineament as lm
from lineament import _core
from lineament.detect.cells import CHANNELS, Grid
from lineament.detect.network import matrix_shapes
from lineament.learn import algebra

HOG_STEPS = {"gamma": 9, "gradient": 12, "direction": 26, "bins": 9, "votes": 8, "blocks": 22}
FILTER_STEPS = {"colour": 10, "11 of 3×3": 11 * 7, "2 separable": 2 * 11, "4 dense": 4 * 27}
TRIANGLE_STEPS = {"projection": 18, "bounds and area": 26}


@dataclass(frozen=True)
class Kernel:
    name: str
    call: Call
    steps: float = 0
    bytes: float = 0


def noise(*shape: int) -> np.ndarray:
    return random().standard_normal(shape, np.float32)


def image_kernels() -> Iterator[Kernel]:
    colour = photograph(2_000_000)
    grey = colour[:, :, 0].copy()
    yield Kernel("HOG", partial(lm.hog, grey), grey.size * sum(HOG_STEPS.values()))
    energies = partial(lm.patch_features, colour, (20, 20))
    yield Kernel("Filter bank", energies, grey.size * sum(FILTER_STEPS.values()))

    step, filters = 8, noise(5, 12, 8, CHANNELS)
    templates = [(filters, [0.0] * 5, 1, 0, 1)] * 12
    octaves = _core.detect.Octaves(colour, 1)
    scan = partial(_core.detect.scan, octaves, templates, [step], 4, 1e9, 1, True)
    yield Kernel("Template scan", scan, grey.size / step**2 * len(templates) * filters[0].size)

    grid, layers = Grid(12, 12, 2, 4), ((3, 2, 48), (3, 1, 48), (3, 2, 64), (0, 1, 96), (0, 1, 6))
    shapes, places = np.array(matrix_shapes(grid, layers)), (64, 64, 16, 1, 1)
    windows, weights = noise(256, *grid.shape), noise((shapes[:, 0] + 1) @ shapes[:, 1]) / 20
    network = partial(_core.detect.predict, windows, layers, weights)
    yield Kernel("Network", network, len(windows) * shapes.prod(1) @ places)


def table_kernels() -> Iterator[Kernel]:
    table = noise(60_000, 510)
    yield Kernel("Gram matrix", partial(algebra.gram, table), table.size * 511 / 2)
    yield Kernel("Table by vector", partial(algebra.product, table, noise(510)), 0, table.nbytes)
    # So low a C takes one pass to put every dual at its bound, one to see it, and one to prove it.
    wide, svm = noise(10_000, 4_000), lm.learn.LinearSVM(1e-8, "hinge")
    yield Kernel("SVM", partial(svm.fit, wide, np.arange(len(wide)) % 2), 0, 3 * wide.nbytes)
    boxes = crowded_boxes(4_000)[0]
    yield Kernel("IoU of all pairs", partial(lm.box_iou, boxes, boxes), 2 * 20 * 4e3**2, 8 * 4e3**2)


def mesh_kernels() -> Iterator[Kernel]:
    fine = terrain(400_000)
    views = partial(lm.render_views, *fine, 642, 32)
    yield Kernel("Rasteriser", views, 321 * len(fine.faces) * sum(TRIANGLE_STEPS.values()))
    query = code, sketch = _core.mesh.describe(*terrain(200))
    sketches = random().integers(-99, 99, (200_000, sketch.size), np.int8)
    scan = partial(_core.mesh.shortlist, sketch, sketches, (4096, 1024))
    yield Kernel("Scan of an index", scan, 1.25 * sketches.size, sketches.nbytes)
    index, rows = (code.repeat(20_000, 0), sketches[:20_000]), np.arange(20_000, dtype=np.uint32)
    compare = partial(_core.mesh.distances, query, index, rows)
    yield Kernel("Comparison of meshes", compare, 3.75 * index[0].size, index[0].nbytes)


def main(_: list[str]) -> None:
    lm.set_num_threads(1)
    square, source, target = noise(1536, 1536), np.ones(2**25), np.ones(2**25)
    steps = 1536**3 / least_time(lambda: square @ square)[0]
    traffic = 2 * source.nbytes / least_time(lambda: np.copyto(target, source))[0]
    print(f"{steps / 1e9:.0f} thousand million steps and {traffic / 1e9:.0f} GB a second\n")
    print("| Kernel | Bound by | Limit, ms | Ours, ms | Ours / limit |\n|---|---|--:|--:|--:|")
    for group in image_kernels, table_kernels, mesh_kernels:
        for kernel in group():
            limit, bound = max((kernel.steps / steps, "steps"), (kernel.bytes / traffic, "memory"))
            ours = least_time(kernel.call)[0]
            times = f"{limit * 1e3:.3g} | {ours * 1e3:.3g} | {ours / limit:.1f}"
            print(f"| {kernel.name} | {bound} | {times} |", flush=True)
