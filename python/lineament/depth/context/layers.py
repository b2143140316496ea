"""Affine maps of each patch's features: learned, whitening, or random and rectified."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from lineament._storage import Contents
from lineament.learn.algebra import Floats, principal_axes, product


@dataclass(frozen=True)
class Affine:
    """`x · matrix[:-1] + matrix[-1]` along the last axis."""

    matrix: Floats

    @classmethod
    def about(cls, centre: NDArray[Any], weights: NDArray[Any], offset: Any = 0) -> "Affine":
        """`(x − centre) · weights + offset`."""
        bias = offset - np.einsum("i,ij", centre, weights, dtype=np.float64)
        return cls(np.vstack([weights, bias]).astype(np.float32, order="C"))

    @classmethod
    def restore(
        cls, contents: Contents, name: str, inputs: int, outputs: int | None = None
    ) -> "Affine":
        """The map in a file, checked."""
        matrix = contents.array(name, (inputs + 1, outputs), np.float32)
        if len(matrix) < 2 or matrix.size == 0:
            raise ValueError(f"{name} is empty")
        return cls(matrix)

    @property
    def outputs(self) -> int:
        """How many numbers come out."""
        return self.matrix.shape[1]

    def __call__(self, values: NDArray[Any]) -> Floats:
        return product(values, self.matrix[:-1], self.matrix[-1])

    def joined(self, first: Floats, second: Floats) -> Floats:
        """The map of two arrays side by side, without copying them together."""
        split = first.shape[-1]
        return product(first, self.matrix[:split]) + Affine(self.matrix[split:])(second)

    def rectified(self, values: NDArray[Any]) -> Floats:
        """The map's positive part."""
        return product(values, self.matrix[:-1], self.matrix[-1], rectify=True)


def principal_part(centred: Floats, count: int, whitening: float) -> NDArray[np.float64]:
    """Weights onto the leading principal axes, giving a total variance of one.

    `whitening` runs from 0, which keeps the axes' proportions, to 1, which makes them equal.
    """
    variances, axes = principal_axes(centred, count)
    variances = variances + 1e-6 * variances[0] + 1e-12
    gains = variances ** (-whitening / 2)
    return axes * gains / np.sqrt((variances * gains**2).sum())


def random_layer(
    samples: Floats, units: int, whitening: float, random: "np.random.Generator"
) -> Affine:
    """Random directions through the samples' cloud. Rectified, they let a line fit a curve."""
    centre = samples.mean(0, dtype=np.float64).astype(np.float32)
    axes = principal_part(samples - centre, 64, whitening)
    return Affine.about(centre, product(axes, random.standard_normal((axes.shape[1], units))), -0.5)
