"""Generated rooms and streets with their true depth: textured boxes on a floor, ray-cast."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from lineament._checks import as_integer, as_real, one_of

Floats = NDArray[np.float32]

_FARTHEST_STREET = 80.0
_SKY = np.array([170, 200, 235], np.float32)
# Brightness of a face whose normal lies along x, y and z.
_SHADES = np.array([0.72, 1.0, 0.88], np.float32)


@dataclass(frozen=True)
class _Box:
    """In metres from the point on the floor below the camera: x right, y down, z ahead."""

    low: tuple[float, float, float]
    high: tuple[float, float, float]
    colour: Floats
    tile: float
    """The side of a square of its texture."""


def make_depth_pairs(
    count: int,
    scene: str = "room",
    size: tuple[int, int] | None = None,
    measured: float = 1.0,
    seed: int = 0,
) -> tuple[list[NDArray[np.uint8]], list[Floats]]:
    """Images and their depth maps in metres, in which 0 is "not measured".

    Args:
        count: How many pairs.
        scene: "room", or "street", whose maps hold nothing for the sky or beyond 80 m.
        size: Width and height. The default is 160×120 for rooms and 320×96 for streets.
        measured: The share of pixels that keep their depth, as under a LiDAR.
        seed: The same seed gives the same pairs.
    """
    indoors = one_of(scene, "scene", ("room", "street")) == "room"
    usual = (160, 120) if indoors else (320, 96)
    width, height = (as_integer(side, "each side", 1, 8192) for side in size or usual)
    measured = as_real(measured, "measured", 0, 1)
    random = np.random.default_rng(as_integer(seed, "seed"))
    images, depths = [], []
    for _ in range(as_integer(count, "count")):
        boxes = _room(random) if indoors else _street(random)
        colours, depth = _cast(boxes, _rays(width, height, indoors, random), random)
        if not indoors:
            colours += (_SKY - colours) * (1 - np.exp(-depth / 250))[:, :, None]
            depth[depth > _FARTHEST_STREET] = 0
        colours *= random.uniform(0.75, 1.1)
        colours += 2 * random.standard_normal((height, width, 1), np.float32)
        images.append(colours.clip(0, 255).astype(np.uint8))
        depths.append(depth * (random.random(depth.shape, np.float32) < measured))
    return images, depths


def _paint(random: np.random.Generator, low: float, high: float, tint: float) -> Floats:
    return (random.uniform(low, high) + random.uniform(-tint, tint, 3)).astype(np.float32)


def _room(random: np.random.Generator) -> list[_Box]:
    left, right, back = -random.uniform(1, 3), random.uniform(1, 3), random.uniform(3, 9)
    wall = _paint(random, 170, 215, 20)
    boxes = [
        _Box(
            (-20, 0, -1),
            (20, 1, 20),
            _paint(random, 100, 140, 10) + np.array([25, 0, -25], np.float32),
            0.3,
        ),
        _Box((-20, -4, -1), (20, -2.7, 20), _paint(random, 215, 235, 4), 0.6),
        _Box((-20, -4, -1), (left, 1, 20), wall, 0.2),
        _Box((right, -4, -1), (20, 1, 20), wall, 0.2),
        _Box((-20, -4, back), (20, 1, 20), wall, 0.2),
    ]
    for _ in range(random.integers(1, 5)):
        x, z = random.uniform(left, right - 0.5), random.uniform(1.8, back - 0.5)
        wide, tall, deep = random.uniform(0.5, 1.3, 3)
        boxes.append(_Box((x, -tall, z), (x + wide, 0, z + deep), _paint(random, 80, 150, 60), 0.1))
    return boxes


def _street(random: np.random.Generator) -> list[_Box]:
    boxes = [_Box((-500, 0, -1), (500, 1, 500), _paint(random, 85, 110, 4), 0.4)]
    for side in (-1, 1):
        for z in (4.0, 24.0, 44.0, 64.0):
            near, far = sorted(side * (random.uniform(7, 16) + np.array([0, 15])))
            low, high = (near, -random.uniform(4, 14), z), (far, 0, z + random.uniform(10, 20))
            boxes.append(_Box(low, high, _paint(random, 130, 190, 25), 0.8))
    for _ in range(random.integers(1, 6)):
        x, z = random.uniform(-7, 5), random.uniform(6, 45)
        boxes.append(_Box((x, -1.6, z), (x + 1.8, 0, z + 4), _paint(random, 70, 150, 70), 0.25))
    return boxes


def _rays(width: int, height: int, indoors: bool, random: np.random.Generator) -> Floats:
    """(3, height, width): the ray through each pixel, one metre long on the camera's axis."""
    focal = width * (0.8 if indoors else 0.58)
    x, y = np.meshgrid(np.arange(width) - (width - 1) / 2, np.arange(height) - (height - 1) / 2)
    pitch, yaw = (
        random.uniform((0.05, -0.3), (0.25, 0.3)) if indoors else random.normal(0, (0.01, 0.06))
    )
    y, z = y * np.cos(pitch) + focal * np.sin(pitch), focal * np.cos(pitch) - y * np.sin(pitch)
    x, z = x * np.cos(yaw) + z * np.sin(yaw), z * np.cos(yaw) - x * np.sin(yaw)
    return (np.stack([x, y, z]) / focal).astype(np.float32)


def _cast(boxes: list[_Box], rays: Floats, random: np.random.Generator) -> tuple[Floats, Floats]:
    """The colour and depth of the nearest box along each ray, from a camera 1.5 m up."""
    eye = np.array([0, -1.5, 0], np.float32)
    depth, nearest = np.full(rays.shape[1:], 1e4, np.float32), np.zeros(rays.shape[1:], np.intp)
    face, pace = np.zeros_like(nearest), 1 / rays
    for index, box in enumerate(boxes):
        low, high = (
            (np.array(corner, np.float32) - eye)[:, None, None] * pace
            for corner in (box.low, box.high)
        )
        entries = np.minimum(low, high)
        entry = entries.max(0)
        hit = (entry > 0) & (entry < np.minimum(depth, np.maximum(low, high).min(0)))
        depth[hit], nearest[hit], face[hit] = entry[hit], index, entries[:, hit].argmax(0)
    tiles = np.array([box.tile for box in boxes], np.float32)[nearest]
    # A little past the surface, so that a face never lies on the border between two squares.
    squares = np.floor((rays * depth + eye[:, None, None]) / tiles + 0.013).astype(np.intp) % 16
    pattern = random.uniform(-0.2, 0.2, (16, 16, 16)).astype(np.float32)[tuple(squares)]
    # Squares that shrink towards a pixel blur away, as they do through a lens.
    pattern /= 1 + depth / (tiles * rays.shape[2] * 0.4)
    colours = np.stack([box.colour for box in boxes])[nearest]
    return colours * (_SHADES[face] * (1 + pattern))[:, :, None], depth
