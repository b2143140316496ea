"""Least absolute deviations by iteratively reweighted least squares."""

import warnings
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from lineament._checks import as_integer, as_real, require_finite
from lineament._storage import Contents, Storable
from lineament.learn.algebra import (
    Cholesky,
    Doubles,
    Floats,
    gram,
    inner,
    product,
    transposed_product,
)
from lineament.learn.estimator import Estimator, _sklearn_class, as_table, as_targets

MOST_FEATURES = 20_000
# A Gram matrix costs as much as one pass over the table for each so many columns.
_COLUMNS_A_PASS = 16


class IRLSRegressor(Estimator, Storable):
    """Linear regression that outliers cannot drag: minimises Σ|y − Xw − b| + alpha/2 · ‖w‖².

    Args:
        alpha: The ridge penalty on `coef_`.
        fit_intercept: Whether to learn b, which is never penalised.
        max_iter: The most reweighting steps.
        tol: Roughly how far above its minimum the loss may stay, as a share of it.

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
        tol: float = 1e-5,
    ) -> None:
        self.alpha = alpha
        self.fit_intercept = fit_intercept
        self.max_iter = max_iter
        self.tol = tol

    def fit(self, X: ArrayLike, y: ArrayLike) -> "IRLSRegressor":
        """Learn from (samples, features) and a target for each sample."""
        alpha, tolerance = as_real(self.alpha, "alpha", 0), as_real(self.tol, "tol", 0)
        most_steps = as_integer(self.max_iter, "max_iter", 1)
        single = getattr(X, "dtype", None) == np.float32
        table: NDArray[Any] = as_table(X, np.float32 if single else np.float64, finite=False)
        as_integer(table.shape[1], "the number of features", 1, MOST_FEATURES)
        targets = as_targets(y, len(table)).astype(np.float64)
        require_finite(targets, "y")
        design, centres, spreads = _standardise(table, bool(self.fit_intercept))
        level = float(np.median(targets)) if self.fit_intercept else 0.0
        unit = float(np.abs(targets - level).max()) or 1.0
        penalties = np.append(alpha * unit / spreads / spreads, 0)
        weights, self.n_iter_ = least_absolute(
            design, (targets - level) / unit, penalties, tolerance, most_steps
        )
        if self.n_iter_ == most_steps:
            text = f"IRLS had not converged after {most_steps} steps: raise max_iter or tol"
            warnings.warn(text, _sklearn_class("ConvergenceWarning", UserWarning), stacklevel=2)
        self.coef_ = weights[:-1] * unit / spreads
        self.intercept_ = level + float(weights[-1]) * unit - inner(self.coef_, centres)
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


def _standardise(table: NDArray[Any], intercept: bool) -> tuple[Floats, Doubles, Doubles]:
    """Centred columns within ±1 and one for the intercept, which single precision can hold."""
    low, high = table.min(0), table.max(0)
    if not np.isfinite([low, high]).all():
        require_finite(table, "X")
    centres = table.mean(0).clip(low, high) if intercept else np.zeros_like(low)
    spreads = np.maximum(high - centres, centres - low)
    spreads[spreads == 0] = 1
    design = np.empty((len(table), table.shape[1] + 1), np.float32)
    design[:, -1] = intercept
    for start in range(0, len(table), rows := 1 + 2**16 // table.shape[1]):
        block = slice(start, start + rows)
        np.divide(table[block] - centres, spreads, out=design[block, :-1], casting="unsafe")
    return design, centres.astype(np.float64), spreads.astype(np.float64)


def least_absolute(
    design: Floats, targets: NDArray[Any], penalties: Doubles, tolerance: float, most_steps: int
) -> tuple[Doubles, int]:
    """The w that minimises Σ|targets − design·w| + ½ Σ penalties·w², and the steps taken.

    Each step weights a sample by 1 / max(|residual|, δ), and δ shrinks whenever progress stalls.
    Solving each weighted problem afresh costs a Gram matrix. Instead the latest one preconditions
    conjugate gradients with an exact line search, and is renewed once the steps have cost as much.
    """
    residuals = targets.astype(np.float64)
    weights, direction = np.zeros((2, design.shape[1]))
    # The first δ is so large that the first step is least squares.
    delta = float(np.abs(residuals).max())
    finest = max(1e-8 * _typical(residuals), 1e-14 * delta)
    renewal = 1 + design.shape[1] // _COLUMNS_A_PASS
    last_step, last_slope = direction, np.inf
    for count in range(most_steps):
        if delta <= finest:
            return weights, max(count, 1)
        trust = 1 / np.maximum(np.abs(residuals), delta)
        if count % renewal == 0:
            typical = _typical(residuals) if count == 0 else 1 / trust.mean()
            system = Cholesky(gram(design, trust), penalties * typical * trust.mean())
        descent = transposed_product(design, trust * residuals) - penalties * weights
        step = system.solve(descent)
        slope = inner(descent, step)
        direction = step + max(0, (slope - inner(descent, last_step)) / last_slope) * direction
        last_step, last_slope = step, slope or np.inf
        change = product(design, direction).astype(np.float64)
        pull = inner(penalties * direction, weights), inner(penalties * direction, direction)
        length = _line_search(residuals, change, delta, *pull)
        weights = weights + length * direction
        residuals -= length * change

        gain = length * inner(descent, direction) / 2
        sizes = np.abs(residuals)
        # How much of the loss the rounded corner of each |residual| hides from the search.
        hidden = float((sizes * (1 - sizes / delta)).clip(0).sum())
        typical = _typical(residuals)
        enough = tolerance * len(sizes) * typical
        if count == 0 or gain <= 0.01 * max(hidden, enough):
            if count and hidden <= enough and delta < typical:
                return weights, count + 1
            delta, last_slope = min(delta / 4, max(typical / 2, delta / 100)), np.inf
            residuals = targets - product(design, weights).astype(np.float64)  # sheds the drift
    return weights, most_steps


def _typical(residuals: Doubles) -> float:
    """A scale of the residuals that outliers do not move."""
    sizes = np.abs(residuals[:: 1 + len(residuals) // 2048])
    return float(np.partition(sizes, middle := len(sizes) // 2)[middle])


def _line_search(
    residuals: Doubles, change: Doubles, delta: float, pull: float, stiffness: float
) -> float:
    """The t that minimises the loss of `residuals − t·change`, with corners rounded to ±δ.

    The penalty's slope is `pull + t·stiffness`. The loss is convex and piecewise quadratic, so
    Newton's method, kept inside a bracket, ends in a few steps.
    """
    low, high, length = 0.0, np.inf, 0.0
    squares = change * change
    for _ in range(40):
        moved = residuals - length * change
        rounded = moved.clip(-delta, delta)
        slope = pull + length * stiffness - inner(rounded, change) / delta
        low, high = (length, high) if slope < 0 else (low, length)
        curvature = stiffness + inner(squares, rounded == moved) / delta
        newton = length - slope / curvature if curvature else np.inf
        if abs(newton - length) <= 1e-2 * length or slope == 0 or high == 0:
            break
        if high == np.inf:
            length = min(newton, max(8 * length, 8.0))
        else:
            length = newton if low < newton < high else (low + high) / 2
    return length
