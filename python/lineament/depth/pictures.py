"""Pictures of depth maps and of a search for filters."""

from collections.abc import Iterable
from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import ArrayLike

from lineament._checks import as_real
from lineament._images import ImageLike
from lineament.datasets.depth_maps import DepthLike, as_depth
from lineament.depth.maps import mean_log_depth

if TYPE_CHECKING:
    from PIL import Image

    from lineament.depth.estimator import DepthEstimator

_NARROWEST = 240
_TILE = 400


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
        limits = (
            (1, 10)
            if np.isnan(metres).all()
            else (np.nanmin(metres).item(), np.nanmax(metres).item())
        )
    near, far = (np.log(as_real(limit, "each limit", 1e-45)) for limit in limits)
    zoom = -(-_NARROWEST // max(metres.shape))
    height, width = zoom * metres.shape[0], zoom * metres.shape[1]
    lettering = max(12, width // 50)
    bar_height = lettering * 5 // 6
    left, span = 0 if image is None else width, max(width, _NARROWEST)
    sheet = Image.new("RGB", (left + span, height + lettering * 5 // 2), "white")
    if image is not None:
        sheet.paste(to_picture(image).resize((width, height)))
    coloured = colourise(np.log(metres), far, near)
    sheet.paste(coloured.resize((width, height), Image.Resampling.NEAREST), (left, 0))
    bar = colourise(np.tile(np.linspace(1, 0, span), (bar_height, 1)), 0, 1)
    sheet.paste(bar, (left, height + 2))
    for share in np.linspace(0, 1, 5):
        text = f"{float(f'{np.exp(near + share * (far - near)):.3g}'):g} m"
        x = max(left, left + share * span - 0.3 * lettering * len(text))
        label(sheet, (x, height + bar_height + 3), text, (255, 255, 255), lettering)
    return sheet


def draw_estimates(
    estimator: "DepthEstimator", images: Iterable[ImageLike], depths: Iterable[DepthLike]
) -> "Image.Image":
    """A row for each pair: the image, its true depth and the estimate, on one scale."""
    from lineament.pictures import montage, thumbnail

    tiles = []
    for image, truth in zip(images, depths, strict=True):
        tile = thumbnail(image, _TILE)
        grid = tile.height, tile.width
        maps = (
            np.exp(mean_log_depth(as_depth(m), grid)) for m in (truth, estimator.predict(image))
        )
        tiles += [tile, *(draw_depth(metres, limits=estimator.depth_range) for metres in maps)]
    return montage(tiles, ["", "true", "estimated"] * (len(tiles) // 3), columns=3)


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
