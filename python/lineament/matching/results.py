"""What a search returns."""

import math
from collections.abc import Iterable
from dataclasses import dataclass
from html import escape
from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import NDArray

from lineament._images import ImageLike
from lineament.matching.segments import Floats, apply_transform

if TYPE_CHECKING:
    from PIL import Image

    from lineament.matching.model import ShapeModel


@dataclass(frozen=True, eq=False, repr=False)
class Match:
    """One instance of a shape."""

    model: "ShapeModel"
    transform: Floats
    """2×3, from the whole template's pixels (or the segments as given) to the scene's."""
    score: float
    """From 0 to 1: the share of the model that is found, less what chance would explain."""
    coverage: float
    """The share of the model's length that is found."""
    error: float
    """The root mean square distance of the found edges from the placed model, in scene units."""
    pairs: NDArray[np.int64]
    """(k, 2): an index into `model.segments` and one into `scene_segments`."""
    scene_segments: Floats
    """The segments that were searched or, in an image, the stretches of edge that were found."""

    @property
    def missing(self) -> NDArray[np.int64]:
        """The indices of the model's segments that were not found."""
        lost = np.ones(len(self.model.segments), bool)
        lost[self.pairs[:, 0]] = False
        return np.flatnonzero(lost)

    @property
    def segments(self) -> Floats:
        """All the model's segments, placed in the scene."""
        return apply_transform(self.transform, self.model.segments)

    @property
    def corners(self) -> Floats:
        """(4, 2): the corners of `model.box` in the scene, from its top left and clockwise."""
        x1, y1, x2, y2 = self.model.box - 0.5
        return apply_transform(self.transform, np.array([[x1, y1], [x2, y1], [x2, y2], [x1, y2]]))

    @property
    def centre(self) -> Floats:
        """x, y: where the middle of `model.box` is in the scene."""
        return self.corners.mean(axis=0)

    @property
    def xyxy(self) -> Floats:
        """The upright box round `corners`."""
        corners = self.corners + 0.5
        return np.concatenate([corners.min(axis=0), corners.max(axis=0)])

    @property
    def angle(self) -> float:
        """Degrees anticlockwise as the image is seen, from -180 to 180, after any mirroring."""
        return math.degrees(math.atan2(self.transform[0, 1], self.transform[1, 1]))

    @property
    def scale(self) -> float:
        """The instance's size over the template's."""
        return math.hypot(self.transform[0, 1], self.transform[1, 1])

    @property
    def mirrored(self) -> bool:
        """Whether the instance is the template flipped left to right."""
        return bool(np.linalg.det(self.transform[:, :2]) < 0)

    def to_dict(self) -> dict[str, object]:
        """The match as plain data, with `scene_segments` cut down to one row for each pair."""
        return {
            "model": self.model.name,
            "score": self.score,
            "coverage": self.coverage,
            "error": self.error,
            "centre": self.centre.tolist(),
            "angle": self.angle,
            "scale": self.scale,
            "mirrored": self.mirrored,
            "xyxy": self.xyxy.tolist(),
            "transform": self.transform.tolist(),
            "pairs": self.pairs.tolist(),
            "scene_segments": self.scene_segments[self.pairs[:, 1]].tolist(),
            "missing": self.missing.tolist(),
        }

    def __repr__(self) -> str:
        x, y = self.centre
        return (
            f"Match(score={self.score:.2f}, centre=({x:.2f}, {y:.2f}), angle={self.angle:.2f}, "
            f"scale={self.scale:.3f}{', mirrored=True' * self.mirrored}, "
            f"coverage={self.coverage:.2f}, "
            f"missing={len(self.missing)} of {len(self.model.segments)} segments)"
        )

    def _repr_png_(self) -> bytes | None:
        return Matches([self]).draw()._repr_png_()


class Matches(list[Match]):
    """The matches of one search, best first."""

    timed_out: bool
    """Whether the time limit cut the search short, so that instances may have been missed."""

    def __init__(self, matches: Iterable[Match] = (), timed_out: bool = False) -> None:
        super().__init__(matches)
        self.timed_out = timed_out

    def draw(self, image: "ImageLike | None" = None) -> "Image.Image":
        """Found edges in green and lost ones in red, over `image` or else on a plain sheet."""
        from lineament.matching.pictures import draw_matches

        return draw_matches(self, image)

    def _repr_html_(self) -> str:
        header = ("model", "score", "x", "y", "angle", "scale", "coverage", "lost segments")
        rows = ["".join(f"<th>{name}</th>" for name in header)]
        for match in self:
            numbers = (match.score, *match.centre, match.angle, match.scale, match.coverage)
            cells = [escape(match.model.name), *(f"{x:.2f}" for x in numbers), len(match.missing)]
            rows.append("".join(f"<td>{cell}</td>" for cell in cells))
        return "<table>" + "".join(f"<tr>{row}</tr>" for row in rows) + "</table>"
