"""Histograms of oriented gradients."""

import numpy as np
from numpy.typing import NDArray

def describe(
    images: NDArray[np.uint8] | NDArray[np.float32],
    variant: str,
    cell_block_bins: tuple[int, int, int],
    norm: str,
    gamma: bool,
    /,
) -> NDArray[np.float32]: ...
