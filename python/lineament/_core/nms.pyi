"""Non-maximum suppression."""

import numpy as np
from numpy.typing import NDArray

def greedy(
    boxes: NDArray[np.float64], scores: NDArray[np.float64], iou: float
) -> NDArray[np.intp]: ...
def rotated(
    boxes: NDArray[np.float64], scores: NDArray[np.float64], iou: float
) -> NDArray[np.intp]: ...
def soft(
    boxes: NDArray[np.float64],
    scores: NDArray[np.float64],
    gaussian: bool,
    parameter: float,
    min_score: float,
) -> tuple[NDArray[np.intp], NDArray[np.float64]]: ...
def pairwise_iou(
    first: NDArray[np.float64], second: NDArray[np.float64]
) -> NDArray[np.float64]: ...
