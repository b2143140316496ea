"""Generated meshes in classes, each with its own proportions, pose and unit."""

from collections.abc import Callable, Iterator
from functools import cache
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from lineament._checks import as_integer
from lineament._meshes import Mesh, to_mesh

Random = np.random.Generator
Part = tuple[NDArray[Any], NDArray[Any]]


def make_meshes(count: int, seed: int = 0) -> tuple[list[Mesh], list[str]]:
    """`count` rigid objects (chairs, gears, mugs and so on, in turn) and their classes."""
    random, names = np.random.default_rng(seed), list(_RIGID)
    labels = [names[number % len(names)] for number in range(as_integer(count, "count"))]
    return [_assemble(list(_RIGID[label](random)), random) for label in labels], labels


def make_jointed_meshes(
    count: int, n_classes: int = 10, seed: int = 0
) -> tuple[list[Mesh], list[str]]:
    """`count` creatures and their classes. A class shares its limbs, which each bends anew."""
    random, kinds = np.random.default_rng(seed), as_integer(n_classes, "n_classes", 1)
    classes = [number % kinds for number in range(as_integer(count, "count"))]
    creatures = (_creature(np.random.default_rng([seed, kind]), random) for kind in classes)
    return [_assemble(list(parts), random) for parts in creatures], [f"kind{k}" for k in classes]


def random_rotation(random: Random) -> NDArray[np.float64]:
    """A 3×3 rotation, with every one as likely."""
    turn, triangle = np.linalg.qr(random.normal(size=(3, 3)))
    turn = turn * np.sign(np.diag(triangle))
    return turn * np.sign(np.linalg.det(turn))


def _assemble(parts: list[Part], random: Random) -> Mesh:
    firsts = np.cumsum([0] + [len(vertices) for vertices, _ in parts])
    faces = np.concatenate([part[1] + first for part, first in zip(parts, firsts, strict=False)])
    vertices = np.concatenate([vertices for vertices, _ in parts]) + random.normal(size=3)
    return to_mesh(vertices @ random_rotation(random) * 10 ** random.uniform(-1, 2), faces)


@cache
def _tube_faces(rings: int, sides: int) -> NDArray[np.int64]:
    here = np.arange((rings - 1) * sides)
    beside = here - here % sides + (here + 1) % sides
    return np.stack([here, beside, beside + sides, here, beside + sides, here + sides], 1).reshape(
        -1, 3
    )


def _lathe(radii: Any, heights: Any, sides: int = 16, outline: ArrayLike = 1) -> Part:
    """A profile swept round the z axis, with its radius times `outline` at each step."""
    turns = (np.arange(sides) + 0.5) * 2 * np.pi / sides
    rings = np.outer(radii, np.exp(1j * turns) * np.asarray(outline))
    vertices = np.stack([rings.real, rings.imag, np.outer(heights, np.ones(sides))], axis=2)
    return vertices.reshape(-1, 3), _tube_faces(len(rings), sides)


_CUBE = _lathe([0, 2**0.5, 2**0.5, 0], [-1, -1, 1, 1], 4)


def _box(centre: ArrayLike, half: ArrayLike) -> Part:
    return _CUBE[0] * np.asarray(half) + np.asarray(centre), _CUBE[1]


def _pipe(path: NDArray[Any], radii: ArrayLike, sides: int = 10) -> Part:
    """A closed tube along `path`."""
    ahead = np.gradient(path, axis=0)
    ahead /= np.linalg.norm(ahead, axis=1, keepdims=True)
    across, rings = np.array([0.31, 0.87, 0.38]), []
    turns = np.arange(sides)[:, None] * 2 * np.pi / sides
    for centre, axis, radius in zip(path, ahead, np.broadcast_to(radii, len(path)), strict=True):
        across = across - (across @ axis) * axis
        across /= np.linalg.norm(across)
        rings.append(
            centre + radius * (np.cos(turns) * across + np.sin(turns) * np.cross(axis, across))
        )
    vertices = np.concatenate([path[[0] * sides], *rings, path[[-1] * sides]])
    return vertices, _tube_faces(len(path) + 2, sides)


def _table(random: Random, widest: float = 2.0) -> Iterator[Part]:
    width, height, leg, top = random.uniform((1, 0.5, 0.05, 0.04), (widest, 0.9, 0.14, 0.12))
    yield _box((0, 0, 0), (width, 1, top))
    for x, y in (-1, -1), (-1, 1), (1, -1), (1, 1):
        yield _box((x * (width - 2 * leg), y * (1 - 2 * leg), -height), (leg, leg, height))


def _chair(random: Random) -> Iterator[Part]:
    yield from _table(random, 1.2)
    height, thickness = random.uniform((0.7, 0.05), (1.4, 0.15))
    yield _box((0, 1 - thickness, height), (1, thickness, height))


def _shelf(random: Random) -> Iterator[Part]:
    height, depth, board = random.uniform((1, 0.25, 0.02), (2, 0.5, 0.06))
    for z in np.linspace(-height, height, random.integers(3, 7)):
        yield _box((0, 0, z), (1, depth, board))
    for x in -1, 1:
        yield _box((x, 0, 0), (board, depth, height))


def _bracket(random: Random) -> Iterator[Part]:
    height, width, plate, rib = random.uniform((0.6, 0.4, 0.05, 0.2), (1.4, 1, 0.16, 0.5))
    yield _box((1, 0, plate), (1, width, plate))
    yield _box((plate, 0, height), (plate, width, height))
    yield _box((rib, random.uniform(-0.6, 0.6) * width, rib), (rib, plate, rib))


def _aeroplane(random: Random) -> Iterator[Part]:
    girth, span, chord, place, tail = random.uniform(
        (0.08, 0.7, 0.1, -0.1, 0.2), (0.16, 1.3, 0.24, 0.4, 0.4)
    )
    yield _lathe(girth * np.array([0, 0.5, 1, 1, 0]), [-1, -1, -0.3, 0.7, 1], 10)
    yield _box((0, 0, place), (span, 0.02, chord))
    yield _box((0, 0, -0.9), (tail, 0.015, 0.08))
    yield _box((0, tail / 2, -0.9), (0.015, tail / 2, 0.09))


def _gear(random: Random) -> Iterator[Part]:
    teeth = int(random.integers(7, 16))
    root, half, bore = random.uniform((0.7, 0.08, 0.12), (0.88, 0.25, 0.35))
    outline = np.tile([1, 1, root, root], teeth)
    yield _lathe([bore, 1, 1, bore, bore], half * np.array([-1, -1, 1, 1, -1]), 4 * teeth, outline)


def _bolt(random: Random) -> Iterator[Part]:
    length, shank, head = random.uniform((2.5, 0.4, 0.5), (7, 0.65, 0.9))
    yield _lathe([0, 1, 1, 0], [0, 0, head, head], 6)
    yield _lathe([0, shank, shank], [-length, -length, 0])


def _bottle(random: Random) -> Iterator[Part]:
    body, shoulder, neck, mouth = random.uniform((2, 0.4, 0.6, 0.25), (4.5, 1.6, 2, 0.45))
    yield _lathe([0, 1, 1, mouth, mouth, 0], np.cumsum([0, 0, body, shoulder, neck, 0]))


def _mug(random: Random) -> Iterator[Part]:
    height, base, wall, reach = random.uniform((1.6, 0.7, 0.06, 0.5), (2.8, 1, 0.14, 0.9))
    yield _lathe([0, base, 1, 1 - wall, base - wall, 0], [0, 0, height, height, wall, wall])
    arc = np.linspace(0, np.pi, 6)
    path = np.stack([0.85 + reach * np.sin(arc), 0 * arc, height * (0.55 + 0.3 * np.cos(arc))], 1)
    yield _pipe(path, 0.1, 6)


def _lamp(random: Random) -> Iterator[Part]:
    foot, stem, height, top, shade = random.uniform(
        (0.4, 0.04, 1.2, 0.3, 0.7), (0.9, 0.12, 3, 0.8, 1.4)
    )
    yield _lathe([0, foot, stem, stem], [0, 0, 0.2, height + shade])
    yield _lathe([1, top], [height, height + shade])


_RIGID: dict[str, Callable[[Random], Iterator[Part]]] = {
    make.__name__[1:]: make
    for make in (_chair, _gear, _mug, _aeroplane, _table, _bolt, _bracket, _lamp, _shelf, _bottle)
}


def _creature(kind: Random, pose: Random) -> Iterator[Part]:
    """A trunk with pairs of limbs: `kind` gives their sizes and `pose` their bends."""

    def limb(start: ArrayLike, heading: NDArray[Any], length: float, bend: float) -> NDArray[Any]:
        turns = np.repeat(pose.normal(0, bend, (3, 3)), 3, axis=0)
        steps = heading + np.cumsum(turns, axis=0) / 3
        steps *= length / 9 / np.linalg.norm(steps, axis=1, keepdims=True)
        return np.cumsum([np.asarray(start), *steps], axis=0)

    def vary(low: float, high: float) -> float:
        return kind.uniform(low, high) * pose.uniform(0.93, 1.07)

    spine = limb((0, 0, 0), np.array([0, 0, 1]), vary(0.8, 2.5), 0.2)
    girths = np.interp(
        np.arange(10), (0, 2, 5, 7, 9), [0.05, *(vary(0.12, 0.45) for _ in "abc"), 0.08]
    )
    yield _pipe(spine, girths, 12)
    for joint in kind.choice(np.arange(1, 9), kind.integers(1, 5), replace=False):
        length, girth, taper = vary(0.8, 2.2), vary(0.05, 0.14), vary(0.3, 1)
        for side in -1, 1:
            heading = np.array([side, 0, (joint - 4.5) / 4])
            path = limb(spine[joint], heading, length, 0.6)
            yield _pipe(path, girth * np.linspace(1, taper, 10))
