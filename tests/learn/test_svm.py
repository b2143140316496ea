import numpy as np
import pytest
from sklearn.datasets import load_breast_cancer, load_digits, load_wine, make_classification
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.svm import LinearSVC
from sklearn.utils.estimator_checks import check_estimator

import lineament as lm
from lineament.features import HOG
from lineament.learn import LinearSVM


def objective(model, X, y, C, power):
    classes = model.classes_[-len(model.coef_) :]
    shortfall = 1 - np.where(y[:, None] == classes, 1, -1) * (X @ model.coef_.T + model.intercept_)
    size = (model.coef_**2).sum() + (model.intercept_**2).sum()
    return size / 2 + C * (shortfall.clip(0) ** power).sum()


TABLES = {
    "noisy": lambda: make_classification(400, 30, flip_y=0.1, random_state=0),
    "wide": lambda: make_classification(60, 500, random_state=0),
    "unscaled": lambda: load_breast_cancer(return_X_y=True),
    "three classes": lambda: load_wine(return_X_y=True),
}


@pytest.mark.kernel
@pytest.mark.filterwarnings("error:LinearSVM")
@pytest.mark.filterwarnings("ignore:Liblinear")
@pytest.mark.parametrize("C", [0.01, 1, 30])
@pytest.mark.parametrize(("loss", "power"), [("squared_hinge", 2), ("hinge", 1)])
@pytest.mark.parametrize("table", TABLES)
def test_the_objective_is_no_worse_than_scikit_learns(table, loss, power, C):
    X, y = TABLES[table]()
    ours = LinearSVM(C, loss).fit(X, y)
    theirs = LinearSVC(C=C, loss=loss, tol=1e-8, max_iter=5000, random_state=0).fit(X, y)
    assert objective(ours, X, y, C, power) <= objective(theirs, X, y, C, power) * (1 + ours.tol)


@pytest.mark.filterwarnings("ignore")
def test_scikit_learns_own_checks():
    check_estimator(LinearSVM())


def test_hog_and_the_svm_serve_in_a_grid_search():
    X, y = load_digits(return_X_y=True)
    steps = make_pipeline(HOG("skimage", cell=2, image_shape=(8, 8)), LinearSVM())
    search = GridSearchCV(steps, {"hog__cell": [2, 4], "linearsvm__C": [0.3]}, cv=2).fit(X, y)
    assert search.best_params_["hog__cell"] == 2
    assert search.best_score_ > 0.9


def test_threads_do_not_change_the_weights(on_threads):
    X, y = make_classification(4000, 40, flip_y=0.2, scale=np.logspace(0, 2, 40), random_state=0)
    one, three = on_threads(lambda: LinearSVM().fit(X, y).coef_)
    np.testing.assert_array_equal(one, three)


def test_a_saved_model_gives_the_same_names(tmp_path):
    X, y = load_wine(return_X_y=True)
    model = LinearSVM().fit(X, np.array(["a", "b", "ç"])[y])
    model.save(tmp_path / "svm")
    np.testing.assert_array_equal(lm.load(tmp_path / "svm").predict(X), model.predict(X))


def test_nan_is_located():
    X = np.ones((4, 40))
    X[2, 33] = np.nan
    with pytest.raises(ValueError, match=r"X\[2, 33\]"):
        LinearSVM().fit(X, [0, 1, 0, 1])


@pytest.mark.parametrize("loss", ["hinge", "squared_hinge"])
def test_a_vanishing_weight_counts_as_none(loss):
    X, y = make_classification(30, 8, random_state=0)
    weights = np.arange(30) % 3 * 1.0
    expected = LinearSVM(loss=loss).fit(X, y, weights).coef_
    np.testing.assert_array_equal(LinearSVM(loss=loss).fit(X, y, weights + 1e-320).coef_, expected)
