"""Latent SVM training of deformable parts.

Each round fixes the parts' places, and each object's window and direction, at their best under the
present weights; adds the negatives that then score highest; and fits a linear SVM to both.
"""

import math
from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from lineament.detect.album import Album
from lineament.detect.cells import CHANNELS, ORIENTATIONS, Octaves, mirrored
from lineament.detect.examples import Examples
from lineament.detect.geometry import Floats, Integers, corrected
from lineament.detect.layout import Component, belongs
from lineament.detect.parts import PART_COUNT, SCALES, PartsModel, Placed, Star, part_side
from lineament.detect.rigid import is_background
from lineament.detect.templates import Steps, Template, scan, shortlist

COST = 0.001
ROUNDS = 4
_FIRST_COSTS = (0, 0.02, 0, 0.02)
_LEAST_STIFFNESS = 0.005
_MOVE_SCALE = 0.15
"""Moves enter the SVM this much smaller, which sets how strongly their costs are regularised."""
_EXAMPLE_BYTES = 500_000_000
_CANDIDATES_AN_IMAGE = 40
_FEWEST_POSITIVES = 50


class PartsTrainer:
    """Learns a star for each template from some pages, and can go on with more."""

    def __init__(
        self, album: Album, components: list[Component], mirror: NDArray[np.bool_], seed: int
    ) -> None:
        self._album, self._components, self._mirror, self._seed = album, components, mirror, seed
        self._stars: dict[Component, Star] = {}
        self._examples: dict[Component, Examples] = {}
        self._background: dict[int, dict[Component, Floats]] = {}
        counts = sum(belongs(components, page).sum(1) for page in album.pages)
        self._objects = dict(zip(components, np.maximum(counts, 1).tolist(), strict=True))

    def learn(
        self, indices: Integers, templates: list[Template], steps: Steps, _: float
    ) -> PartsModel:
        """Take in these pages, and go through the rounds."""
        rounds = 1 if self._stars else ROUNDS
        for template in templates:
            if template.component not in self._stars:
                self._start(template)
        self._propose(indices, templates, steps)
        for number in range(rounds):
            # A large set is mined a piece at a time, so each round sees new background.
            mined = indices[number::rounds] if len(indices) > 20 * rounds else indices
            self._relabel(number)
            self._mine(mined)
            for component, star in self._stars.items():
                self._stars[component] = _with_weights(star, *self._examples[component].fit(COST))
        return PartsModel([self._stars[template.component] for template in templates])

    def _start(self, template: Template) -> None:
        component = template.component
        star = _first_star(template, bool(self._mirror[component.class_index]))
        length = star.root.size + star.filters.size + star.costs.size
        capacity = _EXAMPLE_BYTES / len(self._components) / (4 * length)
        self._stars[component] = star
        self._examples[component] = Examples(length, max(int(capacity), 400))

    def _propose(self, indices: Integers, templates: list[Template], steps: Steps) -> None:
        usual = max(_CANDIDATES_AN_IMAGE, 800 // len(self._album.pages))

        def background(index: int, image: Octaves) -> dict[Component, Floats]:
            page, windows = self._album.pages[index], {}
            found = scan(templates, image, steps, 10 * usual + 50 * len(page.boxes), floor=-1.3)
            found = shortlist(found, image, steps, usual)
            for number, component in enumerate(template.component for template in templates):
                own = component.grid.fitted(found.boxes[found.templates == number])
                windows[component] = own[is_background(page, component, own)][:usual]
            return windows

        proposed = self._album.map(background, indices, "Candidates")
        self._background |= dict(zip(indices.tolist(), proposed, strict=True))

    def _relabel(self, number: int) -> None:
        """Replace the positives with each object's best window, direction and places of parts."""

        def best(index: int, image: Octaves) -> dict[Component, Floats]:
            page, rows = self._album.pages[index], {}
            random = np.random.default_rng([self._seed, number, index])
            members = belongs(self._components, page)
            for component, own in zip(self._components, members, strict=True):
                examples = self._examples.get(component)
                if own.any() and examples is not None and examples.wants_positives:
                    rows[component] = self._positives(component, image, page.boxes[own], random)
            return rows

        for examples in self._examples.values():
            examples.drop_positives()
        for rows in self._album.map(best, self._background, "Placing parts"):
            for component, positives in rows.items():
                self._examples[component].add(positives, positive=True)

    def _positives(
        self, component: Component, image: Octaves, boxes: Floats, random: np.random.Generator
    ) -> Floats:
        """Each object at its best scale, with slightly moved copies when objects are few."""
        star, copies = self._stars[component], -(-_FEWEST_POSITIVES // self._objects[component])
        windows = component.grid.fitted(boxes[:100]).repeat(copies, 0)
        shakes = random.normal(0, 0.03 * (copies > 1), (len(windows), 3))
        windows = corrected(windows, shakes[:, [0, 1, 2, 2]])
        placed = star.place(image, corrected(windows[:, None], SCALES).reshape(-1, 4))
        best_scales = placed.scores.reshape(len(windows), -1).argmax(1)
        return _features(star, placed, len(SCALES) * np.arange(len(windows)) + best_scales)

    def _mine(self, indices: Integers) -> None:
        quotas = {c: math.ceil(e.room / len(indices)) for c, e in self._examples.items()}

        def hardest(index: int, image: Octaves) -> dict[Component, Floats]:
            rows = {}
            for component, windows in self._background[index].items():
                placed = self._stars[component].place(image, windows)
                order = np.argsort(-placed.scores, kind="stable")[: quotas[component]]
                rows[component] = _features(
                    self._stars[component], placed, order[placed.scores[order] > -1.1]
                )
            return rows

        for rows in self._album.map(hardest, indices, "Hard negatives"):
            for component, negatives in rows.items():
                self._examples[component].add(negatives, positive=False)


def _first_star(template: Template, mirror: bool) -> Star:
    """Parts start as copies of the root's strongest regions, at twice the resolution."""
    root, side = template.filters[0], part_side(template.component.grid)
    doubled = root.repeat(2, 0).repeat(2, 1)
    energy = np.square(doubled[..., ORIENTATIONS].clip(0)).sum(2)
    anchors = []
    for _ in range(PART_COUNT):
        totals = np.lib.stride_tricks.sliding_window_view(energy, (side, side)).sum((2, 3))
        y, x = np.unravel_index(totals.argmax(), totals.shape)
        energy[y : y + side, x : x + side] *= 0.1
        anchors.append((y, x))
    filters = np.stack([doubled[y : y + side, x : x + side] for y, x in anchors]) / 4
    costs = np.tile(np.array(_FIRST_COSTS, np.float32), (PART_COUNT, 1))
    grid, bias = template.component.grid, float(template.biases[0])
    return Star(grid, mirror, root, filters, np.array(anchors, np.int32), costs, bias + 1)


def _features(star: Star, placed: Placed, chosen: Integers) -> Floats:
    """Rows whose product with a star's weights is its score, for the parts as they were placed."""
    flipped, span = placed.mirrored[chosen], np.arange(star.filters.shape[1])
    rows = placed.corners[chosen, :, 0, None, None] + span[:, None]
    cols = placed.corners[chosen, :, 1, None, None] + span
    cols[flipped] = placed.fine.shape[2] - 1 - cols[flipped][..., ::-1]
    root, parts = placed.coarse[chosen], placed.fine[chosen[:, None, None, None], rows, cols]
    root[flipped], parts[flipped] = mirrored(root[flipped]), mirrored(parts[flipped])
    moves = -_MOVE_SCALE * placed.moves[chosen].repeat(2, 2) ** np.array([1, 2, 1, 2])
    pieces = root, parts, moves.astype(np.float32)
    return np.concatenate([x.reshape(len(chosen), math.prod(x.shape[1:])) for x in pieces], 1)


def _with_weights(star: Star, weights: NDArray[np.float32], bias: float) -> Star:
    root, filters, costs = np.split(weights, np.cumsum([star.root.size, star.filters.size]))
    costs = costs.reshape(PART_COUNT, 4) * np.float32(_MOVE_SCALE)
    costs[:, 1::2] = costs[:, 1::2].clip(_LEAST_STIFFNESS)
    filters = filters.reshape(PART_COUNT, -1, star.filters.shape[2], CHANNELS)
    return replace(
        star, root=root.reshape(star.root.shape), filters=filters, costs=costs, bias=bias
    )
