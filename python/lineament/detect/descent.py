"""The network's weights as they learn: by Muon in the hidden layers, by Adam elsewhere."""

import numpy as np
from numpy.typing import NDArray

from lineament import _core
from lineament.detect.cells import CHANNELS

MUON_RATE, ADAM_RATE = 0.07, 3e-3
WEIGHT_DECAY = 0.05
MOMENTUM = 0.9
NOISE_FLOOR = 0.3
"""Whitening adds this share of the mean variance to every direction's, lest it magnify noise."""


class Descent:
    """Weights, and a schedule whose rate warms up and then falls in a straight line.

    The channels of a cell are all positive and much alike, which makes plain descent crawl. So the
    first layer learns on centred, whitened cells, and `weights` folds that into its matrix.
    """

    def __init__(
        self,
        shapes: list[tuple[int, int]],
        cells: NDArray[np.float32],
        steps: int,
        random: np.random.Generator,
    ) -> None:
        self.step, self._steps, self._first = 0, steps, shapes[0]
        self._centre = cells.mean(0)
        centred = (cells - self._centre).astype(np.float64)
        variances, axes = np.linalg.eigh(np.einsum("ni,nj->ij", centred, centred) / len(cells))
        gains = (variances + NOISE_FLOOR * variances.mean() + 1e-6) ** -0.5
        self._whitening = np.einsum("ik,k,jk->ij", axes, gains, axes).astype(np.float32)
        pieces = []
        for inputs, outputs in shapes:
            pieces += [random.normal(0, (2 / inputs) ** 0.5, inputs * outputs), np.zeros(outputs)]
        pieces[-2] *= 0.1
        self._values = np.concatenate(pieces).astype(np.float32)
        starts = np.cumsum([0] + [(inputs + 1) * outputs for inputs, outputs in shapes])
        self._hidden = [
            (slice(start, start + inputs * outputs), outputs)
            for start, (inputs, outputs) in zip(starts, shapes[:-1], strict=False)
        ]
        self._others = np.delete(
            np.arange(starts[-1]), np.r_[tuple(span for span, _ in self._hidden)]
        )
        self._mean = np.zeros_like(self._values)
        self._square = np.zeros(len(self._others), np.float32)

    @property
    def weights(self) -> NDArray[np.float32]:
        """The weights for plain cells."""
        weights = self._values.copy()
        matrix, bias = self._first_layer(weights)
        matrix[:] = self._whitening @ matrix
        bias -= (matrix * self._centre[:, None]).sum((0, 1))
        return weights

    def advance(self, gradient: NDArray[np.float32]) -> None:
        """One step against the gradient by `weights`, which is overwritten."""
        matrix, bias = self._first_layer(gradient)
        matrix[:] = self._whitening @ (matrix - self._centre[:, None] * bias)
        self.step += 1
        pace = min(1, self.step / min(50, 0.1 * self._steps)) * (1 - (self.step - 1) / self._steps)
        self._mean *= MOMENTUM
        self._mean += gradient

        self._square = 0.99 * self._square + gradient[self._others] ** 2
        unbiased = (1 - 0.99**self.step) ** 0.5 / (1 - MOMENTUM**self.step)
        move = self._mean[self._others] / (np.sqrt(self._square) + 1e-5)
        self._values[self._others] -= pace * ADAM_RATE * unbiased * move

        # Moving equally far along every singular direction learns in fewer steps than Adam.
        gradient += MOMENTUM * self._mean
        matrices = [gradient[span].reshape(-1, outputs) for span, outputs in self._hidden]
        # The last layers are the largest, and threads finish together if those go first.
        moves = _core.learn.orthogonalised(matrices[::-1])[::-1]
        for (span, _), move in zip(self._hidden, moves, strict=True):
            self._values[span] *= 1 - pace * MUON_RATE * WEIGHT_DECAY
            self._values[span] -= pace * MUON_RATE * move

    def _first_layer(
        self, flat: NDArray[np.float32]
    ) -> tuple[NDArray[np.float32], NDArray[np.float32]]:
        inputs, outputs = self._first
        matrix, rest = flat[: inputs * outputs], flat[inputs * outputs :]
        return matrix.reshape(-1, CHANNELS, outputs), rest[:outputs]
