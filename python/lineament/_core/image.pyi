"""Colour and resizing."""

import numpy as np
from numpy.typing import NDArray

def to_grey(pixels: NDArray[np.uint8]) -> NDArray[np.uint8]: ...
def resize(pixels: NDArray[np.uint8], width: int, height: int) -> NDArray[np.uint8]: ...
