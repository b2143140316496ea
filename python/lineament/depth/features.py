"""Where a patch's features come from: the filter bank, DINOv2, or the caller's function."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, Protocol, TypeAlias

import numpy as np
from numpy.typing import ArrayLike, NDArray

from lineament import _core
from lineament._checks import as_array
from lineament.depth import dinov2
from lineament.depth.filter_bank import FEATURES_A_FILTER, patch_features
from lineament.depth.maps import Pixels, Shape, resized

FeatureFunction: TypeAlias = Callable[[Pixels], ArrayLike]

MOST_PATCHES = 20_000
MOST_CHANNELS = 4096
_USUAL_PATCHES = 1200
_USUAL_SIDE = 8
_DINOV2_PATCHES = 352
_DINOV2_LAYERS = (8, 10, 11, 12)
# Responses below these, in each filter's own units, are noise and should not swing a logarithm.
_FLOORS = np.array([0.6] * 9 + [60] * 6 + [0.6] * 2, np.float32)
# The colour of a wall says little of its depth, and should count for little in a scene's likeness.
_GAINS = np.array([1] * 15 + [0.15] * 2, np.float32)


@dataclass(frozen=True)
class Layout:
    """The height and width to which every image is resized, and the patches that tile it."""

    size: Shape
    grid: Shape


class Source(Protocol):
    """Turns an image of its layout's size into (rows, columns, channels)."""

    @property
    def layout(self) -> Layout: ...

    def __call__(self, pixels: Pixels) -> NDArray[Any]: ...


def filter_layout(size: Shape, grid: Shape | None) -> Layout:
    """Patches of about 8×8 pixels, or smaller where the images have too few pixels for that."""
    area = size[0] * size[1]
    grid = grid or _square_grid(size, min(_USUAL_PATCHES, area / 16))
    shrink = min(1, _USUAL_SIDE * math.sqrt(grid[0] * grid[1] / area))
    # Even sides, so that the patches also tile the image at half its size.
    height, width = (
        n * 2 * max(1, round(shrink * side / n / 2)) for side, n in zip(size, grid, strict=True)
    )
    return Layout((height, width), grid)


def dinov2_layout(size: Shape, grid: Shape | None) -> Layout:
    """One token for each patch."""
    rows, columns = grid or _square_grid(size, _DINOV2_PATCHES)
    return Layout((rows * dinov2.PATCH, columns * dinov2.PATCH), (rows, columns))


def _square_grid(size: Shape, patches: float) -> Shape:
    rows = max(1, round(min(patches, math.sqrt(patches * size[0] / size[1]))))
    return rows, max(1, round(patches / rows))


@dataclass(frozen=True)
class Energies:
    """The log of each filter's mean and root-mean-square response, at full and at half size."""

    layout: Layout
    filters: tuple[int, ...]

    def __call__(self, pixels: Pixels) -> NDArray[np.float32]:
        (height, width), (rows, columns) = self.layout.size, self.layout.grid
        octaves = []
        for image in (pixels, resized(pixels, (height // 2, width // 2))):
            sums = _core.depth.patch_energies(image, rows, columns, self.filters)
            octaves.append(sums * np.float32(rows * columns / (image.shape[0] * image.shape[1])))
        logs = _logarithms(np.concatenate(octaves, 2), self.filters)
        logs *= np.tile(_GAINS[list(self.filters)], 4)
        return logs


@dataclass(frozen=True)
class Neighbourhoods:
    """The logs of the paper's features."""

    layout: Layout
    filters: tuple[int, ...]

    def __call__(self, pixels: Pixels) -> NDArray[np.float32]:
        sums = patch_features(pixels, self.layout.grid, self.filters)
        area = math.prod(self.layout.size) / math.prod(self.layout.grid)
        sums /= np.repeat(
            area * 9.0 ** np.arange(3, dtype=np.float32), FEATURES_A_FILTER // 3 * len(self.filters)
        )
        return _logarithms(sums, self.filters)


def _logarithms(means: NDArray[np.float32], filters: tuple[int, ...]) -> NDArray[np.float32]:
    """In place, for runs of each filter's mean |F| and then its mean F²."""
    floors, repeats = _FLOORS[list(filters)], means.shape[2] // (2 * len(filters))
    means *= np.tile(np.append(1 / floors, 1 / floors**2), repeats)
    means += 1
    np.log(means, out=means)
    means *= np.tile(np.repeat(np.array([1, 0.5], np.float32), len(filters)), repeats)
    return means


@dataclass(frozen=True)
class Tokens:
    """DINOv2's patch tokens from several of its last layers."""

    layout: Layout
    checkpoint: str

    def __call__(self, pixels: Pixels) -> NDArray[np.float16]:
        # Half precision, because training keeps the tokens of every image.
        return dinov2.patch_tokens(pixels, self.checkpoint, _DINOV2_LAYERS).astype(np.float16)


@dataclass(frozen=True)
class Custom:
    """Whatever the caller's function finds in an RGB image."""

    layout: Layout
    function: FeatureFunction

    def __call__(self, pixels: Pixels) -> NDArray[np.float32]:
        return call_function(self.function, pixels, self.layout.grid)


def call_function(
    function: FeatureFunction, pixels: Pixels, grid: tuple[int | None, int | None]
) -> NDArray[np.float32]:
    """The function's checked answer, which shares no memory with it."""
    answer = function(np.repeat(pixels, 3 // pixels.shape[2], 2))
    features = as_array(answer, "the feature function's answer", (*grid, None), np.float32)
    rows, columns, channels = features.shape
    if not (0 < rows * columns <= MOST_PATCHES and 0 < channels <= MOST_CHANNELS):
        raise ValueError(
            f"the feature function gave {features.shape}: give 1 to {MOST_PATCHES:,} patches "
            f"of 1 to {MOST_CHANNELS:,} channels"
        )
    return features.copy()
