"""`lineament classify`."""

from collections import Counter
from collections.abc import Sequence
from pathlib import Path

import click
import numpy as np

from lineament._files import expand_folders
from lineament._images import IMAGE_SUFFIXES
from lineament._storage import load_as
from lineament.classify import Classifier
from lineament.cli.common import PATH, Report, protect_inputs, reports, table
from lineament.datasets.class_folders import class_folder_splits, read_class_folders

_MOST_DRAWN = 48


@click.group()
def classify() -> None:
    """Name whole images. A folder holds one folder of images for each class."""


@classify.command()
@click.argument("folder", type=PATH)
@click.option("-o", "--output", type=PATH, default="classifier.safetensors", help="The model.")
@click.option("--split", help="The part to train on.  [default: train, if there is one]")
@click.option("--draw", type=PATH, help="A picture of the edges that speak for each class.")
@reports
def train(folder: Path, output: Path, split: str | None, draw: Path | None) -> Report:
    """Train a classifier on FOLDER.

    Example: lineament classify train pets -o pets.safetensors
    """
    images, labels = _read(folder, split, "train")
    protect_inputs([output, draw], images)
    classifier = Classifier().fit(images, labels)
    classifier.save(output)
    if draw:
        from lineament.pictures import save_picture

        save_picture(classifier.draw(), draw)
    counts = Counter(labels)
    text = f"{table(['class', 'images'], counts.items())}\nsaved {output}"
    return Report(text, {"model": output, "images": len(images), "classes": counts})


@classify.command()
@click.argument("model", type=PATH)
@click.argument("inputs", type=PATH, nargs=-1, required=True)
@click.option("--draw", type=PATH, help=f"A sheet of the first {_MOST_DRAWN} images, named.")
@reports
def run(model: Path, inputs: tuple[Path, ...], draw: Path | None) -> Report:
    """Name each image in INPUTS, which are files or folders.

    Example: lineament classify run pets.safetensors photo.jpg
    """
    classifier, images = load_as(model, Classifier), expand_folders(inputs, IMAGE_SUFFIXES)
    protect_inputs([draw], [model, *images])
    scores = classifier.decision_function(images)
    labels = classifier.classes_[scores.argmax(1)].tolist()
    if draw:
        _draw_sheet(images, [str(label) for label in labels], draw)
    header = ["image", "label", "score"]
    rows = list(zip(images, labels, scores.max(1).tolist(), strict=True))
    return Report(table(header, rows), [dict(zip(header, row, strict=True)) for row in rows])


@classify.command("eval")
@click.argument("model", type=PATH)
@click.argument("folder", type=PATH)
@click.option("--split", help="The part to score.  [default: test or val, if there is one]")
@click.option("--draw", type=PATH, help="A sheet of the most confident mistakes.")
@reports
def evaluate(model: Path, folder: Path, split: str | None, draw: Path | None) -> Report:
    """Score MODEL on the labelled images in FOLDER.

    Example: lineament classify eval pets.safetensors pets --draw mistakes.png
    """
    classifier = load_as(model, Classifier)
    images, labels = _read(folder, split, "test", "val")
    protect_inputs([draw], [model, *images])
    scores, truth = classifier.decision_function(images), np.array(labels)
    predicted = classifier.classes_.astype(str)[scores.argmax(1)]
    right = predicted == truth
    if draw:
        wrong = [index for index in np.argsort(-scores.max(1)) if not right[index]]
        captions = [f"{predicted[index]}, not {truth[index]}" for index in wrong]
        _draw_sheet([images[index] for index in wrong], captions, draw)
    recall = {name: float(right[truth == name].mean()) for name in dict.fromkeys(labels)}
    text = table(["class", "recall"], recall.items())
    text += f"\naccuracy {right.mean():.3f} on {len(right)} images"
    return Report(text, {"accuracy": right.mean(), "images": len(right), "recall": recall})


def _read(folder: Path, split: str | None, *usual: str) -> tuple[list[Path], list[str]]:
    known = class_folder_splits(folder)
    return read_class_folders(
        folder, split or next((name for name in usual if name in known), None)
    )


def _draw_sheet(images: Sequence[Path], captions: Sequence[str], path: Path) -> None:
    from PIL import ImageOps

    from lineament.pictures import montage, save_picture, to_picture

    tiles = [ImageOps.contain(to_picture(image), (144, 144)) for image in images[:_MOST_DRAWN]]
    save_picture(montage(tiles, captions), path)
