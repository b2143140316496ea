"""The detector that users train, save and run."""

import os
from collections.abc import Iterable, Sequence
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from lineament import _core
from lineament._batch import map_items
from lineament._checks import as_integer, as_real, one_of
from lineament._images import ImageLike, as_bytes, require_many
from lineament._storage import Contents, Storable
from lineament.detect.cells import Octaves
from lineament.detect.geometry import sizes
from lineament.detect.labels import checked_classes
from lineament.detect.model import Model, probability
from lineament.detect.results import Detections
from lineament.detect.templates import Steps, search_steps

if TYPE_CHECKING:
    from PIL import Image

    from lineament.datasets.labelled import LabelledImages
    from lineament.detect.evaluation import Evaluation

METHODS = ("network", "rigid", "parts")
_SIZE_SLACK = 1.1


class Detector(Storable):
    """Finds the kinds of object that it was shown in labelled boxes.

    `method` is "network" (HOG templates propose, a small network decides: the most accurate),
    "rigid" (the templates alone: the fastest) or "parts" (deformable parts). `effort` multiplies
    the length of the network's training. The same data and `seed` give the same detector.
    """

    _kind = "detector"

    def __init__(self, method: str = "network", *, effort: float = 1.0, seed: int = 0) -> None:
        self.method = one_of(method, "method", METHODS)
        self.effort = as_real(effort, "effort", 0.01, 1000)
        self.seed = as_integer(seed, "seed")
        self.classes: list[Any] = []
        """The labels, sorted."""
        self.threshold = 0.5
        """The confidence that `detect` asks for by default. Training chooses it."""
        self.held_out: dict[str, Any] | None = None
        """`Evaluation.summary()` of the images that training held out, if it had enough."""
        self._model: Model | None = None
        self._colour = True

    def fit(
        self,
        images: Sequence[ImageLike],
        boxes: Sequence[ArrayLike],
        labels: Sequence[Sequence[Any]] | None = None,
        *,
        ignore: Sequence[ArrayLike] | None = None,
    ) -> "Detector":
        """Learn from images, each with (n, 4) boxes and, for several classes, n names or integers.

        Whatever has no box is background, except the (m, 4) regions in `ignore`.
        """
        from lineament.detect.album import read_pages
        from lineament.detect.training import train

        pages, classes = read_pages(images, boxes, labels, ignore)
        trained = train(pages, classes, self.method, self.effort, self.seed)
        self._model, self._colour = trained.model, trained.colour
        self.classes, self.threshold = classes, trained.threshold
        self.held_out = None if trained.held_out is None else trained.held_out.summary()
        return self

    @classmethod
    def from_template(cls, template: ImageLike, name: str = "object") -> "Detector":
        """Find what resembles one tightly cut picture, at half to four times its size."""
        from lineament.detect.single import model_from_template

        detector = cls("rigid")
        detector._model = model_from_template(as_bytes(template, "template"))
        detector.classes = [str(name)]
        return detector

    def detect(
        self,
        image: ImageLike,
        threshold: float | None = None,
        min_size: float | None = None,
        max_size: float | None = None,
    ) -> Detections:
        """The objects of at least this confidence; 0 keeps the weakest candidates too.

        Each object comes once, under its likeliest class.

        `min_size` and `max_size` are heights in pixels, kept to within 10%. By default the search
        runs from a little under the smallest training objects to well over the largest.
        """
        model = self._fitted()
        threshold = self.threshold if threshold is None else as_real(threshold, "threshold", 0, 1)
        low = 0.0 if min_size is None else as_real(min_size, "min_size", 1, 1e6)
        high = np.inf if max_size is None else as_real(max_size, "max_size", max(low, 1), 1e9)
        steps = search_steps(model.templates, min_size, max_size)
        found = model.find(self._octaves(image, steps), steps)
        confidence, heights = probability(model.log_odds(found)), sizes(found.boxes)[:, 1]
        confidence = confidence.astype(np.float32)
        kept = (
            (confidence >= threshold)
            & (low / _SIZE_SLACK <= heights)
            & (heights <= high * _SIZE_SLACK)
        )
        found = found[kept]
        ids = self.classes if isinstance(self.classes[0], int) else range(len(self.classes))
        return Detections(
            found.boxes.astype(np.float32),
            confidence[kept],
            np.array(ids, np.int64)[found.classes],
            np.array(self.classes, str)[found.classes],
            np.zeros((0, 0, 4), np.float32)
            if found.parts is None
            else found.parts.astype(np.float32),
        )

    def detect_many(
        self,
        images: Iterable[ImageLike],
        threshold: float | None = None,
        min_size: float | None = None,
        max_size: float | None = None,
    ) -> Iterable[Detections]:
        """`detect` for each image, lazily and in order, on all threads or on joblib's back end."""
        require_many(images)
        # A cluster's workers have other working folders. A list keeps its length for the bar.
        images = [*map(_absolute, images)] if isinstance(images, list) else map(_absolute, images)
        work = partial(self.detect, threshold=threshold, min_size=min_size, max_size=max_size)
        return map_items(work, images, "Detecting")

    def evaluate(self, data: "LabelledImages", iou: float = 0.5) -> "Evaluation":
        """Run on labelled images and score the result."""
        from lineament.detect.metrics import evaluate_on, named_as

        found = named_as(list(self.detect_many(data.images, 0)), self.classes, data)
        return evaluate_on(found, data, iou, self.threshold)

    def draw_templates(self) -> "Image.Image":
        """The edges that each template looks for, and its parts."""
        from lineament.detect.pictures import draw_templates

        return draw_templates(self._fitted(), list(map(str, self.classes)))

    def draw_scores(self, image: ImageLike) -> "Image.Image":
        """The best template score of any window centred on each place, over the image."""
        from lineament.detect.pictures import draw_scores

        templates = self._fitted().templates
        return draw_scores(image, self._octaves(image, search_steps(templates)), templates)

    def _octaves(self, image: ImageLike, steps: Steps) -> Octaves:
        pixels: NDArray[np.uint8] = as_bytes(image)
        if not pixels.size:
            pixels = np.zeros((1, 1, 1), np.uint8)
        if not self._colour and pixels.shape[2] == 3:
            pixels = _core.image.to_grey(pixels)[:, :, None]
        return Octaves(pixels, min(low for low, _ in steps) / 8)

    def _fitted(self) -> Model:
        if self._model is None:
            raise ValueError("this Detector is not trained: call fit first, or load a saved one")
        return self._model

    def __repr__(self) -> str:
        state = (
            f"classes={self.classes}, threshold={self.threshold}" if self._model else "not trained"
        )
        return f"Detector(method={self.method!r}, {state})"

    def _repr_png_(self) -> bytes | None:
        return None if self._model is None else self.draw_templates()._repr_png_()

    def _to_contents(self) -> Contents:
        contents = self._fitted().store()
        own = {
            name: getattr(self, name)
            for name in ("method", "effort", "seed", "classes", "threshold", "held_out")
        }
        return Contents(own | {"colour": self._colour} | contents.settings, contents.arrays)

    @classmethod
    def _from_contents(cls, contents: Contents) -> "Detector":
        settings = contents.settings
        detector = cls(settings["method"], effort=settings["effort"], seed=settings["seed"])
        detector.classes = checked_classes(settings["classes"])
        detector.threshold = as_real(settings["threshold"], "threshold", 0, 1)
        detector.held_out, detector._colour = settings["held_out"], bool(settings["colour"])
        detector._model = Model.restore(contents, detector.method, len(detector.classes))
        return detector


def _absolute(image: ImageLike) -> ImageLike:
    return Path(image).absolute() if isinstance(image, (str, os.PathLike)) else image
