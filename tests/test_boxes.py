import cv2
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import lineament as lm

pytestmark = pytest.mark.kernel


def overlaps(boxes):
    low = np.maximum(boxes[:, None, :2], boxes[:, :2])
    shared = (np.minimum(boxes[:, None, 2:], boxes[:, 2:]) - low).clip(0).prod(2)
    area = (boxes[:, 2:] - boxes[:, :2]).prod(1)
    return shared / np.maximum(area[:, None] + area - shared, 1e-300)


def brute_force(overlap, scores, iou):
    kept = []
    for index in np.argsort(-scores, kind="stable"):
        if not (overlap[index, kept] > iou).any():
            kept.append(index)
    return kept


@st.composite
def scenes(draw):
    random = np.random.default_rng(draw(st.integers(0, 999)))
    count = draw(st.sampled_from([0, 1, 7, 100, 161, 700]))
    corner = random.uniform(0, draw(st.sampled_from([1, 50, 600])), (count, 2))
    size = 20 * random.lognormal(0, draw(st.sampled_from([0.1, 1.5])), (count, 2))
    boxes = np.hstack([corner, corner + size]).round(draw(st.sampled_from([-1, 0, 6])))
    return boxes, random.normal(size=count).round(draw(st.sampled_from([0, 12])))


thresholds = st.sampled_from([0, 0.1, 0.3, 0.5, 0.7, 1])


@given(scenes(), thresholds)
def test_nms_agrees_with_brute_force(scene, iou):
    boxes, scores = scene
    assert lm.nms(boxes, scores, iou).tolist() == brute_force(overlaps(boxes), scores, iou)
    np.testing.assert_allclose(lm.box_iou(boxes, boxes), overlaps(boxes))


@given(scenes(), thresholds)
def test_a_box_suppresses_only_its_own_class(scene, iou):
    boxes, scores = scene
    classes = np.arange(len(boxes)) % 3 * 10**12
    expected = brute_force(overlaps(boxes) * (classes[:, None] == classes), scores, iou)
    assert lm.nms(boxes, scores, iou, class_id=classes).tolist() == expected


@given(scenes(), st.sampled_from(["gaussian", "linear"]))
def test_soft_nms_agrees_with_brute_force(scene, method):
    boxes, scores = scene[0], abs(scene[1])
    overlap, left, expected = overlaps(boxes), scores.copy(), np.zeros(len(scores))
    decay = np.exp(-(overlap**2) / 0.5) if method == "gaussian" else 1 - overlap * (overlap > 0.3)
    while left.max(initial=0) >= 0.001:
        best = left.argmax()
        expected[best], left[best] = left[best], 0
        left *= decay[best]
    kept, lowered = lm.soft_nms(boxes, scores, method=method)
    np.testing.assert_allclose(lowered, np.sort(expected[expected > 0])[::-1])
    np.testing.assert_allclose(lowered, expected[kept])


@pytest.mark.parametrize("count", [40, 200])
def test_rotated_nms_agrees_with_opencvs_polygons(count):
    random = np.random.default_rng(count)
    boxes = random.uniform([0, 0, 10, 10, -180], [150, 150, 80, 40, 180], (count, 5))
    scores = random.random(count)
    polygons = [cv2.boxPoints((box[:2], box[2:4], box[4])) for box in boxes]
    shared = np.array([[cv2.intersectConvexConvex(a, b)[0] for a in polygons] for b in polygons])
    area = boxes[:, 2] * boxes[:, 3]
    expected = brute_force(shared / (area[:, None] + area - shared), scores, 0.3)
    assert 1 < len(expected) < count
    assert lm.nms_rotated(boxes, scores, 0.3).tolist() == expected


def test_scores_that_differ_in_the_last_bit_are_ordered():
    scores = 1 + np.arange(50) * np.finfo(float).eps
    apart = np.arange(50)[:, None] * 10 + [0, 0, 5, 5]
    assert lm.nms(apart, scores).tolist() == list(range(49, -1, -1))


@pytest.mark.parametrize("box", [[5, 5, 2, 9], [0, 0, 1e200, 1e200]])
def test_overlaps_are_refused_for_what_nms_refuses(box):
    with pytest.raises(ValueError, match=r"second\[1\]"):
        lm.box_iou([[0, 0, 1, 1]], [[0, 0, 1, 1], box])


def test_any_layout_and_type_gives_the_same_answer():
    boxes = np.array([[0, 0, 10, 10], [1, 1, 11, 11], [20, 0, 30, 10], [20, 0, 30, 10]])
    for form in (boxes.tolist(), boxes.astype(np.uint8), np.asfortranarray(boxes, float)):
        assert lm.nms(form, [-3, -1, -2, -2]).tolist() == [1, 2]
    assert lm.nms([], []).dtype == np.intp


@pytest.mark.parametrize(
    ("boxes", "scores", "message"),
    [
        ([[0, 0, 1, 1], [0, np.nan, 1, 1]], [1, 2], r"boxes\[1, 1\]"),
        ([[0, 0, 1, 1]], [np.inf], r"scores\[0\]"),
        ([[5, 0, 1, 1]], [1], "x1 ≤ x2"),
        ([[0, 0, 1]], [1], r"\(n, 4\)"),
        ([[0, 0, 1, 1]], [1, 2], "scores must have shape"),
    ],
)
def test_bad_input_is_located(boxes, scores, message):
    with pytest.raises(ValueError, match=message):
        lm.nms(np.array(boxes, float), np.array(scores, float))
