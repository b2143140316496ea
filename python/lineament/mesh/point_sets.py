"""Comparing point sets without aligning them."""

import numpy as np
from numpy.typing import ArrayLike, NDArray

from lineament import _core
from lineament._meshes import as_points


def modified_hausdorff(a: ArrayLike, b: ArrayLike) -> float:
    """The larger of the mean distances from the rows of each set to the nearest of the other's."""
    first = as_points(a, "a", None)
    return _core.mesh.modified_hausdorff(first, as_points(b, "b", first.shape[1]))


def fft_signature(points: ArrayLike) -> NDArray[np.float64]:
    """(216, 4) Fourier magnitudes of (n, 3) points' density, to compare by `modified_hausdorff`.

    A row is a frequency's three wave numbers and its magnitude. Nothing changes when the points are
    reordered, moved or scaled, or when axes are flipped, as LLE flips them at will. Turning the
    points does change it. Points with fewer than three columns lie in a plane or on a line.
    """
    table = as_points(points, "points", None)
    if table.shape[1] > 3:
        raise ValueError(f"points has {table.shape[1]} columns: embed them in at most 3")
    return _core.mesh.fft_signature(np.pad(table, ((0, 0), (0, 3 - table.shape[1]))))
