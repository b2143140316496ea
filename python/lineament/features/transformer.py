"""HOG as a step of a scikit-learn pipeline."""

from collections.abc import Iterable
from typing import Any

import numpy as np
from numpy.typing import NDArray

from lineament._images import ImageLike
from lineament.features.histograms import hog_batch
from lineament.learn.estimator import Estimator


class HOG(Estimator):
    """Turns each image into one row of `hog` features. It learns nothing.

    Args:
        image_shape: for a table of flattened images, the (height, width) or (height, width, 3) of
            each row. The other arguments are those of `hog`.
    """

    _role = "transformer"
    _needs_targets = False

    def __init__(
        self,
        variant: str = "opencv",
        cell: int = 8,
        block: int = 2,
        bins: int = 9,
        block_norm: str = "l2-hys",
        gamma: bool | None = None,
        image_shape: tuple[int, ...] | None = None,
    ) -> None:
        self.variant = variant
        self.cell = cell
        self.block = block
        self.bins = bins
        self.block_norm = block_norm
        self.gamma = gamma
        self.image_shape = image_shape

    def fit(self, X: object, y: object = None) -> "HOG":
        """Do nothing."""
        return self

    def transform(self, X: Iterable[ImageLike]) -> NDArray[np.float32]:
        """(images, features)."""
        settings = self.get_params()
        shape = settings.pop("image_shape")
        if shape is not None:
            table = np.asarray(X)
            X = table.reshape(len(table), *shape)
        features = hog_batch(X, **settings)
        return features.reshape(len(features), int(np.prod(features.shape[1:])))

    def fit_transform(self, X: Iterable[ImageLike], y: object = None) -> NDArray[np.float32]:
        """The same as `transform`."""
        return self.transform(X)

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.requires_fit = False
        tags.input_tags.three_d_array = True
        return tags
