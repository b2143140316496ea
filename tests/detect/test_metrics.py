import numpy as np
import pytest
from pycocotools.coco import COCO
from pycocotools.cocoeval import COCOeval

from lineament.datasets import LabelledImages
from lineament.detect import Detections, coco_labels, coco_results, evaluate
from lineament.detect.calibration import calibrate
from lineament.detect.metrics import evaluate_on


def detections(boxes, confidence, names=None):
    names = np.array(["object"] * len(boxes) if names is None else names, str)
    boxes = np.array(boxes, np.float32).reshape(-1, 4)
    return Detections(boxes, np.array(confidence, np.float32), np.zeros(len(boxes), int), names)


@pytest.mark.parametrize(("seed", "iou"), [(0, 0.5), (1, 0.5), (2, 0.75)])
def test_average_precision_is_pycocotools(seed, iou, tmp_path, monkeypatch):
    monkeypatch.setattr("lineament.detect.metrics._PAIRS_AT_ONCE", 20**seed)
    random = np.random.default_rng(seed)

    def boxes(count):
        corners = random.uniform(0, 80, (count, 2))
        return np.hstack([corners, corners + random.uniform(15, 40, (count, 2))])

    def names(rows):
        return random.choice(["a", "b"], len(rows)).tolist()

    truth, crowds = (
        [boxes(random.integers(7)) for _ in range(12)],
        [boxes(i % 2) for i in range(12)],
    )
    data = LabelledImages(
        [tmp_path / f"{index}.png" for index in range(12)],
        truth,
        [names(rows) for rows in truth],
        crowds,
        [names(rows) for rows in crowds],
        [np.ones(len(rows), bool) for rows in crowds],
        ["a", "b"],
        "coco",
        list(range(5, 17)),
        {"a": 4, "b": 90},
        [],
    )
    found = []
    for index, rows in enumerate(truth):
        near = rows.repeat(3, 0) + random.normal(0, 2, (3 * len(rows), 4))
        guesses = np.vstack([near, boxes(250 if index == 3 else 4)])
        found.append(detections(guesses, random.random(len(guesses)).round(2), names(guesses)))

    labels = COCO()
    labels.dataset = coco_labels(data)
    labels.createIndex()
    scorer = COCOeval(
        labels, labels.loadRes(coco_results(found, data.image_ids, data.class_ids)), "bbox"
    )
    scorer.params.iouThrs = np.array([iou])
    scorer.evaluate()
    scorer.accumulate()
    ours = [curve.average_precision for curve in evaluate_on(found, data, iou, 0.5).curves.values()]
    np.testing.assert_allclose(ours, scorer.eval["precision"][0, :, :, 0, -1].mean(0), atol=1e-9)


def test_miss_rate_and_mistakes_of_a_worked_example():
    a, b, elsewhere = (0, 0, 10, 10), (20, 0, 30, 10), (50, 50, 60, 60)
    found = [detections([a, elsewhere], [0.9, 0.8]), detections([a], [0.3])] + [
        detections([], [])
    ] * 18
    result = evaluate(found, [[a, b], [a, b]] + [[]] * 18)
    # The false alarm is 0.05 an image: three of the nine points lie before it.
    assert result.curves["object"].log_average_miss_rate == pytest.approx(
        0.75 ** (3 / 9) * 0.5 ** (6 / 9)
    )
    assert (result.precision, result.recall) == (0.5, 0.25)
    assert [(m.image, m.box) for m in result.false_alarms] == [(0, elsewhere)]
    assert [(m.image, m.box) for m in result.misses] == [(0, b), (1, b), (1, a)]


def test_a_difficult_object_excuses_only_its_own_box():
    found = [detections([(0, 0, 40, 40), (5, 5, 15, 15)], [0.9, 0.8])]
    alarms = [
        len(evaluate(found, [[]], ignore=[[(0, 0, 40, 42)]], crowd=[[crowd]]).false_alarms)
        for crowd in (False, True)
    ]
    assert alarms == [1, 0]


def test_an_image_of_more_than_a_hundred_objects_can_score_fully():
    boxes = [(20 * x, 0, 20 * x + 10, 10) for x in range(150)]
    assert evaluate([detections(boxes, [0.9] * 150)], [boxes]).mean_average_precision == 1


def test_labels_count_by_their_order_and_whole_floats_are_integers():
    class Shuffled(list):
        """Indexed as a shuffled pandas column is."""

        def __getitem__(self, index):
            return super().__getitem__(-1 - index)

    box = [(0, 0, 9, 9)]
    found = (detections(box, [0.9], [name]) for name in "12")
    assert evaluate(found, [box, box], Shuffled([[1.0], np.array([2.0])])).recall == 1


def test_calibration_recovers_true_probabilities():
    random = np.random.default_rng(0)
    scores, classes = random.normal(0, 0.6, 20_000), random.integers(2, size=20_000)
    correct = random.logistic(size=20_000) < 3 * scores - 1 + classes
    evidence = np.stack([scores, scores, np.ones(20_000)], 1)
    table = calibrate("rigid", evidence, classes, correct, 2)
    np.testing.assert_allclose(table[:, :3], [[3, 0, -1], [3, 0, 0]], atol=0.12)
