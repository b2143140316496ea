"""Least absolute deviations by iteratively reweighted least squares."""

import warnings
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from lineament import _core
from lineament._checks import as_integer, as_real, require_finite
from lineament._storage import Contents, Storable
from lineament.learn.algebra import Doubles
from lineament.learn.estimator import Estimator, as_table, as_targets, sklearn_class

MOST_FEATURES = 10_000


class IRLSRegressor(Estimator, Storable):
    """Linear regression that outliers cannot drag: minimises Σ|y − Xw − b| + alpha/2 · ‖w‖².

    Args:
        alpha: The ridge penalty on `coef_`.
        fit_intercept: Whether to learn b, which is never penalised.
        max_iter: The most reweighting steps.
        tol: Roughly how far above its minimum the loss may stay, as a share of it. The default
            runs from 1e-6 for small tables to 1e-4 for large ones.

    Attributes:
        coef_: w, (features,).
        intercept_: b.
        n_iter_: The steps taken.
    """

    _role = "regressor"
    _kind = "irls-regressor"

    def __init__(
        self,
        alpha: float = 0.0,
        fit_intercept: bool = True,
        max_iter: int = 1000,
        tol: float | None = None,
    ) -> None:
        self.alpha = alpha
        self.fit_intercept = fit_intercept
        self.max_iter = max_iter
        self.tol = tol

    def fit(self, X: ArrayLike, y: ArrayLike) -> "IRLSRegressor":
        """Learn from (samples, features) and a target for each sample."""
        alpha = as_real(self.alpha, "alpha", 0)
        most_steps = as_integer(self.max_iter, "max_iter", 1)
        single = getattr(X, "dtype", None) == np.float32
        table: NDArray[Any] = as_table(X, np.float32 if single else np.float64, finite=False)
        as_integer(table.shape[1], "the number of features", 1, MOST_FEATURES)
        targets = as_targets(y, len(table)).astype(np.float64)
        require_finite(targets, "y")
        usual = min(max(1e-9 * table.size, 1e-6), 1e-4)
        tolerance = usual if self.tol is None else as_real(self.tol, "tol", 0)

        design = np.empty((len(table), table.shape[1] + 1), np.float32)
        centres, spreads = _core.learn.standardise(table, bool(self.fit_intercept), design).T
        if not np.isfinite(spreads).all():
            require_finite(table, "X")
            raise ValueError("X holds numbers too large to add up: scale them down")
        level = float(np.median(targets)) if self.fit_intercept else 0.0
        unit = float(np.abs(targets - level).max()) or 1.0
        penalties = np.append(alpha * unit / spreads / spreads, 0)
        weights, self.n_iter_ = _core.learn.least_absolute(
            design, ((targets - level) / unit).astype(np.float32), penalties, tolerance, most_steps
        )
        if self.n_iter_ == most_steps:
            text = f"IRLS had not converged after {most_steps} steps: raise max_iter or tol"
            warnings.warn(text, sklearn_class("ConvergenceWarning", UserWarning), stacklevel=2)
        self.coef_ = weights[:-1] * unit / spreads
        if not np.isfinite(self.coef_).all():
            raise ValueError("X and y differ too much in size: scale them")
        self.intercept_ = level + float(weights[-1] * unit - (self.coef_ * centres).sum())
        self.n_features_in_ = table.shape[1]
        return self

    def predict(self, X: ArrayLike) -> Doubles:
        """The fitted value of each row."""
        return np.einsum("ij,j", self._fitted_table(X, np.float64), self.coef_) + self.intercept_

    def score(self, X: ArrayLike, y: ArrayLike) -> float:
        """R², as scikit-learn's regressors give it."""
        predicted = self.predict(X)
        targets = as_targets(y, len(predicted)).astype(np.float64)
        error, variance = float(np.mean((targets - predicted) ** 2)), float(targets.var())
        return 1 - error / variance if variance else float(error == 0)

    def _to_contents(self) -> Contents:
        self._require_fitted()
        settings = {"params": self.get_params(), "steps": self.n_iter_}
        return Contents(settings, {"coef": self.coef_, "intercept": np.array([self.intercept_])})

    @classmethod
    def _from_contents(cls, contents: Contents) -> "IRLSRegressor":
        model = cls(**contents.settings["params"])
        model.coef_ = contents.array("coef", (None,), np.float64)
        model.intercept_ = float(contents.array("intercept", (1,), np.float64)[0])
        model.n_iter_ = as_integer(contents.settings["steps"], "steps")
        model.n_features_in_ = len(model.coef_)
        return model
