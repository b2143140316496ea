"""Following one shape through the frames of a video."""

import numpy as np
from numpy.typing import ArrayLike

from lineament._checks import as_array, as_real
from lineament._images import ImageLike
from lineament.matching.model import ShapeModel
from lineament.matching.results import Match
from lineament.matching.search import ANY_ANGLE, USUAL_SCALES, Span, as_span
from lineament.matching.segments import as_edge_pixels

# What may change from one frame to the next: degrees, a ratio of scales, and a share of the size.
_TURN = 12.0
_ZOOM = 1.08
_SHIFT = 0.35
# Few poses lie near the last one, so chance reaches lower scores there than in a whole frame.
_NEARBY_SCORE = 0.16
# A match nearby that scores less than this share of the recent ones is checked on the whole frame.
_DOUBTFUL = 0.6


class Tracker:
    """Follows one instance of a shape, and finds it again after losing it.

    Each frame is searched near the last pose, and as a whole only when that fails. The model never
    changes, so the track cannot drift off the shape.

    Args:
        angle: The angles at which to look for the shape at first and when it is lost.
        scale: The same for scales. While it is followed it may leave both ranges, which then widen.
        min_score: The least score to pick the shape up with.
        start: x, y near which it is in the first frame, if there are several instances.
    """

    def __init__(
        self,
        model: ShapeModel,
        angle: Span = ANY_ANGLE,
        scale: Span = USUAL_SCALES,
        min_score: float | None = None,
        *,
        start: ArrayLike | None = None,
    ) -> None:
        self.model = model
        self._angles, self._scales = as_span(angle, "angle"), as_span(scale, "scale")
        self._min_score = None if min_score is None else as_real(min_score, "min_score", 0, 1)
        self._centre = None if start is None else as_array(start, "start", (2,), np.float64)
        self._velocity = np.zeros(2)
        self._last: Match | None = None
        self._usual_score = 0.0

    def update(self, frame: ImageLike) -> Match | None:
        """The shape in the next frame, or None if it is not to be seen."""
        pixels = as_edge_pixels(frame, "frame")
        match = self._search_nearby(pixels) if self._last else None
        was_followed = match is not None
        if match is None or match.score < _DOUBTFUL * self._usual_score:
            anywhere = self._search_everywhere(pixels)
            if anywhere and (match is None or match.score < _DOUBTFUL * anywhere.score):
                match, was_followed = anywhere, False
        self._last = match
        if match is not None:
            moved = match.centre - self._centre if was_followed else np.zeros(2)
            self._velocity, self._centre = (self._velocity * was_followed + moved) / 2, match.centre
            self._usual_score += (match.score - self._usual_score) * (0.05 if was_followed else 1)
            low, high = self._scales
            self._scales = min(low, match.scale / _ZOOM), max(high, match.scale * _ZOOM)
            low, high = self._angles
            if (match.angle - low) % 360 > high - low:
                self._angles = ANY_ANGLE
        return match

    def _search_nearby(self, pixels: ImageLike) -> Match | None:
        last = self._last
        assert last is not None
        box = last.xyxy + np.tile(self._velocity, 2)
        reach = _SHIFT * (box[2:] - box[:2]).max()
        matches = self.model.find(
            pixels,
            (last.angle - _TURN, last.angle + _TURN),
            (last.scale / _ZOOM, last.scale * _ZOOM),
            _NEARBY_SCORE,
            roi=box + np.array([-1, -1, 1, 1]) * (reach + 4),
        )
        distances = [np.hypot(*(m.centre - last.centre - self._velocity)) / reach for m in matches]
        near = [
            (m.score * (1 - d / 2), m) for m, d in zip(matches, distances, strict=True) if d < 1
        ]
        return max(near, key=lambda rated: rated[0])[1] if near else None

    def _search_everywhere(self, pixels: ImageLike) -> Match | None:
        matches = self.model.find(pixels, self._angles, self._scales, self._min_score)
        centre = self._centre
        if not matches or centre is None:
            return matches[0] if matches else None
        rivals = [match for match in matches if match.score >= 0.8 * matches[0].score]
        return min(rivals, key=lambda match: np.hypot(*(match.centre - centre)))
