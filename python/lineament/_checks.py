"""Turning what callers pass into the arrays and numbers that kernels take."""

import math
import numbers
from collections.abc import Collection
from importlib import import_module
from typing import Any, TypeVar

import numpy as np
from numpy.typing import ArrayLike, NDArray

Scalar = TypeVar("Scalar", bound=np.generic)


def as_numbers(values: ArrayLike, name: str) -> NDArray[Any]:
    """`values` as an array of real numbers, in whatever type and layout they have."""
    try:
        array = np.asarray(values)
    except ValueError as error:
        raise ValueError(f"{name} must be a rectangular array, with rows of one length") from error
    if array.dtype.kind not in "buif":
        found = array.dtype if array.ndim else type(values).__name__
        raise TypeError(f"{name} must be an array of real numbers, not {found}")
    return array


def as_array(
    values: ArrayLike, name: str, shape: tuple[int | None, ...], dtype: type[Scalar]
) -> NDArray[Scalar]:
    """A finite, aligned, C-contiguous array of `shape`, in which None stands for any length."""
    array = as_numbers(values, name)
    if array.shape == (0,) and len(shape) > 1 and shape[0] is None:
        array = array.reshape([length or 0 for length in shape])
    if not shape_fits(array.shape, shape):
        raise ValueError(f"{name} must have shape {shape_text(shape)}, not {array.shape}")
    if np.dtype(dtype).kind in "iu" and array.dtype != dtype:
        _require_whole(array, name, dtype)
    with np.errstate(over="ignore"):
        array = np.require(array, dtype, ["C", "A", "E"])
    require_finite(array, name)
    return array


def shape_fits(actual: tuple[int, ...], wanted: tuple[int | None, ...]) -> bool:
    """Whether `actual` is `wanted`, in which None stands for any length."""
    return len(actual) == len(wanted) and all(
        expected in (None, length) for length, expected in zip(actual, wanted, strict=True)
    )


def shape_text(shape: tuple[int | None, ...]) -> str:
    """A shape as messages write it, such as (n, 4)."""
    return str(shape).replace("None", "n", 1).replace("None", "m")


def require_finite(array: NDArray[Any], name: str) -> None:
    """Refuse NaN and infinity, saying where the first one is."""
    if array.dtype.kind == "f" and not np.isfinite(array).all():
        _refuse_first(~np.isfinite(array), array, name, "remove or replace NaN and infinite values")


def _require_whole(array: NDArray[Any], name: str, dtype: Any) -> None:
    limits = np.iinfo(dtype)
    wrong = (array < limits.min) | (array > limits.max)
    if array.dtype.kind == "f":
        wrong |= array != np.floor(array)
    if wrong.any():
        _refuse_first(wrong, array, name, f"use whole numbers from {limits.min} to {limits.max}")


def _refuse_first(wrong: NDArray[np.bool_], array: NDArray[Any], name: str, remedy: str) -> None:
    where = np.unravel_index(wrong.argmax(), wrong.shape)
    raise ValueError(f"{name}[{', '.join(map(str, where))}] is {array[where]}: {remedy}")


def as_integer(value: object, name: str, low: int = 0, high: int = 2**31 - 1) -> int:
    """A whole number from `low` to `high`."""
    if not isinstance(value, (int, np.integer)) or isinstance(value, bool):
        raise TypeError(f"{name} must be a whole number, not {value!r}")
    if not low <= value <= high:
        raise ValueError(f"{name} must be from {low:,} to {high:,}, not {value}")
    return int(value)


def as_real(value: object, name: str, low: float = -math.inf, high: float = math.inf) -> float:
    """A finite number from `low` to `high`."""
    if not isinstance(value, (float, int, numbers.Real)):
        raise TypeError(f"{name} must be a number, not {value!r}")
    number = float(value)
    if not (low <= number <= high and math.isfinite(number)):
        raise ValueError(f"{name} must be a finite number from {low:g} to {high:g}, not {value}")
    return number


def one_of(value: object, name: str, choices: Collection[str]) -> str:
    """One of the names in `choices`."""
    if not isinstance(value, str) or value not in choices:
        raise ValueError(f"{name} must be one of {', '.join(map(repr, choices))}, not {value!r}")
    return value


def import_extra(module: str, extra: str) -> Any:
    """Import an optional library, or say which extra brings it."""
    try:
        return import_module(module)
    except ModuleNotFoundError as error:
        raise ImportError(
            f"this needs {module.partition('.')[0]}, from Lineament's `{extra}` extra: "
            f'run pip install ".[{extra}]" in the Lineament source folder'
        ) from error
