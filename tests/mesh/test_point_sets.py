import numpy as np
import pytest
from scipy.spatial.distance import cdist

import lineament as lm
from lineament.datasets.synthetic_meshes import random_rotation


@pytest.mark.parametrize("width", [1, 2, 3, 8])
@pytest.mark.parametrize("counts", [(1, 1), (5, 67), (642, 641), (1203, 1501), (30, 40_001)])
@pytest.mark.kernel
def test_hausdorff_equals_brute_force(counts, width):
    random = np.random.default_rng(0)
    a, b = (random.normal(size=(count, width)).round(2) + 1e7 for count in counts)
    table = cdist(a, b)
    truth = max(table.min(axis=0).mean(), table.min(axis=1).mean())
    assert lm.modified_hausdorff(a, b[::-1]) == pytest.approx(truth, rel=1e-10)


@pytest.mark.parametrize("other", [np.zeros((0, 3)), [[1, 2]], [[1, 2, np.inf]], [[1e200, 0, 0]]])
def test_hausdorff_refuses_what_has_no_distance(other):
    with pytest.raises(ValueError, match=r"^b"):
        lm.modified_hausdorff([[0, 0, 0]], other)


def test_signature_is_the_spectrum_of_each_point_s_distances():
    points = np.random.default_rng(0).normal(size=(200, 3))
    phases = 2 * np.pi * cdist(points, points) / (8 * points.var(axis=0).sum() ** 0.5)
    truth = np.abs(np.exp(1j * phases[..., None] * np.arange(1, 9)).mean(axis=1))
    np.testing.assert_allclose(lm.fft_signature(points), truth, atol=0.02)


def test_signature_is_free_of_signs_pose_and_order_but_not_of_shape():
    random = np.random.default_rng(0)
    points, order = random.normal(size=(300, 3)), random.permutation(300)
    moved = (points * (1, -1, 1) @ random_rotation(random) * 7 + 100)[order]
    signature = lm.fft_signature(points)
    np.testing.assert_allclose(lm.fft_signature(moved), signature[order], atol=1e-10)
    assert lm.modified_hausdorff(signature, lm.fft_signature(points * (3, 1, 1))) > 0.03
    assert np.isfinite(lm.fft_signature(np.ones((4, 3)))).all()
