import itertools

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.linear_model import LinearRegression
from sklearn.model_selection import GridSearchCV, KFold, cross_val_score
from sklearn.naive_bayes import GaussianNB
from sklearn.pipeline import make_pipeline
from sklearn.utils.estimator_checks import check_estimator

import lineament as lm
from lineament.learn.evolution import Search
from lineament.learn.genetic import GeneticSelector
from lineament.learn.irls import IRLSRegressor


def problem(features, useful):
    random = np.random.default_rng(0)
    X = random.normal(size=(90, features))
    return X, X[:, useful].sum(1) + 0.3 * random.normal(size=90)


@pytest.mark.parametrize("seed", range(3))
def test_it_finds_the_optimum_of_interacting_genes(seed):
    pairs = np.random.default_rng(seed).normal(size=(13, 13))

    def error(subset):
        return pairs[np.ix_(subset, subset)].sum()

    subsets = [s for size in range(1, 8) for s in itertools.combinations(range(13), size)]
    found = Search(13, 7, 20, 40).run(lambda s: list(map(error, s)), np.random.default_rng(0))
    assert found.best == min(subsets, key=error)
    assert found.evaluations < len(subsets) / 10


@given(st.integers(1, 12), st.integers(1, 14), st.integers(2, 8), st.integers(0, 3))
def test_the_cap_holds_and_no_subset_is_scored_twice(genes, cap, population, seed):
    seen = []

    def prefer_large(subsets):
        seen.extend(subsets)
        return [-len(subset) for subset in subsets]

    Search(genes, cap, population, 3).run(prefer_large, np.random.default_rng(seed))
    assert len(seen) == len(set(seen))
    assert all(1 <= len(subset) <= cap for subset in seen)


def test_groups_go_together_and_the_score_is_scikit_learns():
    X, y = problem(10, [0, 1, 7])
    settings = {"cv": KFold(3), "scoring": "neg_mean_absolute_error"}
    selector = GeneticSelector(LinearRegression(), list("aabbccddee"), 2, **settings).fit(X, y)
    assert selector.get_support(indices=True).tolist() == [0, 1, 6, 7]
    wanted = cross_val_score(LinearRegression(), selector.transform(X), y, **settings).mean()
    assert selector.best_score_ == pytest.approx(wanted)


def test_seed_zero_is_a_seed_like_any_other():
    X, y = problem(20, [3])
    first, again, other = (
        GeneticSelector(LinearRegression(), population=4, generations=2, random_state=seed).fit(
            X, y
        )
        for seed in (0, 0, 1)
    )
    assert np.array_equal(first.history_, again.history_)
    assert not np.array_equal(first.history_, other.history_)


def test_a_classifier_with_sorted_names_for_labels():
    X, _ = problem(5, [])
    X[45:, 3] += 9
    selector = GeneticSelector(GaussianNB()).fit(X, ["cat"] * 45 + ["dog"] * 45)
    assert selector.get_feature_names_out(list("abcde")).tolist() == ["d"]


@pytest.mark.filterwarnings("ignore")
def test_it_is_a_scikit_learn_transformer():
    check_estimator(GeneticSelector(LinearRegression(), population=2, generations=1, cv=2))
    pipeline = make_pipeline(GeneticSelector(IRLSRegressor(), generations=2), IRLSRegressor())
    search = GridSearchCV(pipeline, {"geneticselector__max_features": [1, 2]}, cv=2)
    assert search.fit(*problem(3, [0, 2])).best_estimator_[0].support_.tolist() == [1, 0, 1]


@pytest.mark.filterwarnings("ignore")
def test_odd_tables_and_settings_give_a_choice_within_the_cap_or_an_error(fuzz_rounds):
    random = np.random.default_rng(0)
    numbers = [0, 1, -1, 0.1, 1e-300, 1e20, 1e150, 1e308, np.nan]
    for _ in range(fuzz_rounds):
        table = random.choice(
            random.choice(numbers, 2), (random.integers(12), random.integers(1, 7))
        )
        groups = random.integers(-2, 2, table.shape[1] - 1)
        cap, folds, population, generations, seed = random.integers(
            [0, 2, 1, 0, 0], [5, 4, 5, 3, 9]
        )
        selector = GeneticSelector(
            IRLSRegressor(), groups, cap, folds, None, population, generations, seed
        )
        try:
            kept = selector.fit(table[:, 1:], table[:, 0]).get_support()
        except ValueError:
            continue
        assert 1 <= len(set(groups[kept])) <= cap
        assert not set(groups[kept]) & set(groups[~kept])
        assert np.isfinite(selector.best_score_)


def test_saving_keeps_the_choice(tmp_path):
    X, y = problem(4, [2])
    GeneticSelector(LinearRegression(), max_features=1).fit(X, y).save(tmp_path / "selector")
    assert np.array_equal(lm.load(tmp_path / "selector").transform(X), X[:, [2]])
