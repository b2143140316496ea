"""`lineament match`: find, track and model."""

import warnings
from collections.abc import Sequence
from functools import partial
from pathlib import Path
from typing import Any

import click

from lineament import pictures
from lineament._batch import map_here
from lineament._files import write_json
from lineament._images import IMAGE_SUFFIXES
from lineament._progress import show_progress
from lineament._storage import load_as
from lineament.cli.batch import DRAWN_AS, Batch, Item, Pixels
from lineament.cli.options import BOX, PATH, Report, clustered, counted, reports, together
from lineament.cli.outputs import FILE, PICTURE, PICTURES, Destination, protect_inputs
from lineament.matching import Match, Matches, ShapeModel, Tracker, find_shapes
from lineament.matching.drawings import DRAWING_SUFFIXES
from lineament.matching.search import ANY_ANGLE, METHODS, USUAL_SCALES

Box = tuple[float, float, float, float]

_SPAN: dict[str, Any] = {"type": float, "nargs": 2, "metavar": "MIN MAX"}
_COLUMNS = ("model", "score", "x", "y", "angle", "scale", "coverage", "error", "lost")
_LEGEND = """x and y are the shape's centre, coverage is the share of its outline that was
    found, error is that part's distance from the image's edges in pixels, and lost counts its
    missing segments."""

_template_options = together(
    click.option(
        "--mask", type=PATH, help="A picture that is white on the shape, or a little wider."
    ),
    click.option("--box", type=float, **BOX, help="The part of the template that holds the shape."),
    click.option("--width", type=float, help="For a drawing, its width in pixels at scale 1."),
)
_search_options = together(
    click.option("--angle", **_SPAN, default=ANY_ANGLE, help="Degrees anticlockwise to search."),
    click.option("--scale", **_SPAN, default=USUAL_SCALES, help="Sizes, relative to the template."),
    click.option("--min-score", type=float, help="From 0 to 1.  [default: chosen from the shape]"),
    click.option("-o", "--output", type=FILE, help="The answer, as JSON."),
    click.option(
        "--draw",
        type=PICTURES,
        help="Found edges green, lost ones red: a picture, or a folder for many.",
    ),
)


@click.group()
def match() -> None:
    """Find a shape at any angle and scale, even when much of it is hidden.

    A TEMPLATE is a picture of the shape, an SVG or DXF drawing, or a saved model.
    """


@match.command(epilog=_LEGEND)
@click.argument("template", type=PATH)
@click.argument("images", nargs=-1, required=True, type=PATH)
@_template_options
@_search_options
@click.option("--also", multiple=True, type=PATH, help="Another template for the same pass.")
@click.option("--method", type=click.Choice(METHODS), default="edges", help="arg is the paper's.")
@click.option("--mirror", is_flag=True, help="Find mirror images too.")
@click.option("--roi", type=float, **BOX, help="Look only at this part of each image.")
@click.option("--max-matches", type=int, help="Report only this many of the best in each image.")
@click.option("--time-limit", type=float, help="Seconds to spend on each image.")
@reports
@clustered
def find(
    template: Path,
    images: Sequence[Path],
    mask: Path | None,
    box: Box | None,
    width: float | None,
    also: Sequence[Path],
    draw: Destination | None,
    output: Path | None,
    **search: Any,
) -> Report:
    """Find every instance of TEMPLATE in IMAGES.

    TEMPLATE is a picture, an SVG or DXF drawing, or a saved model. IMAGES may be folders or videos.

    \b
    lineament match find clip.png tray.jpg --draw found.png
    """
    batch = Batch(images, [(draw, DRAWN_AS)], [template, mask, *also], [output])
    models = [_read_model(template, mask, box, width), *map(_read_model, also)]
    answers = list(batch.map(partial(_find, models, search), "Searching"))
    for item, answer in answers:
        if answer["timed_out"]:
            warnings.warn(f"time ran out on {item.name}: raise --time-limit", stacklevel=1)
    count = sum(len(answer["matches"]) for _, answer in answers)
    summary = f"Found {count:,} in {counted(len(answers), 'image')}"
    report = batch.report(answers, _COLUMNS, lambda a: map(_row, a["matches"]), summary)
    if output:
        write_json(output, report.data)
    return report


def _find(
    models: list[ShapeModel], search: dict[str, Any], pixels: Pixels, picture: Path | None
) -> dict[str, Any]:
    matches = find_shapes(models, pixels, **search)
    if picture:
        pictures.save_picture(matches.draw(pixels), picture)
    return {"matches": [found.to_dict() for found in matches], "timed_out": matches.timed_out}


@match.command(epilog=_LEGEND)
@click.argument("template", type=PATH)
@click.argument("frames", nargs=-1, required=True, type=PATH)
@_template_options
@_search_options
@reports
def track(
    template: Path,
    frames: Sequence[Path],
    mask: Path | None,
    box: Box | None,
    width: float | None,
    draw: Destination | None,
    output: Path | None,
    **search: Any,
) -> Report:
    """Follow TEMPLATE through FRAMES.

    FRAMES are a video, a folder or several pictures. A target that is lost is searched for in each
    later frame until it returns.

    \b
    lineament match track frames/1.jpg frames/ --box 69 50 176 137 --draw seen/
    """
    batch = Batch(frames, [(draw, DRAWN_AS)], [template, mask], [output])
    start = None if box is None else ((box[0] + box[2]) / 2, (box[1] + box[3]) / 2)
    tracker = Tracker(_read_model(template, mask, box, width), start=start, **search)
    # Only the tracking must keep to one frame at a time. Other threads read ahead and draw behind.
    decoded = batch.decoded("Tracking")
    tracked = ((item, pixels, tracker.update(pixels)) for item, pixels in decoded)
    with show_progress(False):
        drawn = map_here(_draw_tracked, tracked, "Drawing")
    answers = list(drawn)
    count = sum(answer["match"] is not None for _, answer in answers)
    summary = f"Found in {count:,} of {counted(len(answers), 'frame')}"
    report = batch.report(answers, _COLUMNS, lambda a: [_row(a["match"])], summary)
    if output:
        write_json(output, report.data)
    return report


def _draw_tracked(step: tuple[Item, Pixels, Match | None]) -> tuple[Item, dict[str, Any]]:
    item, pixels, found = step
    if picture := item.targets[0]:
        pictures.save_picture(Matches([found] if found else []).draw(pixels), picture)
    return item, {"match": found and found.to_dict()}


@match.command("model")
@click.argument("template", type=PATH)
@_template_options
@click.option("-o", "--output", type=FILE, help="The model to write.")
@click.option("--draw", type=PICTURE, help="A picture of the edges that it looks for.")
@reports
def make_model(template: Path, output: Path | None, draw: Path | None, **cut: Any) -> Report:
    """Show which edges of TEMPLATE count, and save it as a model.

    \b
    lineament match model cup.jpg --mask mask.png --draw edges.png -o cup.safetensors
    """
    protect_inputs([output, draw], [template, cut["mask"]])
    model = _read_model(template, **cut)
    if output:
        model.save(output)
    if draw:
        pictures.save_picture(model.draw(), draw)
    facts = {"model": output, "name": model.name, "box": model.box, "segments": model.segments}
    return Report(repr(model), facts)


def _read_model(
    path: Path, mask: Path | None = None, box: Box | None = None, width: float | None = None
) -> ShapeModel:
    suffix = path.suffix.lower()
    if (mask or box) and suffix not in IMAGE_SUFFIXES:
        raise ValueError(f"--mask and --box are for pictures, and {path} is none: leave them out")
    if width is not None and suffix not in DRAWING_SUFFIXES:
        raise ValueError(f"--width is for drawings, and {path} is none: use --scale")
    if suffix in DRAWING_SUFFIXES:
        return ShapeModel.from_drawing(path, width=width)
    if suffix in IMAGE_SUFFIXES:
        return ShapeModel.from_image(path, mask, box=box)
    return load_as(path, ShapeModel)


def _row(found: dict[str, Any] | None) -> list[object]:
    if found is None:
        return ["-"] * len(_COLUMNS)
    name = found["model"] + " (mirrored)" * found["mirrored"]
    measures = [found[key] for key in ("angle", "scale", "coverage", "error")]
    return [name, found["score"], *found["centre"], *measures, len(found["missing"])]
