import cv2
import numpy as np
import pytest

import lineament as lm


def distances_to_sides(points, polygon):
    contour = polygon.astype(np.float32)
    return np.abs([cv2.pointPolygonTest(contour, tuple(point), True) for point in points.tolist()])


@pytest.mark.parametrize("angle", [0, 17, 45, 133])
def test_each_side_of_a_polygon_is_one_segment_to_a_fraction_of_a_pixel(shapes, angle):
    polygon = shapes.moved(shapes.pose(angle, 1.5))
    segments = lm.line_segments(shapes.paint([polygon]))
    assert segments.shape == (len(polygon), 4)
    assert distances_to_sides((segments[:, :2] + segments[:, 2:]) / 2, polygon).max() < 0.15
    ends = segments.reshape(-1, 1, 2)
    assert np.linalg.norm(ends - polygon, axis=2).min(axis=1).max() < 4


def test_the_brighter_side_is_on_the_left():
    image = np.zeros((40, 60), np.uint8)
    image[:20] = 200
    ((x1, y1, x2, y2),) = lm.line_segments(image)
    assert (x1, x2) == (0, 59)  # heading right, the top is on the left; the borders are kept
    assert y1 == y2 == pytest.approx(19.5, abs=0.01)


def test_a_circle_is_a_ring_of_chords(shapes):
    turns = np.linspace(0, 2 * np.pi, 90, endpoint=False)
    circle = 80 * np.column_stack([np.cos(turns), np.sin(turns)]) + (160, 120)
    segments = lm.line_segments(shapes.paint([circle]))
    radii = np.hypot(*(segments.reshape(-1, 2) - (160, 120)).T)
    assert np.abs(radii - 80).max() < 1.3
    assert np.hypot(*(segments[:, 2:] - segments[:, :2]).T).sum() > 0.97 * 2 * np.pi * 80


def test_an_edge_between_colours_of_one_brightness_is_found():
    image = np.zeros((40, 40, 3), np.uint8)
    image[:, :20, 0], image[:, 20:, 1] = 196, 100
    assert len(lm.line_segments(image)) == 1


def test_noise_alone_has_no_segments():
    noise = np.random.default_rng(0).normal(128, 12, (200, 200)).clip(0, 255).astype(np.uint8)
    assert lm.line_segments(noise).shape == (0, 4)


def test_contrast_and_length_are_limits(shapes):
    faint = shapes.scene(shapes.pose(), grey=200)
    assert len(lm.line_segments(faint)) == 0
    assert len(lm.line_segments(faint, contrast=6)) >= 10
    long = lm.line_segments(shapes.template, min_length=45)
    assert 0 < len(long) < 10
    assert np.hypot(*(long[:, 2:] - long[:, :2]).T).min() >= 45


def test_every_small_size_gives_the_usual_shape():
    random = np.random.default_rng(0)
    for height in range(10):
        for width in (*range(10), 31, 33, 65):
            found = lm.line_segments(
                random.integers(0, 256, (height, width, 3), np.uint8), contrast=5, min_length=0
            )
            assert found.shape[1:] == (4,)
            assert found.dtype == np.float64
            assert np.isfinite(found).all()
