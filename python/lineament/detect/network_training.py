"""Training the network on the first stage's own candidates, resampled afresh at every step."""

import math
from functools import partial
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from lineament import _core
from lineament._batch import map_ahead
from lineament._progress import track
from lineament.detect.album import Album
from lineament.detect.cells import CHANNELS, COLOUR, Grid, Octaves
from lineament.detect.descent import Descent
from lineament.detect.geometry import (
    Floats,
    Integers,
    corrected,
    corrections,
    fragments,
    iou,
    nearest,
    sizes,
)
from lineament.detect.layout import all_boxes
from lineament.detect.network import BOX_UNIT, Network, matrix_shapes, softmax
from lineament.detect.templates import Steps, Template, scan, shortlist

HIDDEN_LAYERS = ((3, 2, 48), (3, 1, 48), (3, 2, 64), (0, 1, 96))
WINDOW_CELLS = 150
BATCH, OBJECTS_A_BATCH = 64, 20
STEPS_AN_IMAGE, STEPS_AN_OBJECT, STEP_LIMITS = 20, 2, (40, 4000)
OBJECT_IOU = 0.4, 0.7
"""Over this range of IoU, a window's target rises from background to object."""
CANDIDATES_AN_IMAGE = 100
TURN = 0.1
"""The spread of the windows' random rotation, in radians."""
SMOOTHING = 0.1
"""This share of an object's target goes to all classes alike, which curbs overconfidence."""
_FRAGMENTS = 8
_STEPS_A_DRAW = 16
_VISITS = 3
"""How often each shelf of images comes round, when they do not all fit in memory."""

_ROW = np.dtype(
    [("page", "i8"), ("box", "f4", 4), ("object", "f4", 4), ("class", "i8"), ("weight", "f8")]
)
"""A place to sample, with the nearest object, its class, and how often to draw it."""


def choose_grid(boxes: Floats, margin: int) -> Grid:
    """One window for all classes, in their median proportions. Boxes are stretched to fit it."""
    aspect = np.median(np.divide(*sizes(boxes).T)).clip(0.25, 4)
    return Grid.shaped_like(float(aspect), WINDOW_CELLS, margin, 4)


class NetworkTrainer:
    """Runs one schedule of descent, in stretches between which more pages may join."""

    def __init__(
        self, album: Album, symmetries: NDArray[np.bool_], margin: int, effort: float, seed: int
    ) -> None:
        self._album, self._symmetries, self._seed = album, symmetries, seed
        objects = sum(len(page.boxes) for page in album.pages)
        # A handful of images is soon learned by heart.
        images = max(min(len(album.pages), objects) - 4, 0)
        steps = np.clip(STEPS_AN_IMAGE * images + STEPS_AN_OBJECT * objects, *STEP_LIMITS)
        self._steps = math.ceil(effort * steps)
        self._random = np.random.default_rng(seed)
        self._grid = choose_grid(all_boxes(album.pages)[0], margin)
        self._layers = (*HIDDEN_LAYERS, (0, 1, len(symmetries) + 5))
        shapes = matrix_shapes(self._grid, self._layers)
        self._descent = Descent(shapes, self._some_cells(), self._steps, self._random)
        self._objects = self._candidates = np.zeros(0, _ROW)
        self._pages = np.zeros(0, np.intp)

    def _some_cells(self) -> NDArray[np.float32]:
        """Cells in and around a few objects."""
        pages = self._album.pages
        chosen = [index for index, page in enumerate(pages) if len(page.boxes)][:20]
        windows = [self._grid.describe(self._album.image(i), pages[i].boxes[:5]) for i in chosen]
        return np.concatenate(windows).reshape(-1, CHANNELS)

    def learn(
        self, indices: Integers, templates: list[Template], steps: Steps, until: float
    ) -> Network:
        """Take in these pages, and go on to this share of the schedule."""
        self._add(indices, templates, steps)
        self._train(until)
        mirror = bool(self._symmetries[:, 0].all())
        return Network(self._grid, self._layers, self._descent.weights, mirror)

    def _add(self, indices: Integers, templates: list[Template], steps: Steps) -> None:
        """Take in these pages' objects, and what the templates find in them."""
        usual = int(np.clip(4000 / len(self._album.pages), CANDIDATES_AN_IMAGE, 1000))

        def propose(index: int, image: Octaves) -> NDArray[np.void]:
            page = self._album.pages[index]
            found = scan(templates, image, steps, 10 * usual + 50 * len(page.boxes), floor=-1.3)
            found = shortlist(found, image, steps, usual)
            pieces = fragments(page.boxes, _FRAGMENTS, np.random.default_rng([self._seed, index]))
            rows = self._rows(index, np.concatenate([found.boxes, pieces]))
            rows["weight"] = 0.1
            rows["weight"][: len(found)] = 0.05 + 0.5 / (1 + np.exp(-4 * (found.scores + 0.5)))
            return rows[~page.is_ignored(rows["box"]) | (iou(rows["box"], rows["object"]) > 0.5)]

        proposed = self._album.map(propose, indices, "Candidates")
        self._candidates = np.concatenate([self._candidates, *proposed])
        objects = [self._rows(index, self._album.pages[index].boxes) for index in indices]
        self._objects = np.concatenate([self._objects, *objects])
        classes = self._objects["class"]
        self._objects["weight"] = np.bincount(classes)[classes] ** -0.5
        self._pages = np.concatenate([self._pages, indices])

    def _rows(self, index: int, boxes: Floats) -> NDArray[np.void]:
        page, rows = self._album.pages[index], np.zeros(len(boxes), _ROW)
        rows["page"], rows["box"], rows["object"] = index, boxes, (-1e6, -1e6, 1 - 1e6, 1 - 1e6)
        if len(page.boxes):
            own, _ = nearest(boxes, page.boxes)
            rows["object"], rows["class"] = page.boxes[own], page.classes[own]
        return rows

    def _train(self, until: float) -> None:
        count, end = len(self._album.shelves(self._pages)), round(until * self._steps)
        visits = 1 if count == 1 else math.ceil(_VISITS * (end - self._descent.step) / self._steps)
        orders = [self._random.permutation(self._pages) for _ in range(visits)]
        shelves = [shelf for order in orders for shelf in self._album.shelves(order)]
        stints = np.array_split(np.arange(self._descent.step, end), max(len(shelves), 1))
        for shelf, stint in zip(shelves, stints, strict=False):
            self._train_on(shelf, len(stint))

    def _train_on(self, shelf: Integers, steps: int) -> None:
        images = self._album.hold(shelf)
        objects = self._objects[np.isin(self._objects["page"], shelf)]
        pool = np.flatnonzero(np.isin(self._candidates["page"], shelf))
        for done in track(range(0, steps, _STEPS_A_DRAW), "Network"):
            count = min(_STEPS_A_DRAW, steps - done)
            hard = self._draw(self._candidates["weight"][pool], (count, BATCH - OBJECTS_A_BATCH))
            easy = self._draw(objects["weight"], (count, OBJECTS_A_BATCH))
            rows = np.concatenate([objects[easy], self._candidates[pool[hard]]], axis=1)
            if not rows.size:
                continue
            # A batch does not depend on the weights, so the next is made while this one is learned.
            batches = map_ahead(partial(self._batch, images, objects=easy.shape[1]), rows)
            for chosen, batch in zip(pool[hard], batches, strict=True):
                errors = self._learn(batch)[easy.shape[1] :]
                # Candidates that it gets wrong come back more often.
                weights = self._candidates["weight"]
                weights[chosen] = (weights[chosen] + 0.02 + errors.clip(0, 0.5)) / 2

    def _draw(self, weights: Floats, shape: tuple[int, int]) -> Integers:
        if not len(weights):
            return np.zeros((shape[0], 0), np.intp)
        return self._random.choice(len(weights), shape, p=weights / weights.sum())

    def _learn(self, batch: "_Batch") -> Floats:
        """One step of descent. Gives each window's error."""
        gradient, outputs = _core.detect.gradient(
            batch.windows, self._layers, self._descent.weights, batch.targets, batch.box_weights
        )
        self._descent.advance(gradient)
        return np.abs(softmax(outputs[:, :-4]) - batch.targets[:, :-4]).sum(1) / 2

    def _batch(self, images: dict[int, Octaves], rows: NDArray[np.void], objects: int) -> "_Batch":
        """Disturbed views of `rows`, the first being objects."""
        random, count = self._random, len(rows)
        spread = np.where(np.arange(count) < objects, random.uniform(0.03, 0.16, count), 0.04)
        changes = random.normal(0, spread[:, None], (count, 4))
        changes[:, 2:] = 0.7 * changes[:, 2:] + random.normal(0, spread)[:, None]
        boxes = corrected(rows["box"], changes)
        overlap = iou(boxes, rows["object"])
        allowed = np.where(
            overlap[:, None] > 0.2, self._symmetries[rows["class"]], self._symmetries.all(0)
        )
        signs = np.where(allowed & (random.random((count, 2)) < 0.5), -1, 1)
        sources = [images[page] for page in rows["page"].tolist()]
        windows = self._grid.describe(sources, boxes, signs, random.normal(0, TURN, count), rim=0)
        _disturb(windows, random)

        targets = np.zeros((count, self._layers[-1][2]), np.float32)
        presence = np.interp(overlap, OBJECT_IOU, (0, 1))
        targets[:, 0], targets[np.arange(count), rows["class"] + 1] = 1 - presence, presence
        chances = targets[:, :-4]
        chances += SMOOTHING * presence[:, None] * (1 / chances.shape[1] - chances)
        targets[:, -4:] = corrections(boxes, rows["object"]) / BOX_UNIT
        targets[:, -4:-2] *= signs
        return _Batch(windows, targets, (0.5 * (overlap > 0.35)).astype(np.float32))


class _Batch(NamedTuple):
    windows: NDArray[np.float32]
    targets: NDArray[np.float32]
    box_weights: NDArray[np.float32]


def _disturb(windows: NDArray[np.float32], random: np.random.Generator) -> None:
    """Other lighting for every window, and something in front of every third."""
    count, rows, cols, _ = windows.shape
    gains = np.exp(random.normal(0, 0.25, (count, 1)) + random.normal(0, 0.15, (count, 2)))
    tints = random.normal(0, (0.04, 0.02, 0.03), (count, 3))
    gains, tints = gains.astype(np.float32), tints.astype(np.float32)
    inside = windows[..., COLOUR.start] != 0
    for channel, gain, tint in zip(
        range(COLOUR.start, COLOUR.stop), gains.T[[0, 1, 1]], tints.T, strict=True
    ):
        windows[..., channel] = (
            windows[..., channel] * gain[:, None, None] + tint[:, None, None]
        ) * inside
    for index in range(0, count, 3):
        height, width = (random.uniform(0.2, 0.5, 2) * (rows, cols)).astype(int)
        top, left = random.integers((rows - height + 1, cols - width + 1))
        patch = np.s_[top : top + height, left : left + width]
        windows[index][patch] = windows[index - 1, ::-1][patch]
