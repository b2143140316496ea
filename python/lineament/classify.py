"""Naming whole images: HOG and a small picture of the colours, under a linear SVM."""

from collections.abc import Iterable, Sequence
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from lineament import _core
from lineament._batch import map_here
from lineament._checks import as_integer, as_real
from lineament._images import ImageLike, as_bytes, require_many
from lineament._storage import Contents, Storable
from lineament.features import hog_batch, hog_glyphs
from lineament.learn.estimator import Estimator, as_targets
from lineament.learn.svm import LinearSVM

if TYPE_CHECKING:
    from PIL import Image

__all__ = ["Classifier"]

_CELLS = 64
"""About how many HOG cells cover an image."""
_HOG_CHANNELS = 31
_SIZE_SAMPLE = 32
_IMAGES_A_TASK = 128
# The length of the colours' part of a feature vector, beside HOG's 1.
_COLOUR_WEIGHT = 0.5


class Classifier(Estimator, Storable):
    """Gives each image one of the labels that it was trained on.

    Images of any size are scaled to one window, chosen from the training images, so the object
    should fill a similar part of each.

    Args:
        C: the SVM's cost. Lower it if the labels are noisy.

    Attributes:
        classes_: the labels, sorted.
    """

    _kind = "classifier"
    _role = "classifier"

    def __init__(self, C: float = 1.0) -> None:
        self.C = C

    def fit(self, images: Iterable[ImageLike], labels: ArrayLike) -> "Classifier":
        """Learn from images (arrays or paths) and one name or integer for each."""
        cost, images = as_real(self.C, "C", 1e-30, 1e30), _as_sequence(images)
        if not len(images):
            raise ValueError("there are no images: give some of each class")
        targets = as_targets(labels, len(images))
        window = _Window.suited_to(images)
        features = window.describe(images)
        # Centred columns leave no one large direction for the solver to zigzag across.
        mean = features.mean(0, dtype=np.float64).astype(np.float32)
        features -= mean
        scale = window.balance(features)
        features *= scale
        svm = LinearSVM(cost, tol=1e-2).fit(features, targets)
        svm.coef_ *= scale
        svm.intercept_ -= svm.coef_ @ mean
        return self._adopt(window, svm)

    def decision_function(self, images: Iterable[ImageLike]) -> NDArray[np.float64]:
        """(images, classes) scores. Above 0, the image is more like that class than the rest."""
        self._require_fitted()
        images = _as_sequence(images)
        scores = [np.zeros((0, len(self.classes_)))]
        for start in range(0, len(images), step := 32 * _IMAGES_A_TASK):
            part = self._svm.decision_function(self._window.describe(images[start : start + step]))
            scores.append(np.stack([-part, part], 1) if part.ndim == 1 else part)
        return np.concatenate(scores)

    def predict(self, images: Iterable[ImageLike]) -> NDArray[Any]:
        """The label of each image."""
        best = self.decision_function(images).argmax(1)
        return self.classes_[best]

    def score(self, images: Iterable[ImageLike], labels: ArrayLike) -> float:
        """The share of images that `predict` gets right."""
        predicted = self.predict(images)
        return float(np.mean(predicted == as_targets(labels, len(predicted))))

    def draw(self) -> "Image.Image":
        """For each class, the edges that speak for it."""
        from lineament.pictures import montage

        self._require_fitted()
        weights = self._svm.coef_[:, : self._window.hog_length]
        if len(weights) == 1:
            weights = np.vstack([-weights, weights])
        grids = weights.reshape(-1, self._window.rows, self._window.cols, _HOG_CHANNELS)
        return montage([hog_glyphs(grid) for grid in grids], [str(name) for name in self.classes_])

    def _repr_png_(self) -> bytes | None:
        return self.draw()._repr_png_() if hasattr(self, "classes_") else None

    def _adopt(self, window: "_Window", svm: LinearSVM) -> "Classifier":
        self._window, self._svm = window, svm
        self.classes_, self.n_features_in_ = svm.classes_, svm.n_features_in_
        return self

    def _to_contents(self) -> Contents:
        self._require_fitted()
        svm = self._svm._to_contents()
        return Contents({"window": vars(self._window), "svm": svm.settings}, svm.arrays)

    @classmethod
    def _from_contents(cls, contents: Contents) -> "Classifier":
        window = _Window(**contents.settings["window"])
        svm = LinearSVM._from_contents(Contents(contents.settings["svm"], contents.arrays))
        if svm.n_features_in_ != window.length:
            raise ValueError(f"it has {svm.n_features_in_} weights for {window.length} features")
        return cls(svm.C)._adopt(window, svm)


class _Window:
    """The grid of cells that every image is scaled to."""

    def __init__(self, rows: int, cols: int, cell: int) -> None:
        self.rows, self.cols = as_integer(rows, "rows", 1, 64), as_integer(cols, "cols", 1, 64)
        self.cell = as_integer(cell, "cell", 2, 8)

    @classmethod
    def suited_to(cls, images: Sequence[Any]) -> "_Window":
        places = np.unique(np.linspace(0, len(images) - 1, _SIZE_SAMPLE).astype(int))
        size = np.median([_pixels(images, place).shape[:2] for place in places], 0)
        cell = float(np.sqrt(size.prod() / _CELLS))
        # Small images keep their own pixels; large ones shrink until a cell is 8 across.
        side = max(2, 2 * round(cell / 2)) if cell < 8 else cell
        rows, cols = np.rint(size / side).clip(1, 64).astype(int).tolist()
        return cls(rows, cols, int(min(side, 8)))

    @property
    def hog_length(self) -> int:
        return self.rows * self.cols * _HOG_CHANNELS

    @property
    def length(self) -> int:
        return self.hog_length + self.rows * self.cols * 3

    def describe(self, images: Sequence[Any]) -> NDArray[np.float32]:
        """One row an image: its HOG, then the mean colour of each cell."""
        features = np.empty((len(images), self.length), np.float32)

        def describe_from(start: int) -> None:
            stop = min(start + _IMAGES_A_TASK, len(images))
            stack = self._stack(images, start, stop)
            count, channels = len(stack), stack.shape[3]
            hog = hog_batch(stack, "felzenszwalb", cell=self.cell)
            features[start:stop, : self.hog_length] = hog.reshape(count, -1)
            lines = stack.reshape(count, self.rows, self.cell, -1).sum(2, dtype=np.uint16)
            lines = lines.reshape(count, -1, self.cell, channels)
            sums = sum(lines[:, :, place] for place in range(self.cell))
            colours = np.broadcast_to(sums, (count, self.rows * self.cols, 3)).reshape(count, -1)
            features[start:stop, self.hog_length :] = np.sqrt(colours / (255 * self.cell**2))

        for _ in map_here(describe_from, range(0, len(images), _IMAGES_A_TASK), "Describing"):
            pass
        return features

    def balance(self, centred: NDArray[np.float32]) -> NDArray[np.float32]:
        """A factor for each column that gives HOG and colour their set shares of a row's length."""
        scale = np.ones(self.length, np.float32)
        energy = np.einsum("ij,ij->j", centred, centred) / len(centred)
        for part, weight in (
            (np.s_[: self.hog_length], 1),
            (np.s_[self.hog_length :], _COLOUR_WEIGHT),
        ):
            scale[part] = weight / np.sqrt(energy[part].sum() + 0.01)
        return scale

    def _stack(self, images: Sequence[Any], start: int, stop: int) -> NDArray[np.uint8]:
        height, width = self.rows * self.cell, self.cols * self.cell
        ready = ((height, width), (height, width, 3))
        if (
            isinstance(images, np.ndarray)
            and images.dtype == np.uint8
            and images.shape[1:] in ready
        ):
            return images[start:stop].reshape(stop - start, height, width, -1)
        scaled = [_core.image.resize(_pixels(images, i), width, height) for i in range(start, stop)]
        return np.stack(
            np.broadcast_arrays(*scaled) if len({i.shape for i in scaled}) > 1 else scaled
        )


def _as_sequence(images: Iterable[ImageLike]) -> Any:
    require_many(images)
    return images if isinstance(images, np.ndarray) else list(images)


def _pixels(images: Sequence[Any], index: int) -> NDArray[np.uint8]:
    pixels = as_bytes(images[index], f"images[{index}]")
    if not pixels.size:
        raise ValueError(f"images[{index}] is empty: the smallest usable size is 1×1")
    return pixels
