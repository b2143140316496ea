"""The paper's method, held to a slow and literal reading of its equations."""

import itertools

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import lineament as lm
from lineament.datasets.synthetic_shapes import make_segment_scene


def angle_between(u, v):
    return np.degrees(np.arccos(np.clip(u @ v / np.linalg.norm(u) / np.linalg.norm(v), -1, 1)))


def relation_by_triangle(first, second):
    (a, b), (c, d) = first.reshape(2, 2), second.reshape(2, 2)
    p, q = (a + b) / 2, (c + d) / 2
    crossing = p + (b - a) * np.linalg.solve(np.column_stack([b - a, c - d]), q - p)[0]
    at_p, at_q = angle_between(q - p, crossing - p), angle_between(p - q, crossing - q)
    between_ends = np.mean([np.linalg.norm(x - y) for x in (a, b) for y in (c, d)])
    ratio = (np.linalg.norm(b - a) + np.linalg.norm(d - c)) / between_ends
    return angle_between(p - crossing, q - crossing), min(at_p, at_q), min(at_p, 180 - at_p), ratio


def test_relations_are_the_angles_of_the_triangle():
    segments = np.random.default_rng(0).uniform(0, 100, (12, 4))
    found = lm.relations(segments)
    for i, j in itertools.permutations(range(12), 2):
        assert found[i, j] == pytest.approx(
            relation_by_triangle(segments[i], segments[j]), abs=1e-6
        )
    assert not found[range(12), range(12)].any()


# Parallel, collinear, meeting in a T, and crossing at both middles.
AWKWARD = [
    [0, 0, 10, 0],
    [3, 4, 13, 4],
    [20, 0, 26, 0],
    [5, 2, 5, 9],
    [2, -4, 8, 4],
    [14, -2, 18, 2],
]


@given(st.floats(-np.pi, np.pi), st.floats(0.01, 100), st.booleans(), st.integers(0, 63))
def test_relations_ignore_pose_mirroring_and_the_order_of_ends(angle, scale, mirror, flips):
    ends = np.array(AWKWARD, float).view(complex)
    moved = (ends.conj() if mirror else ends) * scale * np.exp(1j * angle) + (30 - 70j)
    moved = np.array([pair[:: 1 - 2 * (flips >> n & 1)] for n, pair in enumerate(moved)])
    assert lm.relations(moved.view(float)) == pytest.approx(lm.relations(AWKWARD), abs=1e-6)


def test_relations_of_nothing_and_of_points_are_finite():
    assert lm.relations([]).shape == (0, 0, 4)
    assert np.isfinite(lm.relations([[1, 1, 1, 1], [1, 1, 1, 1], [0, 0, 2, 2]])).all()


def test_an_exact_copy_scores_one():
    made = make_segment_scene(12, 40, seed=1)
    best = lm.match_candidates(made.model, made.scene)[0]
    assert np.array_equal(best.partners, made.partners)
    assert best.compatibility == pytest.approx(1, abs=1e-4)
    losses = lm.vote_losses(made.model, made.scene, best)
    assert losses.similarity == pytest.approx(1, abs=1e-4)
    assert len(losses.missing) == 0


def test_the_correspondence_is_that_of_equations_7_to_12():
    made = make_segment_scene(8, 0, lost=0.25, seed=1)
    best = lm.match_candidates(made.model, made.scene, noise=0.01)[0]
    # Each of the 6 segments finds 5 of its 7 relations, exactly and once: S = 5/7 and P = S × 5/7.
    assert best.correspondence == pytest.approx(25 / 49, rel=1e-3)
    assert best.compatibility == pytest.approx(15 / 28, rel=1e-3)


@pytest.mark.parametrize(("lost", "noise"), [(0.3, 0), (0.2, 5)])
def test_the_papers_claims_hold(lost, noise):
    for seed in range(4):
        made = make_segment_scene(20, 60, lost, noise, seed=seed)
        best = lm.match_candidates(made.model, made.scene, noise=max(noise, 1))[0]
        used = best.partners[best.partners >= 0]
        assert len(set(used)) == len(used)  # the exclusion rule
        model, scene = lm.vote_losses(made.model, made.scene, best, noise=max(noise, 1)).pairs.T
        assert (made.partners[model] == scene).sum() >= (12 if noise else 14)


def test_voting_removes_exactly_the_replaced_segments():
    model = make_segment_scene(14, 0, seed=2).model
    scene = model * 1.7
    scene[[2, 3, 9]] = np.random.default_rng(0).uniform(-200, 200, (3, 4))
    losses = lm.vote_losses(model, scene)
    assert losses.missing.tolist() == [2, 3, 9]
    assert losses.votes[[2, 3, 9]].min() > np.delete(losses.votes, [2, 3, 9]).max()
    assert losses.similarity == pytest.approx(11 / 14, abs=1e-4)


def test_an_empty_scene_has_no_candidates():
    assert lm.match_candidates(AWKWARD, []) == []


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: lm.relations([[0, 0, 1]]), "shape"),
        (lambda: lm.relations([[0, 0, np.nan, 1]]), r"segments\[0, 2\]"),
        (lambda: lm.relations(np.ones((9000, 4))), "limit"),
        (lambda: lm.match_candidates(AWKWARD[:2], AWKWARD), "from 3"),
        (lambda: lm.match_candidates([*AWKWARD, [1, 1, 1, 1]], AWKWARD), "no length"),
        (lambda: lm.match_candidates(AWKWARD, AWKWARD, noise=0), "noise"),
        (lambda: lm.vote_losses(AWKWARD, AWKWARD, [0, 1, 2, 3, 4, 6]), "one partner"),
        (lambda: lm.vote_losses(AWKWARD, AWKWARD[:4]), "one partner"),
    ],
)
def test_bad_input_is_refused(call, message):
    with pytest.raises(ValueError, match=message):
        call()
