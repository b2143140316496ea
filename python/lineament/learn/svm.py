"""The linear support vector machine."""

import warnings
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from lineament import _core
from lineament._checks import as_array, as_integer, as_real, one_of, require_finite
from lineament._storage import Contents, Storable
from lineament.learn.estimator import Estimator, as_table, as_targets


class LinearSVM(Estimator, Storable):
    """A linear classifier with the objective of scikit-learn's `LinearSVC`.

    It minimises ½‖w‖² + C Σ loss, one class against the rest, on features rounded to float32.

    Args:
        loss: "squared_hinge" or "hinge".
        tol: training stops once the objective is proved within this fraction of its minimum.
        intercept_scaling: the bias is the weight of a constant feature of this size, so a larger
            one is penalised less. 0 fits no bias.
        random_state: seeds the order of the rows.

    Attributes:
        coef_: (1, features) for two classes, else (classes, features).
        intercept_: one for each row of `coef_`.
        classes_: the labels, sorted.
    """

    _kind = "linear-svm"
    _role = "classifier"

    def __init__(
        self,
        C: float = 1.0,
        loss: str = "squared_hinge",
        tol: float = 1e-3,
        intercept_scaling: float = 1.0,
        random_state: int = 0,
    ) -> None:
        self.C = C
        self.loss = loss
        self.tol = tol
        self.intercept_scaling = intercept_scaling
        self.random_state = random_state

    def fit(
        self, X: ArrayLike, y: ArrayLike, sample_weight: ArrayLike | None = None
    ) -> "LinearSVM":
        """Learn from (samples, features) and one label a sample."""
        table = as_table(X, np.float32, finite=False)
        classes, labels = _encode(as_targets(y, len(table)))
        costs = as_real(self.C, "C", 1e-30, 1e30) * _sample_weights(sample_weight, len(table))
        constant = as_real(self.intercept_scaling, "intercept_scaling", 0, 1e15)
        squared = one_of(self.loss, "loss", ("squared_hinge", "hinge")) == "squared_hinge"
        tolerance = as_real(self.tol, "tol", 0, 1)
        seed = as_integer(self.random_state, "random_state", 0, 2**64 - 1)
        positives = [1] if len(classes) == 2 else list(range(len(classes)))
        try:
            weights, gap = _core.learn.train_svm(
                table, constant, labels, positives, costs, (squared, tolerance, seed)
            )
        except ValueError:
            require_finite(table, "X")
            raise
        if gap > max(tolerance, 1e-6):
            warnings.warn(
                f"LinearSVM stopped up to {gap:.2%} above the best objective: "
                "scale the columns alike, or lower C",
                stacklevel=2,
            )
        self.classes_, self.n_features_in_ = classes, table.shape[1]
        self.coef_, self.intercept_ = weights[:, :-1].copy(), weights[:, -1] * constant
        return self

    def decision_function(self, X: ArrayLike) -> NDArray[np.float64]:
        """Signed scores: (samples,) in favour of the second of two classes, else one a class."""
        single = getattr(X, "dtype", None) == np.float32
        table: NDArray[Any] = self._fitted_table(X, np.float32 if single else np.float64)
        scores = table @ self.coef_.T.astype(table.dtype) + self.intercept_
        return scores[:, 0] if len(self.coef_) == 1 else scores

    def predict(self, X: ArrayLike) -> NDArray[Any]:
        """The label of each sample."""
        scores = self.decision_function(X)
        return self.classes_[(scores > 0).astype(int) if scores.ndim == 1 else scores.argmax(1)]

    def score(self, X: ArrayLike, y: ArrayLike, sample_weight: ArrayLike | None = None) -> float:
        """The share of samples that `predict` gets right."""
        predicted = self.predict(X)
        right = predicted == as_targets(y, len(predicted))
        return float(np.average(right, weights=_sample_weights(sample_weight, len(right))))

    def _to_contents(self) -> Contents:
        self._require_fitted()
        settings = {"params": self.get_params(), "classes": self.classes_.tolist()}
        return Contents(settings, {"coef": self.coef_, "intercept": self.intercept_})

    @classmethod
    def _from_contents(cls, contents: Contents) -> "LinearSVM":
        model = cls(**contents.settings["params"])
        model.classes_ = np.array(contents.settings["classes"])
        (count,) = model.classes_.shape
        rows = 1 if as_integer(count, "the number of classes", 2) == 2 else count
        model.coef_ = contents.array("coef", (rows, None), np.float64)
        model.intercept_ = contents.array("intercept", (rows,), np.float64)
        model.n_features_in_ = model.coef_.shape[1]
        return model


def _encode(targets: NDArray[Any]) -> tuple[NDArray[Any], NDArray[np.uint32]]:
    if targets.dtype.kind == "f" and (targets != np.floor(targets)).any():
        raise ValueError("Unknown label type: y is continuous; give class names or whole numbers")
    classes, labels = np.unique(targets, return_inverse=True)
    if len(classes) < 2:
        raise ValueError(f"y holds only one class, {classes[0]}: give samples of at least two")
    return classes, labels.astype(np.uint32)


def _sample_weights(sample_weight: ArrayLike | None, count: int) -> NDArray[np.float64]:
    if sample_weight is None:
        return np.ones(count)
    weights = as_array(sample_weight, "sample_weight", (count,), np.float64)
    if weights.min() < 0 or not weights.any():
        raise ValueError("sample_weight must not be negative, nor all zero")
    return weights
