"""Regression under a ridge, with its strength chosen on held-out images."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property, reduce

import numpy as np
from numpy.typing import NDArray

from lineament import _core
from lineament.depth.pairs import FOLDS
from lineament.learn.algebra import Doubles, Floats, gram, solve

STRENGTHS = (1e-4, 1e-3, 1e-2, 1e-1, 1.0, 10.0)


@dataclass(frozen=True)
class Folds:
    """Each fold's Gram matrix of [features, 1, targets], from which any regression follows."""

    parts: Sequence[Doubles]
    features: int

    @cached_property
    def total(self) -> Doubles:
        """The moments of all folds."""
        return reduce(np.add, self.parts)

    def weights(self, strength: float, without: int | None = None) -> Doubles:
        """(features + 1, targets), ending in the intercept, from all folds but one left out."""
        ones, total = self.features, self.total
        scatter = total.diagonal()[:ones] - total[ones, :ones] ** 2 / total[ones, ones]
        penalties = strength * _penalties(scatter.clip(0), total[ones, ones])
        used = (total if without is None else total - self.parts[without])[: ones + 1]
        return solve(used[:, : ones + 1], penalties, used[:, ones + 1 :])

    def error(self, strength: float) -> float:
        """The first target's sum of squared errors, with each fold held out in turn."""
        used, error = self.features + 2, 0.0
        for fold, part in enumerate(self.parts):
            residual = np.append(self.weights(strength, fold)[:, 0], -1)
            error += (np.einsum("ij,j", part[:used, :used], residual) * residual).sum()
        return float(error)

    def best_strength(self) -> float:
        """The one of `STRENGTHS` with the least held-out error."""
        return min(reversed(STRENGTHS), key=self.error)


@dataclass(frozen=True)
class Table:
    """Measured patches, with their features centred."""

    design: Floats
    """(patches, features + 1), ending in a column of ones."""
    targets: Floats
    folds: NDArray[np.intp]
    """Each patch's fold, rising."""
    centre: Floats

    @classmethod
    def of(cls, design: Floats, targets: Floats, folds: NDArray[np.intp]) -> "Table":
        """Takes `design` over: centres its features in place, and fills its spare last column."""
        centre = design[:, :-1].mean(0, dtype=np.float64).astype(np.float32)
        design[:, :-1] -= centre
        design[:, -1] = 1
        return cls(design, targets, folds, centre)

    def rows_of(self, fold: int) -> slice:
        """Where a fold's patches are."""
        return slice(*np.searchsorted(self.folds, [fold, fold + 1]))

    def moments(self, weights: Floats | None = None) -> Folds:
        """Each fold's moments."""
        parts = [
            gram(
                np.column_stack([self.design[rows], self.targets[rows]]),
                None if weights is None else weights[rows],
            )
            for rows in map(self.rows_of, range(FOLDS))
        ]
        return Folds(parts, len(self.centre))

    def regress(self, strength: float) -> Doubles:
        """The L1 weights, ending in the intercept, under a ridge as strong as least squares's."""
        design, level = self.design, np.median(self.targets)
        scatter = np.einsum("ij,ij->j", design, design)[:-1].astype(np.float64)
        typical = max(float(np.abs(self.targets - level).mean()), 1e-3)
        penalties = _penalties(scatter, len(design)) * strength / typical
        weights, _ = _core.learn.least_absolute(design, self.targets - level, penalties, 3e-3, 100)
        weights[-1] += level
        return weights


def _penalties(scatter: Doubles, count: float) -> Doubles:
    """A ridge that treats features alike, whatever their units, and spares the intercept."""
    # The floor stops a feature that hardly varies in training from taking a huge weight.
    return np.append(scatter + 1e-3 * np.median(scatter) + 1e-9 * count, 0)
