"""scikit-learn's estimator protocol, without importing scikit-learn."""

import inspect
import sys
import warnings
from typing import Any, ClassVar, Literal, TypeVar

import numpy as np
from numpy.typing import ArrayLike, NDArray

from lineament._checks import Scalar, require_finite

Same = TypeVar("Same", bound="Estimator")


class Estimator:
    """Parameters are the constructor's arguments, stored untouched; `fit` checks them."""

    _role: ClassVar[Literal["classifier", "regressor", "transformer"]]
    _needs_targets: ClassVar[bool] = True
    n_features_in_: int

    def get_params(self, deep: bool = True) -> dict[str, Any]:
        """The constructor's arguments and, if `deep`, those of nested estimators."""
        params = {name: getattr(self, name) for name in inspect.signature(type(self)).parameters}
        for name, value in list(params.items()):
            if deep and hasattr(value, "get_params") and not isinstance(value, type):
                params |= {f"{name}__{key}": inner for key, inner in value.get_params().items()}
        return params

    def set_params(self: Same, **params: Any) -> Same:
        """Change parameters; `outer__inner` reaches into a nested estimator."""
        known = self.get_params(deep=False)
        for key in sorted(params, key=lambda key: "__" in key):
            name, nested, inner = key.partition("__")
            if name not in known:
                raise ValueError(f"Invalid parameter {name!r}: choose from {', '.join(known)}")
            if nested:
                getattr(self, name).set_params(**{inner: params[key]})
            else:
                setattr(self, name, params[key])
        return self

    def __repr__(self) -> str:
        params = ", ".join(f"{k}={v!r}" for k, v in self.get_params(deep=False).items())
        return f"{type(self).__name__}({params})"

    def __sklearn_tags__(self) -> Any:
        from sklearn import utils  # only scikit-learn calls this

        tags = utils.Tags(
            estimator_type=None if self._role == "transformer" else self._role,
            target_tags=utils.TargetTags(required=self._needs_targets),
        )
        setattr(tags, f"{self._role}_tags", getattr(utils, f"{self._role.title()}Tags")())
        return tags

    def _require_fitted(self) -> None:
        if not hasattr(self, "n_features_in_"):
            error = sklearn_class("NotFittedError", ValueError)
            raise error(f"this {type(self).__name__} is not fitted yet: call fit first")

    def _fitted_table(self, X: ArrayLike, dtype: type[Scalar]) -> NDArray[Scalar]:
        """`as_table`, for a fitted estimator: the columns must be those that it learned."""
        self._require_fitted()
        table = as_table(X, dtype)
        if table.shape[1] != self.n_features_in_:
            raise ValueError(
                f"X has {table.shape[1]} features, but {type(self).__name__} is expecting "
                f"{self.n_features_in_} features as input"
            )
        return table


def as_table(X: ArrayLike, dtype: type[Scalar], finite: bool = True) -> NDArray[Scalar]:
    """A C-contiguous (samples, features) array, refused in the words that scikit-learn expects.

    Pass `finite=False` where the kernel finds NaN in a pass that it makes anyway.
    """
    if hasattr(X, "toarray"):
        raise TypeError("sparse input is not supported: pass X.toarray()")
    table = np.asarray(X)
    if table.dtype.kind == "c":
        raise ValueError("Complex data not supported: pass real numbers")
    if table.ndim != 2:
        raise ValueError(f"X must be (samples, features), not {table.shape}. Reshape your data")
    for length, what in zip(table.shape, ("sample", "feature"), strict=True):
        if length == 0:
            raise ValueError(
                f"X has 0 {what}(s) (shape={table.shape}) while a minimum of 1 is required."
            )
    table = np.require(table, dtype, ["C", "A", "E"])
    if finite:
        require_finite(table, "X")
    return table


def as_targets(y: ArrayLike | None, samples: int) -> NDArray[Any]:
    """One finite target for each of `samples` rows, in the type that it came in."""
    if y is None:
        raise ValueError("fit requires y to be passed, but the target y is None")
    targets = np.asarray(y)
    if targets.dtype.kind == "c":
        raise ValueError("Complex data not supported: pass real numbers")
    if targets.shape == (samples, 1):
        text = "A column-vector y was passed when a 1d array was expected"
        warnings.warn(text, sklearn_class("DataConversionWarning", UserWarning), stacklevel=3)
        targets = targets[:, 0]
    if targets.shape != (samples,):
        raise ValueError(f"y must hold one value for each of {samples} rows, not {targets.shape}")
    require_finite(targets, "y")
    return targets


def sklearn_class(name: str, base: type) -> Any:
    """scikit-learn's subclass of `base` where the caller uses that library, else `base`."""
    return getattr(sys.modules.get("sklearn.exceptions"), name, base)
