"""The filter bank beside OpenCV, and IRLS beside NumPy."""

from concurrent.futures import ThreadPoolExecutor
from functools import partial

import cv2
import numpy as np
from harness import Race

import lineament as lm
from lineament import _core
from lineament.datasets.synthetic_depth import make_depth_pairs

LAWS = np.float32([[1, 2, 1], [-1, 0, 1], [-1, 2, -1]])
EDGE_0 = np.tile(np.float32([-100, -100, 0, 100, 100]), (5, 1))
EDGE_30 = np.float32(
    [
        [-100, 32, 100, 100, 100],
        [-100, -78, 92, 100, 100],
        [-100, -100, 0, 100, 100],
        [-100, -100, -92, 78, 100],
        [-100, -100, -100, -32, 100],
    ]
)
MASKS = [np.outer(down, across) for down in LAWS for across in LAWS]
MASKS += [EDGE_0, EDGE_30, EDGE_30.T, EDGE_0.T, EDGE_30.T[::-1], EDGE_30[::-1], MASKS[0], MASKS[0]]
MASKS = [np.ascontiguousarray(mask) for mask in MASKS]
TO_YCBCR = np.float32(
    [[0.299, 0.587, 0.114, 0], [-0.168736, -0.331264, 0.5, 128], [0.5, -0.418688, -0.081312, 128]]
)


def opencv_energies(image, grid, pool):
    """filter2D on one row of patches at a time, which keeps the responses in the cache."""
    (height, width), (rows, columns) = image.shape[:2], grid
    starts = np.arange(columns) * width // columns

    def strip(row):
        top, bottom = row * height // rows, (row + 1) * height // rows
        above = min(top, 2)
        piece = image[top - above : bottom + 2].astype(np.float32)
        planes = cv2.split(cv2.transform(piece, TO_YCBCR))
        sums = np.empty((34, width), np.float32)
        for index, mask in enumerate(MASKS):
            plane = planes[max(index - 14, 0)]
            response = cv2.filter2D(plane, -1, mask, borderType=cv2.BORDER_REPLICATE)
            response = response[above : above + bottom - top]
            np.abs(response, out=response).sum(0, out=sums[index])
            np.einsum("ij,ij->j", response, response, out=sums[17 + index])
        return np.add.reduceat(sums, starts, 1).T

    return np.stack(list(pool.map(strip, range(rows))))


def opencv_features(image, grid, pool):
    scale, places = opencv_energies(image, grid, pool), []
    for step in (1, 3, 9):
        rows, columns = (np.arange(length) for length in grid)
        above, below = (scale.take(rows + s, 0, mode="clip") for s in (-step, step))
        places += [scale, above, below]
        places += [scale.take(columns + s, 1, mode="clip") for s in (-step, step)]
        if step < 9:
            scale = above + scale + below
            scale = sum(scale.take(columns + s, 1, mode="clip") for s in (-step, 0, step))
    return np.concatenate(places, 2)


def numpy_irls(X, y):
    """Single precision throughout, until a step gains less than 0.01% of the loss."""
    design = np.column_stack([X, np.ones(len(X), np.float32)])
    roots, loss = np.ones(len(X), np.float32), np.inf
    while True:
        scaled = design * roots[:, None]
        weights = np.linalg.solve(scaled.T @ scaled, scaled.T @ (y * roots))
        sizes = np.abs(y - design @ weights)
        if sizes.mean() > loss * (1 - 1e-4):
            return min(loss, sizes.mean())
        roots, loss = np.maximum(sizes, 1e-4) ** -0.5, sizes.mean()


def our_irls(X, y):
    model = lm.learn.IRLSRegressor().fit(X, y)
    return np.abs(y - X @ model.coef_.astype(np.float32) - model.intercept_).mean()


def close(ours, theirs):
    return np.allclose(ours, theirs, rtol=1e-3, atol=1e-4 * theirs.mean((0, 1)))


def races(threads):
    cv2.setNumThreads(1)  # the strips are shared among the threads instead
    pool = ThreadPoolExecutor(threads)
    (photo,), _ = make_depth_pairs(1, size=(640, 480))
    for (width, height), grid, target in [
        ((1704, 2272), (55, 305), 3),
        ((97, 61), (7, 11), 1),
        ((640, 480), (30, 40), 1),
        ((4001, 3003), (55, 305), 1),
    ]:
        image = np.ascontiguousarray(np.tile(photo, (7, 7, 1))[:height, :width])
        yield Race(
            f"17-filter energies, {width}×{height}",
            partial(_core.depth.patch_energies, image, *grid, tuple(range(17))),
            {"OpenCV filter2D": partial(opencv_energies, image, grid, pool)},
            close,
            target,
        )
        yield Race(
            f"510 patch features, {width}×{height}",
            partial(lm.patch_features, image, grid),
            {"OpenCV filter2D": partial(opencv_features, image, grid, pool)},
            close,
            target,
        )
    random = np.random.default_rng(0)
    for samples, features, target in [
        (16_500, 510, 2),
        (200, 5, 1),
        (5000, 50, 1),
        (500_000, 20, 1),
    ]:
        X = random.standard_normal((samples, features), np.float32)
        X += X[:, :1]
        y = (X @ random.normal(size=features) + random.laplace(size=samples)).astype(np.float32)
        yield Race(
            f"IRLS, whole fit, {samples:,} × {features}",
            partial(our_irls, X, y),
            {"NumPy f32": partial(numpy_irls, X, y)},
            lambda ours, theirs: theirs * (1 - 2e-3) <= ours <= theirs * (1 + 2e-5),
            target,
        )
