"""The linear support vector machine."""

import numpy as np
from numpy.typing import NDArray

def train(
    table: NDArray[np.float32],
    constant: float,
    labels: NDArray[np.uint32],
    classes: list[int],
    costs: NDArray[np.float64],
    squared_tolerance_seed: tuple[bool, float, int],
) -> tuple[NDArray[np.float64], float]: ...
