import numpy as np
import pytest
from scipy.spatial.distance import cdist
from scipy.spatial.transform import Rotation

import lineament as lm

METHODS = ["point-to-plane", "point-to-point"]


def pose(degrees=(5, -7, 4), shift=(0.05, -0.03, 0.04), scale=1):
    matrix = np.eye(4)
    matrix[:3, :3] = scale * Rotation.from_rotvec(degrees, degrees=True).as_matrix()
    matrix[:3, 3] = shift
    return matrix


def moved(points, matrix):
    return points @ matrix[:3, :3].T + matrix[:3, 3]


def hills(count, seed=0, left=-1, right=1):
    x, y = np.random.default_rng(seed).uniform((left, -1), (right, 1), (count, 2)).T
    return np.stack([x, y, 0.3 * np.sin(3 * x) * np.cos(4 * y) + 0.2 * x * y], axis=1)


@pytest.mark.parametrize("method", METHODS)
@pytest.mark.parametrize("robust", [True, False])
@pytest.mark.parametrize("points", [hills(1000), np.random.default_rng(0).normal(size=(643, 3))])
@pytest.mark.kernel
def test_recovers_a_known_pose(points, method, robust):
    found = lm.icp(points, moved(points, pose())[::-1], method=method, robust=robust)
    np.testing.assert_allclose(found.T_target_source, pose(), atol=1e-7)
    assert found.converged and not found.degenerate and found.iterations < 50
    assert found.rmse < 1e-7 and found.overlap == 1


def test_partial_overlap_and_outliers_need_no_settings():
    strays = np.random.default_rng(3).uniform(-2, 2, (600, 3))
    source, target = np.vstack([hills(3000, 1, -1, 0.5), strays]), hills(3000, 2, -0.4, 1)
    found = lm.icp(source, moved(target, pose()))
    np.testing.assert_allclose(found.T_target_source, pose(), atol=3e-3)
    assert found.converged and 0.45 < found.overlap < 0.75
    plain = lm.icp(source, moved(target, pose()), robust=False)
    assert np.abs(plain.T_target_source - pose()).max() > 0.05


@pytest.mark.parametrize("method", METHODS)
def test_scale_and_a_rounded_initial_pose(method):
    truth, start = pose((100, 20, 0), scale=25.4), pose((104, 18, 3), scale=23).round(2)
    found = lm.icp(hills(800), moved(hills(800), truth), initial=start, scale=True, method=method)
    np.testing.assert_allclose(found.T_target_source, truth, atol=1e-6)
    assert found.scale == pytest.approx(25.4)


def test_a_rounded_rigid_start_stays_rigid():
    assert lm.icp(hills(99), hills(99), initial=pose().round(3)).scale == pytest.approx(
        1, abs=1e-12
    )


@pytest.mark.parametrize(("unit", "offset"), [(1, 1e7), (1e-9, 0), (1e9, 0)])
def test_any_place_and_unit(unit, offset):
    source, target = hills(500) * unit + offset, moved(hills(500), pose()) * unit + offset
    assert np.abs(lm.icp(source, target).apply(source) - target).max() < 1e-7 * unit


@pytest.mark.parametrize("method", METHODS)
@pytest.mark.parametrize("kept", [(1, 1, 0), (1, 0, 0), (0, 0, 0)])
def test_flat_clouds_give_a_rotation_and_say_so(kept, method):
    source = hills(200) * kept
    found = lm.icp(source, moved(source, pose((1, -2, 1), (0.01, 0, 0.02))), method=method)
    turn = found.T_target_source[:3, :3]
    np.testing.assert_allclose(turn @ turn.T, np.eye(3), atol=1e-12)
    assert np.linalg.det(turn) > 0 and found.degenerate and found.rmse < 0.01


def test_a_cylinder_is_degenerate_with_fitted_or_given_normals():
    turns, heights = np.random.default_rng(0).uniform(0, 2 * np.pi, (2, 6000))
    tube = np.stack([np.cos(turns), np.sin(turns), heights], axis=1)
    assert lm.icp(tube[:500], tube).degenerate
    assert lm.icp(tube[:500], tube, target_normals=tube * (3, 3, 0)).degenerate


def test_the_report_describes_the_pose_that_is_returned():
    source, target = hills(300), moved(hills(400, 1), pose())
    found = lm.icp(source, target, 2, robust=False)
    assert (found.iterations, found.converged) == (2, False)
    assert found.rmse == pytest.approx(
        np.mean(cdist(found.apply(source), target).min(1) ** 2) ** 0.5
    )


def test_odd_clouds_never_break_it(fuzz_rounds):
    random = np.random.default_rng(0)
    for _ in range(fuzz_rounds):
        source, target = (
            random.integers(-2, 3, (random.integers(1, 30), 3)) * 10.0 ** random.integers(-30, 30)
            for _ in "st"
        )
        options = {"scale": random.random() < 0.5, "robust": random.random() < 0.5}
        found = lm.icp(source, target, 20, method=METHODS[random.integers(2)], **options)
        assert np.isfinite(found.T_target_source).all() and np.isfinite(found.rmse)


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"source": np.zeros((0, 3))}, "source is empty"),
        ({"target": [[0, 0, np.nan]]}, r"target\[0, 2\]"),
        ({"initial": pose().T}, "last row"),
        ({"target_normals": np.ones((2, 3))}, "target_normals"),
        ({"method": "plane"}, "point-to-plane"),
    ],
)
def test_bad_input(options, cause):
    with pytest.raises(ValueError, match=cause):
        lm.icp(**({"source": hills(9), "target": hills(9)} | options))


def test_a_target_far_away_is_reached():
    truth = pose(shift=(30, 0, -8))
    found = lm.icp(hills(500), moved(hills(500), truth))
    np.testing.assert_allclose(found.T_target_source, truth, atol=1e-7)


def test_threads_change_nothing(on_threads):
    source, target = hills(9000), moved(hills(9000, 1), pose())
    np.testing.assert_array_equal(*on_threads(lambda: lm.icp(source, target).T_target_source))
