"""A shape, and searching for it."""

import os
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import ArrayLike

from lineament import _core
from lineament._checks import as_array
from lineament._files import PathLike
from lineament._images import ImageLike, read_image
from lineament._storage import Contents, Storable
from lineament.matching.results import Match, Matches
from lineament.matching.search import ANY_ANGLE, USUAL_SCALES, Span, as_settings
from lineament.matching.segments import (
    Floats,
    apply_transform,
    as_edge_pixels,
    as_segments,
    polyline_segments,
)
from lineament.matching.template import Template, as_region, cut_template

if TYPE_CHECKING:
    from PIL import Image

MOST_MODEL_SEGMENTS = 100_000


class ShapeModel(Storable):
    """A shape to find at any angle and scale, even when much of it is hidden.

    Make one with `from_image`, `from_segments`, `from_polylines` or `from_drawing`. It never
    changes, so threads may share it.
    """

    _kind = "shape-model"

    name: str
    """What results call it: by default its file's name."""
    segments: Floats
    """(n, 4): its edges as x1, y1, x2, y2, in the whole template's coordinates."""
    box: Floats
    """x1, y1, x2, y2: the template, the part of it that the mask covers, or the segments' box."""
    min_score: float
    """The default threshold of `find`. The simpler the shape, the more of it chance can imitate."""

    def __init__(self, source: Template | Floats, name: str) -> None:
        self.name = str(name)
        if isinstance(source, Template):
            self._template: Template | None = source
            self._origin = source.origin
            self._native = _core.matching.Model.from_image(source.pixels, source.mask[:, :, None])
            self.segments = self._native.segments() + np.tile(source.origin, 2)
            self.box = source.box.copy()
        else:
            if len(source) > MOST_MODEL_SEGMENTS:
                raise ValueError(
                    f"the shape has {len(source):,} segments, over the limit of "
                    f"{MOST_MODEL_SEGMENTS:,}: simplify it"
                )
            self._template, self._origin = None, np.zeros(2)
            self._native = _core.matching.Model.from_segments(source)
            self.segments = source.copy()
            points = source.reshape(-1, 2) + 0.5
            self.box = np.concatenate([points.min(axis=0), points.max(axis=0)])
        self.min_score = self._native.min_score()
        self.segments.flags.writeable = self.box.flags.writeable = False

    @classmethod
    def from_image(
        cls,
        template: ImageLike,
        mask: "ImageLike | None" = None,
        *,
        box: ArrayLike | None = None,
        name: str | None = None,
    ) -> "ShapeModel":
        """The shape in a picture. Contrast, tolerance and level of detail are chosen from it.

        Args:
            template: A picture of the shape. Transparent parts are no part of it.
            mask: Of the template's size, and bright on the shape. It may be a little too wide.
            box: x1, y1, x2, y2 round the shape, in place of a mask or as well as one.
        """
        if not isinstance(template, (str, os.PathLike)):
            return cls(cut_template(template, mask, box), name or "shape")
        pixels = read_image(template)
        try:
            return cls(cut_template(pixels, mask, box), name or Path(template).stem)
        except ValueError as error:
            raise ValueError(f"{template}: {error}") from error

    @classmethod
    def from_segments(cls, segments: ArrayLike, *, name: str = "shape") -> "ShapeModel":
        """The shape of (n, 4) segments x1, y1, x2, y2, in any unit, with y pointing down."""
        return cls(as_segments(segments, "segments"), name)

    @classmethod
    def from_polylines(
        cls, polylines: Iterable[ArrayLike], *, closed: bool = True, name: str = "shape"
    ) -> "ShapeModel":
        """The shape of several (n, 2) outlines, or of open lines if not `closed`."""
        return cls.from_segments(polyline_segments(polylines, closed), name=name)

    @classmethod
    def from_drawing(
        cls, path: PathLike, *, width: float | None = None, name: str | None = None
    ) -> "ShapeModel":
        """The outlines in an SVG or DXF file, as a viewer shows them. Needs the `drawings` extra.

        Args:
            width: How many pixels wide the shape is at scale 1. By default one unit of the drawing
                is one pixel.
        """
        from lineament.matching.drawings import read_drawing

        return cls.from_segments(read_drawing(path, width), name=name or Path(path).stem)

    def find(
        self,
        image: ImageLike,
        angle: Span = ANY_ANGLE,
        scale: Span = USUAL_SCALES,
        min_score: float | None = None,
        *,
        method: str = "edges",
        mirror: bool = False,
        roi: ArrayLike | None = None,
        max_matches: int | None = None,
        time_limit: float | None = None,
    ) -> Matches:
        """Every instance in an image, once, best first. Its contrast may be reversed.

        Args:
            angle: The least and greatest turn, in degrees anticlockwise; or one exact angle.
            scale: The least and greatest size relative to the template; or one exact scale.
            min_score: The least score to report. By default it is chosen from the shape.
            method: Where poses come from: "edges", or "arg" for the relational graph.
            mirror: Whether mirror images count too.
            roi: x1, y1, x2, y2: look only at this part of the image.
            max_matches: Report only this many of the best.
            time_limit: Seconds after which to stop trying poses; see `Matches.timed_out`.
        """
        return find_shapes(
            [self],
            image,
            angle,
            scale,
            min_score,
            method=method,
            mirror=mirror,
            roi=roi,
            max_matches=max_matches,
            time_limit=time_limit,
        )

    def find_in_segments(
        self,
        segments: ArrayLike,
        angle: Span = ANY_ANGLE,
        scale: Span = USUAL_SCALES,
        min_score: float | None = None,
        *,
        method: str = "edges",
        mirror: bool = False,
        max_matches: int | None = None,
        time_limit: float | None = None,
    ) -> Matches:
        """As `find`, among (n, 4) segments. They may be noisy, broken, merged or cut short."""
        settings = as_settings(angle, scale, min_score, method, mirror, max_matches, time_limit)
        scene = as_segments(segments, "segments").copy()
        found, timed_out = _core.matching.find_in_segments([self._native], scene, settings)
        return Matches((Match(self, *row[1:6], scene) for row in found), timed_out)

    def inspect(self, image: ImageLike, transform: ArrayLike) -> Match:
        """What an image shows of the shape at a known pose, however little that is.

        Args:
            transform: 2×3, as `Match.transform`. It is not refined.
        """
        pose = as_array(transform, "transform", (2, 3), np.float64).copy()
        from_crop = np.column_stack([pose[:, :2], apply_transform(pose, self._origin)])
        found = _core.matching.inspect(self._native, as_edge_pixels(image), from_crop.tolist())
        return Match(self, pose, *found[2:])

    def draw(self) -> "Image.Image":
        """The edges that the model looks for, over its template if it has one."""
        from lineament.matching.pictures import draw_model

        pixels = None if self._template is None else self._template.pixels
        return draw_model(self.segments, pixels, self._origin)

    def _repr_png_(self) -> bytes | None:
        return self.draw()._repr_png_()

    def __repr__(self) -> str:
        width, height = self.box[2:] - self.box[:2]
        return f"ShapeModel({self.name!r}, {len(self.segments)} segments, {width:.4g}×{height:.4g})"

    def __reduce__(self) -> tuple[type["ShapeModel"], tuple[Template | Floats, str]]:
        return type(self), (self._template or self.segments, self.name)

    def _to_contents(self) -> Contents:
        arrays = {"segments": self.segments} if self._template is None else vars(self._template)
        return Contents({"name": self.name}, arrays)

    @classmethod
    def _from_contents(cls, contents: Contents) -> "ShapeModel":
        name = contents.settings["name"]
        if "segments" in contents.arrays:
            return cls.from_segments(contents.array("segments", (None, 4), np.float64), name=name)
        template = Template(
            contents.array("pixels", (None, None, None), np.uint8),
            contents.array("mask", (None, None), np.uint8),
            contents.array("origin", (2,), np.float64),
            contents.array("box", (4,), np.float64),
        )
        return cls(template, name)


def find_shapes(
    models: Sequence[ShapeModel],
    image: ImageLike,
    angle: Span = ANY_ANGLE,
    scale: Span = USUAL_SCALES,
    min_score: float | None = None,
    *,
    method: str = "edges",
    mirror: bool = False,
    roi: ArrayLike | None = None,
    max_matches: int | None = None,
    time_limit: float | None = None,
) -> Matches:
    """`ShapeModel.find` for several models, which share one pass over the image's edges.

    Where two models fit the same object, only the better is reported: see `Match.model`.
    """
    settings = as_settings(angle, scale, min_score, method, mirror, max_matches, time_limit)
    models = list(models)
    if not all(isinstance(model, ShapeModel) for model in models):
        raise TypeError("models must be a list of ShapeModel: make each with ShapeModel.from_image")
    pixels, corner = as_edge_pixels(image), np.zeros(2)
    if roi is not None:
        x1, y1, x2, y2 = as_region(roi, "roi", pixels.shape)
        pixels, corner = np.ascontiguousarray(pixels[y1:y2, x1:x2]), np.array([x1, y1], float)
    natives = [model._native for model in models]
    found, timed_out = _core.matching.find_in_image(natives, pixels, settings)

    matches = Matches(timed_out=timed_out)
    for index, transform, score, coverage, error, pairs, stretches in found:
        model = models[index]
        transform[:, 2] += corner - transform[:, :2] @ model._origin
        stretches += np.tile(corner, 2)
        matches.append(Match(model, transform, score, coverage, error, pairs, stretches))
    return matches
