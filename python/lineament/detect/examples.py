"""A linear SVM's examples, in a fixed amount of memory that keeps the hardest negatives."""

import numpy as np
from numpy.typing import NDArray

from lineament.detect.geometry import Floats
from lineament.learn import LinearSVM

_POSITIVE_SHARE = 0.4


class Examples:
    """Rows of features, filled in rounds of mining and thinned after each fit."""

    def __init__(self, length: int, capacity: int) -> None:
        self._rows = np.empty((capacity, length), np.float32)
        self._positive = np.zeros(capacity, bool)
        self._count = 0
        self._centre = np.zeros(length, np.float32)

    @property
    def room(self) -> int:
        """How many more rows fit."""
        return len(self._rows) - self._count

    @property
    def positives(self) -> int:
        """How many rows are objects."""
        return int(self._positive[: self._count].sum())

    @property
    def wants_positives(self) -> bool:
        """Whether there is still room for objects."""
        return self.positives < int(_POSITIVE_SHARE * len(self._rows))

    def add(self, rows: Floats, positive: bool) -> None:
        """Append as many of the rows as fit. Positives get only a share of the space."""
        room = (
            min(self.room, int(_POSITIVE_SHARE * len(self._rows)) - self.positives)
            if positive
            else self.room
        )
        added = slice(self._count, self._count + min(len(rows), room))
        np.subtract(rows[:room], self._centre, out=self._rows[added])
        self._positive[added] = positive
        self._count = added.stop

    def drop_positives(self) -> None:
        """Make way for positives that are aligned anew."""
        self._keep(~self._positive[: self._count])

    def fit(self, cost: float) -> tuple[NDArray[np.float32], float]:
        """The SVM's weights and bias. Afterwards at least a quarter of the space is free."""
        if self.positives == self._count:
            # With no background at all, the only known counter-example is a blank window.
            self.add(np.zeros_like(self._rows[:1]), positive=False)
        rows, positive = self._rows[: self._count], self._positive[: self._count]
        # A few positives must weigh as much as many would, or all scores sink to the background's.
        weights = np.where(positive, max(1, 1000 / self.positives), 1) * 1.0
        if not self._centre.any():
            # The solver is several times faster on centred rows.
            self._centre = (rows[positive].mean(0) + rows[~positive].mean(0)) / 2
            rows -= self._centre
        svm = LinearSVM(C=cost, tol=0.03).fit(rows, positive, weights)
        filter_, bias = np.ravel(svm.coef_).astype(np.float32), float(np.ravel(svm.intercept_)[0])
        hardness = np.where(positive, np.inf, np.einsum("ij,j->i", rows, filter_) + bias)
        rank = np.argsort(np.argsort(-hardness, kind="stable"))
        useful = (hardness > -1.05) | (rank < self.positives + 100)
        self._keep(useful & (rank < 0.75 * len(self._rows)))
        return filter_, bias - float((filter_ * self._centre).sum())

    def _keep(self, kept: NDArray[np.bool_]) -> None:
        self._count = int(kept.sum())
        holes = np.flatnonzero(~kept[: self._count])
        tail = self._count + np.flatnonzero(kept[self._count :])
        self._rows[holes], self._positive[holes] = self._rows[tail], self._positive[tail]
