"""`lineament detect`: train, run and eval."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

import click

from lineament._files import write_json
from lineament._frames import VIDEO_SUFFIXES, find_inputs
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
from lineament.datasets.labelled import LabelledImages
from lineament.detect import Detections, Detector, coco_labels, coco_results
from lineament.detect.detector import METHODS
from lineament.detect.frames import Search
from lineament.detect.metrics import evaluate_on, named_as

_TRAINING_SPLITS = ("trainval", "train")
_SCORING_SPLITS = ("test", "val")


@click.group()
def detect() -> None:
    """Train a detector from labelled boxes, run it and score it."""


@detect.command()
@click.argument("data", type=PATH)
@click.option(
    "-o", "--output", type=PATH, default="detector.safetensors", help="The model to write."
)
@click.option(
    "--method",
    type=click.Choice(METHODS),
    default=METHODS[0],
    help="network is the most accurate, rigid the fastest.",
)
@click.option(
    "--split",
    help="The part of DATA to use, or 'all'.  [default: trainval or train, if there is one]",
)
@click.option("--effort", default=1.0, help="Multiplies the length of the network's training.")
@click.option("--seed", default=0, help="Chooses the held-out images and all else that is random.")
@click.option("--draw", type=PATH, help="Draw the learned templates to this picture.")
@reports
def train(
    data: Path,
    output: Path,
    method: str,
    split: str | None,
    effort: float,
    seed: int,
    draw: Path | None,
) -> Report:
    """Learn from DATA: a folder or a label file in VOC, COCO, YOLO or imglab format.

    \b
    Example:
      lineament detect train photos/ -o signs.safetensors
    """
    detector = Detector(method, effort=effort, seed=seed)
    labelled, split = _read(data, split, _TRAINING_SPLITS)
    protect_inputs([output, draw], [*labelled.images, *labelled.label_files])
    detector.fit(labelled.images, labelled.boxes, labelled.labels, ignore=labelled.ignore)
    detector.save(output)
    if draw is not None:
        from lineament.pictures import save_picture

        save_picture(detector.draw_templates(), draw)
    boxes = sum(map(len, labelled.boxes))
    text = f"Trained on {len(labelled)} images ({split}) with {boxes} boxes, and wrote {output}.\n"
    if detector.held_out is None:
        text += "There were too few images to hold any out for a score."
    else:
        text += _summary_text(detector.held_out, "images that were held out until the last stretch")
    facts = {
        "model": output,
        "method": method,
        "split": split,
        "images": len(labelled),
        "boxes": boxes,
    }
    learned = {"classes": detector.classes, "threshold": detector.threshold}
    return Report(text, facts | learned | {"held_out": detector.held_out})


def _size_options(command: Callable[..., Any]) -> Callable[..., Any]:
    for name, end in ("--max-size", "greatest"), ("--min-size", "least"):
        text = f"The {end} height of an object, in pixels.  [default: learned]"
        command = click.option(name, type=float, help=text)(command)
    return command


@detect.command()
@click.argument("model")
@click.argument("inputs", type=PATH, nargs=-1, required=True)
@click.option("--threshold", type=float, help="The least confidence, 0 to 1.  [default: learned]")
@_size_options
@click.option("-o", "--output", type=PATH, help="Write COCO results; images are numbered from 1.")
@click.option(
    "--draw", type=PATH, help="Draw the boxes: to a picture for one image, else into a folder."
)
@click.option("--draw-scores", type=PATH, help="Draw the templates' score map, likewise.")
@reports
@clustered
def run(
    model: str,
    inputs: tuple[Path, ...],
    threshold: float | None,
    min_size: float | None,
    max_size: float | None,
    output: Path | None,
    draw: Path | None,
    draw_scores: Path | None,
) -> Report:
    """Find objects in images, folders and videos.

    MODEL is a trained file, the shipped `people`, or one picture of the object to look for.

    \b
    Example:
      lineament detect run people photo.jpg --draw found.png
    """
    is_template = Path(model).suffix.lower() in IMAGE_SUFFIXES
    detector = (
        Detector.from_template(model, Path(model).stem) if is_template else load_as(model, Detector)
    )
    paths = find_inputs(inputs)
    boxes_to, scores_to = (
        _picture_paths(paths, draw, ".jpg"),
        _picture_paths(paths, draw_scores, ".png"),
    )
    protect_inputs([output, *boxes_to, *scores_to], [model, *paths])

    search = Search(detector, threshold, min_size, max_size)
    answers = []
    for frame, found in search.over(paths, boxes_to, scores_to):
        if isinstance(found, Detections):
            answers.append((frame, found))
        elif len(paths) == 1:
            raise found
        else:
            click.echo(f"warning: skipped an image: {found}", err=True)
    if not answers:
        raise ValueError("none of the inputs could be read: give images or videos")
    if output is not None:
        write_json(
            output, coco_results((found for _, found in answers), range(1, len(answers) + 1))
        )
    records = [
        {
            "image": frame.path,
            "frame": frame.number,
            "image_id": number,
            "detections": found.to_records(),
        }
        for number, (frame, found) in enumerate(answers, 1)
    ]
    rows = [
        (frame.name, row["class"], row["confidence"], *map(round, row["xyxy"]))
        for frame, found in answers
        for row in found.to_records()
    ]
    text = (
        table(["image", "class", "confidence", "x1", "y1", "x2", "y2"], rows) + "\n" if rows else ""
    )
    return Report(
        f"{text}Found {len(rows)} in {len(answers)} image{'s' * (len(answers) > 1)}.", records
    )


def _picture_paths(paths: list[Path], target: Path | None, suffix: str) -> list[Path | None]:
    if target is None:
        return [None] * len(paths)
    if target.suffix.lower() not in IMAGE_SUFFIXES:
        return [*output_paths(paths, target.absolute(), suffix)]
    if len(paths) > 1 or paths[0].suffix.lower() in VIDEO_SUFFIXES:
        raise ValueError(f"{target} can hold only one picture: name a folder for several")
    return [target.absolute()]


@detect.command("eval")
@click.argument("model")
@click.argument("data", type=PATH)
@click.option(
    "--split", help="The part of DATA to use, or 'all'.  [default: test or val, if there is one]"
)
@click.option("--iou", default=0.5, help="The overlap at which a detection is right.")
@click.option(
    "--aspect",
    type=float,
    help="First give every box this width over height (0.41 for pedestrians).",
)
@_size_options
@click.option("-o", "--output", type=PATH, help="Write all detections as COCO results.")
@click.option(
    "--coco-labels", "labels_to", type=PATH, help="Write DATA's labels as COCO, with matching ids."
)
@click.option(
    "--draw",
    type=PATH,
    help="Draw the curves and the worst mistakes to an .html page, or the curves to a picture.",
)
@reports
@clustered
def evaluate(
    model: str,
    data: Path,
    split: str | None,
    iou: float,
    aspect: float | None,
    min_size: float | None,
    max_size: float | None,
    output: Path | None,
    labels_to: Path | None,
    draw: Path | None,
) -> Report:
    """Score MODEL on the labelled images in DATA.

    \b
    Example:
      lineament detect eval signs.safetensors photos/ --draw report.html
    """
    detector = load_as(model, Detector)
    labelled, split = _read(data, split, _SCORING_SPLITS)
    protect_inputs([output, labels_to, draw], [model, *labelled.images, *labelled.label_files])
    images = [path.absolute() for path in labelled.images]
    found = named_as(
        list(detector.detect_many(images, 0, min_size, max_size)), detector.classes, labelled
    )
    evaluation = evaluate_on(found, labelled, iou, detector.threshold, aspect)
    if output is not None:
        write_json(output, coco_results(found, labelled.image_ids, labelled.class_ids))
    if labels_to is not None:
        write_json(labels_to, coco_labels(labelled))
    if draw is not None:
        from lineament.detect.pictures import plot_precision_recall, report
        from lineament.pictures import save_picture

        if draw.suffix.lower() in (".html", ".htm"):
            report(detector, labelled.images, evaluation).save(draw)
        else:
            save_picture(plot_precision_recall(evaluation), draw)
    summary = evaluation.summary()
    return Report(_summary_text(summary, f"images ({split})"), summary | {"split": split})


def _read(data: Path, split: str | None, usual: tuple[str, ...]) -> tuple[LabelledImages, str]:
    from lineament.datasets import read_boxes, splits

    if split is None:
        present = splits(data)
        split = next((name for name in usual if name in present), "all")
    return read_boxes(data, None if split == "all" else split), split


def _summary_text(summary: dict[str, Any], what: str) -> str:
    columns = ["objects", "precision", "recall", "average_precision", "log_average_miss_rate"]
    rows = [[name, *(row[key] for key in columns)] for name, row in summary["classes"].items()]
    return (
        f"On {summary['images']} {what}, at a threshold of {summary['threshold']:.2f}:\n"
        + table(["class", "objects", "precision", "recall", "AP", "log-average miss rate"], rows)
        + f"\nmean AP {summary['mean_average_precision']:.3f}, "
        f"precision {summary['precision']:.3f}, recall {summary['recall']:.3f}"
    )
