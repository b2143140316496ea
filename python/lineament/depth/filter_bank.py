"""The 17 filters of Shin and Gwun (2011), and the paper's 510 features a patch."""

from collections.abc import Iterable
from typing import Any

import numpy as np
from numpy.typing import NDArray

from lineament import _core
from lineament._checks import as_integer, as_numbers, one_of
from lineament._images import ImageLike, as_pixels

FILTER_NAMES = (
    *(f"{down}3{across}3" for down in "LES" for across in "LES"),
    *(f"edge{angle}" for angle in range(0, 180, 30)),
    "Cb",
    "Cr",
)
FEATURES_A_FILTER = 30
MOST_PATCHES = 2_000_000


def patch_features(
    image: ImageLike,
    grid: tuple[int, int] = (55, 305),
    filters: Iterable[int | str] | None = None,
) -> NDArray[np.float32]:
    """The texture energies of each patch and its surroundings: (rows, columns, 30 × filters).

    The last axis unfolds to (3 scales, 5 places, 2 powers, filters). The scales are 1, 3 and 9
    patches wide; the places are the patch itself and those above, below, left and right of it;
    the powers are Σ|F| and ΣF² over its pixels, which run from 0 to 255.

    Args:
        image: An array, a path or a Pillow image, with at least one pixel for each patch.
        grid: The rows and columns of patches.
        filters: Numbers or names from `FILTER_NAMES`, or a mask of 17. They come out in the
            bank's order, and the others are not computed. The default is all.
    """
    shape, chosen = as_grid(grid, MOST_PATCHES), as_filters(filters)
    features = np.empty((*shape, FEATURES_A_FILTER * len(chosen)), np.float32)
    _core.depth.patch_features(as_pixels(image), chosen, features)
    return features


def as_grid(grid: Any, most: int) -> tuple[int, int]:
    """Rows and columns that make at most `most` patches."""
    if as_numbers(grid, "grid").shape != (2,):
        raise ValueError(f"grid must be (rows, columns), not {grid!r}")
    rows, columns = (as_integer(count, "each side of the grid", 1, most) for count in grid)
    if rows * columns > most:
        raise ValueError(f"{rows}×{columns} patches are over the limit of {most:,}: use fewer")
    return rows, columns


def as_filters(filters: Iterable[int | str] | None) -> tuple[int, ...]:
    """The numbers of some filters, rising and without repeats."""
    if filters is None:
        return tuple(range(len(FILTER_NAMES)))
    if isinstance(filters, str) or not isinstance(filters, Iterable):
        raise TypeError(f"filters must be a list of numbers or names, not {filters!r}")
    items: list[Any] = list(filters)
    if len(items) == len(FILTER_NAMES) and all(isinstance(i, (bool, np.bool_)) for i in items):
        items = np.flatnonzero(items).tolist()
    if not items:
        raise ValueError("filters is empty: keep at least one")
    numbers = {
        FILTER_NAMES.index(one_of(item, "a filter's name", FILTER_NAMES))
        if isinstance(item, str)
        else as_integer(item, "a filter's number", 0, len(FILTER_NAMES) - 1)
        for item in items
    }
    return tuple(sorted(numbers))
