"""Resizing, blurring and mending arrays whose first two axes span an image."""

from functools import lru_cache
from typing import Any

import numpy as np
from numpy.typing import NDArray

from lineament import _core
from lineament._images import ImageLike, as_bytes
from lineament.learn.algebra import Floats, product

Pixels = NDArray[np.uint8]
Shape = tuple[int, int]


def as_image(image: ImageLike, name: str = "image") -> Pixels:
    """An image that has pixels."""
    pixels = as_bytes(image, name)
    if pixels.size == 0:
        raise ValueError(f"{name} is empty: depth needs at least 1×1 pixels")
    return pixels


def resized(pixels: Pixels, shape: Shape) -> Pixels:
    """The image at this height and width."""
    return pixels if pixels.shape[:2] == shape else _core.image.resize(pixels, shape[1], shape[0])


def _resample(values: NDArray[Any], down: Floats, across: Floats) -> Floats:
    shorter = product(down, values.reshape(len(values), -1)).reshape(len(down), *values.shape[1:])
    turned = shorter.swapaxes(0, 1)
    narrower = product(across, turned.reshape(len(turned), -1))
    return narrower.reshape(len(across), *turned.shape[1:]).swapaxes(0, 1)


@lru_cache(maxsize=32)
def _overlaps(old: int, new: int) -> Floats:
    """(new, old): the share of each new interval that each old one covers."""
    old_edges, new_edges = np.arange(old + 1) * new, np.arange(new + 1)[:, None] * old
    lengths = np.minimum(old_edges[1:], new_edges[1:]) - np.maximum(old_edges[:-1], new_edges[:-1])
    return (lengths.clip(0) / old).astype(np.float32)


@lru_cache(maxsize=32)
def _bells(old: int, new: int, sigma: float) -> Floats:
    """(new, old): a Gaussian about each new centre, `sigma` new intervals wide."""
    offsets = (np.arange(old) + 0.5) * new / old - (np.arange(new)[:, None] + 0.5)
    exponents = -0.5 * (offsets / sigma) ** 2
    # The floor keeps subnormal numbers, which are slow, out of the products.
    weights = np.exp((exponents - exponents.max(1, keepdims=True)).clip(-20))
    return (weights / weights.sum(1, keepdims=True)).astype(np.float32)


@lru_cache(maxsize=32)
def _cosines(length: int, count: int) -> Floats:
    """(count, length): the slowest waves of the orthonormal cosine transform."""
    waves = np.cos(np.pi * np.arange(count)[:, None] * (np.arange(length) + 0.5) / length)
    return (waves / np.sqrt((waves**2).sum(1, keepdims=True))).astype(np.float32)


def pool(values: NDArray[Any], shape: Shape, sigma: float) -> Floats:
    """Gaussian means about the centres of a grid of `shape`; at the same shape, a blur."""
    return _resample(values, *(_bells(values.shape[a], shape[a], sigma) for a in (0, 1)))


def to_waves(values: Floats, counts: Shape) -> Floats:
    """The amplitudes of a map's slowest waves."""
    return _resample(values, *(_cosines(values.shape[a], counts[a]) for a in (0, 1)))


def from_waves(amplitudes: Floats, shape: Shape) -> Floats:
    """The map that has these amplitudes and no others."""
    return _resample(amplitudes, *(_cosines(shape[a], amplitudes.shape[a]).T for a in (0, 1)))


def mean_log_depth(depth: Floats, grid: Shape) -> Floats:
    """Each patch's mean log depth over its measured (not NaN) pixels; NaN where it has none."""
    measured = ~np.isnan(depth)
    down, across = (_overlaps(depth.shape[a], grid[a]) for a in (0, 1))
    sums = _resample(np.log(np.fmax(depth, ~measured)), down, across)
    shares = _resample(measured, down, across)
    return np.divide(sums, shares, out=np.full(grid, np.nan, np.float32), where=shares > 0)


def fill_holes(values: Floats) -> Floats:
    """A map with each NaN replaced by a mean of the nearest values, of which there must be one."""
    known = ~np.isnan(values)
    if known.all():
        return values
    weighted = np.dstack([np.where(known, values, 0), known])
    blurs = [pool(weighted, values.shape, 3.0**step) / 30**step for step in range(4)]
    sums, weights = np.moveaxis(np.sum(blurs, 0), 2, 0)
    return np.where(known, values, sums / weights)


def enlarge(values: Floats, shape: Shape) -> Floats:
    """A map without holes at another size, by linear interpolation."""
    for axis, (old, new) in enumerate(zip(values.shape, shape, strict=True)):
        if old != new:
            places = ((np.arange(new) + 0.5) * old / new - 0.5).clip(0, old - 1)
            first = places.astype(np.intp)
            share = np.expand_dims(places - first, 1 - axis).astype(np.float32)
            before, after = values.take(first, axis), values.take(first + 1, axis, mode="clip")
            values = before + share * (after - before)
    return values
