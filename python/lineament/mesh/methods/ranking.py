"""From two cues to one distance, and from that to a ranking that heeds the neighbourhood."""

from collections.abc import Callable

import numpy as np
from numpy.typing import NDArray

Reals = NDArray[np.float64]

_CANDIDATES = 128
_NEIGHBOURS = 10
_WALK_GOES_ON = 0.9
# A mesh this near is the query itself, in some pose or tessellation.
_SAME_SHAPE = 0.04


def fuse(cues: NDArray[np.float32]) -> Reals:
    """One distance for each (rigid, intrinsic) pair: the cheaper way to explain the difference.

    Either the meshes differ as rigid shapes, or one is the other bent, which has its own price.
    """
    rigid, intrinsic = cues[..., 0].astype(np.float64), cues[..., 1].astype(np.float64)
    return np.sqrt(np.minimum(rigid, 0.04 + 0.2 * rigid + 7 * intrinsic))


def rerank_nearest(distances: Reals, between: Callable[[NDArray[np.intp]], Reals]) -> Reals:
    """Shorten the distances to those of the nearest meshes that share the query's neighbourhood.

    `between` gives the table of distances among some of the meshes. Nothing else of the index is
    used, so adding a mesh changes no stored state, and a query counts the same in or out of it.
    """
    same = distances < _SAME_SHAPE
    nearest = np.argsort(distances, kind="stable")[same.sum() :][:_CANDIDATES]
    table = np.zeros((len(nearest) + 1, len(nearest) + 1))
    if len(nearest):
        table[0, 1:] = table[1:, 0] = distances[nearest]
        table[1:, 1:] = between(nearest)
    likeness = np.zeros(len(distances))
    likeness[same], likeness[nearest] = 1, _diffused_likeness(table)[1:]
    return distances * np.sqrt(1 - likeness / 1.1)


def _diffused_likeness(table: Reals) -> Reals:
    """From 0 to 1, how alike random walks on the neighbour graph are from node 0 and from each."""
    count = min(_NEIGHBOURS, len(table) // 3)
    if count == 0:
        return np.zeros(len(table))
    table = np.maximum(table, _SAME_SHAPE) + np.diag(np.full(len(table), np.inf))
    # In units of each end's own neighbourhood, an edge means the same in dense and sparse parts.
    radii = np.partition(table, count - 1, axis=1)[:, :count].mean(axis=1)
    scaled = table**2 / np.outer(radii, radii)
    near = scaled <= np.partition(scaled, count - 1, axis=1)[:, count - 1 : count]
    weights = np.where(near, np.exp(-4 * np.minimum(scaled, 25)), 0)
    weights += weights.T
    degrees = np.sqrt(weights.sum(axis=1))
    walks = np.linalg.inv(np.eye(len(table)) - _WALK_GOES_ON * weights / np.outer(degrees, degrees))
    walks /= np.linalg.norm(walks, axis=1, keepdims=True)
    return walks @ walks[0]
