"""`lineament depth`: train, run, select and eval."""

import time
from collections.abc import Sequence
from dataclasses import asdict, astuple
from functools import partial
from pathlib import Path
from typing import Any

import click
import numpy as np

from lineament import pictures
from lineament._storage import load_as
from lineament.cli.batch import DRAWN_AS, Batch, Pixels
from lineament.cli.options import (
    BOX,
    PATH,
    SCORING_SPLITS,
    TRAINING_SPLITS,
    Decorator,
    Report,
    choose_split,
    clustered,
    counted,
    model_option,
    reports,
    seed_option,
    split_option,
    table,
    together,
)
from lineament.cli.outputs import (
    CHART,
    FILE,
    PICTURE,
    PICTURES,
    Destination,
    OutputForEach,
    protect_inputs,
)
from lineament.datasets.depth_maps import scale_for
from lineament.datasets.depth_pairs import DepthPairs, depth_pair_splits, read_depth_pairs
from lineament.depth import (
    FILTER_NAMES,
    DepthEstimator,
    draw_convergence,
    draw_depth,
    draw_estimates,
    evaluate,
    select_filters,
    write_depth,
    write_point_cloud,
)
from lineament.depth.estimator import FEATURES, METHODS

_FORMATS = ("png", "npy", "ply")
_PAIRS = """DATA holds images/NAME.jpg and depth/NAME.png (or .npy, .tif, .mat), or Make3D's
    files. Or give two folders: the images, then the depth maps."""
_method_option = click.option(
    "--method", type=click.Choice(METHODS), default=METHODS[0], help="rows is the paper's."
)


@click.group()
def depth() -> None:
    """Estimate depth in metres from one image."""


def _takes_pairs(usual: Sequence[str]) -> Decorator:
    scale = "Stored steps in a metre (KITTI: 256).  [default: 1000 for integers, 1 for floats]"
    return together(
        click.argument("data", type=PATH),
        click.argument("depth_folder", type=PATH, required=False),
        split_option(usual),
        click.option("--scale", type=float, help=scale),
    )


def _read(options: dict[str, Any], usual: Sequence[str]) -> tuple[DepthPairs, str]:
    """Take the options of `_takes_pairs` out of `options`, and read what they name."""
    data, maps, scale, split = map(options.pop, ("data", "depth_folder", "scale", "split"))
    split = split or choose_split(usual, depth_pair_splits(data))
    return read_depth_pairs(data, maps, scale, split), split


@depth.command(epilog=_PAIRS)
@_takes_pairs(TRAINING_SPLITS)
@model_option("depth")
@_method_option
@click.option(
    "--features", type=click.Choice(FEATURES), default=FEATURES[0], help="dinov2 is an extra."
)
@click.option("--filters", metavar="A,B,...", help=f"Only these of {', '.join(FILTER_NAMES)}.")
@click.option("--checkpoint", type=PATH, help="A folder of DINOv2's files.  [default: the hub]")
@seed_option
@reports
def train(output: Path, filters: str | None, **options: Any) -> Report:
    """Learn from the images and depth maps in DATA.

    \b
    lineament depth train rooms/ -o rooms.safetensors
    """
    pairs, split = _read(options, TRAINING_SPLITS)
    names = None if filters is None else filters.replace(",", " ").split()
    chosen = None if names is None else [int(name) if name.isdecimal() else name for name in names]
    estimator = DepthEstimator(filters=chosen, **options)
    network = options["checkpoint"].glob("*") if options["checkpoint"] else []
    protect_inputs([output], [*pairs.files, *network])
    return _fit_and_save(estimator, pairs, split, output)


def _fit_and_save(estimator: DepthEstimator, pairs: DepthPairs, split: str, output: Path) -> Report:
    start = time.perf_counter()
    estimator.fit(pairs.images, pairs.depths).save(output)
    seconds, (near, far) = time.perf_counter() - start, estimator.depth_range
    text = f"Trained on {counted(len(pairs), 'image')} ({split}) in {seconds:.1f} s"
    facts = {"model": output, "split": split, "images": len(pairs), "seconds": seconds}
    return Report(
        f"{text}, for depths of {near:.3g} to {far:.3g} m", facts | {"range": [near, far]}
    )


@depth.command()
@click.argument("model")
@click.argument("images", type=PATH, nargs=-1, required=True)
@click.option(
    "-o",
    "--output",
    type=OutputForEach([f".{kind}" for kind in _FORMATS]),
    help="The depth: a .png, .npy or .ply file, or a folder for many.",
)
@click.option(
    "--format",
    "kind",
    type=click.Choice(_FORMATS),
    help="In a folder: 16-bit PNG, float metres, or points.  [default: png; ply with --intrinsics]",
)
@click.option("--scale", type=float, help="PNG steps in a metre.  [default: 1000; 256 past 65 m]")
@click.option(
    "--intrinsics", type=float, nargs=4, metavar="FX FY CX CY", help="For PLY, in pixels."
)
@click.option("--draw", type=PICTURES, help="Depth in colour: a picture, or a folder for many.")
@reports
@clustered
def run(
    model: str,
    images: Sequence[Path],
    output: Destination | None,
    kind: str | None,
    scale: float | None,
    intrinsics: Sequence[float] | None,
    draw: Destination | None,
) -> Report:
    """Estimate the depth of IMAGES, which may be folders or videos.

    MODEL is a trained file, or the shipped `indoor`.

    \b
    lineament depth run indoor room.jpg -o room-depth.png --draw seen.png
    """
    if output and not output.is_folder:
        if kind not in (None, named := output.path.suffix.lower()[1:]):
            raise ValueError(
                f"{output.path} is not a .{kind} file: rename it, or leave --format out"
            )
        kind = named
    kind = kind or ("ply" if intrinsics else "png")
    if (kind == "ply") != bool(intrinsics) or (intrinsics and not output):
        raise ValueError("a point cloud needs both: -o CLOUD.ply and --intrinsics FX FY CX CY")
    estimator = load_as(model, DepthEstimator)
    batch = Batch(images, [(output, f".{kind}"), (draw, DRAWN_AS)], [model])
    # The margin covers rounding between the model's range and its answers.
    scale = scale_for(1.0001 * estimator.depth_range[1]) if scale is None else scale
    answers = list(batch.map(partial(_estimate, estimator, scale, intrinsics), "Estimating"))
    summary = f"Estimated {counted(len(answers), 'image')}, in metres"
    summary += f"; PNG files hold {scale:g} steps a metre" if output and kind == "png" else ""
    columns = ["nearest", "median", "farthest"]
    report = batch.report(answers, columns, lambda a: [[a[key] for key in columns]], summary)
    return Report(report.text, report.data | {"scale": scale if kind == "png" else 1})


def _estimate(
    estimator: DepthEstimator,
    scale: float,
    intrinsics: Sequence[float] | None,
    pixels: Pixels,
    output: Path | None,
    picture: Path | None,
) -> dict[str, Any]:
    metres = estimator.predict(pixels)
    if output and intrinsics:
        write_point_cloud(output, metres, intrinsics, pixels)
    elif output:
        write_depth(output, metres, scale)
    if picture:
        pictures.save_picture(draw_depth(metres, pixels), picture)
    # The map is smooth, so a few thousand of its pixels give its median.
    median = np.median(metres[tuple(slice(None, None, 1 + side // 128) for side in metres.shape)])
    nearest, farthest = float(metres.min()), float(metres.max())
    return {"output": output, "nearest": nearest, "median": float(median), "farthest": farthest}


@depth.command(epilog=_PAIRS)
@_takes_pairs(TRAINING_SPLITS)
@click.option("--max-filters", default=7, help="Keep at most this many of the 17.")
@click.option("--population", default=20, help="Subsets alive at one time.")
@click.option("--generations", default=40, help="How long to search.")
@click.option(
    "--resume", type=FILE, help="A JSON record to keep, and to carry on from if it exists."
)
@click.option("-o", "--output", type=FILE, help="Train a model on the chosen filters and write it.")
@_method_option
@seed_option
@click.option("--draw", type=CHART, help="A chart of the convergence.")
@reports
def select(output: Path | None, method: str, draw: Path | None, **options: Any) -> Report:
    """Search for the few filters that are worth computing.

    \b
    lineament depth select rooms/ --resume search.json -o fast.safetensors
    """
    pairs, split = _read(options, TRAINING_SPLITS)
    protect_inputs([output, draw, options["resume"]], pairs.files)
    found = select_filters(pairs.images, pairs.depths, **options)
    text = (
        f"Chose {','.join(found.names)} of {counted(found.evaluations, 'subset')}\n"
        f"Held-out log10 error: {found.error:.4f}; with all 17 filters: {found.full_error:.4f}"
    )
    if output:
        estimator = DepthEstimator(method, filters=found.filters, seed=options["seed"])
        text += "\n" + _fit_and_save(estimator, pairs, split, output).text
    if draw:
        pictures.save_picture(draw_convergence(found.history, found.full_error), draw)
    facts = {"model": output, "split": split, "images": len(pairs), "names": found.names}
    return Report(text, facts | asdict(found))


@depth.command("eval", epilog=_PAIRS)
@click.argument("model")
@_takes_pairs(SCORING_SPLITS)
@click.option("--crop", type=int, **BOX, help="Score this box of the maps.")
@click.option(
    "--draw", type=PICTURE, help="A sheet of a few images, with true and estimated depth."
)
@reports
def score(
    model: str, crop: tuple[int, int, int, int] | None, draw: Path | None, **options: Any
) -> Report:
    """Score MODEL on DATA, beside a guess that ignores the image.

    rel is the mean of |error| / depth, rmse is in metres, and delta1 is the share of pixels within
    a factor of 1.25.

    \b
    lineament depth eval rooms.safetensors rooms/ --draw sheet.png
    """
    estimator = load_as(model, DepthEstimator)
    pairs, split = _read(options, SCORING_SPLITS)
    protect_inputs([draw], [model, *pairs.files])
    found = evaluate(estimator, pairs.images, pairs.depths, crop)
    if draw:
        few = slice(None, None, -(-len(pairs) // 6))
        pictures.save_picture(draw_estimates(estimator, pairs.images[few], pairs.depths[few]), draw)
    rows = [["model", *astuple(found.model)], ["ignoring the image", *astuple(found.baseline)]]
    text = f"On {counted(found.images, 'image')} ({split}):\n"
    return Report(text + table(["", *asdict(found.model)], rows), {"split": split} | asdict(found))
