"""Windows as grids of cells. rust/core/src/detect/cells.rs describes the 32 channels."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike, NDArray

from lineament import _core
from lineament._checks import as_integer
from lineament.detect.geometry import Floats, around, as_windows, centres, sizes

Octaves = _core.detect.Octaves

CHANNELS = 32
ORIENTATIONS = slice(0, 27)
COLOUR = slice(29, 32)

_MIRRORED_CHANNELS = np.r_[(9 - np.arange(18)) % 18, 18 + (9 - np.arange(9)) % 9, 27:32]
_MIRRORED_SIGNS = np.where(np.arange(CHANNELS) == 28, -1, 1).astype(np.float32)


def mirrored(cells: NDArray[np.float32]) -> NDArray[np.float32]:
    """The cells that the mirror image would have."""
    return cells[..., ::-1, :].take(_MIRRORED_CHANNELS, -1) * _MIRRORED_SIGNS


@dataclass(frozen=True)
class Grid:
    """How a box and its surroundings are cut into cells."""

    rows: int
    cols: int
    """With `rows`, the cells of the box itself."""
    margin: int
    """Cells of context on each side. If negative, the window leaves out the box's edge."""
    cell: int
    """Pixels along a cell's side, after resampling."""

    def __post_init__(self) -> None:
        as_integer(self.rows, "rows", 2, 64)
        as_integer(self.cols, "cols", 2, 64)
        as_integer(self.margin, "margin", (1 - min(self.rows, self.cols)) // 2 + 1, 16)
        as_integer(self.cell, "cell", 2, 16)

    @classmethod
    def shaped_like(cls, aspect: float, area: float, margin: int, cell: int) -> "Grid":
        """About `area` cells for a box whose width is `aspect` times its height."""
        stretch = max(aspect, 1 / aspect)
        short = max(2, round((area / stretch) ** 0.5))
        long = min(round(short * stretch), round(area / 2))
        return cls(*((short, long) if aspect > 1 else (long, short)), margin, cell)

    @property
    def shape(self) -> tuple[int, int, int]:
        """Rows, columns and channels of a window."""
        return self.rows + 2 * self.margin, self.cols + 2 * self.margin, CHANNELS

    def steps(self, boxes: Floats) -> Floats:
        """The side of a square cell, in pixels, that fits the grid to each box."""
        # The longer side is the surer guide: a walker's width changes with every step.
        share = self.rows**2 / (self.rows**2 + self.cols**2)
        across, down = (sizes(boxes) / (self.cols, self.rows)).T
        return down**share * across ** (1 - share)

    def fitted(self, boxes: Floats) -> Floats:
        """The boxes, in the grid's own proportions."""
        return around(centres(boxes), self.steps(boxes)[:, None] * (self.cols, self.rows))

    def describe(
        self,
        images: Octaves | Sequence[Octaves],
        boxes: Floats,
        signs: ArrayLike = 1,
        turn: Floats | None = None,
        rim: int = 1,
    ) -> NDArray[np.float32]:
        """The (n, *shape) cells of the boxes, in one image or each in its own.

        `signs` of -1 in x or y mirror a window. A `rim` makes the outer cells as a scan sees them.
        """
        rows, cols, _ = self.shape
        windows = as_windows(boxes, np.multiply((cols / self.cols, rows / self.rows), signs), turn)
        sources = [images] * len(boxes) if isinstance(images, Octaves) else images
        return _core.detect.windows(sources, windows, (rows, cols, self.cell, rim))
