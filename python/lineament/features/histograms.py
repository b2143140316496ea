"""HOG of one image or of many."""

from collections.abc import Iterable
from typing import Any

import numpy as np
from numpy.typing import NDArray

from lineament import _core
from lineament._checks import as_integer, one_of
from lineament._images import ImageLike, as_pixels, require_many

VARIANTS = ("opencv", "skimage", "felzenszwalb")
_NORMS = ("l2-hys", "l2", "l1", "l1-sqrt")


def hog(
    image: ImageLike,
    variant: str = "opencv",
    *,
    cell: int = 8,
    block: int = 2,
    bins: int = 9,
    block_norm: str = "l2-hys",
    gamma: bool | None = None,
) -> NDArray[np.float32]:
    """Histograms of oriented gradients over a whole image, as (rows, cols, channels).

    "opencv" and "skimage" give one entry for each block of `block` × `block` cells, a cell apart,
    with block² · bins channels in that library's order. `features.ravel()` is scikit-image's
    vector, and `features.transpose(1, 0, 2).ravel()` is OpenCV's. "felzenszwalb" gives one entry
    for each cell: 2 · bins signed directions, bins unsigned ones and 4 energies.

    Args:
        cell: the side of a cell in pixels.
        bins: directions in a half turn.
        block_norm: "l2-hys", "l2", "l1" or "l1-sqrt".
        gamma: take the square root of the pixels first. By default only "opencv" does.
    """
    return _describe(as_pixels(image)[None], variant, cell, block, bins, block_norm, gamma)[0]


def hog_batch(
    images: Iterable[ImageLike],
    variant: str = "opencv",
    *,
    cell: int = 8,
    block: int = 2,
    bins: int = 9,
    block_norm: str = "l2-hys",
    gamma: bool | None = None,
) -> NDArray[np.float32]:
    """`hog` of images of one size, as (images, rows, cols, channels).

    `images` is a list, or an array whose first axis counts them.
    """
    require_many(images)
    if isinstance(images, np.ndarray) and (images.dtype == np.uint8 or not len(images)):
        shape = images.shape if images.ndim != 3 else (*images.shape, 1)
        if shape[3:] in ((1,), (3,)):
            stack = np.ascontiguousarray(images, np.uint8).reshape(shape)
            return _describe(stack, variant, cell, block, bins, block_norm, gamma)
    pixels: list[NDArray[Any]] = [
        as_pixels(image, f"images[{index}]") for index, image in enumerate(images)
    ]
    if not pixels:
        # No image gives a size, but the settings still give the channels.
        blank = np.zeros((0, 256, 256, 1), np.uint8)
        return _describe(blank, variant, cell, block, bins, block_norm, gamma)[:, :0, :0]
    for index, image in enumerate(pixels):
        if image.shape[:2] != pixels[0].shape[:2]:
            raise ValueError(
                f"images[{index}] has shape {image.shape[:2]} but images[0] has "
                f"{pixels[0].shape[:2]}: resize them to one size, or call hog on each"
            )
    if len({image.shape for image in pixels}) > 1:
        pixels = [np.broadcast_to(image, (*image.shape[:2], 3)) for image in pixels]
    return _describe(np.array(pixels), variant, cell, block, bins, block_norm, gamma)


def _describe(
    stack: NDArray[Any],
    variant: str,
    cell: int,
    block: int,
    bins: int,
    norm: str,
    gamma: bool | None,
) -> NDArray[np.float32]:
    return _core.hog.describe(
        stack,
        one_of(variant, "variant", VARIANTS),
        (as_integer(cell, "cell", 1), as_integer(block, "block", 1), as_integer(bins, "bins", 1)),
        one_of(str(norm).lower(), "block_norm", _NORMS),
        variant == "opencv" if gamma is None else bool(gamma),
    )
