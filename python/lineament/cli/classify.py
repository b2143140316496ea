"""`lineament classify`: train, run and eval."""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import Any

import click
import numpy as np

from lineament import pictures
from lineament._storage import load_as
from lineament.classify import Classifier
from lineament.cli.batch import Batch, Item, Pixels
from lineament.cli.options import (
    PATH,
    SCORING_SPLITS,
    TRAINING_SPLITS,
    Report,
    choose_split,
    counted,
    model_option,
    reports,
    split_option,
    table,
)
from lineament.cli.outputs import PICTURE, protect_inputs
from lineament.datasets.class_folders import class_folder_splits, read_class_folders

_MOST_DRAWN = 48
_TILE = 144
_BYTES_A_GROUP = 2**22


@click.group()
def classify() -> None:
    """Name whole images. DATA holds one folder of images for each class."""


@classify.command()
@click.argument("data", type=PATH)
@model_option("classifier")
@split_option(TRAINING_SPLITS)
@click.option("--draw", type=PICTURE, help="A picture of the edges that speak for each class.")
@reports
def train(data: Path, output: Path, split: str | None, draw: Path | None) -> Report:
    """Learn from DATA, which holds one folder of images for each class.

    \b
    lineament classify train pets/ -o pets.safetensors
    """
    images, labels, split = _read(data, split, TRAINING_SPLITS)
    protect_inputs([output, draw], images)
    classifier = Classifier().fit(images, labels)
    classifier.save(output)
    if draw:
        pictures.save_picture(classifier.draw(), draw)
    counts = Counter(labels)
    text = table(["class", "images"], counts.items())
    text += f"\nTrained on {counted(len(images), 'image')} ({split})"
    return Report(text, {"model": output, "split": split, "images": len(images), "classes": counts})


@classify.command()
@click.argument("model", type=PATH)
@click.argument("images", type=PATH, nargs=-1, required=True)
@click.option("--draw", type=PICTURE, help=f"A sheet of the first {_MOST_DRAWN} images, named.")
@reports
def run(model: Path, images: Sequence[Path], draw: Path | None) -> Report:
    """Name each of IMAGES, which may be folders or videos.

    The score is above 0 if the image is more like its class than like all the others.

    \b
    lineament classify run pets.safetensors photo.jpg
    """
    classifier, batch = load_as(model, Classifier), Batch(images, reads=[model], writes=[draw])
    answers: list[tuple[Item, dict[str, Any]]] = []
    tiles: list[Any] = []
    for items, pixels in _in_groups(batch.decoded("Naming")):
        if draw:
            tiles += [pictures.thumbnail(one, _TILE) for one in pixels[: _MOST_DRAWN - len(tiles)]]
        scores = classifier.decision_function(pixels)
        best = classifier.classes_[scores.argmax(1)].tolist(), scores.max(1).tolist()
        for item, label, score in zip(items, *best, strict=True):
            answers.append((item, {"label": label, "score": score}))
    if draw:
        captions = [str(answer["label"]) for _, answer in answers[:_MOST_DRAWN]]
        pictures.save_picture(pictures.montage(tiles, captions), draw)
    summary = f"Named {counted(len(answers), 'image')}"
    return batch.report(answers, ["label", "score"], lambda a: [list(a.values())], summary)


def _in_groups(decoded: Iterable[tuple[Item, Pixels]]) -> Iterator[tuple[list[Item], list[Pixels]]]:
    """Small images are named faster together, and large ones must not pile up."""
    items, images, size = [], [], 0
    for item, pixels in decoded:
        items.append(item)
        images.append(pixels)
        if (size := size + pixels.nbytes) > _BYTES_A_GROUP:
            yield items, images
            items, images, size = [], [], 0
    yield items, images


@classify.command("eval")
@click.argument("model", type=PATH)
@click.argument("data", type=PATH)
@split_option(SCORING_SPLITS)
@click.option("--draw", type=PICTURE, help="A sheet of the most confident mistakes.")
@reports
def evaluate(model: Path, data: Path, split: str | None, draw: Path | None) -> Report:
    """Score MODEL on the labelled images in DATA.

    \b
    lineament classify eval pets.safetensors pets/ --draw mistakes.png
    """
    classifier = load_as(model, Classifier)
    images, labels, split = _read(data, split, SCORING_SPLITS)
    protect_inputs([draw], [model, *images])
    scores, truth = classifier.decision_function(images), np.array(labels)
    predicted = classifier.classes_.astype(str)[scores.argmax(1)]
    right = predicted == truth
    if draw:
        wrong = [index for index in np.argsort(-scores.max(1)) if not right[index]][:_MOST_DRAWN]
        tiles = [pictures.thumbnail(images[index], _TILE) for index in wrong]
        captions = [f"{predicted[index]}, not {truth[index]}" for index in wrong]
        pictures.save_picture(pictures.montage(tiles, captions), draw)
    recall = {name: float(right[truth == name].mean()) for name in dict.fromkeys(labels)}
    text = table(["class", "recall"], recall.items())
    text += f"\nAccuracy {right.mean():.3f} on {counted(len(right), 'image')} ({split})"
    facts = {"split": split, "images": len(right), "accuracy": right.mean(), "recall": recall}
    return Report(text, facts)


def _read(data: Path, split: str | None, usual: Sequence[str]) -> tuple[list[Path], list[str], str]:
    split = split or choose_split(usual, class_folder_splits(data))
    return *read_class_folders(data, None if split == "all" else split), split
