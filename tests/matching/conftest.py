from types import SimpleNamespace

import cv2
import numpy as np
import pytest

import lineament as lm
from lineament.datasets.synthetic_shapes import make_shape_scenes

OUTLINE = np.column_stack(
    [[20.0, 70, 85, 128, 135, 100, 110, 55, 48, 15], [25, 12, 40, 30, 75, 80, 118, 105, 70, 85]]
)


def pose(angle=0.0, scale=1.0, to=(160, 120), centre=(75, 65)):
    transform = cv2.getRotationMatrix2D(centre, angle, scale)
    transform[:, 2] += np.subtract(to, centre)
    return transform


def paint(polygons, size=(320, 240), grey=40, background=210):
    """Polygons in exact positions: each pixel's share comes from its distance to the outline."""
    image = np.full(size[::-1], float(background))
    for polygon in polygons:
        corners = np.asarray(polygon, float) @ (1, 1j)
        (x1, y1), (x2, y2) = np.clip(
            [np.min(polygon, 0) - 2, np.max(polygon, 0) + 3], 0, size
        ).astype(int)
        points = np.arange(x1, x2) + 1j * np.arange(y1, y2)[:, None]
        distance, winding = np.inf, 0
        for start, end in zip(corners, np.roll(corners, -1), strict=True):
            along = ((points - start) / (end - start)).real.clip(0, 1)
            distance = np.minimum(distance, abs(points - start - along * (end - start)))
            winding = winding + np.angle((points - end) * np.conj(points - start))
        share = (0.5 + np.where(abs(winding) > np.pi, distance, -distance)).clip(0, 1)
        image[y1:y2, x1:x2] += share * (grey - image[y1:y2, x1:x2])
    return image.round().astype(np.uint8)


def moved(transform, points=OUTLINE):
    return points @ transform[:, :2].T + transform[:, 2]


@pytest.fixture(scope="session")
def shapes():
    """An irregular plate, its picture and its model, and the means to draw it elsewhere."""
    template = paint([OUTLINE], (150, 130))
    return SimpleNamespace(
        outline=OUTLINE,
        template=template,
        model=lm.ShapeModel.from_image(template),
        pose=pose,
        paint=paint,
        moved=moved,
        scene=lambda *poses, **options: paint([moved(p) for p in poses], **options),
    )


@pytest.fixture(scope="session")
def cluttered():
    return make_shape_scenes(n_images=3, n_instances=3, hidden=0.45, seed=5)
