"""From scores to probabilities, by logistic regression on images that training has not seen."""

import numpy as np
from numpy.typing import NDArray

from lineament.detect.geometry import Floats, Integers

PRIORS = {"rigid": (5.5, 0.0, 0.0), "parts": (4.0, 1.5, 0.0), "network": (1.0, 2.0, 0.0)}
"""Typical factors of the last stage's score, the scan's score and 1. They anchor small sets."""
_SPREADS = {"rigid": (1.5, 1e-6, 1.0), "parts": (1.0, 0.5, 1.0), "network": (0.25, 0.6, 0.8)}
_CLASS_SPREAD = 0.5


def calibrate(
    method: str, evidence: Floats, classes: Integers, correct: NDArray[np.bool_], class_count: int
) -> Floats:
    """(classes, 3) factors of the evidence. Classes share the slopes, not the offsets."""
    design = np.concatenate([evidence, classes[:, None] == np.arange(class_count)], 1)
    prior = np.concatenate([PRIORS[method], np.zeros(class_count)])
    stiffness = np.concatenate([_SPREADS[method], np.full(class_count, _CLASS_SPREAD)]) ** -2.0

    def loss(factors: Floats) -> float:
        margins = (design * factors).sum(1) * np.where(correct, 1, -1)
        return np.logaddexp(0, -margins).sum() + (stiffness * (factors - prior) ** 2).sum() / 2

    factors = prior
    for _ in range(20):
        chances = (1 + np.tanh((design * factors).sum(1) / 2)) / 2
        slope = np.einsum("i,ij->j", chances - correct, design) + stiffness * (factors - prior)
        bend = np.einsum("ij,ik->jk", design * (chances * (1 - chances))[:, None], design)
        newton = np.linalg.solve(bend + np.diag(stiffness), slope)
        factors = min((factors - newton * share for share in (1, 0.3, 0.05, 0)), key=loss)
    table = np.tile(factors[:3], (class_count, 1))
    table[:, 2] += factors[3:]
    # A higher score must never mean a lower confidence, whatever a few odd images suggest.
    table[:, :2] = np.maximum(table[:, :2], 0.2 * prior[:2])
    return table.round(6)


def choose_threshold(chances: Floats, correct: NDArray[np.bool_], objects: int) -> float:
    """With calibrated probabilities, F1 is highest at a threshold of half the highest F1."""
    hits = correct[np.argsort(-chances, kind="stable")].cumsum()
    best = (2 * hits / (np.arange(1, len(hits) + 1) + objects)).max(initial=0)
    return round(max(float(best) / 2, 0.2), 2)
