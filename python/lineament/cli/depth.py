"""lineament depth: train, run, select and eval."""

import time
from collections.abc import Callable
from dataclasses import asdict, astuple, dataclass
from pathlib import Path
from typing import Any

import click
import numpy as np

from lineament._batch import map_items
from lineament._checks import import_extra
from lineament._files import expand_folders
from lineament._images import IMAGE_SUFFIXES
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
from lineament.datasets.depth_maps import scale_for
from lineament.datasets.depth_pairs import DepthPairs, read_depth_pairs
from lineament.depth import (
    FILTER_NAMES,
    DepthEstimator,
    draw_convergence,
    draw_depth,
    evaluate,
    select_filters,
    write_depth,
    write_point_cloud,
)
from lineament.depth.estimator import FEATURES, METHODS
from lineament.depth.maps import as_image
from lineament.depth.point_clouds import as_intrinsics
from lineament.pictures import montage, save_picture

_FORMATS = ("png", "npy", "ply")
_PICTURE_SUFFIXES = (".png", ".jpg", ".jpeg")
_METHOD = click.option(
    "--method", type=click.Choice(METHODS), default=METHODS[0], help="rows is the paper's."
)
_SEED = click.option("--seed", default=0, help="The same seed gives the same result.")


@click.group()
def depth() -> None:
    """Estimate depth in metres from one image.

    A folder of pairs holds images/NAME.jpg and depth/NAME.png (or .npy, .tif, .mat), or Make3D's
    files. Or give two folders: the images, then the depth maps.
    """


def _takes_pairs(command: Callable[..., Any]) -> Callable[..., Any]:
    text = "Stored steps in a metre (KITTI: 256).  [default: 1000 for integers, 1 for floats]"
    command = click.option("--scale", type=float, help=text)(command)
    command = click.argument("depth_folder", type=PATH, required=False)(command)
    return click.argument("folder", type=PATH)(command)


def _files(pairs: DepthPairs) -> list[Path]:
    return [*pairs.images, *pairs.depths.files]


@depth.command()
@_takes_pairs
@click.option("-o", "--output", type=PATH, required=True, help="The model file to write.")
@_METHOD
@click.option(
    "--features", type=click.Choice(FEATURES), default=FEATURES[0], help="dinov2 is an extra."
)
@click.option("--filters", metavar="A,B,...", help=f"Only these of {', '.join(FILTER_NAMES)}.")
@click.option("--checkpoint", type=PATH, help="A folder of DINOv2's files.  [default: the hub]")
@_SEED
@reports
def train(
    folder: Path,
    depth_folder: Path | None,
    scale: float | None,
    output: Path,
    filters: str | None,
    **settings: Any,
) -> Report:
    """Learn from pairs of images and depth maps.

    \b
    Example: lineament depth train rooms/train -o rooms.safetensors
    """
    names = None if filters is None else filters.replace(",", " ").split()
    chosen = None if names is None else [int(name) if name.isdecimal() else name for name in names]
    estimator = DepthEstimator(filters=chosen, **settings)
    pairs = read_depth_pairs(folder, depth_folder, scale)
    protect_inputs([output], _files(pairs))
    return _fit_and_save(estimator, pairs, output)


def _fit_and_save(estimator: DepthEstimator, pairs: DepthPairs, output: Path) -> Report:
    start = time.perf_counter()
    estimator.fit(pairs.images, pairs.depths).save(output)
    seconds, (near, far) = time.perf_counter() - start, estimator.depth_range
    return Report(
        f"Learned depths of {near:.3g} to {far:.3g} m from {len(pairs)} pairs in {seconds:.1f} s. "
        f"Wrote {output}.",
        {"model": output, "pairs": len(pairs), "range": [near, far], "seconds": seconds},
    )


@dataclass(frozen=True)
class _Predictor:
    """Predicts for one image and writes its files, on whichever machine it is sent to."""

    estimator: DepthEstimator
    scale: float
    intrinsics: list[float] | None

    def __call__(self, paths: tuple[Path, Path | None, Path | None]) -> dict[str, Any]:
        source, output, picture = paths
        pixels = as_image(source, str(source))
        metres = self.estimator.predict(pixels)
        answer: dict[str, Any] = {"image": source, "output": output, "picture": picture}
        if output and self.intrinsics:
            write_point_cloud(output, metres, self.intrinsics, pixels)
        elif output:
            write_depth(output, metres, self.scale)
        if picture:
            save_picture(draw_depth(metres, pixels), picture)
        return answer | {
            "nearest": metres.min(),
            "median": np.median(metres),
            "farthest": metres.max(),
        }


@depth.command()
@click.argument("model")
@click.argument("images", type=PATH, nargs=-1, required=True)
@click.option("-o", "--output", type=PATH, help="A .png, .npy or .ply file, or a folder for many.")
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
@click.option("--draw", type=PATH, help="A picture with a scale in metres, or a folder for many.")
@reports
@clustered
def run(
    model: str,
    images: tuple[Path, ...],
    output: Path | None,
    kind: str | None,
    scale: float | None,
    intrinsics: tuple[float, ...] | None,
    draw: Path | None,
) -> Report:
    """Estimate the depth of images, or of folders of them. MODEL is a file, or "indoor".

    \b
    Example: lineament depth run indoor room.jpg -o room-depth.png --draw room-picture.png
    """
    estimator = load_as(model, DepthEstimator)
    sources = [path.absolute() for path in expand_folders(images, IMAGE_SUFFIXES)]
    named = output.suffix.lower()[1:] if output else ""
    if named in _FORMATS and kind not in (None, named):
        raise ValueError(f"{output} is not a .{kind} file: rename it, or leave --format out")
    kind = named if named in _FORMATS else kind or ("ply" if intrinsics else "png")
    if (kind == "ply") != bool(intrinsics):
        raise ValueError("a point cloud needs both: -o CLOUD.ply and --intrinsics FX FY CX CY")
    outputs = _destinations(output, sources, (f".{kind}",))
    pictures = _destinations(draw, sources, _PICTURE_SUFFIXES)
    protect_inputs([*outputs, *pictures], [model, *sources])
    # The margin covers rounding between the model's range and its answers.
    scale = scale_for(1.0001 * estimator.depth_range[1]) if scale is None else scale
    predictor = _Predictor(estimator, scale, as_intrinsics(intrinsics) if intrinsics else None)
    jobs = list(zip(sources, outputs, pictures, strict=True))
    answers = list(map_items(predictor, jobs, "Estimating"))
    rows = [
        [a["image"], *(float(a[k]) for k in ("nearest", "median", "farthest"))] for a in answers
    ]
    text = table(["image", "nearest, m", "median", "farthest"], rows)
    if output:
        unit = f"{scale:g} steps a metre" if kind == "png" else "metres"
        text += f"\nWrote {output}, in {unit}."
    return Report(text, {"scale": scale if kind == "png" else 1, "images": answers})


def _destinations(
    target: Path | None, sources: list[Path], suffixes: tuple[str, ...]
) -> list[Path | None]:
    """A file for each source: `target` itself if it is named as one, else in that folder."""
    if target is None:
        return [None] * len(sources)
    if target.is_dir() or not target.suffix[1:].isalpha():
        return [*output_paths(sources, target.absolute(), suffixes[0])]
    if target.suffix.lower() not in suffixes:
        raise ValueError(f"cannot write {target}: end it in {suffixes[0]}, or name a folder")
    if len(sources) > 1:
        raise ValueError(f"{target} is one file, for {len(sources)} images: name a folder")
    return [target.absolute()]


@depth.command()
@_takes_pairs
@click.option("--max-filters", default=7, help="Keep at most this many of the 17.")
@click.option("--population", default=20, help="Subsets alive at one time.")
@click.option("--generations", default=40, help="How long to search.")
@click.option(
    "--resume", type=PATH, help="A JSON record to keep, and to carry on from if it exists."
)
@click.option("-o", "--output", type=PATH, help="Train a model on the chosen filters and write it.")
@_METHOD
@click.option("--draw", type=PATH, help="Plot the convergence (needs the plot extra).")
@_SEED
@reports
def select(
    folder: Path,
    depth_folder: Path | None,
    scale: float | None,
    output: Path | None,
    method: str,
    draw: Path | None,
    **settings: Any,
) -> Report:
    """Search genetically for the few filters that are worth computing.

    \b
    Example: lineament depth select rooms/train --resume search.json -o fast.safetensors
    """
    pairs = read_depth_pairs(folder, depth_folder, scale)
    protect_inputs([output, draw, settings["resume"]], _files(pairs))
    if draw:
        import_extra("matplotlib", "plot")
    found = select_filters(pairs.images, pairs.depths, **settings)
    text = (
        f"Chose {','.join(found.names)} of {found.evaluations} subsets.\n"
        f"Held-out log10 error: {found.error:.4f}; with all 17 filters: {found.full_error:.4f}."
    )
    data = asdict(found) | {"names": found.names, "model": output}
    if output:
        estimator = DepthEstimator(method, filters=found.filters, seed=settings["seed"])
        text += "\n" + _fit_and_save(estimator, pairs, output).text
    if draw:
        save_picture(draw_convergence(found.history, found.full_error), draw)
    return Report(text, data)


@depth.command("eval")
@click.argument("model")
@_takes_pairs
@click.option(
    "--crop", type=int, nargs=4, metavar="X1 Y1 X2 Y2", help="Score this box of the maps."
)
@click.option("--draw", type=PATH, help="Draw a few images with their true and estimated depth.")
@reports
def score(
    model: str,
    folder: Path,
    depth_folder: Path | None,
    scale: float | None,
    crop: tuple[int, int, int, int] | None,
    draw: Path | None,
) -> Report:
    """Score a model, beside the baseline that ignores the image.

    \b
    Example: lineament depth eval rooms.safetensors rooms/test
    """
    estimator, pairs = load_as(model, DepthEstimator), read_depth_pairs(folder, depth_folder, scale)
    protect_inputs([draw], [model, *_files(pairs)])
    found = evaluate(estimator, pairs.images, pairs.depths, crop)
    if draw:
        pictures = []
        for index in range(0, len(pairs), -(-len(pairs) // 6)):
            for metres in (pairs.depths[index], estimator.predict(pairs.images[index])):
                pictures.append(draw_depth(metres, pairs.images[index], estimator.depth_range))
                pictures[-1].thumbnail((960, 960))
        save_picture(montage(pictures, ["true", "estimated"] * len(pictures), columns=2), draw)
    rows = [["model", *astuple(found.model)], ["ignoring the image", *astuple(found.baseline)]]
    return Report(table([f"{found.images} images", *asdict(found.model)], rows), asdict(found))
