"""Generated scenes for shape matching, with the true poses."""

from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import NDArray

from lineament._checks import as_integer, as_real

if TYPE_CHECKING:
    from PIL import Image

_OVERSAMPLING = 3


@dataclass(frozen=True, eq=False)
class SegmentScene:
    """An outline, and a noisy part of it among clutter."""

    model: NDArray[np.float64]
    """(n, 4)"""
    scene: NDArray[np.float64]
    """(m, 4), in random order and directions."""
    transform: NDArray[np.float64]
    """2×3, from the model to the scene."""
    partners: NDArray[np.int64]
    """For each model segment its index in the scene, or -1 if it is lost."""


@dataclass(frozen=True, eq=False)
class ShapeScenes:
    """A picture of a part, and cluttered scenes that hold it."""

    template: NDArray[np.uint8]
    images: list[NDArray[np.uint8]]
    transforms: list[NDArray[np.float64]]
    """For each image (k, 2, 3), from the template's pixels to each instance."""


def make_segment_scene(
    n_segments: int = 20,
    n_clutter: int = 300,
    lost: float = 0.0,
    noise: float = 0.0,
    *,
    size: tuple[int, int] = (640, 480),
    seed: int = 0,
) -> SegmentScene:
    """A random outline 300 across at any angle and a scale of 0.8 to 1.25, among clutter.

    Args:
        lost: The share of the outline's segments that is left out, in one stretch for even seeds
            and scattered for odd ones.
        noise: The standard deviation of each coordinate of the remaining end points.
        size: The width and height of the scene. Clutter is as long as the outline's segments are.
    """
    random = np.random.default_rng(seed)
    count = as_integer(n_segments, "n_segments", 3)
    corners = _outline(random, count)
    corners *= 300 / np.abs(corners[:, None] - corners).max()
    sides = np.column_stack([corners, np.roll(corners, -1)])
    linear = _turn_and_scale(random)
    centre = complex(*(np.array(size) / 2 + random.uniform(-0.5, 0.5, 2) * np.subtract(size, 380)))

    order = random.permutation(count) if seed % 2 else np.roll(range(count), random.integers(count))
    kept = order[round(as_real(lost, "lost", 0, 1) * count) :]
    found = (sides[kept] * linear + centre).view(float)
    found += random.normal(0, as_real(noise, "noise", 0), found.shape)

    middles = (random.random((as_integer(n_clutter, "n_clutter"), 2)) * size).view(complex)
    halves = random.choice(np.abs(np.diff(sides)[:, 0]), middles.shape) / 2
    halves = halves * _turn_and_scale(random, middles.shape)
    scene = np.vstack([found, np.hstack([middles - halves, middles + halves]).view(float)])
    flipped = random.random(len(scene)) < 0.5
    scene[flipped] = np.roll(scene[flipped], 2, axis=1)
    shuffle = random.permutation(len(scene))
    partners = np.full(count, -1)
    partners[kept] = np.argsort(shuffle)[: len(kept)]
    return SegmentScene(sides.view(float), scene[shuffle], _matrix(linear, centre), partners)


def make_shape_scenes(
    n_images: int = 4, n_instances: int = 3, hidden: float = 0.35, *, seed: int = 0
) -> ShapeScenes:
    """A random plate with a hole, and 640×480 grey scenes of it among other shapes.

    Args:
        n_instances: How many are in each scene, from 0 to 6.
        hidden: About how much of each instance's outline another object covers.
    """
    from PIL import Image

    random = np.random.default_rng(seed)
    as_integer(n_instances, "n_instances", 0, 6)
    outline = 70 * _outline(random, 13)
    hole = 8 + 14 * np.exp(2j * np.pi * np.arange(40) / 40)
    sheet = Image.new("L", (160 * _OVERSAMPLING,) * 2, 215)
    _fill(sheet, [outline + (80 + 80j), hole + (80 + 80j)], 60)
    template = _photograph(sheet, random)

    images, transforms = [], []
    for _ in range(as_integer(n_images, "n_images")):
        sheet = Image.new("L", (640 * _OVERSAMPLING, 480 * _OVERSAMPLING), 170)
        for _ in range(70):
            other = random.uniform(15, 70) * _outline(random, int(random.integers(3, 9)))
            _fill(
                sheet, [other + complex(*random.random(2) * (640, 480))], random.integers(110, 235)
            )
        poses = []
        for place in random.permutation(6)[:n_instances]:
            linear = complex(_turn_and_scale(random))
            centre = complex(110 + 210 * (place % 3), 125 + 230 * (place // 3))
            centre += complex(*random.uniform(-15, 15, 2))
            _fill(
                sheet, [outline * linear + centre, hole * linear + centre], random.integers(25, 80)
            )
            if as_real(hidden, "hidden", 0, 1):
                # A plate that covers everything beyond a chord of the instance.
                towards = np.exp(2j * np.pi * random.random())
                rim = np.linspace(outline, np.roll(outline, -1), 8) * linear / towards
                chord = np.quantile(rim.real, 1 - hidden)
                cover = np.array([chord - 92j, 92 - 80j, 96 + 70j, chord + 92j])
                _fill(sheet, [cover * towards + centre], random.integers(120, 240))
            poses.append(_matrix(linear, centre - linear * (80 + 80j)))
        images.append(_photograph(sheet, random))
        transforms.append(np.reshape(poses, (-1, 2, 3)))
    return ShapeScenes(template, images, transforms)


def _outline(random: np.random.Generator, count: int) -> NDArray[np.complex128]:
    """The corners of a random polygon round zero, within the unit circle."""
    turns = (np.arange(count) + random.uniform(-0.35, 0.35, count)) / count + random.random()
    return random.uniform(0.5, 1, count) * np.exp(2j * np.pi * turns)


def _turn_and_scale(
    random: np.random.Generator, shape: tuple[int, ...] = ()
) -> NDArray[np.complex128]:
    return 1.25 ** random.uniform(-1, 1, shape) * np.exp(2j * np.pi * random.random(shape))


def _matrix(linear: "complex | NDArray[np.complex128]", shift: complex) -> NDArray[np.float64]:
    return np.array(
        [[linear.real, -linear.imag, shift.real], [linear.imag, linear.real, shift.imag]]
    )


def _fill(
    sheet: "Image.Image", rings: list[NDArray[np.complex128]], grey: int | np.integer
) -> None:
    """Paint the first ring, less the others, on an oversampled sheet."""
    from PIL import Image, ImageDraw

    points = [((ring + (0.5 + 0.5j)) * _OVERSAMPLING).view(float).reshape(-1, 2) for ring in rings]
    corner = np.floor(points[0].min(axis=0)).astype(int)
    stencil = Image.new("1", tuple((points[0].max(axis=0) - corner + 2).astype(int).tolist()))
    for index, ring in enumerate(points):
        ImageDraw.Draw(stencil).polygon((ring - corner).ravel().tolist(), int(index == 0))
    sheet.paste(int(grey), tuple(corner.tolist()), stencil)


def _photograph(sheet: "Image.Image", random: np.random.Generator) -> NDArray[np.uint8]:
    pixels = np.asarray(sheet.reduce(_OVERSAMPLING), np.float32)
    return (pixels + 3 * random.standard_normal(pixels.shape)).clip(0, 255).round().astype(np.uint8)
