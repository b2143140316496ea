import pickle

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.optimize import linprog
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVR
from sklearn.utils.estimator_checks import check_estimator

import lineament as lm
from lineament.learn.irls import IRLSRegressor


def problem(samples, features, seed=0):
    random = np.random.default_rng(seed)
    X = random.normal(size=(samples, features)).cumsum(1)
    return X, X @ random.normal(size=features) + 3 + random.standard_t(2, samples)


def least_loss(X, y):
    """By the dual linear programme."""
    design = np.c_[X, np.ones(len(X))]
    return -linprog(-y, A_eq=design.T, b_eq=np.zeros(design.shape[1]), bounds=(-1, 1)).fun


@pytest.mark.kernel
@given(st.integers(1, 200), st.integers(1, 40), st.integers(0, 9))
def test_the_loss_is_the_linear_programmes(samples, features, seed):
    X, y = problem(samples, features, seed)
    loss = np.abs(IRLSRegressor().fit(X, y).predict(X) - y).sum()
    assert loss == pytest.approx(least_loss(X, y), rel=2e-4, abs=1e-4 * np.abs(y).sum())


def test_the_ridge_is_that_of_support_vector_regression():
    X, y = problem(150, 5)
    wanted = SVR(kernel="linear", epsilon=0, C=1 / 20, tol=1e-7).fit(X, y).coef_[0]
    np.testing.assert_allclose(IRLSRegressor(20, tol=1e-7).fit(X, y).coef_, wanted, atol=1e-3)


@pytest.mark.parametrize("size", [10, 1e6])
def test_outliers_leave_an_exact_fit_alone(size):
    X, _ = problem(200, 3)
    y = X @ [1, -2, 3] + 4
    y[::5] += size
    model = IRLSRegressor().fit(X, y)
    np.testing.assert_allclose([*model.coef_, model.intercept_], [1, -2, 3, 4], atol=1e-4)


@pytest.mark.filterwarnings("error")
def test_constant_targets_and_features_fit_exactly():
    X, y = problem(31, 2)
    assert (IRLSRegressor().fit(X, np.full(31, 0.1)).predict(X) == 0.1).all()
    flat = IRLSRegressor().fit(np.full((31, 2), 0.1), y)
    assert flat.intercept_ == pytest.approx(np.median(y), abs=1e-4)
    assert not flat.coef_.any()
    repeated = np.c_[X, X, np.ones(31)]
    np.testing.assert_allclose(
        IRLSRegressor().fit(repeated, X[:, 0]).predict(repeated), X[:, 0], atol=1e-6
    )


def test_units_and_offsets_do_not_matter():
    X, y = problem(100, 3)
    moved = X * [1e-9, 1, 1e9] + [0, 1e7, 0]
    found = IRLSRegressor().fit(moved, y * 1e20).predict(moved) / 1e20
    np.testing.assert_allclose(found, IRLSRegressor().fit(X, y).predict(X), atol=5e-3)


def test_without_an_intercept():
    model = IRLSRegressor(fit_intercept=False).fit([[1], [1], [1]], [1, 2, 9])
    assert (model.coef_[0], model.intercept_) == (pytest.approx(2, abs=1e-4), 0)


def test_too_few_steps_are_reported():
    with pytest.warns(UserWarning, match="not converged"):
        IRLSRegressor(max_iter=2).fit(*problem(100, 3))


@pytest.mark.filterwarnings("ignore")
def test_it_is_a_scikit_learn_estimator():
    check_estimator(IRLSRegressor())
    pipeline = make_pipeline(StandardScaler(), IRLSRegressor())
    search = GridSearchCV(pipeline, {"irlsregressor__alpha": [1e6, 0.1]}).fit(*problem(100, 3))
    assert search.best_params_ == {"irlsregressor__alpha": 0.1}


def test_threads_do_not_change_the_result(on_threads):
    X, y = problem(40_000, 12)
    assert np.array_equal(*on_threads(lambda: IRLSRegressor().fit(X, y).coef_))


@pytest.mark.filterwarnings("ignore")
def test_extreme_numbers_give_a_finite_fit_or_an_error(fuzz_rounds):
    random = np.random.default_rng(0)
    numbers = [0, 1, -1, 0.1, 1e-300, 1e-20, 1e20, 1e150]
    for _ in range(fuzz_rounds):
        table = random.choice(random.choice(numbers, 3), random.integers(2, 12, 2))
        try:
            model = IRLSRegressor(random.choice([0, 1e-9, 1e9])).fit(table[:, 1:], table[:, 0])
        except ValueError as error:
            assert "scale them" in str(error)
        else:
            assert np.isfinite([*model.coef_, model.intercept_]).all()


def test_saving_and_pickling(tmp_path):
    X, y = problem(50, 3)
    model = IRLSRegressor(0.5).fit(X, y)
    model.save(tmp_path / "model")
    for copy in (lm.load(tmp_path / "model"), pickle.loads(pickle.dumps(model))):
        assert copy.get_params() == model.get_params()
        assert np.array_equal(copy.predict(X), model.predict(X))
