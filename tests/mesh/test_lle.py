import numpy as np
import pytest
from sklearn.datasets import make_swiss_roll
from sklearn.manifold import LocallyLinearEmbedding
from sklearn.utils.estimator_checks import check_estimator

import lineament as lm
from lineament.mesh import LLE


def roll(count, width):
    points = make_swiss_roll(count, noise=0.05, random_state=0)[0]
    return points if width == 3 else points @ np.random.default_rng(0).normal(size=(3, width))


@pytest.mark.parametrize(
    ("count", "width", "components"), [(600, 3, 2), (400, 10, 3), (300, 2100, 3), (14, 3, 1)]
)
def test_equals_scikit_learn_up_to_sign(count, width, components):
    points, fresh = np.split(roll(count + 20, width), [count])
    theirs = LocallyLinearEmbedding(
        n_neighbors=12, n_components=components, eigen_solver="dense"
    ).fit(points)
    ours = LLE(12, components).fit(points)
    signs = np.sign(np.sum(ours.embedding_ * theirs.embedding_, axis=0))
    np.testing.assert_allclose(lm.lle(points, 12, components) * signs, theirs.embedding_, atol=1e-5)
    np.testing.assert_allclose(ours.transform(fresh) * signs, theirs.transform(fresh), atol=1e-5)
    assert ours.reconstruction_error_ == pytest.approx(theirs.reconstruction_error_, rel=1e-3)


def test_equal_eigenvalues_are_all_found():
    turns = np.arange(200) * 2 * np.pi / 200
    embedding = lm.lle(np.stack([np.cos(turns), np.sin(turns)], axis=1), 4, 2)
    np.testing.assert_allclose(np.linalg.norm(embedding, axis=1), 0.1, atol=1e-6)


@pytest.mark.parametrize("width", [3, 80])
def test_far_from_the_origin_and_repeated_rows(width):
    points = roll(200, width)
    embedding = lm.lle(np.vstack([points, np.repeat(points[:1], 30, axis=0)]) + 1e7)
    np.testing.assert_allclose(embedding[:200], lm.lle(points), atol=1e-5)
    assert (embedding[200:] == embedding[0]).all()


def test_a_disconnected_graph_is_refused_or_widened():
    points = np.vstack([roll(30, 3), roll(30, 3) + 1000])
    with pytest.raises(ValueError, match=r"disconnected.*raise n_neighbors"):
        lm.lle(points)
    assert LLE().fit(points).n_neighbors_ == 48


@pytest.mark.parametrize(
    ("points", "cause"),
    [
        (np.ones((50, 3)), "too few"),
        (roll(12, 3), "lower it"),
        ([], "empty"),
        ([[0, np.nan]], r"\[0, 1\]"),
    ],
)
def test_bad_input(points, cause):
    with pytest.raises(ValueError, match=cause):
        lm.lle(points)


@pytest.mark.filterwarnings("ignore")
def test_is_a_scikit_learn_estimator():
    check_estimator(LLE())


def test_odd_tables_are_embedded_or_refused(fuzz_rounds):
    random = np.random.default_rng(0)
    for _ in range(fuzz_rounds):
        shape = random.integers(2, 40), random.choice([1, 2, 3, 5, 70])
        points = random.integers(-1, random.integers(1, 9), shape) * 10.0 ** random.integers(
            -90, 90
        )
        model = LLE(int(random.integers(1, 14)), int(random.integers(1, 5)))
        try:
            embedding = model.fit_transform(points)
        except ValueError as error:
            assert "disconnected" in str(error) or "sample(s)" in str(error)
        else:
            assert np.isfinite(embedding).all() and np.isfinite(model.transform(points / 2)).all()
            np.testing.assert_array_equal(model.transform(points), embedding)


def test_threads_change_nothing(on_threads):
    for points in roll(700, 3), roll(300, 5000), roll(700, 9):
        np.testing.assert_array_equal(*on_threads(lambda points=points: lm.lle(points)))
