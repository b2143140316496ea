"""Learning rigid templates: a linear SVM for each component, on negatives mined in rounds."""

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from lineament import _core
from lineament._batch import map_here
from lineament.detect.album import Album, Page
from lineament.detect.cells import Octaves, mirrored
from lineament.detect.examples import Examples
from lineament.detect.geometry import (
    Floats,
    Integers,
    around,
    corrected,
    corrections,
    fragments,
    nearest,
)
from lineament.detect.layout import Component, belongs
from lineament.detect.templates import Template, scan, search_steps

COST = 0.01
BACKGROUND_IOU = 0.35
"""A window that overlaps every object of a class by less is a negative for that class."""
_ROUNDS = (0.08, 0.2, 0.5, 1.0)
"""Each round of mining ends at this share of the images."""
_FEWEST_MINED_IMAGES = 6
_EXAMPLE_BYTES = 350_000_000
_FEWEST_POSITIVES = 100
_RANDOM_NEGATIVES = 300
_BOX_EXAMPLES = 200, 1500
_BOX_PENALTY = 20.0


class _Lesson(NamedTuple):
    """What one page teaches one component before any mining."""

    positives: Floats
    negatives: Floats
    misplaced: NDArray[np.float32]
    corrections: Floats
    """What moves each misplaced window onto its object."""


class _Learner:
    """One component's examples and weights."""

    def __init__(self, component: Component, symmetric: bool, objects: int, budget: int) -> None:
        self.component, self.symmetric, self.objects = component, symmetric, max(objects, 1)
        self.grid = component.grid
        self.filters = np.zeros((5, *self.grid.shape), np.float32)
        self.biases = np.zeros(5, np.float32)
        length = self.fold(self.filters).shape[1]
        self.examples = Examples(length, int(np.clip(budget / (4 * length), 1000, 20_000)))
        self.misplaced: list[tuple[NDArray[np.float32], Floats]] = []
        self.box_examples = min(np.clip(4 * objects, *_BOX_EXAMPLES), budget // (16 * length) + 50)

    def fold(self, windows: NDArray[np.float32]) -> NDArray[np.float32]:
        """Rows for the SVM. A symmetric filter has half the weights, and learns each window's
        mirror image for free."""
        if self.symmetric:
            half = (windows.shape[2] + 1) // 2
            windows = windows[:, :, :half] + mirrored(windows[:, :, -half:])
            windows *= np.float32(0.5**0.5)
        return windows.reshape(len(windows), math.prod(windows.shape[1:]))

    def fit_score(self) -> None:
        weights, self.biases[0] = self.examples.fit(COST)
        weights = weights.reshape(self.grid.shape[0], -1, self.grid.shape[2])
        self.filters[0] = 0
        self.filters[0, :, : weights.shape[1]] = weights
        if self.symmetric:
            self.filters[0] = (self.filters[0] + mirrored(self.filters[0])) * 0.5**0.5

    def fit_box(self) -> None:
        windows, targets = (np.concatenate(column) for column in zip(*self.misplaced, strict=True))
        mean, offset = windows.mean(0), targets.mean(0)
        windows -= mean
        centred = (targets - offset).astype(np.float32)
        weights = _core.learn.ridge(windows.reshape(len(windows), -1), centred, _BOX_PENALTY)
        self.filters[1:] = weights.reshape(self.filters[1:].shape)
        self.biases[1:] = offset - (self.filters[1:] * mean).sum((1, 2, 3))
        self.misplaced = []

    def lesson(
        self, page: Page, image: Octaves, boxes: Floats, chances: float, random: np.random.Generator
    ) -> _Lesson | None:
        """The page's objects, with about `chances` random negatives.

        A learner that has started gets no chances: it mines its negatives, and keeps its boxes.
        """
        count = random.poisson(chances)
        if not len(boxes) and not count:
            return None
        anywhere = _random_windows(page, self.component, count, random)
        pieces = fragments(self.grid.fitted(boxes), random.poisson(2 * min(chances, 4)), random)
        windows = np.concatenate([anywhere, pieces])
        windows = windows[is_background(page, self.component, windows)]
        negatives = self.fold(self.grid.describe(image, windows))
        misplaced = self._misplace(image, boxes if chances else boxes[:0], random)
        return _Lesson(self._positives(image, boxes, random), negatives, *misplaced)

    def add(self, lesson: _Lesson) -> None:
        self.examples.add(lesson.positives, positive=True)
        self.examples.add(lesson.negatives, positive=False)
        if len(lesson.misplaced):
            self.misplaced.append((lesson.misplaced, lesson.corrections))

    def _positives(self, image: Octaves, boxes: Floats, random: np.random.Generator) -> Floats:
        """The objects' windows, with slightly moved copies when they are few."""
        windows = np.tile(self.grid.fitted(boxes), (-(-_FEWEST_POSITIVES // self.objects), 1))
        windows[len(boxes) :] = self._shaken(windows[len(boxes) :], 0.6, random)
        turn = random.normal(0, 0.06, len(windows)) * (np.arange(len(windows)) >= len(boxes))
        return self.fold(self.grid.describe(image, windows, turn=turn))

    def _misplace(
        self, image: Octaves, boxes: Floats, random: np.random.Generator
    ) -> tuple[NDArray[np.float32], Floats]:
        """Windows beside the objects, and the corrections that they need."""
        boxes = boxes.repeat(random.poisson(self.box_examples / self.objects, len(boxes)), 0)
        windows = self._shaken(self.grid.fitted(boxes), 1.2, random)
        signs = np.ones((len(boxes), 2))
        signs[:, 0] = random.choice([1, -1 if self.symmetric else 1], len(boxes))
        targets = corrections(windows, boxes)
        targets[:, :2] *= signs
        return self.grid.describe(image, windows, signs), targets

    def _shaken(self, windows: Floats, amount: float, random: np.random.Generator) -> Floats:
        """At an `amount` of 1, about as far off as a scan's nearest window can be."""
        reach = 0.5 / self.grid.cols, 0.5 / self.grid.rows, 0.1
        changes = random.uniform(-amount, amount, (len(windows), 3)) * reach
        return corrected(windows, changes[:, [0, 1, 2, 2]])


class RigidTrainer:
    """Learns templates from some pages, and can go on with more."""

    def __init__(
        self, album: Album, components: list[Component], mirror: NDArray[np.bool_], seed: int
    ) -> None:
        self._album, self._components, self._seed = album, components, seed
        counts = sum(belongs(components, page).sum(1) for page in album.pages)
        budget = _EXAMPLE_BYTES // len(components)
        self._learners = [
            _Learner(component, mirror[component.class_index], int(count), budget)
            for component, count in zip(components, np.asarray(counts), strict=True)
        ]
        self._started = False

    @property
    def templates(self) -> list[Template]:
        """The templates so far, less any that has seen no object yet."""
        learned = (learner for learner in self._learners if learner.examples.positives)
        return [Template(x.component, x.filters.copy(), x.biases.copy()) for x in learned]

    def learn(self, indices: Integers) -> None:
        """Take in the objects of these pages, then their hardest background."""
        self._take_objects(indices)
        ends = [math.ceil(share * len(indices)) for share in _ROUNDS[-1 if self._started else 0 :]]
        for start, end in zip([0, *ends], ends, strict=False):
            count = min(max(end - start, _FEWEST_MINED_IMAGES), len(indices))
            self._mine(indices.take(np.arange(start, start + count), mode="wrap"))
            self._fit()
        self._started = True

    def _fit(self) -> None:
        started = [learner for learner in self._learners if learner.examples.positives]
        list(map_here(_Learner.fit_score, started, "Templates"))

    def _take_objects(self, indices: Integers) -> None:
        """Positives, examples for the box corrections, and random negatives to start from."""
        fresh = [not learner.examples.positives for learner in self._learners]
        chances = _RANDOM_NEGATIVES / len(indices)

        def take(index: int, image: Octaves) -> list[_Lesson | None]:
            page, random = self._album.pages[index], np.random.default_rng([self._seed, index])
            members = belongs(self._components, page)
            return [
                learner.lesson(page, image, page.boxes[own], chances * new, random)
                for learner, own, new in zip(self._learners, members, fresh, strict=True)
            ]

        for lessons in self._album.map(take, indices, "Objects"):
            for learner, lesson in zip(self._learners, lessons, strict=True):
                if lesson is not None:
                    learner.add(lesson)
        for learner, new in zip(self._learners, fresh, strict=True):
            if learner.misplaced:
                learner.fit_box()
            if new and learner.examples.positives:
                learner.fit_score()

    def _mine(self, indices: Integers) -> None:
        templates = self.templates
        steps = search_steps(templates)
        learners = [learner for learner in self._learners if learner.examples.positives]
        wanted = [min(x.examples.room, np.clip(4 * x.objects, 400, 5000)) for x in learners]
        quotas = [math.ceil(count / len(indices)) for count in wanted]

        def hardest(index: int, image: Octaves) -> list[Floats]:
            page = self._album.pages[index]
            most = 4 * sum(quotas) + 30 * len(page.boxes) * len(templates) ** 0.5
            found = scan(templates, image, steps, int(most))
            rows = []
            for number, (learner, quota) in enumerate(zip(learners, quotas, strict=True)):
                windows = found.windows[found.templates == number]
                windows = windows[is_background(page, learner.component, windows)][:quota]
                rows.append(learner.fold(learner.grid.describe(image, windows)))
            return rows

        for rows in self._album.map(hardest, indices, "Hard negatives"):
            for learner, negatives in zip(learners, rows, strict=True):
                learner.examples.add(negatives, positive=False)


def is_background(page: Page, component: Component, windows: Floats) -> NDArray[np.bool_]:
    """Which windows are negatives for the component. Objects of other classes are."""
    objects = page.boxes[page.classes == component.class_index]
    objects = np.concatenate([objects, component.grid.fitted(objects)])
    return (nearest(windows, objects)[1] < BACKGROUND_IOU) & ~page.is_ignored(windows)


def _random_windows(
    page: Page, component: Component, count: int, random: np.random.Generator
) -> Floats:
    steps = component.steps[0] * 2 ** random.uniform(0, 1.5, (count, 1))
    extents = steps * (component.grid.cols, component.grid.rows)
    return around(random.uniform(0, page.size, (count, 2)), extents)
