"""The Princeton Shape Benchmark's measures of retrieval (Shilane and others, 2004)."""

from collections.abc import Hashable, Sequence
from dataclasses import dataclass, field

import numpy as np
from numpy.typing import ArrayLike, NDArray

from lineament._checks import as_array

_E_MEASURE_DEPTH = 32
_RECALLS = np.arange(1, 21) / 20


@dataclass(frozen=True, eq=False)
class RetrievalScores:
    """Means over the queries, each from 0 to 1. C is the size of a query's class."""

    nearest_neighbour: float
    """How often the first hit is of the query's class."""
    first_tier: float
    """Recall among the first C - 1 hits."""
    second_tier: float
    """Recall among the first 2(C - 1) hits."""
    e_measure: float
    """The harmonic mean of precision and recall among the first 32 hits."""
    dcg: float
    """Discounted cumulative gain, as a share of the best possible."""
    queries: int
    recall: NDArray[np.float64] = field(repr=False)
    """0.05, 0.1, ..., 1."""
    precision: NDArray[np.float64] = field(repr=False)
    """The precision on reaching each recall."""

    def summary(self) -> dict[str, float]:
        """The five measures by their usual short names."""
        return {
            "NN": self.nearest_neighbour,
            "FT": self.first_tier,
            "ST": self.second_tier,
            "E": self.e_measure,
            "DCG": self.dcg,
        }


def retrieval_scores(distances: ArrayLike, labels: Sequence[Hashable]) -> RetrievalScores:
    """Score an (n, n) table whose row i ranks the meshes for query i, which is itself left out.

    A mesh that is alone in its class is no query, but stays among the hits.
    """
    table = as_array(distances, "distances", (len(labels), len(labels)), np.float64)
    numbers: dict[Hashable, int] = {}
    classes = np.array([numbers.setdefault(label, len(numbers)) for label in labels])
    rows = []
    for query, row in enumerate(table):
        order = np.argsort(row, kind="stable")
        ranks = 1 + np.flatnonzero(classes[order[order != query]] == classes[query])
        if len(ranks):
            rows.append(_score_query(ranks, len(labels) - 1))
    if not rows:
        raise ValueError("no class has two meshes, so nothing can be found: give larger classes")
    means = np.mean(rows, axis=0)
    nearest, first, second, e_measure, dcg = means[:5].tolist()
    return RetrievalScores(nearest, first, second, e_measure, dcg, len(rows), _RECALLS, means[5:])


def _score_query(ranks: NDArray[np.intp], others: int) -> list[float]:
    """The measures of one query, from the places (counted from 1) of its class's other meshes."""
    found, depth = np.arange(1, len(ranks) + 1), min(_E_MEASURE_DEPTH, others)
    gain, best_gain = (np.sum(1 / np.log2(np.maximum(places, 2))) for places in (ranks, found))
    return [
        float(ranks[0] == 1),
        float(np.mean(ranks <= len(ranks))),
        float(np.mean(ranks <= 2 * len(ranks))),
        2 * np.sum(ranks <= depth) / (depth + len(ranks)),
        gain / best_gain,
        *np.interp(_RECALLS, found / len(ranks), found / ranks),
    ]
