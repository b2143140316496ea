"""How good matches are, given the truth."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from lineament._checks import as_array, as_real
from lineament.boxes import box_iou
from lineament.matching.results import Match
from lineament.matching.segments import apply_transform


@dataclass(frozen=True)
class PoseError:
    """How far a match is from the true pose."""

    position: float
    """Of the model's centre, in scene units."""
    angle: float
    """In degrees."""
    scale: float
    """As a share of the true scale."""
    outline: float
    """The mean over the ends of the model's segments, in scene units."""


def pose_error(match: Match, transform: ArrayLike) -> PoseError:
    """The match against the true 2×3 transform from the template to the scene."""
    truth = as_array(transform, "transform", (2, 3), np.float64)
    if not truth[:, 1].any():
        raise ValueError("transform has a scale of zero: give the true pose")
    centre = (match.model.box[:2] + match.model.box[2:]) / 2 - 0.5
    ratio = complex(*match.transform[:, 1]) / complex(*truth[:, 1])
    gaps = apply_transform(match.transform - truth, match.model.segments).reshape(-1, 2)
    return PoseError(
        math.hypot(*apply_transform(match.transform - truth, centre)),
        abs(math.degrees(math.atan2(ratio.imag, ratio.real))),
        abs(abs(ratio) - 1),
        float(np.hypot(*gaps.T).mean()),
    )


def detection_rate(
    found: Sequence[Sequence[Match]],
    truths: Sequence[ArrayLike],
    false_per_image: float = 1.0,
    iou: float = 0.5,
) -> float:
    """The share of true boxes found, at the threshold that allows so many false matches an image.

    Args:
        found: Each image's matches, from a search with a low `min_score`.
        truths: Each image's (n, 4) true boxes. A second match on a box is false.
    """
    if len(found) != len(truths):
        raise ValueError(f"{len(found)} lists of matches need as many of boxes, not {len(truths)}")
    allowed = as_real(false_per_image, "false_per_image", 0) * len(found)
    outcomes, total, iou = [], 0, as_real(iou, "iou", 0, 1)
    for index, (matches, boxes) in enumerate(zip(found, truths, strict=True)):
        ranked = sorted(matches, key=lambda match: -match.score)
        truth = as_array(boxes, f"truths[{index}]", (None, 4), np.float64)
        overlaps = box_iou([match.xyxy for match in ranked], truth)
        total += len(truth)
        for match, row in zip(ranked, overlaps, strict=True):
            is_hit = row.max(initial=-1) >= iou
            if is_hit:
                overlaps[:, row.argmax()] = -1
            outcomes.append((-match.score, is_hit))
    hits = np.array([is_hit for _, is_hit in sorted(outcomes)], bool)
    return int(hits[np.cumsum(~hits) <= allowed].sum()) / max(total, 1)
