"""The learners, and the dense algebra under them."""

import numpy as np
from numpy.typing import NDArray

def product(
    left: NDArray[np.float32],
    right: NDArray[np.float32],
    bias: NDArray[np.float32],
    rectify: bool,
    out: NDArray[np.float32],
) -> None: ...
def squared_distances(
    examples: NDArray[np.int8], query: NDArray[np.int8]
) -> NDArray[np.float32]: ...
def standardise(
    rows: NDArray[np.float32] | NDArray[np.float64], intercept: bool, design: NDArray[np.float32]
) -> NDArray[np.float64]: ...
def least_absolute(
    design: NDArray[np.float32],
    targets: NDArray[np.float32],
    penalties: NDArray[np.float64],
    tolerance: float,
    most_steps: int,
) -> tuple[NDArray[np.float64], int]: ...
def train_svm(
    rows: NDArray[np.float32],
    constant: float,
    labels: NDArray[np.uint32],
    classes: list[int],
    costs: NDArray[np.float64],
    squared_tolerance_seed: tuple[bool, float, int],
) -> tuple[NDArray[np.float64], float]: ...
def ridge(
    rows: NDArray[np.float32], targets: NDArray[np.float32], penalty: float
) -> NDArray[np.float32]: ...
def orthogonalised(matrices: list[NDArray[np.float32]]) -> list[NDArray[np.float32]]: ...
def gram(rows: NDArray[np.float32], weights: NDArray[np.float32]) -> NDArray[np.float64]: ...
def solve(
    matrix: NDArray[np.float64], penalties: NDArray[np.float64], sides: NDArray[np.float64]
) -> NDArray[np.float64]: ...
def eigen(matrix: NDArray[np.float64]) -> tuple[NDArray[np.float64], NDArray[np.float64]]: ...
