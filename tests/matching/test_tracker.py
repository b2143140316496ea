import numpy as np

from lineament.matching import Tracker, pose_error


def test_it_follows_beyond_its_first_ranges_and_recovers_elsewhere(shapes):
    tracker = Tracker(shapes.model, angle=(-10, 10))
    for step in range(10):
        truth = shapes.pose(8 * step, 0.95**step, (80 + 14 * step, 110))
        assert pose_error(tracker.update(shapes.scene(truth)), truth).outline < 0.3
    assert tracker.update(shapes.scene()) is None
    truth = shapes.pose(-120, 0.65, (60, 180))
    assert pose_error(tracker.update(shapes.scene(truth)), truth).outline < 0.3


def test_it_keeps_to_its_own_instance_when_a_better_one_is_in_view(shapes):
    tracker = Tracker(shapes.model, start=(240, 150))
    for step in range(5):
        truth = shapes.pose(0, 0.8, (240, 150 + 5 * step))
        frame = shapes.scene(shapes.pose(0, 0.8, (70, 60)), truth)
        frame[:, 300 - 10 * step :] = 120
        assert pose_error(tracker.update(frame), truth).outline < 0.5


def test_it_does_not_stay_on_what_slid_over_the_shape(shapes):
    tracker = Tracker(shapes.model)
    cover = (
        np.random.default_rng(0).integers(0, 256, (15, 20), np.uint8).repeat(16, 0).repeat(16, 1)
    )
    frame = shapes.scene(shapes.pose())
    for edge in range(80, 250, 10):
        frame[:, :edge] = cover[:, :edge]
        tracker.update(frame)
    assert [tracker.update(frame) for _ in range(12)][-1] is None
