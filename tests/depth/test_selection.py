import itertools
import json

import numpy as np
import pytest

from lineament.datasets.synthetic_depth import make_depth_pairs
from lineament.depth import select_filters
from lineament.depth.pairs import Pairs
from lineament.depth.selection import Fitness


@pytest.fixture(scope="module")
def pairs():
    return make_depth_pairs(15, size=(48, 8))


def test_the_search_finds_the_optimum_without_trying_everything(pairs):
    subsets = [s for size in (1, 2) for s in itertools.combinations(range(17), size)]
    best = min(subsets, key=Fitness(Pairs.of(*pairs)))
    found = select_filters(*pairs, max_filters=2, generations=8)
    assert found.filters == best
    assert found.evaluations <= 100 < len(subsets)
    assert (np.diff(found.history[:, 0]) <= 0).all()


def test_only_the_filter_that_sees_depth_is_chosen():
    random = np.random.default_rng(0)
    tints = random.uniform(-40, 40, (15, 1, 1, 1))
    # Blue against green leaves luma alone, and the red that goes with it is noise.
    blue, red = np.array([0, -0.114 / 0.587, 1]), np.array([1, -0.299 / 0.587, 0])
    images = random.uniform(80, 170, (15, 8, 48, 1)) + tints * blue + tints[::-1] * red
    found = select_filters(images, np.exp(tints[..., 0] / 40), max_filters=1, generations=2)
    assert found.names == ["Cb"]


def test_a_resumed_search_ends_as_an_unbroken_one(pairs, tmp_path, monkeypatch):
    record, settings = tmp_path / "search.json", {"max_filters": 3, "population": 6}
    unbroken = select_filters(*pairs, generations=4, **settings)
    select_filters(*pairs, generations=2, resume=record, **settings)
    known = {tuple(subset) for subset, _ in json.loads(record.read_text())["errors"]}
    scored, score = [], Fitness.__call__
    monkeypatch.setattr(Fitness, "__call__", lambda self, s: scored.append(s) or score(self, s))
    resumed = select_filters(*pairs, generations=4, resume=record, **settings)
    assert resumed.filters == unbroken.filters
    assert np.array_equal(resumed.history, unbroken.history)
    assert scored
    assert known.isdisjoint(scored)

    with pytest.raises(ValueError, match="other pairs"):
        select_filters(pairs[0][1:], pairs[1][1:], resume=record)
    record.write_text("my notes")
    with pytest.raises(ValueError, match="not the record"):
        select_filters(*pairs, resume=record)
    assert record.read_text() == "my notes"
