from itertools import product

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


def test_signature_is_the_fourier_magnitude_of_the_points():
    points = np.random.default_rng(0).exponential((1, 2, 0.5), (300, 3))
    signature = lm.fft_signature(points)
    waves = signature[:, :3] * 2 * np.pi / (10 * points.var(axis=0).sum() ** 0.5)
    flips = np.array([(1, 1, 1), (-1, 1, 1), (1, -1, 1), (1, 1, -1)])
    powers = [np.abs(np.exp(1j * points @ (waves * flip).T).mean(axis=0)) ** 2 for flip in flips]
    # Sharing a point between cells dims the higher frequencies.
    dimming = np.prod(np.sinc(signature[:, :3] / 32) ** 2, axis=1)
    np.testing.assert_allclose(signature[:, 3], dimming * np.mean(powers, axis=0) ** 0.5, atol=0.02)


@pytest.mark.parametrize("signs", list(product((1, -1), repeat=3)))
def test_signature_is_free_of_signs_order_place_and_size_but_not_of_shape(signs):
    random = np.random.default_rng(0)
    points = random.exponential(size=(300, 3)) @ random_rotation(random)
    signature = lm.fft_signature(points)
    moved = random.permutation(points) * signs * 7 + 100
    np.testing.assert_allclose(lm.fft_signature(moved), signature, atol=1e-10)
    assert lm.modified_hausdorff(signature, lm.fft_signature(points * (3, 1, 1))) > 0.03


@pytest.mark.parametrize(
    "form",
    [
        np.ndarray.tolist,
        np.asfortranarray,
        lambda points: points.astype(np.uint16),
        lambda points: points.astype(">f4"),
        lambda points: points.repeat(2, axis=1)[:, ::2],
        lambda points: points[::-1].copy()[::-1],
        lambda points: np.frombuffer(b"?" + points.tobytes(), offset=1).reshape(points.shape),
    ],
)
def test_every_form_of_points_gives_the_same_answers(form):
    def answers(a, b):
        found = lm.icp(a, b).T_target_source, lm.lle(a), lm.fft_signature(a)
        return lm.modified_hausdorff(a, b), *(array.tolist() for array in found)

    a, b = np.random.default_rng(0).integers(0, 999, (2, 41, 3)).astype(float)
    assert answers(form(a), form(b)) == answers(a, b)


def test_signature_of_one_point_is_flat():
    np.testing.assert_allclose(lm.fft_signature([[4, 5]])[:, 3], 1)
