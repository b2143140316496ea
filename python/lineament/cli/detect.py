"""`lineament detect`: train, run and eval."""

from collections.abc import Sequence
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from lineament import pictures
from lineament._files import write_json
from lineament._images import IMAGE_SUFFIXES
from lineament._storage import load_as
from lineament.cli.batch import DRAWN_AS, Batch, Pixels
from lineament.cli.options import (
    PATH,
    SCORING_SPLITS,
    TRAINING_SPLITS,
    Report,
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
    FILE,
    PAGE_OR_CHART,
    PICTURE,
    PICTURES,
    Destination,
    is_page,
    protect_inputs,
)
from lineament.detect import Detections, Detector, coco_labels, coco_results
from lineament.detect.detector import METHODS
from lineament.detect.metrics import evaluate_on, named_as

if TYPE_CHECKING:
    from lineament.datasets import LabelledImages

_HEIGHT = "height of an object, in pixels.  [default: learned]"
_size_options = together(
    click.option("--min-size", type=float, help=f"The least {_HEIGHT}"),
    click.option("--max-size", type=float, help=f"The greatest {_HEIGHT}"),
)


@click.group()
def detect() -> None:
    """Train a detector from labelled boxes, run it and score it."""


@detect.command()
@click.argument("data", type=PATH)
@model_option("detector")
@split_option(TRAINING_SPLITS)
@click.option(
    "--method",
    type=click.Choice(METHODS),
    default=METHODS[0],
    help="network is the most accurate, rigid the fastest.",
)
@click.option("--effort", default=1.0, help="Multiplies the length of the network's training.")
@seed_option
@click.option("--draw", type=PICTURE, help="A picture of the learned templates.")
@reports
def train(
    data: Path, output: Path, split: str | None, draw: Path | None, **settings: Any
) -> Report:
    """Learn from the labelled images in DATA.

    DATA is a folder or a label file in VOC, COCO, YOLO or imglab format.

    \b
    lineament detect train photos/ -o signs.safetensors
    """
    detector = Detector(**settings)
    labelled, split = _read(data, split, TRAINING_SPLITS)
    protect_inputs([output, draw], [*labelled.images, *labelled.label_files])
    detector.fit(labelled.images, labelled.boxes, labelled.labels, ignore=labelled.ignore)
    detector.save(output)
    if draw:
        pictures.save_picture(detector.draw_templates(), draw)
    boxes = sum(map(len, labelled.boxes))
    text = f"Trained on {counted(len(labelled), 'image')} ({split}) with {boxes:,} boxes\n"
    if detector.held_out is None:
        text += "There were too few images to hold any out for a score"
    else:
        text += _summary_text(detector.held_out, "held out until the last stretch")
    facts = {"model": output, "split": split, "images": len(labelled), "boxes": boxes}
    learned = {
        key: getattr(detector, key) for key in ("method", "classes", "threshold", "held_out")
    }
    return Report(text, facts | learned)


@detect.command()
@click.argument("model")
@click.argument("images", type=PATH, nargs=-1, required=True)
@click.option("--threshold", type=float, help="The least confidence, 0 to 1.  [default: learned]")
@_size_options
@click.option("-o", "--output", type=FILE, help="COCO results; images are numbered from 1.")
@click.option("--draw", type=PICTURES, help="The boxes: a picture, or a folder for many.")
@click.option("--draw-scores", type=PICTURES, help="The templates' score map, likewise.")
@reports
@clustered
def run(
    model: str,
    images: Sequence[Path],
    output: Path | None,
    draw: Destination | None,
    draw_scores: Destination | None,
    **search: float | None,
) -> Report:
    """Find objects in IMAGES, which may be folders or videos.

    MODEL is a trained file, the shipped `people`, or one picture of the object to look for.

    \b
    lineament detect run people photo.jpg --draw found.png
    """
    if Path(model).suffix.lower() in IMAGE_SUFFIXES:
        detector = Detector.from_template(model, Path(model).stem)
    else:
        detector = load_as(model, Detector)
    batch = Batch(images, [(draw, DRAWN_AS), (draw_scores, ".png")], [model], [output])
    results = list(batch.map(partial(_detect, detector, search), "Detecting"))
    if output:
        write_json(
            output, coco_results((found for _, found in results), range(1, len(results) + 1))
        )
    answers = [
        (item, {"image_id": number, "detections": found.to_records()})
        for number, (item, found) in enumerate(results, 1)
    ]
    return batch.report(
        answers,
        ["class", "confidence", "x1", "y1", "x2", "y2"],
        lambda a: [(d["class"], d["confidence"], *map(round, d["xyxy"])) for d in a["detections"]],
        f"Found {sum(len(found) for _, found in results):,} in {counted(len(results), 'image')}",
    )


def _detect(
    detector: Detector,
    search: dict[str, Any],
    pixels: Pixels,
    boxes_to: Path | None,
    scores_to: Path | None,
) -> Detections:
    found = detector.detect(pixels, **search)
    if boxes_to:
        pictures.save_picture(found.draw(pixels), boxes_to)
    if scores_to:
        pictures.save_picture(detector.draw_scores(pixels), scores_to)
    return found


@detect.command("eval")
@click.argument("model")
@click.argument("data", type=PATH)
@split_option(SCORING_SPLITS)
@click.option(
    "--iou",
    type=click.FloatRange(0, 1),
    default=0.5,
    help="The overlap at which a detection is right.",
)
@click.option(
    "--aspect",
    type=click.FloatRange(0, min_open=True),
    help="First give every box this width over height (0.41 for pedestrians).",
)
@_size_options
@click.option("-o", "--output", type=FILE, help="All detections, as COCO results.")
@click.option(
    "--coco-labels", "labels_to", type=FILE, help="DATA's labels as COCO, with matching ids."
)
@click.option(
    "--draw",
    type=PAGE_OR_CHART,
    help="An .html page of the curves and the worst mistakes, or a picture of the curves.",
)
@reports
@clustered
def evaluate(
    model: str,
    data: Path,
    split: str | None,
    iou: float,
    aspect: float | None,
    output: Path | None,
    labels_to: Path | None,
    draw: Path | None,
    **sizes: float | None,
) -> Report:
    """Score MODEL on the labelled images in DATA.

    \b
    lineament detect eval signs.safetensors photos/ --draw report.html
    """
    detector = load_as(model, Detector)
    labelled, split = _read(data, split, SCORING_SPLITS)
    protect_inputs([output, labels_to, draw], [model, *labelled.images, *labelled.label_files])
    images = [path.absolute() for path in labelled.images]
    found = named_as(list(detector.detect_many(images, 0, **sizes)), detector.classes, labelled)
    evaluation = evaluate_on(found, labelled, iou, detector.threshold, aspect)
    if output:
        write_json(output, coco_results(found, labelled.image_ids, labelled.class_ids))
    if labels_to:
        write_json(labels_to, coco_labels(labelled))
    if draw:
        from lineament.detect.pictures import plot_precision_recall, report

        if is_page(draw):
            report(detector, labelled.images, evaluation).save(draw)
        else:
            pictures.save_picture(plot_precision_recall(evaluation), draw)
    summary = evaluation.summary()
    return Report(_summary_text(summary, f"({split})"), {"split": split} | summary)


def _read(data: Path, split: str | None, usual: Sequence[str]) -> tuple["LabelledImages", str]:
    from lineament.datasets.boxes import read_boxes, read_first_split

    if split is not None:
        return read_boxes(data, None if split == "all" else split), split
    labelled, found = read_first_split(data, usual)
    return labelled, found or "all"


def _summary_text(summary: dict[str, Any], which: str) -> str:
    columns = ["objects", "precision", "recall", "average_precision", "log_average_miss_rate"]
    rows = [[name, *(row[key] for key in columns)] for name, row in summary["classes"].items()]
    images = counted(summary["images"], "image")
    return (
        f"On {images} {which}, at a threshold of {summary['threshold']:.2f}:\n"
        + table(["class", "objects", "precision", "recall", "AP", "log-average miss rate"], rows)
        + f"\nMean AP {summary['mean_average_precision']:.3f}, "
        f"precision {summary['precision']:.3f}, recall {summary['recall']:.3f}"
    )
