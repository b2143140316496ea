"""The standard measures of depth (Eigen et al., 2014), beside a baseline blind to the image."""

import math
from collections.abc import Iterable
from dataclasses import astuple, dataclass

import numpy as np
from numpy.typing import ArrayLike

from lineament._batch import map_here
from lineament._checks import as_array
from lineament._images import ImageLike
from lineament.datasets.depth_maps import DepthLike, as_depth
from lineament.depth.estimator import DepthEstimator
from lineament.depth.maps import enlarge
from lineament.depth.pairs import Pairs
from lineament.learn.algebra import Floats

Crop = tuple[int, int, int, int]

# Pixels scored at a time, so that the intermediate arrays stay in the cache.
_BLOCK = 2**15


@dataclass(frozen=True, repr=False)
class DepthScores:
    """Errors over the measured pixels, of a prediction p against the truth t."""

    rel: float
    """The mean of |p − t| / t."""
    squared_rel: float
    """The mean of (p − t)² / t."""
    rmse: float
    """In metres."""
    rmse_log: float
    log10: float
    """The mean of |log₁₀ p − log₁₀ t|."""
    delta1: float
    """The share of pixels within a factor of 1.25; then of 1.25² and 1.25³."""
    delta2: float
    delta3: float

    def __repr__(self) -> str:
        return f"DepthScores({', '.join(f'{k}={v:.3f}' for k, v in vars(self).items())})"


@dataclass(frozen=True)
class Evaluation:
    """Each measure taken for each image, then averaged."""

    model: DepthScores
    baseline: DepthScores
    """The scores of the training set's median map."""
    images: int


def depth_scores(predicted: ArrayLike, truth: DepthLike, crop: Crop | None = None) -> DepthScores:
    """Score one prediction, which is resized to the truth if their sizes differ.

    `crop` keeps a box of the truth's pixels: x1, y1, x2, y2.
    """
    prediction = as_array(predicted, "predicted", (None, None), np.float32)
    if prediction.size == 0 or prediction.min() <= 0:
        raise ValueError("predicted must hold a depth above zero for each pixel")
    scores = _score(prediction, _cropped(as_depth(truth, "truth"), crop))
    if scores is None:
        raise ValueError("truth holds no measured (positive, finite) depth to score against")
    return scores


def evaluate(
    estimator: DepthEstimator,
    images: Iterable[ImageLike],
    depths: Iterable[DepthLike],
    crop: Crop | None = None,
) -> Evaluation:
    """Score an estimator on pairs that it has not seen, and the baseline on the same pixels."""
    pairs = Pairs.of(images, depths)

    def score(index: int) -> list[tuple[float, ...]] | None:
        image, depth = pairs.read(index)
        truth = _cropped(depth, crop)
        answers = estimator.predict(image), estimator.baseline(truth.shape)
        return [astuple(s) for answer in answers if (s := _score(answer, truth))] or None

    rows = pairs.measured(list(map_here(score, range(len(pairs)), "Scoring")), least=1)
    model, baseline = (DepthScores(*means) for means in np.mean(rows, 0).tolist())
    return Evaluation(model, baseline, len(rows))


def _cropped(truth: Floats, crop: Crop | None) -> Floats:
    """The truth, with everything outside the box unmeasured."""
    if crop is None:
        return truth
    left, top, right, bottom = as_array(crop, "crop", (4,), np.int64)
    if not (0 <= left < right <= truth.shape[1] and 0 <= top < bottom <= truth.shape[0]):
        raise ValueError(
            f"the crop {tuple(crop)} must be x1, y1, x2, y2 inside a depth map of "
            f"{truth.shape[1]}×{truth.shape[0]}"
        )
    kept = np.full_like(truth, np.nan)
    kept[top:bottom, left:right] = truth[top:bottom, left:right]
    return kept


def _score(prediction: Floats, truth: Floats) -> DepthScores | None:
    predicted, true = enlarge(prediction, truth.shape).ravel(), truth.ravel()
    blocks = (slice(start, start + _BLOCK) for start in range(0, len(true), _BLOCK))
    count, *sums = np.sum([_sums(predicted[block], true[block]) for block in blocks], 0)
    if count == 0:
        return None
    rel, squared_rel, squared, squared_log, log, *deltas = (float(s / count) for s in sums)
    return DepthScores(
        rel, squared_rel, squared**0.5, squared_log**0.5, log / math.log(10), *deltas
    )


def _sums(predicted: Floats, truth: Floats) -> list[float]:
    """The number of measured pixels, and the sum of each measure's terms."""
    measured = ~np.isnan(truth)
    p, t = predicted[measured], truth[measured]
    errors, factors = np.abs(p - t), np.maximum(p / t, t / p)
    relative, logs = errors / t, np.log(factors)
    terms = relative, relative * errors, errors * errors, logs * logs, logs
    within = (np.count_nonzero(factors < 1.25**power) for power in (1, 2, 3))
    return [len(t), *(float(term.sum()) for term in terms), *map(float, within)]
