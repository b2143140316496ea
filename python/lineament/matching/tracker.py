"""Following one shape through the frames of a video."""

import numpy as np
from numpy.typing import ArrayLike, NDArray

from lineament._checks import as_array, as_real
from lineament._images import ImageLike
from lineament.matching.model import ShapeModel
from lineament.matching.results import Match
from lineament.matching.search import ANY_ANGLE, USUAL_SCALES, Span, as_span
from lineament.matching.segments import Floats, as_edge_pixels

# What may change from one frame to the next: degrees, a ratio of scales, and a share of the size.
_TURN = 15.0
_ZOOM = 1.1
_SHIFT = 0.4
# Few poses lie near the last one, so chance reaches only this share of a model's threshold there.
_NEARBY = 0.7
# A snapshot that scores less than this is replaced.
_STALE = 0.6
# For this many frames in a row a snapshot may carry the track though the model itself sees nothing.
_PATIENCE = 10
_TRACE = 0.1


class Tracker:
    """Follows one instance of a shape, and finds it again after losing it.

    Each frame is searched near the last pose, and as a whole only when that fails. When light or
    viewpoint leave the model weak, a snapshot of how the shape last looked carries the track. The
    model has the last word whenever it can be found, so the track does not drift for long.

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
        self._snapshot: tuple[ShapeModel, Match] | None = None
        self._unconfirmed = 0

    def update(self, frame: ImageLike) -> Match | None:
        """The shape in the next frame, or None if it is not to be seen."""
        pixels = as_edge_pixels(frame, "frame")
        match, freshness = self._follow(pixels, self._last) if self._last else (None, 0.0)
        if match is None or match.score < _NEARBY * self.model.min_score:
            elsewhere = self._search_everywhere(pixels, with_snapshot=match is None)
            if elsewhere:
                match, freshness, self._last = elsewhere, 0.0, None
        is_confirmed = match is not None and match.score >= _TRACE
        self._unconfirmed = 0 if is_confirmed else self._unconfirmed + (match is not None)
        if match is None or self._unconfirmed > _PATIENCE:
            self._last = None
            return None
        if freshness < _STALE and is_confirmed:
            self._take_snapshot(pixels, match)
        self._remember(match)
        return match

    def _follow(self, pixels: NDArray[np.uint8], last: Match) -> tuple[Match | None, float]:
        """The shape near its last pose, and the snapshot's score there."""
        direct = self._search_nearby(self.model, pixels, last, last.angle, last.scale)
        if self._snapshot is None:
            return direct, 0.0
        model, then = self._snapshot
        seen = self._search_nearby(
            model, pixels, last, last.angle - then.angle, last.scale / then.scale
        )
        if seen is None:
            return direct, 0.0
        carried = self.model.inspect(pixels, _compose(seen.transform, then.transform))
        if direct is None:
            return carried, seen.score
        size = np.ptp(direct.corners, axis=0).max()
        agree = np.abs(direct.corners - carried.corners).max() < 0.1 * size
        if agree or direct.score >= max(self.model.min_score, carried.score):
            return direct, seen.score * agree
        return carried, seen.score

    def _search_nearby(
        self, model: ShapeModel, pixels: NDArray[np.uint8], last: Match, angle: float, scale: float
    ) -> Match | None:
        box = last.xyxy + np.tile(self._velocity, 2)
        reach = _SHIFT * (box[2:] - box[:2]).max()
        matches = model.find(
            pixels,
            (angle - _TURN, angle + _TURN),
            (scale / _ZOOM, scale * _ZOOM),
            _NEARBY * model.min_score,
            roi=box + np.array([-1, -1, 1, 1]) * (reach + 4),
        )
        distances = [np.hypot(*(m.centre - last.centre - self._velocity)) / reach for m in matches]
        near = [
            (m.score * (1 - d / 2), m) for m, d in zip(matches, distances, strict=True) if d < 1
        ]
        return max(near, key=lambda rated: rated[0])[1] if near else None

    def _search_everywhere(self, pixels: NDArray[np.uint8], with_snapshot: bool) -> Match | None:
        matches = self.model.find(pixels, self._angles, self._scales, self._min_score)
        if matches:
            centre = matches[0].centre if self._centre is None else self._centre
            rivals = [match for match in matches if match.score >= 0.8 * matches[0].score]
            return min(rivals, key=lambda match: np.hypot(*(match.centre - centre)))
        if with_snapshot and self._snapshot:
            model, then = self._snapshot
            angles = (self._angles[0] - then.angle, self._angles[1] - then.angle)
            for seen in model.find(pixels, angles, USUAL_SCALES, max_matches=1):
                match = self.model.inspect(pixels, _compose(seen.transform, then.transform))
                return match if match.score >= _TRACE else None
        return None

    def _take_snapshot(self, pixels: NDArray[np.uint8], match: Match) -> None:
        height, width = pixels.shape[:2]
        x1, y1, x2, y2 = match.xyxy.clip(0, (width, height, width, height)).astype(int)
        # Each pixel of the match's box, taken back to the model's.
        x = np.arange(x1, x2) - match.transform[0, 2]
        y = np.arange(y1, y2)[:, None] - match.transform[1, 2]
        mask, back = np.zeros((height, width), np.uint8), np.linalg.inv(match.transform[:, :2])
        mask[y1:y2, x1:x2] = 1
        for (a, b), (low, high) in zip(back, (self.model.box - 0.5).reshape(2, 2).T, strict=True):
            mask[y1:y2, x1:x2] &= (a * x >= low - b * y) & (a * x <= high - b * y)
        try:
            self._snapshot = ShapeModel.from_image(pixels, mask), match
        except ValueError:  # it has no edges
            self._snapshot = None

    def _remember(self, match: Match) -> None:
        moved = match.centre - self._last.centre if self._last else -self._velocity
        self._velocity, self._centre, self._last = (self._velocity + moved) / 2, match.centre, match
        low, high = self._scales
        self._scales = min(low, match.scale / _ZOOM), max(high, match.scale * _ZOOM)
        low, high = self._angles
        if (match.angle - low + _TURN) % 360 > high - low + 2 * _TURN:
            self._angles = ANY_ANGLE


def _compose(second: Floats, first: Floats) -> Floats:
    return second @ np.vstack([first, (0, 0, 1)])
