"""`lineament match`: find a shape in pictures, or follow it through frames."""

import functools
import warnings
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

import click

from lineament._batch import map_items
from lineament._files import write_json
from lineament._frames import VIDEO_SUFFIXES, Frame, find_inputs, read_frames
from lineament._images import IMAGE_SUFFIXES, as_pixels
from lineament._progress import track as with_progress
from lineament._storage import load_as
from lineament.cli.common import (
    PATH,
    Report,
    clustered,
    output_paths,
    protect_inputs,
    reports,
    table,
)
from lineament.matching import Match, Matches, ShapeModel, Tracker, find_shapes
from lineament.matching.drawings import DRAWING_SUFFIXES
from lineament.matching.search import ANY_ANGLE, METHODS, USUAL_SCALES

Box = tuple[float, float, float, float]
Command = Callable[..., Any]

_BOX = {"type": float, "nargs": 4, "metavar": "X1 Y1 X2 Y2"}
_SPAN = {"type": float, "nargs": 2, "metavar": "MIN MAX"}
_COLUMNS = ("image", "model", "score", "x", "y", "angle", "scale", "coverage", "error", "lost")


def _options(*declared: tuple[list[str], str, dict[str, Any]]) -> Callable[[Command], Command]:
    def add(command: Command) -> Command:
        for names, text, settings in reversed(declared):
            command = click.option(*names, help=text, **settings)(command)
        return command

    return add


_template_options = _options(
    (["--mask"], "A picture that is white on the shape. It may be a little wide.", {"type": PATH}),
    (["--box"], "The part of the template that holds the shape.", _BOX),
    (["--width"], "For a drawing, the shape's width in pixels at scale 1.", {"type": float}),
)
_search_options = _options(
    (["--angle"], "Degrees anticlockwise to search.", {**_SPAN, "default": ANY_ANGLE}),
    (["--scale"], "Sizes to search, relative to the template.", {**_SPAN, "default": USUAL_SCALES}),
    (["--min-score"], "From 0 to 1.  [default: chosen from the shape]", {"type": float}),
    (
        ["--draw"],
        "Draw found edges green and lost ones red: a picture, or a folder.",
        {"type": PATH},
    ),
    (["-o", "--output"], "Write the answer to this JSON file.", {"type": PATH}),
)


@click.group()
def match() -> None:
    """Find a shape at any angle and scale, even when much of it is hidden.

    A TEMPLATE is a picture of the shape, an SVG or DXF drawing, or a saved model.
    """


@match.command()
@click.argument("template", type=PATH)
@click.argument("images", nargs=-1, required=True, type=PATH)
@_template_options
@_search_options
@click.option("--also", multiple=True, type=PATH, help="Another template for the same pass.")
@click.option("--method", type=click.Choice(METHODS), default="edges", help="arg is the paper's.")
@click.option("--mirror", is_flag=True, help="Find mirror images too.")
@_options((["--roi"], "Look only at this part of each image.", _BOX))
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
    draw: Path | None,
    output: Path | None,
    **search: Any,
) -> Report:
    """Find every instance of TEMPLATE in IMAGES, which may be folders or videos.

    \b
    Example: lineament match find clip.png tray.jpg --draw found.png
    """
    paths = find_inputs(images)
    pictures = _Pictures(draw, paths, [template, mask, *also], output)
    models = [_read_model(template, mask, box, width), *map(_read_model, also)]
    work = functools.partial(_find_in_frame, models, search, pictures, Path.cwd())
    answers = list(map_items(work, read_frames(paths), "Searching"))
    for answer in answers:
        if answer["timed_out"]:
            warnings.warn(f"time ran out on {answer['image']}: raise --time-limit", stacklevel=1)
    rows = [_row(a["image"], m) for a in answers for m in a["matches"] or [None]]
    count = sum(len(answer["matches"]) for answer in answers)
    return _report(rows, f"{count} found", answers, output)


@match.command()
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
    draw: Path | None,
    output: Path | None,
    **search: Any,
) -> Report:
    """Follow TEMPLATE through FRAMES: a video, a folder or several pictures.

    A target that is lost is searched for in each later frame until it returns.

    \b
    Example: lineament match track frames/0001.jpg frames --box 69 50 176 137 --draw tracked
    """
    paths = find_inputs(frames)
    pictures = _Pictures(draw, paths, [template, mask], output)
    start = None if box is None else ((box[0] + box[2]) / 2, (box[1] + box[3]) / 2)
    tracker = Tracker(_read_model(template, mask, box, width), start=start, **search)
    answers: list[dict[str, Any]] = []
    for frame in with_progress(read_frames(paths), "Tracking"):
        pixels = as_pixels(frame.image)
        found = tracker.update(pixels)
        pictures.save(frame, pixels, [found] if found else [])
        answers.append({"image": frame.name, "match": found and found.to_dict()})
    rows = [_row(answer["image"], answer["match"]) for answer in answers]
    count = sum(answer["match"] is not None for answer in answers)
    return _report(rows, f"found in {count} of {len(answers)} frames", answers, output)


@match.command("model")
@click.argument("template", type=PATH)
@_template_options
@click.option("-o", "--output", type=PATH, help="Save the model to this file.")
@click.option("--draw", type=PATH, help="Draw the edges that it looks for in this picture.")
@reports
def make_model(
    template: Path,
    mask: Path | None,
    box: Box | None,
    width: float | None,
    output: Path | None,
    draw: Path | None,
) -> Report:
    """Show which edges of TEMPLATE are looked for, and save it as a model.

    \b
    Example: lineament match model cup.jpg --mask mask.png --draw edges.png -o cup.safetensors
    """
    from lineament.pictures import save_picture

    protect_inputs([output, draw], [template, mask])
    model = _read_model(template, mask, box, width)
    if draw:
        save_picture(model.draw(), draw)
    if output:
        model.save(output)
    return Report(repr(model), {"name": model.name, "box": model.box, "segments": model.segments})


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


class _Pictures:
    """Where --draw puts each frame: in the one file that it names, or in its folder."""

    def __init__(
        self, draw: Path | None, paths: list[Path], others: list[Path | None], output: Path | None
    ) -> None:
        has_video = any(path.suffix.lower() in VIDEO_SUFFIXES for path in paths)
        if draw is None:
            targets = []
        elif draw.suffix.lower() not in IMAGE_SUFFIXES:
            targets = output_paths(paths, draw, ".png")
        elif len(paths) == 1 and not has_video:
            targets = [draw]
        else:
            raise ValueError(f"{draw} can hold only one picture: give --draw a folder")
        protect_inputs([*targets, output], [*paths, *others])
        self._targets = {path: t.absolute() for path, t in zip(paths, targets, strict=False)}

    def save(self, frame: Frame, pixels: Any, matches: Sequence[Match]) -> None:
        if target := self._targets.get(frame.path):
            from lineament.pictures import save_picture

            if frame.number is not None:
                target = target.with_suffix("") / f"{frame.number:06d}.png"
            save_picture(Matches(matches).draw(pixels), target)


def _find_in_frame(
    models: list[ShapeModel], search: dict[str, Any], pictures: _Pictures, home: Path, frame: Frame
) -> dict[str, Any]:
    # A cluster's workers have their own working folder.
    pixels = as_pixels(home / frame.path if frame.number is None else frame.image)
    matches = find_shapes(models, pixels, **search)
    pictures.save(frame, pixels, matches)
    found = [match.to_dict() for match in matches]
    return {"image": frame.name, "matches": found, "timed_out": matches.timed_out}


def _row(image: str, found: dict[str, Any] | None) -> list[object]:
    if found is None:
        return [image, *["-"] * (len(_COLUMNS) - 1)]
    name = found["model"] + " (mirrored)" * found["mirrored"]
    measures = [found[key] for key in ("angle", "scale", "coverage", "error")]
    return [image, name, found["score"], *found["centre"], *measures, len(found["missing"])]


def _report(rows: list[list[object]], summary: str, answers: object, output: Path | None) -> Report:
    if output:
        write_json(output, answers)
    return Report(f"{table(_COLUMNS, rows)}\n{summary}", answers)
