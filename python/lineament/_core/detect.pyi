"""Object detection. Windows and filters are (n, rows, cols, 32) float32."""

from collections.abc import Sequence
from typing import TypeAlias

import numpy as np
from numpy.typing import NDArray

_Floats: TypeAlias = NDArray[np.float32]

PART_RIM: int

class Octaves:
    def __init__(self, pixels: NDArray[np.uint8], finest: float) -> None: ...
    @property
    def size(self) -> tuple[int, int]: ...
    @property
    def nbytes(self) -> int: ...

def windows(
    images: Sequence[Octaves], places: _Floats, grid: tuple[int, int, int, int]
) -> _Floats: ...
def scan(
    image: Octaves,
    templates: Sequence[tuple[_Floats, Sequence[float], int, int, int]],
    steps: Sequence[float],
    cell: int,
    floor: float,
    most: int,
    peaks_only: bool,
) -> tuple[_Floats, NDArray[np.uint32]]: ...
def merge(
    boxes: _Floats,
    weights: _Floats,
    classes: NDArray[np.uint32],
    crowding: tuple[float, float, float],
) -> tuple[NDArray[np.uintp], _Floats]: ...
def place_parts(
    windows: _Floats,
    filters: _Floats,
    anchors: Sequence[Sequence[int]],
    costs: Sequence[Sequence[float]],
) -> tuple[_Floats, NDArray[np.int32], NDArray[np.int32]]: ...
def predict(windows: _Floats, layers: Sequence[Sequence[int]], weights: _Floats) -> _Floats: ...
def gradient(
    windows: _Floats,
    layers: Sequence[Sequence[int]],
    weights: _Floats,
    targets: _Floats,
    box_weights: _Floats,
) -> tuple[_Floats, _Floats]: ...
