"""The coarse layout of a scene, as a blend of the training scenes that resemble it.

An image is summarised by its features pooled over a few regions. Kernel ridge regression takes
that summary to the slowest waves of the depth map.
"""

import math
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from lineament import _core
from lineament._batch import map_here
from lineament._storage import Contents
from lineament.depth.context.layers import Affine, principal_part
from lineament.depth.maps import Shape, from_waves, pool, to_waves
from lineament.learn.algebra import Floats, product, solve

REGIONS = (8, 4)
_AXES = 64
_WAVES = 150
_MOST_EXAMPLES = 4096
# Summaries are stored as bytes: an average one is this far from the centre along each axis.
_BYTE_SPREAD = 14.0
# (sharpness of the kernel, ridge), from data that is nearly noise to data that is nearly exact.
_SETTINGS = ((0.5, 3.0), (0.5, 0.6), (0.5, 0.15), (0.3, 0.05), (0.15, 0.015), (0.05, 0.001))


def pool_regions(features: Floats, units: Floats) -> Floats:
    """(regions, channels): the mean features and rectified units about each region."""
    pooled = [pool(features, REGIONS, 0.5), np.sqrt(pool(units, REGIONS, 0.5))]
    return np.concatenate(pooled, 2).reshape(math.prod(REGIONS), -1)


@dataclass(frozen=True)
class Summariser:
    """Shortens pooled regions to a vector of bytes."""

    axes: Affine
    centres: Floats
    """(regions, axes): what is usual in each region."""

    @classmethod
    def fit(cls, pooled: Floats) -> "Summariser":
        """From (images, regions, channels)."""
        centres = pooled.mean(0)
        deviations = (pooled - centres).reshape(-1, pooled.shape[2])
        spreads = deviations.std(0)
        spreads = np.maximum(spreads, np.median(spreads) + 1e-6)
        weights = principal_part(deviations / spreads, _AXES, whitening=0.4) / spreads[:, None]
        axes = Affine.about(centres.mean(0), weights * _BYTE_SPREAD * weights.shape[1] ** 0.5)
        return cls(axes, axes(centres))

    def __call__(self, pooled: Floats) -> NDArray[np.int8]:
        return np.rint(self.axes(pooled) - self.centres).clip(-127, 127).astype(np.int8).ravel()


@dataclass(frozen=True)
class Scenes:
    """Training summaries, and what each adds to the map of an image that resembles it."""

    examples: NDArray[np.int8]
    """(examples, length of a summary)."""
    amplitudes: Floats
    """(examples, waves down, waves across)."""
    sharpness: float
    """Likeness is exp(−sharpness · distance²)."""

    @classmethod
    def fit(
        cls, summaries: NDArray[np.int8], maps: Floats, folds: NDArray[np.intp]
    ) -> tuple["Scenes", Floats]:
        """The model of maps whose mean is zero, and each map as predicted without its fold."""
        grid = maps.shape[1:]
        down, across = (min(n, math.ceil(n * math.sqrt(_WAVES / maps[0].size))) for n in grid)
        waves = np.moveaxis(to_waves(np.moveaxis(maps, 0, 2), (down, across)), 2, 0)
        targets = waves.reshape(len(maps), -1)
        kept = np.unique(np.linspace(0, len(maps) - 1, _MOST_EXAMPLES).round().astype(np.intp))
        examples = summaries[kept]
        distances = np.stack([_core.learn.squared_distances(examples, s) for s in summaries])
        unit = 2 / max(float(distances.mean(dtype=np.float64)), 1.0)

        def regress(kernel: Floats, ridge: float, among: NDArray[np.bool_]) -> Floats:
            square = kernel[kept[among]].compress(among, 1)
            amplitudes = np.zeros((len(kept), targets.shape[1]), np.float32)
            amplitudes[among] = solve(square, ridge, targets[kept[among]])
            return amplitudes

        def held_out(setting: tuple[float, float]) -> Floats:
            kernel, predicted = np.exp(-setting[0] * unit * distances), np.empty_like(targets)
            for fold in np.unique(folds):
                amplitudes = regress(kernel, setting[1], folds[kept] != fold)
                predicted[folds == fold] = product(kernel[folds == fold], amplitudes)
            return predicted

        trials = zip(map_here(held_out, _SETTINGS, "Comparing scenes"), _SETTINGS, strict=True)
        predicted, (sharpness, ridge) = min(trials, key=lambda t: ((t[0] - targets) ** 2).sum())
        amplitudes = regress(np.exp(-sharpness * unit * distances), ridge, np.ones(len(kept), bool))
        model = cls(examples, amplitudes.reshape(-1, down, across), sharpness * unit)
        by_wave = np.moveaxis(predicted.reshape(waves.shape), 0, 2)
        return model, np.moveaxis(from_waves(by_wave, grid), 2, 0)

    def predict(self, summary: NDArray[np.int8], grid: Shape) -> Floats:
        """The map of one image."""
        likeness = np.exp(-self.sharpness * _core.learn.squared_distances(self.examples, summary))
        waves = product(likeness[None], self.amplitudes.reshape(len(likeness), -1))
        return from_waves(waves.reshape(self.amplitudes.shape[1:]), grid)

    def arrays(self) -> dict[str, NDArray[Any]]:
        """What a file holds."""
        sharpness = np.array([self.sharpness])
        return {"examples": self.examples, "amplitudes": self.amplitudes, "sharpness": sharpness}

    @classmethod
    def restore(cls, contents: Contents, length: int, grid: Shape) -> "Scenes":
        """The model in a file, checked."""
        examples = contents.array("examples", (None, length), np.int8)
        amplitudes = contents.array("amplitudes", (len(examples), None, None), np.float32)
        sharpness = float(contents.array("sharpness", (1,), np.float64)[0])
        if amplitudes.size == 0 or sharpness < 0 or np.any(amplitudes.shape[1:] > np.array(grid)):
            raise ValueError("its scenes do not fit its grid")
        return cls(examples, amplitudes, sharpness)
