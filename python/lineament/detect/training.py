"""The course of training: learn, calibrate on held-out images, then learn from those too."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from lineament.detect.album import Album, Page, split
from lineament.detect.calibration import PRIORS, calibrate, choose_threshold
from lineament.detect.evaluation import Evaluation
from lineament.detect.geometry import Integers
from lineament.detect.layout import all_boxes, choose_components, find_symmetries, measure_crowding
from lineament.detect.metrics import ANY_CLASS, IGNORED, Boxes, evaluate, match
from lineament.detect.model import Model, evidence, probability
from lineament.detect.network_training import NetworkTrainer
from lineament.detect.parts_training import PartsTrainer
from lineament.detect.results import Detections
from lineament.detect.rigid import RigidTrainer
from lineament.detect.surroundings import are_crops, with_surroundings
from lineament.detect.templates import Candidates, search_steps

_BEFORE_CALIBRATION = 0.8
"""The share of the network's schedule that passes before the held-out images are scored."""


@dataclass(frozen=True)
class Trained:
    """What training leaves."""

    model: Model
    threshold: float
    held_out: Evaluation | None
    colour: bool


def train(pages: list[Page], classes: list[Any], method: str, effort: float, seed: int) -> Trained:
    """Learn a model of `method` from checked pages."""
    first, held = split(pages, np.random.default_rng(seed))
    pages = [pages[index] for index in np.concatenate([first, held])]
    crops = are_crops(pages)
    pages = with_surroundings(pages, seed) if crops else pages
    first, held = np.split(np.arange(len(pages)), [len(first)])
    components = choose_components(pages, margin=0 if crops else 1)
    album = Album(pages, min(component.steps[0] for component in components) / 8)
    symmetries = find_symmetries(album, first)
    rigid = RigidTrainer(album, components, symmetries[:, 0], seed)
    judge: NetworkTrainer | PartsTrainer | None = None
    if method == "network":
        judge = NetworkTrainer(album, symmetries, -1 if crops else 2, effort, seed)
    elif method == "parts":
        judge = PartsTrainer(album, components, symmetries[:, 0], seed)
    crowding, calibration = measure_crowding(pages), np.tile(PRIORS[method], (len(classes), 1))

    def learn(indices: Integers, until: float) -> Model:
        rigid.learn(indices)
        templates = rigid.templates
        steps = search_steps(templates)
        judged = None if judge is None else judge.learn(indices, templates, steps, until)
        return Model(templates, judged, crowding, calibration)

    if not len(held):
        return Trained(learn(first, 1), 0.5, None, album.saw_colour)
    model = learn(first, _BEFORE_CALIBRATION)
    steps = search_steps(model.templates)
    found = list(album.map(lambda _, image: model.find(image, steps), held, "Held-out images"))
    model, threshold, evaluation = _calibrated(
        model, method, found, [pages[i] for i in held], classes
    )
    calibration = model.calibration
    return Trained(learn(held, 1), threshold, evaluation, album.saw_colour)


def _calibrated(
    model: Model, method: str, found: list[Candidates], pages: list[Page], classes: list[Any]
) -> tuple[Model, float, Evaluation]:
    claims = _claims(found, pages)
    counted = claims != IGNORED
    facts = np.concatenate([evidence(one) for one in found])[counted]
    named, correct = np.concatenate([one.classes for one in found])[counted], claims[counted] >= 0
    model = replace(model, calibration=calibrate(method, facts, named, correct, len(classes)))
    chances = [probability(model.log_odds(one)).astype(np.float32) for one in found]
    objects = sum(len(page.boxes) for page in pages)
    threshold = choose_threshold(np.concatenate(chances)[counted], correct, objects)

    names = np.array(classes, str)
    detections = [
        Detections(
            one.boxes.astype(np.float32), chance, one.classes.astype(np.int64), names[one.classes]
        )
        for one, chance in zip(found, chances, strict=True)
    ]
    boxes, ignore = [page.boxes for page in pages], [page.ignore for page in pages]
    labels = [names[page.classes].tolist() for page in pages]
    return model, threshold, evaluate(detections, boxes, labels, ignore=ignore, threshold=threshold)


def _claims(found: list[Candidates], pages: list[Page]) -> Integers:
    guesses = Boxes.of([one.boxes for one in found], np.concatenate([x.classes for x in found]))
    objects = Boxes.of([page.boxes for page in pages], all_boxes(pages)[1])
    regions = Boxes.of([page.ignore for page in pages], ANY_CLASS)
    return match(guesses, objects, regions, np.ones(len(regions.corners), bool), 0.5)
