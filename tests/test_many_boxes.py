"""From some thousands of boxes on, NMS works in stripes."""

import numpy as np
import pytest

import lineament as lm


def plain_greedy(boxes, scores, iou):
    """Each kept box meets those that begin near it."""
    by_left = np.argsort(boxes[:, 0])
    lefts, widest = boxes[by_left, 0], (boxes[:, 2] - boxes[:, 0]).max()
    areas, beaten, kept = (boxes[:, 2:] - boxes[:, :2]).prod(1), np.zeros(len(boxes), bool), []
    for index in np.argsort(-scores, kind="stable"):
        if not beaten[index]:
            kept.append(index)
            box = boxes[index]
            near = by_left[slice(*np.searchsorted(lefts, (box[0] - widest, box[2])))]
            sides = np.minimum(box[2:], boxes[near, 2:]) - np.maximum(box[:2], boxes[near, :2])
            shared = sides.clip(0).prod(1)
            beaten[near] |= shared > iou * (areas[index] + areas[near] - shared)
    return kept


@pytest.mark.parametrize("extent", [(2_500, 1_000), (60, 40_000)], ids=["field", "column"])
def test_stripes_keep_what_one_pass_keeps(extent, on_threads):
    random = np.random.default_rng(0)
    centres, sizes = random.integers(0, extent, (40_000, 2)), random.integers(10, 25, (40_000, 2))
    boxes = np.hstack([centres - sizes, centres + sizes]).astype(float)
    # Scores that tie, and that fall along x, so that one box's fate decides a long chain of others.
    scores = (random.random(len(boxes)) - centres[:, 0] / 100).round(1)
    iou = 0.25 + 2**-20
    flip = slice(None) if extent[0] > extent[1] else [1, 0, 3, 2]
    expected = plain_greedy(boxes[:, flip], scores, iou)
    for kept in on_threads(lambda: lm.nms(boxes, scores, iou)):
        assert kept.tolist() == expected
    turned = np.column_stack([centres, 2 * sizes[:, ::-1], np.full(len(boxes), 90)])
    for kept in on_threads(lambda: lm.nms_rotated(turned, scores, iou)):
        assert kept.tolist() == expected
