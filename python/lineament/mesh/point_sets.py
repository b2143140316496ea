"""Comparing point sets without aligning them."""

import numpy as np
from numpy.typing import ArrayLike, NDArray

from lineament import _core
from lineament.mesh.geometry import as_points

# Each point is compared with every other.
MOST_SIGNATURE_POINTS = 200_000


def modified_hausdorff(a: ArrayLike, b: ArrayLike) -> float:
    """The larger of the mean distances from the rows of each set to the nearest of the other's."""
    first = as_points(a, "a", None)
    return _core.mesh.modified_hausdorff(first, as_points(b, "b", first.shape[1]))


def fft_signature(points: ArrayLike) -> NDArray[np.float64]:
    """(n, 8) Fourier magnitudes, a row for each point, to compare by `modified_hausdorff`.

    Row i is the spectrum of the distances from point i to all the points. So it does not change
    when the set is turned, mirrored, moved or scaled, and reordering the points reorders the rows.
    """
    table = as_points(points, "points", None)
    if len(table) > MOST_SIGNATURE_POINTS:
        raise ValueError(f"points has over {MOST_SIGNATURE_POINTS:,} rows: pass a sample of them")
    return _core.mesh.fft_signature(table)
