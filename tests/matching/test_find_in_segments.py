import numpy as np
import pytest

import lineament as lm
from lineament.datasets.synthetic_shapes import make_segment_scene
from lineament.matching import pose_error


@pytest.mark.parametrize(
    ("method", "lost", "noise"),
    [("edges", 0.5, 0), ("edges", 0.4, 5), ("arg", 0.3, 0), ("arg", 0.2, 3)],
)
def test_a_partly_lost_outline_is_found_among_clutter(method, lost, noise):
    for seed in range(6):
        made = make_segment_scene(20, 300, lost, noise, seed=seed)
        (match,) = lm.ShapeModel.from_segments(made.model).find_in_segments(
            made.scene, method=method
        )
        assert pose_error(match, made.transform).outline < 0.05 + 1.5 * noise
        if noise == 0:
            assert np.array_equal(match.missing, np.flatnonzero(made.partners < 0))
            assert np.array_equal(made.partners[match.pairs[:, 0]], match.pairs[:, 1])
            assert match.error < 0.3


def test_clutter_alone_holds_nothing():
    for seed in range(10):
        made = make_segment_scene(lost=1, seed=seed)
        assert lm.ShapeModel.from_segments(made.model).find_in_segments(made.scene) == []


@pytest.mark.parametrize("spans", [[(0, 0.4), (0.5, 1)], [(0.2, 0.8)], [(-0.4, 1.5)]])
def test_broken_shortened_and_overlong_segments_still_match(spans):
    for seed in range(4):
        made = make_segment_scene(20, 150, noise=0.3, seed=seed)
        starts, ends = np.hsplit(made.scene[made.partners], 2)
        pieces = [np.hstack([starts + (ends - starts) * t for t in span]) for span in spans]
        scene = np.vstack([np.delete(made.scene, made.partners, axis=0), *pieces])
        (match,) = lm.ShapeModel.from_segments(made.model).find_in_segments(scene)
        assert pose_error(match, made.transform).outline < 1
        assert len(match.missing) <= 1


def test_a_curve_matches_another_cut_of_it():
    def curve(count, start):
        turns = start + np.linspace(0, 2 * np.pi, count, endpoint=False)
        points = (100 + 25 * np.sin(3 * turns) + 15 * np.cos(2 * turns)) * np.exp(1j * turns)
        return np.column_stack([points, np.roll(points, -1)])

    scene = (curve(37, 0.3) * 1.1j + (300 + 200j)).view(float)
    scene = np.vstack([scene, make_segment_scene(n_clutter=80, lost=1).scene])
    (match,) = lm.ShapeModel.from_segments(curve(90, 0).view(float)).find_in_segments(scene)
    assert pose_error(match, [[0, -1.1, 300], [1.1, 0, 200]]).outline < 1.5


def test_an_image_model_is_found_among_an_images_segments(shapes):
    truth = shapes.pose(50, 1.1)
    (match,) = shapes.model.find_in_segments(lm.line_segments(shapes.scene(truth)))
    assert pose_error(match, truth).outline < 0.5


@pytest.mark.parametrize(("unit", "offset"), [(1e-4, 0), (1, 1e7), (1e5, -1e9)])
def test_any_unit_and_place_serves(unit, offset):
    made = make_segment_scene(12, 80, lost=0.25, seed=3)
    model = lm.ShapeModel.from_segments(made.model * unit + offset)
    (match,) = model.find_in_segments(made.scene * unit - offset)
    assert np.array_equal(match.missing, np.flatnonzero(made.partners < 0))


def test_each_tile_of_a_grid_is_found_once():
    corners = np.array([(x, y) for x in range(6) for y in range(5)]) * 50.0
    across = np.hstack([corners, corners + np.array([50, 0])])[corners[:, 0] < 250]
    down = np.hstack([corners, corners + np.array([0, 50])])[corners[:, 1] < 200]
    square = lm.ShapeModel.from_polylines([[(0, 0), (50, 0), (50, 50), (0, 50)]])
    matches = square.find_in_segments(np.vstack([across, down]))
    assert sorted(tuple(m.centre.round()) for m in matches) == [
        (25 + 50 * x, 25 + 50 * y) for x in range(5) for y in range(4)
    ]


def test_mirror_images_need_asking_for():
    made = make_segment_scene(15, 50, seed=4)
    model, mirrored = lm.ShapeModel.from_segments(made.model), made.scene * (-1, 1, -1, 1)
    assert model.find_in_segments(mirrored) == []
    (match,) = model.find_in_segments(mirrored, mirror=True)
    assert match.mirrored
    assert match.transform == pytest.approx(made.transform * [[-1], [1]], abs=1e-3)


def test_far_apart_instances_and_strays_cost_no_memory():
    made = make_segment_scene(12, 20, seed=1)
    scene = np.vstack([made.scene, made.scene + 1e9, [[-1e11, 0, 1e11, 5], [3, 3, 3, 3]]])
    assert len(lm.ShapeModel.from_segments(made.model).find_in_segments(scene)) == 2


def test_no_segments_hold_nothing(shapes):
    for method in ("edges", "arg"):
        assert shapes.model.find_in_segments([], method=method) == []


def test_brickwork_imitates_no_irregular_shape():
    made = make_segment_scene(20, 0, lost=0.3, noise=1, seed=1)
    corners = np.array([(60 * x + 30 * (y % 2), 30 * y) for x in range(25) for y in range(30)])
    bricks = [np.hstack([corners, corners + step]) for step in np.array([(60, 0), (0, 30)])]
    (match,) = lm.ShapeModel.from_segments(made.model).find_in_segments(
        np.vstack([*bricks, made.scene])
    )
    assert pose_error(match, made.transform).outline < 1
