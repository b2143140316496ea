"""The results of scoring: curves, their summaries, and the mistakes."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from lineament.detect.geometry import Floats


@dataclass(frozen=True, repr=False, eq=False)
class Curve:
    """One class's detections over all images, most confident first."""

    confidence: Floats
    correct: NDArray[np.bool_]
    objects: int
    images: int

    @property
    def recall(self) -> Floats:
        """The share of objects found, after each detection."""
        return self.correct.cumsum() / max(self.objects, 1)

    @property
    def precision(self) -> Floats:
        """The share of detections that are right, after each detection."""
        return self.correct.cumsum() / np.arange(1, len(self.correct) + 1)

    @property
    def average_precision(self) -> float:
        """The mean of the interpolated precision at 101 recalls."""
        envelope = np.maximum.accumulate(np.append(self.precision, 0)[::-1])[::-1]
        return float(envelope[np.searchsorted(self.recall, np.linspace(0, 1, 101))].mean())

    @property
    def log_average_miss_rate(self) -> float:
        """The geometric mean of the miss rate at 9 points, 0.01 to 1 false alarms an image."""
        alarms = (~self.correct).cumsum() / max(self.images, 1)
        reached = np.searchsorted(alarms, np.logspace(-2, 0, 9), side="right")
        misses = 1 - np.append(0, self.recall)[reached]
        return float(np.exp(np.log(misses.clip(1e-10)).mean()))

    def __repr__(self) -> str:
        return f"Curve({self.objects} objects, average precision {self.average_precision:.3f})"


@dataclass(frozen=True)
class Mistake:
    """A false alarm, or an object that was missed."""

    image: int
    """The image's index."""
    box: tuple[float, ...]
    class_name: str
    confidence: float
    """For a miss, that of the detection that was too weak, or 0."""


@dataclass(frozen=True, repr=False, eq=False)
class Evaluation:
    """How well detections agree with the labels."""

    curves: dict[str, Curve]
    threshold: float
    """The confidence at which precision, recall and the mistakes are taken."""
    false_alarms: list[Mistake]
    """The most confident first."""
    misses: list[Mistake]
    """The least noticed first."""

    @property
    def mean_average_precision(self) -> float:
        """The mean over the classes that have objects."""
        scores = [curve.average_precision for curve in self.curves.values() if curve.objects]
        return float(np.mean(scores)) if scores else 0.0

    @property
    def precision(self) -> float:
        """The share of the detections at the threshold that are right."""
        return self._rates(list(self.curves.values()))["precision"]

    @property
    def recall(self) -> float:
        """The share of the objects that are found at the threshold."""
        return self._rates(list(self.curves.values()))["recall"]

    def _rates(self, curves: list[Curve]) -> dict[str, Any]:
        kept = [curve.correct[curve.confidence >= self.threshold] for curve in curves]
        hits, objects = sum(int(c.sum()) for c in kept), sum(curve.objects for curve in curves)
        precision, recall = hits / max(sum(map(len, kept)), 1), hits / max(objects, 1)
        return {"objects": objects, "precision": precision, "recall": recall}

    def summary(self) -> dict[str, Any]:
        """The figures as plain data, for all classes and for each."""
        classes = {
            name: self._rates([curve])
            | {"average_precision": curve.average_precision}
            | {"log_average_miss_rate": curve.log_average_miss_rate}
            for name, curve in self.curves.items()
            if curve.objects
        }
        return self._rates(list(self.curves.values())) | {
            "images": max((curve.images for curve in self.curves.values()), default=0),
            "threshold": self.threshold,
            "mean_average_precision": self.mean_average_precision,
            "classes": classes,
        }

    def __repr__(self) -> str:
        return (
            f"Evaluation(mean AP {self.mean_average_precision:.3f}; precision {self.precision:.3f} "
            f"and recall {self.recall:.3f} at {self.threshold:.2f})"
        )
