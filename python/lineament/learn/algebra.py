"""Dense algebra on our own threads.

NumPy's BLAS ignores `set_num_threads`, and its rounding can change with its own thread count.
"""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from lineament import _core

Floats = NDArray[np.float32]
Doubles = NDArray[np.float64]


def _singles(array: NDArray[Any]) -> Floats:
    return np.ascontiguousarray(array, np.float32)


def product(left: NDArray[Any], right: NDArray[Any]) -> Floats:
    """`left @ right` in single precision, for a matrix or a vector on the right."""
    rows, columns = _singles(left).reshape(-1, len(right)), _singles(right).reshape(len(right), -1)
    out = np.empty((len(rows), columns.shape[1]), np.float32)
    _core.learn.product(rows, columns, out)
    return out.reshape(left.shape[:-1] + right.shape[1:])


def transposed_product(table: Floats, vector: NDArray[Any]) -> Doubles:
    """`table.T @ vector`."""
    return _core.learn.transposed_product(_singles(table), _singles(vector)[:, None])[:, 0]


def inner(a: NDArray[Any], b: NDArray[Any]) -> float:
    """The dot product of two vectors."""
    return float(np.einsum("i,i", a, b))


def gram(table: NDArray[Any], weights: NDArray[Any] | None = None) -> Doubles:
    """`table.T @ diag(weights) @ table`."""
    weights = np.ones(len(table), np.float32) if weights is None else weights
    return _core.learn.gram(_singles(table), _singles(weights))


class Cholesky:
    """Solves `(matrix + diag(penalties)) x = b`, for a symmetric, positive semi-definite matrix."""

    def __init__(self, matrix: NDArray[Any], penalties: NDArray[Any] | float) -> None:
        damped = np.array(matrix, np.float64, order="C")
        diagonal = np.einsum("ii->i", damped)
        diagonal += penalties
        diagonal[diagonal == 0] = 1
        # Products in single precision leave a singular matrix slightly indefinite.
        for slack in 10.0 ** np.arange(-7, 0):
            diagonal *= 1 + slack
            try:
                self._factor = _core.learn.cholesky(damped)
                return
            except ValueError:
                continue
        raise ValueError("the numbers are too large to regress on: scale them down")

    def solve(self, sides: NDArray[Any]) -> Doubles:
        """The solution for a vector, or for each column of a matrix."""
        rows = np.ascontiguousarray(sides.reshape(len(sides), -1).T, np.float64)
        return _core.learn.solve(self._factor, rows).T.reshape(sides.shape)


def principal_axes(centred: Floats, count: int) -> tuple[Doubles, Doubles]:
    """The `count` largest variances of the rows, falling, and their axes as columns."""
    variances, axes = _core.learn.eigen(gram(centred) / len(centred))
    return variances[::-1][:count].clip(0), axes[::-1][:count].T
