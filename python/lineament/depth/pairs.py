"""Training pairs, brought to a layout and dealt into folds."""

import math
import os
import warnings
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from typing import Any, TypeVar

import numpy as np
from numpy.typing import NDArray

from lineament._batch import map_here
from lineament._images import ImageLike
from lineament.datasets.depth_maps import DepthLike, as_depth
from lineament.depth.features import Layout
from lineament.depth.maps import Pixels, Shape, as_image, mean_log_depth, resized
from lineament.learn.algebra import Floats

Sample = TypeVar("Sample")

FOLDS = 5
_RUNS = 20


def deal_folds(count: int) -> NDArray[np.intp]:
    """A fold for each pair. Runs stay together, since neighbouring frames are near copies."""
    return np.arange(count) * min(_RUNS, count) // count % FOLDS


@dataclass(frozen=True)
class Pairs:
    """Images and their depth maps, not read yet."""

    images: Sequence[ImageLike]
    depths: Sequence[DepthLike]

    @classmethod
    def of(cls, images: Iterable[ImageLike], depths: Iterable[DepthLike]) -> "Pairs":
        """Check that there are as many of each, and some."""
        pairs = cls(_as_sequence(images, "images"), _as_sequence(depths, "depths"))
        if not 0 < len(pairs.images) == len(pairs.depths):
            raise ValueError(
                f"got {len(pairs.images)} images and {len(pairs.depths)} depth maps: "
                "give some images, and one map for each"
            )
        return pairs

    def __len__(self) -> int:
        return len(self.images)

    def image(self, index: int) -> Pixels:
        """Read one image."""
        return as_image(self.images[index], f"images[{index}]")

    def read(self, index: int) -> tuple[Pixels, Floats]:
        """Read one image and its depth map."""
        image, depth = self.image(index), as_depth(self.depths[index], f"depths[{index}]")
        aspect = math.log(image.shape[1] / image.shape[0])
        if abs(aspect) > 0.2 and abs(aspect + math.log(depth.shape[1] / depth.shape[0])) < 0.01:
            raise ValueError(
                f"the map of {self._name(index)} is {depth.shape[1]}×{depth.shape[0]} and its "
                f"upright image {image.shape[1]}×{image.shape[0]}: turn the map to match"
            )
        return image, depth

    def usual_size(self) -> Shape:
        """The height and width of a typical image."""
        sizes = [self.image(i).shape[:2] for i in range(0, len(self), math.ceil(len(self) / 5))]
        return sorted(sizes)[len(sizes) // 2]

    def describe(
        self, layout: Layout, sample: Callable[[int, Pixels, Floats], Sample]
    ) -> tuple[list[Sample], Floats]:
        """Each measured pair's `sample(index, resized image, log depth by patch)`, and map."""

        def work(index: int) -> tuple[Sample, Floats] | None:
            image, depth = self.read(index)
            truth = mean_log_depth(depth, layout.grid)
            if np.isnan(truth).all():
                return None
            return sample(index, resized(image, layout.size), truth), truth

        answers = list(map_here(work, range(len(self)), "Reading pairs"))
        kept = self.measured(answers, least=2)
        return [sample for sample, _ in kept], np.stack([truth for _, truth in kept])

    def measured(self, answers: list[Sample | None], least: int) -> list[Sample]:
        """The answers that are not None. The other pairs are reported as holding no depth."""
        kept = [answer for answer in answers if answer is not None]
        if len(kept) < least:
            raise ValueError(
                f"{len(kept)} of {len(self)} depth maps hold a measured (positive, finite) depth: "
                f"give at least {least}"
            )
        if empty := [index for index, answer in enumerate(answers) if answer is None]:
            names = ", ".join(self._name(index) for index in empty[:5]) + ", …" * (len(empty) > 5)
            text = f"skipped {len(empty)} of {len(self)} pairs, with no measured depth: {names}"
            warnings.warn(text, stacklevel=4)
        return kept

    def _name(self, index: int) -> str:
        image = self.images[index]
        return os.fspath(image) if isinstance(image, (str, os.PathLike)) else f"images[{index}]"


def _as_sequence(items: Any, name: str) -> Any:
    if isinstance(items, (str, os.PathLike)) or not isinstance(items, Iterable):
        raise TypeError(
            f"{name} must be a list of arrays or paths, not {type(items).__name__}: "
            "for a folder, use lineament.datasets.read_depth_pairs"
        )
    return items if isinstance(items, (Sequence, np.ndarray)) else list(items)
