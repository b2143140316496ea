"""Surroundings for objects that come cut out of their scenes.

From bare crops a detector would learn that an object is whatever touches all four borders. The seam
round a crop would mislead it too, so windows that learn from crops take in no context.
"""

from functools import partial

import numpy as np
from numpy.typing import NDArray

from lineament import _core
from lineament.detect.album import Page
from lineament.detect.geometry import areas

_FILLED = 0.85
_FADE = 0.3
"""A crop's repeated edge fades into its surroundings over this share of its shorter side."""


def are_crops(pages: list[Page]) -> bool:
    """Whether the objects mostly fill their images."""
    shares = np.concatenate([areas(page.boxes) / np.prod(page.size) for page in pages])
    return bool(np.median(shares) > _FILLED)


def with_surroundings(pages: list[Page], seed: int) -> list[Page]:
    """The pages, most of them set among pages with no object."""
    empty = [page for page in pages if not len(page.boxes) and not len(page.ignore)]
    random, framed = np.random.default_rng(seed), list(pages)
    for index, page in enumerate(pages):
        # Some stay bare, since the detector may be run on crops too.
        if index % 8 != 7 and np.prod(page.size) < 4e6:
            tiles = [empty[k] for k in random.integers(len(empty), size=4)] if empty else []
            width, height = page.size
            shift = (width // 2, height // 2) * 2
            read, size = partial(_framed, page, tiles), (2 * width, 2 * height)
            framed[index] = Page(read, size, page.boxes + shift, page.classes, page.ignore + shift)
    return framed


def _framed(page: Page, tiles: list[Page]) -> NDArray[np.uint8]:
    (width, height), pixels = page.size, page.read()
    pads = (height // 2, height - height // 2), (width // 2, width - width // 2)
    extended = np.pad(pixels, (*pads, (0, 0)), "edge")
    if not tiles:
        return extended
    a, b, c, d = np.broadcast_arrays(*(_core.image.resize(t.read(), width, height) for t in tiles))
    behind = np.concatenate([np.concatenate([a, b], 1), np.concatenate([c, d], 1)])
    down, across = (
        np.abs(np.arange(2 * length) - before - (length - 1) / 2) - length / 2
        for length, (before, _) in zip((height, width), pads, strict=True)
    )
    outside = (np.maximum.outer(down, across) / (_FADE * min(page.size))).clip(0, 1)[..., None]
    return np.rint(outside * behind + (1 - outside) * extended).astype(np.uint8)
