"""Dense algebra on our own threads.

NumPy's BLAS ignores `set_num_threads`, and its rounding can change with its own thread count.
"""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from lineament import _core

Floats = NDArray[np.float32]
Doubles = NDArray[np.float64]

_NO_BIAS = np.empty(0, np.float32)


def _singles(array: NDArray[Any]) -> Floats:
    return np.ascontiguousarray(array, np.float32)


def product(
    left: NDArray[Any], right: NDArray[Any], bias: Floats = _NO_BIAS, rectify: bool = False
) -> Floats:
    """`left @ right + bias` in single precision, for a matrix or a vector on the right.

    With a bias, `rectify` turns negative results into zero.
    """
    rows, columns = _singles(left).reshape(-1, len(right)), _singles(right).reshape(len(right), -1)
    out = np.empty((len(rows), columns.shape[1]), np.float32)
    _core.learn.product(rows, columns, _singles(bias), rectify, out)
    return out.reshape(left.shape[:-1] + right.shape[1:])


def gram(table: NDArray[Any], weights: NDArray[Any] | None = None) -> Doubles:
    """`table.T @ diag(weights) @ table`."""
    weights = np.ones(len(table), np.float32) if weights is None else weights
    return _core.learn.gram(_singles(table), _singles(weights))


def solve(matrix: NDArray[Any], penalties: Doubles | float, sides: NDArray[Any]) -> Doubles:
    """The X of `(matrix + diag(penalties)) X = sides`, for a positive semi-definite matrix."""
    square, columns = (np.ascontiguousarray(array, np.float64) for array in (matrix, sides.T))
    return _core.learn.solve(square, np.full(len(square), penalties, np.float64), columns).T


def principal_axes(centred: Floats, count: int) -> tuple[Doubles, Doubles]:
    """The `count` largest variances of the rows, falling, and their axes as columns."""
    variances, axes = _core.learn.eigen(gram(centred) / len(centred))
    return variances[::-1][:count].clip(0), axes[::-1][:count].T
