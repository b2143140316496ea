"""Road signs on clutter, with their boxes: something to detect with no download."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from PIL import Image, ImageDraw

from lineament._checks import as_integer

SIGNS = ("give way", "no entry", "priority")
_SUPERSAMPLING = 2


@dataclass(frozen=True, repr=False, eq=False)
class Scenes:
    """Parallel lists with one entry an image, ready for `Detector.fit`."""

    images: list[NDArray[np.uint8]]
    boxes: list[NDArray[np.float64]]
    labels: list[list[str]]

    def __repr__(self) -> str:
        return f"Scenes({len(self.images)} images, {sum(map(len, self.boxes))} signs)"


def make_signs(count: int = 20, seed: int = 0, size: tuple[int, int] = (320, 240)) -> Scenes:
    """`count` images of `size` (width, height), each with up to four signs among similar shapes."""
    random = np.random.default_rng(as_integer(seed, "seed"))
    width, height = (as_integer(length, "size", 96, 10_000) for length in size)
    scenes = Scenes([], [], [])
    for _ in range(as_integer(count, "count")):
        canvas = _clutter(random, width * _SUPERSAMPLING, height * _SUPERSAMPLING)
        boxes, labels = np.zeros((0, 4)), []
        for _ in range(4):
            side = random.uniform(40, 80)
            corner = random.uniform(0, (width - side, height - side))
            box = np.concatenate([corner, corner + side])
            if not ((boxes[:, :2] < box[2:]) & (boxes[:, 2:] > box[:2])).all(1).any():
                labels.append(SIGNS[random.integers(len(SIGNS))])
                boxes = np.vstack([boxes, box])
                _draw_sign(ImageDraw.Draw(canvas), labels[-1], box * _SUPERSAMPLING, random)
        pixels = np.asarray(canvas.reduce(_SUPERSAMPLING)) * random.uniform(0.6, 1)
        pixels += random.integers(0, 16, pixels.shape, np.uint8)
        scenes.images.append(pixels.clip(0, 255).astype(np.uint8))
        scenes.boxes.append(boxes)
        scenes.labels.append(labels)
    return scenes


def _clutter(random: np.random.Generator, width: int, height: int) -> Image.Image:
    wash = Image.fromarray(random.integers(60, 200, (3, 4, 3), np.uint8))
    canvas = wash.resize((width, height), Image.Resampling.BILINEAR)
    draw = ImageDraw.Draw(canvas)
    for _ in range(width * height // 8000):
        colour = tuple(random.integers(30, 230, 3).tolist())
        centre, reach = random.uniform(0, (width, height)), random.uniform(10, 80, 2)
        kind = random.integers(3)
        if kind == 0:
            draw.ellipse([*(centre - reach), *(centre + reach)], colour)
        elif kind == 1:
            draw.rectangle([*(centre - reach), *(centre + reach)], colour)
        else:
            draw.polygon((centre + random.uniform(-90, 90, (3, 2))).ravel().tolist(), colour)
    return canvas


def _draw_sign(
    draw: ImageDraw.ImageDraw, name: str, box: NDArray[np.float64], random: np.random.Generator
) -> None:
    red = tuple(random.integers((170, 10, 10), (240, 70, 70)).tolist())
    white = tuple(random.integers(215, 256, 3).tolist())
    turn = np.exp(1j * random.normal(0, 0.06))

    def polygon(corners: list[complex], colour: tuple[int, ...]) -> None:
        points = (
            complex(*(box[:2] + box[2:])) / 2 + np.array(corners) * turn * (box[2] - box[0]) / 2
        )
        draw.polygon([(point.real, point.imag) for point in points], colour)

    if name == "give way":
        polygon([-1 - 1j, 1 - 1j, 1j], red)
        polygon([-0.58 - 0.74j, 0.58 - 0.74j, 0.42j], white)
    elif name == "no entry":
        draw.ellipse(box.tolist(), red)
        polygon([-0.75 - 0.2j, 0.75 - 0.2j, 0.75 + 0.2j, -0.75 + 0.2j], white)
    else:
        polygon([-1, -1j, 1, 1j], white)
        polygon([-0.62, -0.62j, 0.62, 0.62j], (240, int(random.integers(170, 220)), 30))
