"""Files of format 1 keep opening, and keep their answers. Never write them again."""

from pathlib import Path

import numpy as np

import lineament as lm

STORED = Path(__file__).with_name("stored")


def stripes():
    y, x = np.mgrid[:16, :16]
    return [(wave // 4 % 2 * 200).astype(np.uint8) for wave in (x, y, x + y)]


def test_classifier():
    classifier = lm.load(STORED / "classifier.safetensors")
    assert classifier.predict(stripes()).tolist() == ["upright", "level", "slanted"]
    np.testing.assert_allclose(
        classifier.decision_function(stripes())[0], [-0.7661, -0.7967, 0.6911], atol=1e-3
    )


def test_linear_svm():
    svm = lm.load(STORED / "linear-svm.safetensors")
    # Trained on x = -1 and x = 1 with C = 1, where the minimum is at w = 0.8.
    np.testing.assert_allclose(svm.decision_function([[-1], [2]]), [-0.8, 1.6])
    assert svm.predict([[-1], [2]]).tolist() == ["below", "over"]
