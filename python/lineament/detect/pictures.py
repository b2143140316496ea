"""Pictures of what a detector found, what it learned, and where it went wrong."""

from collections.abc import Sequence
from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import NDArray
from PIL import Image, ImageDraw

from lineament._images import ImageLike
from lineament.detect.cells import Octaves
from lineament.detect.evaluation import Evaluation, Mistake
from lineament.detect.geometry import around, centres, sizes
from lineament.detect.model import Model
from lineament.detect.parts import PartsModel, Star
from lineament.detect.results import Detections
from lineament.detect.templates import Template, scan, search_steps
from lineament.features import hog_glyphs
from lineament.pictures import (
    BAD,
    PALETTE,
    Page,
    colourise,
    label,
    montage,
    plot_curves,
    to_picture,
)

if TYPE_CHECKING:
    from lineament.detect.detector import Detector

_GLYPH = 24
_THUMBNAIL = 160
_LOWEST_SCORE, _HIGHEST_SCORE = -1.2, 0.6


def draw_detections(image: ImageLike, found: Detections) -> Image.Image:
    """The image with each box in its class's colour."""
    picture = to_picture(image)
    draw, line = ImageDraw.Draw(picture), max(2, round(max(picture.size) / 500))
    for row in reversed(range(len(found))):
        colour = PALETTE[found.class_id[row] % len(PALETTE)]
        for part in found.parts[row]:
            draw.rectangle(part.tolist(), outline="white", width=line // 2)
        x1, y1, x2, y2 = found.xyxy[row].tolist()
        draw.rectangle((x1, y1, x2, y2), outline=colour, width=line)
        text, size = f"{found.class_name[row]} {found.confidence[row]:.2f}", 5 * line + 1
        label(picture, (x1, y1 - size - 2), text, colour, size)
    return picture


def draw_templates(model: Model, names: Sequence[str]) -> Image.Image:
    """Each template's positive weights as glyphs, followed by its parts if it has any."""
    pictures, captions = [], []
    for index, template in enumerate(model.templates):
        pictures.append(_glyphs(template.filters[0], _GLYPH))
        captions.append(names[template.component.class_index])
        if isinstance(model.judge, PartsModel):
            pictures.append(_draw_star(model.judge.stars[index]))
            captions.append("its parts")
    return montage(pictures, captions)


def _glyphs(weights: NDArray[np.float32], size: int) -> Image.Image:
    return hog_glyphs(weights[..., :31], size)


def _draw_star(star: Star) -> Image.Image:
    cell = _GLYPH // 2
    picture = Image.new("RGB", (star.root.shape[1] * _GLYPH, star.root.shape[0] * _GLYPH))
    corners = (cell * star.anchors[:, ::-1]).tolist()
    for weights, (x, y) in zip(star.filters, corners, strict=True):
        picture.paste(_glyphs(weights, cell), (x, y))
    side = cell * star.filters.shape[1] - 1
    for x, y in corners:
        ImageDraw.Draw(picture).rectangle((x, y, x + side, y + side), outline=PALETTE[1])
    return picture


def draw_scores(image: ImageLike, octaves: Octaves, templates: Sequence[Template]) -> Image.Image:
    """Each window's score in the cell at its centre, the higher over the lower."""
    picture, steps = to_picture(image), search_steps(templates)
    found = scan(templates, octaves, steps, 200_000, _LOWEST_SCORE, peaks_only=False)
    pixel = max(min(low for low, _ in steps) / 2, 1)
    heat = np.full(np.ceil(np.divide(picture.size, pixel)).astype(int)[::-1], _LOWEST_SCORE)
    grids = np.array([(t.component.grid.cols, t.component.grid.rows) for t in templates])
    cells = around(centres(found.windows), sizes(found.windows) / grids[found.templates])
    spans = np.rint(cells / pixel).clip(0).astype(int).tolist()
    for (x1, y1, x2, y2), score in zip(spans[::-1], found.scores[::-1].tolist(), strict=True):
        heat[y1:y2, x1:x2] = score
    colours = colourise(heat, _LOWEST_SCORE, _HIGHEST_SCORE).resize(picture.size)
    return Image.blend(picture.convert("L").convert("RGB"), colours, 0.75)


def draw_mistakes(images: Sequence[ImageLike], mistakes: Sequence[Mistake]) -> list[Image.Image]:
    """Each mistake's box, with its surroundings."""
    pictures = []
    for mistake in mistakes:
        box = np.array(mistake.box)
        side = 1.6 * max(sizes(box).max(), 1)
        region = around(centres(box), np.full(2, side)).round()
        picture = to_picture(images[mistake.image]).crop(tuple(region))
        picture = picture.resize((_THUMBNAIL, _THUMBNAIL))
        inside = (box - np.tile(region[:2], 2)) * _THUMBNAIL / side
        ImageDraw.Draw(picture).rectangle(inside.tolist(), outline=BAD, width=2)
        pictures.append(picture)
    return pictures


def plot_precision_recall(evaluation: Evaluation) -> Image.Image:
    """Precision against recall for each class. Needs the `plot` extra."""
    curves = {
        f"{name} (AP {curve.average_precision:.3f})": (curve.recall, curve.precision)
        for name, curve in evaluation.curves.items()
        if curve.objects
    }
    return plot_curves(curves, xlabel="recall", ylabel="precision", xlim=(0, 1), ylim=(0, 1.02))


def report(
    detector: "Detector", images: Sequence[ImageLike], evaluation: Evaluation, most: int = 24
) -> Page:
    """A page with the curves, the templates, and the `most` worst false alarms and misses."""
    page = Page("Detector report")
    page.paragraph(repr(evaluation))
    try:
        page.pictures([("Precision against recall", plot_precision_recall(evaluation))])
    except ImportError as error:
        page.paragraph(f"No chart of precision against recall: {error}")
    page.pictures([("The templates", detector.draw_templates())])
    sections = [
        (
            "False alarms",
            "A confident one is often an object with no label.",
            evaluation.false_alarms,
        ),
        ("Misses", "One that went unnoticed is often a wrong label.", evaluation.misses),
    ]
    for title, hint, mistakes in sections:
        page.heading(f"{title}: {len(mistakes)}")
        page.paragraph(hint)
        worst = mistakes[:most]
        captions = [f"{m.class_name} {m.confidence:.2f} in {_name(images, m.image)}" for m in worst]
        page.pictures(zip(captions, draw_mistakes(images, worst), strict=True))
    return page


def _name(images: Sequence[ImageLike], index: int) -> str:
    image = images[index]
    return image if isinstance(image, str) else getattr(image, "name", f"image {index}")
