"""Pictures of what a detector found, what it learned, and where it went wrong."""

from collections.abc import Sequence
from functools import lru_cache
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
    """The image with each box in its class's colour. Labels lie over boxes, the best on top."""
    picture = to_picture(image)
    draw, line = ImageDraw.Draw(picture), max(2, round(max(picture.size) / 500))
    weakest_first = found[np.argsort(found.confidence, kind="stable")]
    boxes, size = weakest_first.xyxy.tolist(), 5 * line + 1
    colours = [PALETTE[number % len(PALETTE)] for number in weakest_first.class_id.tolist()]
    for part in weakest_first.parts.reshape(-1, 4).tolist():
        draw.rectangle(part, outline="white", width=line // 2)
    for box, colour in zip(boxes, colours, strict=True):
        draw.rectangle(box, outline=colour, width=line)
    names, chances = weakest_first.class_name.tolist(), weakest_first.confidence.tolist()
    for box, colour, name, chance in zip(boxes, colours, names, chances, strict=True):
        left, right = _tab(name, colour, size), _tab(f"{chance:.2f}", colour, size)
        x = max(0, min(int(box[0]), picture.width - left.width - right.width))
        y = max(0, int(box[1]) - left.height)
        picture.paste(left, (x, y))
        picture.paste(right, (x + left.width, y))
    return picture


@lru_cache(2048)
def _tab(word: str, colour: tuple[int, int, int], size: int) -> Image.Image:
    """Setting text costs far more than drawing a box, and names and confidences recur."""
    sheet = Image.new("RGB", (size * (len(word) + 1), 2 * size))
    label(sheet, (0, 0), word, colour, size)
    written = sheet.crop(sheet.getbbox())
    tab = Image.new("RGB", (written.width, round(1.25 * size) + 1), colour)
    tab.paste(written)
    return tab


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
