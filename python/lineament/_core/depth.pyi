"""Depth from one image."""

import numpy as np
from numpy.typing import NDArray

def patch_energies(
    pixels: NDArray[np.uint8], rows: int, columns: int, filters: tuple[int, ...]
) -> NDArray[np.float32]: ...
def patch_features(
    pixels: NDArray[np.uint8] | NDArray[np.float32],
    filters: tuple[int, ...],
    out: NDArray[np.float32],
) -> None: ...
def smooth_within_edges(
    values: NDArray[np.float32], guide: NDArray[np.uint8], reach: float, contrast: float
) -> NDArray[np.float32]: ...
def upsample(
    depths: NDArray[np.float32],
    colours: NDArray[np.uint8],
    pixels: NDArray[np.uint8],
    out: NDArray[np.float32],
) -> None: ...
