"""Drawing matches and models."""

from collections.abc import Sequence

import numpy as np
from PIL import Image, ImageDraw

from lineament._images import ImageLike
from lineament.matching.results import Match
from lineament.matching.segments import Floats, apply_transform
from lineament.pictures import BAD, GOOD, label, to_picture

_SHEET = 640
_MARGIN = 20
_CLUTTER = (170, 170, 170)
_SAME_PLACE = np.eye(2, 3)


def draw_matches(matches: Sequence[Match], image: "ImageLike | None") -> Image.Image:
    """Each match's found and lost segments and its score, over `image` or the scene's segments."""
    if image is None:
        scenes = {id(match.scene_segments): match.scene_segments for match in matches}
        scene = np.vstack([np.empty((0, 4)), *scenes.values()])
        picture, view = _sheet(np.vstack([scene, *(match.segments for match in matches)]))
        _draw_segments(picture, apply_transform(view, scene), _CLUTTER, 1)
    else:
        picture, view = to_picture(image), _SAME_PLACE
    width = max(2, round(max(picture.size) / 500))
    several_models = len({match.model.name for match in matches}) > 1
    for match in reversed(matches):
        segments = apply_transform(view, match.segments)
        _draw_segments(picture, segments[match.missing], BAD, width)
        _draw_segments(picture, np.delete(segments, match.missing, axis=0), GOOD, width)
        ends = segments.reshape(-1, 2)
        left, top = ends[ends[:, 1].argmin()]
        text = f"{match.model.name} " * several_models + f"{match.score:.2f}"
        label(picture, (left, top - 8 * width), text, GOOD, 6 * width)
    return picture


def draw_model(segments: Floats, template: "ImageLike | None", origin: Floats) -> Image.Image:
    """A model's segments over its template, whose first pixel is at `origin`, or on a sheet."""
    if template is None:
        picture, view = _sheet(segments)
    else:
        picture, view = to_picture(template), np.column_stack([np.eye(2), -origin])
    _draw_segments(picture, apply_transform(view, segments), GOOD, 2)
    return picture


def _sheet(segments: Floats) -> tuple[Image.Image, Floats]:
    """A white picture, and the transform that fits the segments on it."""
    points = segments.reshape(-1, 2) if len(segments) else np.eye(2)
    low, span = points.min(axis=0), np.ptp(points, axis=0)
    zoom = _SHEET / span.max()
    width, height = (span * zoom).astype(int) + 2 * _MARGIN
    view = np.column_stack([np.eye(2) * zoom, _MARGIN - low * zoom])
    return Image.new("RGB", (width, height), "white"), view


def _draw_segments(
    picture: Image.Image, segments: Floats, colour: tuple[int, int, int], width: int
) -> None:
    draw = ImageDraw.Draw(picture)
    for segment in np.rint(segments).tolist():
        draw.line(segment, colour, width)
