"""Pictures of depth maps and of a search for filters."""

from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import ArrayLike

from lineament._checks import as_real
from lineament._images import ImageLike
from lineament.datasets.depth_maps import DepthLike, as_depth

if TYPE_CHECKING:
    from PIL import Image

_NARROWEST = 240
_BAR, _FOOTER = 10, 30


def draw_depth(
    depth: DepthLike, image: "ImageLike | None" = None, limits: tuple[float, float] | None = None
) -> "Image.Image":
    """A map in colour over a logarithmic scale in metres, beside its image if one is given.

    Near is bright, far is dark and holes are black. `limits` are the ends of the scale; the
    default is the map's own range.
    """
    from PIL import Image

    from lineament.pictures import colourise, label, to_picture

    metres = as_depth(depth)
    if limits is None:
        known = metres[~np.isnan(metres)]
        limits = (float(known.min()), float(known.max())) if known.size else (1, 10)
    near, far = (np.log(as_real(limit, "each limit", 1e-45)) for limit in limits)
    zoom = -(-_NARROWEST // max(metres.shape))
    height, width = zoom * metres.shape[0], zoom * metres.shape[1]
    left, span = 0 if image is None else width, max(width, _NARROWEST)
    sheet = Image.new("RGB", (left + span, height + _FOOTER), "white")
    if image is not None:
        sheet.paste(to_picture(image).resize((width, height)))
    coloured = colourise(-np.log(metres), -far, -near)
    sheet.paste(coloured.resize((width, height), Image.Resampling.NEAREST), (left, 0))
    bar = colourise(np.tile(np.linspace(1, 0, span), (_BAR, 1)), 0, 1)
    sheet.paste(bar, (left, height + 2))
    for share in np.linspace(0, 1, 5):
        text = f"{float(f'{np.exp(near + share * (far - near)):.3g}'):g} m"
        x = max(left, left + share * span - 3.5 * len(text))
        label(sheet, (x, height + _BAR + 3), text, (255, 255, 255))
    return sheet


def draw_convergence(history: ArrayLike, full_error: float) -> "Image.Image":
    """Each generation's best and mean error, and the whole bank's. Needs the `plot` extra."""
    from lineament.pictures import plot_curves

    best, mean = np.asarray(history).T
    generations = np.arange(len(best))
    curves = {
        "best": (generations, best),
        "mean of the population": (generations, mean),
        "all 17 filters": (generations, np.full(len(best), full_error)),
    }
    return plot_curves(curves, xlabel="generation", ylabel="held-out mean |log₁₀ error|")
