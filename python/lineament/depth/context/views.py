"""The default model's training set: each pair, and its mirror image."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from lineament.depth.features import Source
from lineament.depth.maps import Pixels, fill_holes, resized
from lineament.depth.pairs import Pairs, deal_folds
from lineament.learn.algebra import Floats


@dataclass(frozen=True)
class View:
    """A training image, or its mirror image."""

    features: NDArray[Any]
    colours: Pixels
    log_depth: Floats
    usual: Floats
    """The training set's mean map, mirrored with the image."""
    fold: int

    def departure(self) -> Floats:
        """How the map differs from the usual one, with its holes filled."""
        return fill_holes(self.log_depth - self.usual)

    def sample(self, count: int, seed: int) -> NDArray[np.intp]:
        """At most `count` of the measured patches, as flat indices."""
        measured = np.flatnonzero(~np.isnan(self.log_depth))
        return np.sort(np.random.default_rng(seed).permutation(measured)[:count])


def read_views(pairs: Pairs, source: Source) -> tuple[list[View], Floats]:
    """Each pair followed by its mirror image, and the pairs' log depths."""

    def describe(_: int, pixels: Pixels, __: Floats) -> tuple[NDArray[Any], NDArray[Any], Pixels]:
        mirrored = np.ascontiguousarray(pixels[:, ::-1])
        return source(pixels), source(mirrored), resized(pixels, source.layout.grid)

    described, truths = pairs.describe(source.layout, describe)
    counts = (~np.isnan(truths)).sum(0)
    with np.errstate(invalid="ignore"):
        usual = fill_holes((np.nansum(truths, 0, np.float64) / counts).astype(np.float32))
    views = []
    for (plain, mirrored, colours), truth, fold in zip(
        described, truths, deal_folds(len(truths)), strict=True
    ):
        views.append(View(plain, colours, truth, usual, fold))
        views.append(View(mirrored, colours[:, ::-1].copy(), truth[:, ::-1], usual[:, ::-1], fold))
    return views, truths
