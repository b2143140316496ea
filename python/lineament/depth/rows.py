"""The paper's model: one least-absolute-deviations regression for each row of patches."""

import math
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from lineament._batch import map_here
from lineament._storage import Contents
from lineament.depth.features import Source
from lineament.depth.maps import Pixels, Shape, fill_holes
from lineament.depth.pairs import Pairs, deal_folds
from lineament.depth.ridge import STRENGTHS, Table
from lineament.learn.algebra import Doubles, Floats

# Neighbouring patches share most of their features, so more of them add memory and little else.
_MOST_SAMPLES = 480_000


@dataclass(frozen=True)
class Samples:
    """Evenly spaced columns of patches from each training image."""

    features: list[NDArray[Any]]
    log_depths: list[Floats]
    truths: Floats
    """(pairs, rows, columns): every patch's log depth."""

    @classmethod
    def of(cls, pairs: Pairs, source: Source) -> "Samples":
        """Read and describe the pairs."""
        rows, columns = source.layout.grid
        stride = min(columns, math.ceil(len(pairs) * rows * columns / _MOST_SAMPLES))

        def sample(index: int, pixels: Pixels, truth: Floats) -> tuple[NDArray[Any], Floats]:
            kept = np.s_[:, index % stride :: stride]
            return source(pixels)[kept].copy(), truth[kept]

        samples, truths = pairs.describe(source.layout, sample)
        return cls([features for features, _ in samples], [truth for _, truth in samples], truths)

    def measured_rows(self, most: int | None = None) -> list[int]:
        """The rows that hold any truth, or at most so many spread among them."""
        rows = np.flatnonzero(~np.isnan(np.concatenate(self.log_depths, 1)).all(1))
        if len(rows) == 0:
            raise ValueError("too few depths were measured to learn from: give denser maps")
        count = min(len(rows), most or len(rows))
        return rows[(2 * np.arange(count) + 1) * len(rows) // (2 * count)].tolist()

    def table(self, row: int) -> Table:
        """One row's measured patches, fold after fold."""
        log_depths = np.concatenate([truth[row] for truth in self.log_depths])
        folds = np.repeat(deal_folds(len(self.truths)), [t.shape[1] for t in self.log_depths])
        measured = np.flatnonzero(~np.isnan(log_depths))
        measured = measured[np.argsort(folds[measured], kind="stable")]
        features = np.concatenate([f[row] for f in self.features], dtype=np.float32)[measured]
        design = np.column_stack([features, np.empty(len(features), np.float32)])
        return Table.of(design, log_depths[measured], folds[measured])

    def best_strength(self) -> float:
        """The ridge that serves a few rows best on held-out images."""

        def errors(row: int) -> list[float]:
            return list(map(self.table(row).moments().error, STRENGTHS))

        by_row = list(map_here(errors, self.measured_rows(4), "Choosing the ridge"))
        return STRENGTHS[int(np.sum(by_row, 0).argmin())]


@dataclass(frozen=True)
class RowModel:
    """Log depth as a linear function of a patch's features, with weights for each row."""

    weights: Floats
    """(rows, channels + 1), ending in the intercept."""
    learned: NDArray[np.bool_]
    """Which rows had any truth. The others continue the nearest ones."""

    @classmethod
    def fit(cls, samples: Samples) -> "RowModel":
        """Minimise the paper's equation 3."""
        strength, rows = samples.best_strength(), samples.measured_rows()

        def regress(row: int) -> Doubles:
            table = samples.table(row)
            weights = table.regress(strength)
            weights[-1] -= (weights[:-1] * table.centre).sum()
            return weights

        height, _, channels = samples.features[0].shape
        weights = np.zeros((height, channels + 1), np.float32)
        weights[rows] = list(map_here(regress, rows, "Fitting rows"))
        return cls(weights, np.isin(np.arange(height), rows))

    @property
    def channels(self) -> int:
        """How many features a patch has."""
        return self.weights.shape[1] - 1

    def predict(self, features: NDArray[Any], colours: Pixels) -> Floats:
        """Each patch's log depth."""
        log_depth = np.einsum("rcf,rf->rc", features, self.weights[:, :-1]) + self.weights[:, -1:]
        log_depth[~self.learned] = np.nan
        return fill_holes(log_depth)

    def arrays(self) -> dict[str, NDArray[Any]]:
        """What a file holds."""
        return {"weights": self.weights, "learned": self.learned}

    @classmethod
    def restore(cls, contents: Contents, grid: Shape) -> "RowModel":
        """The model in a file, checked."""
        learned = contents.array("learned", grid[:1], np.bool_)
        if not learned.any():
            raise ValueError("no row was learned")
        return cls(contents.array("weights", (grid[0], None), np.float32), learned)
