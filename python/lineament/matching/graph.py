"""The two stages of Park, Lee, Lee and Lee's relational graph matching (2001), on segments."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike, NDArray

from lineament import _core
from lineament._checks import as_array, as_integer, as_real
from lineament.matching.segments import Floats, as_segments


@dataclass(frozen=True, eq=False)
class Candidate:
    """A set of scene segments that may be the model."""

    partners: NDArray[np.int64]
    """For each model segment the index of its scene segment, or -1."""
    correspondence: float
    """Equation 12, for the pair of segments from which the set grew."""
    compatibility: float
    """Equation 14 as a share of its greatest value: 1 for a whole and exact copy."""


@dataclass(frozen=True, eq=False)
class Losses:
    """A candidate set after loss voting."""

    pairs: NDArray[np.int64]
    """(k, 2): a model segment and its scene segment, for those that remain."""
    missing: NDArray[np.int64]
    """The model segments that had no partner or were voted out."""
    votes: NDArray[np.int64]
    """The loss vector (equation 18) of the first round."""
    similarity: float
    """Equations 4 and 5 on what remains: 1 for a whole and exact copy."""


def relations(segments: ArrayLike) -> Floats:
    """The relational graph of (n, 4) segments as (n, n, 4): θ, θc, θm and the distance ratio.

    For segments i and j, take the triangle of their mid-points and the crossing of their lines.
    θ is its angle at the crossing, θc the smaller of its other two, and θm the acute angle between
    segment i and the line of mid-points, all in degrees. The distance ratio is the sum of the two
    lengths over the mean of the four distances between their ends. The diagonal is zero.
    None of these changes with position, angle, scale, mirroring or the order of a segment's ends.
    """
    return _core.matching.relations(as_segments(segments, "segments"))


def match_candidates(
    model: ArrayLike, scene: ArrayLike, *, noise: float | None = None, max_candidates: int = 20
) -> list[Candidate]:
    """The first stage: sets of scene segments whose relations resemble the model's, best first.

    Args:
        model: (n, 4) segments, from 3 to 200.
        scene: (m, 4) segments.
        noise: The standard deviation of an end point, in the model's units. By default 0.8% of the
            diagonal of the model's box.
    """
    model, scene = as_segments(model, "model"), as_segments(scene, "scene")
    most = as_integer(max_candidates, "max_candidates", 1)
    sets = _core.matching.match_candidates(model, scene, _as_noise(noise, model), most)
    return [Candidate(np.array(partners, np.int64), *scores) for partners, *scores in sets]


def vote_losses(
    model: ArrayLike,
    scene: ArrayLike,
    candidate: Candidate | ArrayLike | None = None,
    *,
    noise: float | None = None,
) -> Losses:
    """The second stage: vote out the segments of a candidate set that are lost or wrong.

    Args:
        candidate: One of `match_candidates`, or a scene index (-1 for none) for each model segment.
            By default scene segment i is the partner of model segment i.
        noise: As for `match_candidates`.
    """
    model, scene = as_segments(model, "model"), as_segments(scene, "scene")
    if candidate is None:
        candidate = np.arange(len(scene))
    elif isinstance(candidate, Candidate):
        candidate = candidate.partners
    partners = as_array(candidate, "candidate", (None,), np.int64)
    lost, votes, similarity = _core.matching.vote_losses(
        model, scene, partners.tolist(), _as_noise(noise, model)
    )
    kept = np.flatnonzero(np.logical_not(lost))
    pairs = np.column_stack([kept, partners[kept]])
    return Losses(pairs, np.flatnonzero(lost), np.array(votes, np.int64), similarity)


def _as_noise(noise: float | None, model: Floats) -> float | None:
    if noise is None:
        return None
    if as_real(noise, "noise") <= 0:
        raise ValueError(f"noise must be above zero, not {noise}")
    # The kernels divide by it, so it must not be lost in rounding.
    return max(float(noise), 1e-12 * float(np.abs(model).max(initial=0)))
