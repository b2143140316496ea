"""From samples of any type, range and layout to packed levels from 0 to 255."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from lineament._checks import require_finite

_SAMPLES_A_STRIP = 100_000


def to_byte_scale(pixels: NDArray[Any], name: str, dtype: Any, dim: float = 0) -> NDArray[Any]:
    """(height, width, 1, 3 or 4) samples as C-contiguous grey or RGB, over a white background.

    Samples other than uint8 that all lie below the level `dim` are stretched to the whole scale.
    """
    are_bytes = pixels.dtype == np.uint8
    white, highest = (255.0, 255.0) if are_bytes else _white_and_highest(pixels, name)
    if pixels.shape[2] == 4:
        alpha = np.ascontiguousarray(pixels[:, :, 3])
        # A fourth channel that never varies is padding, as screen grabbers leave it.
        if alpha.size == 0 or alpha.min() == alpha.max():
            pixels = pixels[:, :, :3]
            highest = float(pixels.max(initial=0)) if dim and not are_bytes else highest
    if are_bytes and pixels.shape[2] != 4:
        return _packed(pixels)
    white = highest if 0 < highest / white < dim / 255 else white

    height, width, channels = pixels.shape
    levels = np.empty((height, width, min(channels, 3)), dtype)
    # Each step makes a new array, so they are taken on strips that stay in the cache.
    rows = 1 + _SAMPLES_A_STRIP // max(width * channels, 1)
    for top in range(0, height, rows):
        strip, out = pixels[top : top + rows], levels[top : top + rows]
        if channels != 4:
            _store(_scaled(_packed(strip), white), out)
            continue
        opacity = _scaled(strip[:, :, 3], white) / 255
        for colour in range(3):
            _store(255 - (255 - _scaled(strip[:, :, colour], white)) * opacity, out[:, :, colour])
    return levels


def _white_and_highest(pixels: NDArray[Any], name: str) -> tuple[float, float]:
    """Floats and wide integers carry no range, so the brightest sample tells which one is meant."""
    highest = float(pixels.max(initial=0))
    brightest = max(highest, -float(pixels.min(initial=0)))
    if not np.isfinite(brightest):
        require_finite(pixels[:, :, 0] if pixels.shape[2] == 1 else pixels, name)
    # The margins let noise and ringing overshoot white without changing the range.
    if pixels.dtype.kind in "bf" and brightest <= 4:
        return 1.0, highest
    if brightest <= 255 or (brightest <= 1020 and pixels.dtype.kind == "f"):
        return 255.0, highest
    return max(65535.0, brightest), highest


def _scaled(strip: NDArray[Any], white: float) -> NDArray[np.float32]:
    """The usual scales take one step in single precision, which keeps whole levels whole."""
    if white == 1:
        return np.multiply(strip, 255, dtype=np.float32)
    if white in (255, 65535):
        return np.divide(strip, white / 255, dtype=np.float32)
    return np.multiply(np.divide(strip, white, dtype=np.float64), 255, dtype=np.float32)


def _store(values: NDArray[Any], out: NDArray[Any]) -> None:
    if out.dtype == np.uint8:
        np.rint(values.clip(0, 255, out=values), out=values)
    out[:] = values


def _packed(pixels: NDArray[Any]) -> NDArray[Any]:
    row_is_packed = pixels.strides[1:] == (pixels.shape[2] * pixels.itemsize, pixels.itemsize)
    if row_is_packed or pixels.shape[2] == 1:
        return np.ascontiguousarray(pixels)
    # NumPy would copy BGR[..., ::-1] three samples at a time, which takes four times as long.
    packed = np.empty(pixels.shape, pixels.dtype)
    for colour in range(3):
        packed[:, :, colour] = pixels[:, :, colour]
    return packed
