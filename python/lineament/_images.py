"""Whatever a caller calls an image, as the array that kernels take.

That array is C-contiguous, (height, width, 1 or 3), and uint8 or float32 on a scale of 0 to 255.
"""

import os
import sys
import warnings
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING, Any, TypeAlias

import numpy as np
from numpy.typing import ArrayLike, NDArray

from lineament._checks import as_numbers
from lineament._levels import to_byte_scale

if TYPE_CHECKING:
    from PIL import Image

    from lineament._files import PathLike

ImageLike: TypeAlias = "ArrayLike | PathLike | Image.Image"

IMAGE_SUFFIXES = frozenset(
    {".avif", ".bmp", ".gif", ".jfif", ".jpeg", ".jpg", ".png", ".tif", ".tiff", ".webp"}
    | {".pbm", ".pgm", ".pnm", ".ppm"}
)
MOST_PIXELS = 170_000_000
_EXIF_ORIENTATION = 0x0112
_TURNS = {
    2: "FLIP_LEFT_RIGHT",
    3: "ROTATE_180",
    4: "FLIP_TOP_BOTTOM",
    5: "TRANSPOSE",
    6: "ROTATE_270",
    7: "TRANSVERSE",
    8: "ROTATE_90",
}
_PIXELS_A_STRIP = 500_000


def as_pixels(image: ImageLike, name: str = "image") -> NDArray[np.uint8] | NDArray[np.float32]:
    """The image at its full precision: uint8 as it is, anything else as float32 from 0 to 255."""
    samples, name = _as_samples(image, name)
    return to_byte_scale(samples, name, np.uint8 if samples.dtype == np.uint8 else np.float32)


def as_bytes(image: ImageLike, name: str = "image", dim: float = 0) -> NDArray[np.uint8]:
    """The image rounded to uint8. A finer one that stays below the level `dim` is brightened."""
    return to_byte_scale(*_as_samples(image, name), np.uint8, dim)


def _as_samples(image: ImageLike, name: str) -> tuple[NDArray[Any], str]:
    """(height, width, channels) numbers, and what to call them."""
    if isinstance(image, (str, os.PathLike)):
        name, image = os.fspath(image), read_image(image)
    elif "PIL.Image" in sys.modules and isinstance(image, sys.modules["PIL.Image"].Image):
        image = as_viewed(image)
    pixels = as_numbers(image, name)  # type: ignore[arg-type]
    if pixels.ndim == 2:
        pixels = pixels[:, :, None]
    if pixels.ndim != 3 or pixels.shape[2] not in (1, 3, 4):
        raise ValueError(
            f"{name} must have shape (height, width) or (height, width, 3 or 4), not {pixels.shape}"
        )
    _require_size(pixels.shape[1], pixels.shape[0], name)
    return pixels, name


def require_many(images: object) -> None:
    """Refuse one image where many are wanted: its rows, or a path's letters, would pass."""
    in_colour = isinstance(images, np.ndarray) and images.shape[2:] in ((3,), (4,))
    if in_colour or isinstance(images, (str, os.PathLike)) or not isinstance(images, Iterable):
        raise TypeError("images must be a list of images: for one image, give a list of one")


def read_image(path: "PathLike") -> NDArray[Any]:
    """An image file as a viewer shows it: upright, and grey, RGB or RGBA.

    16-bit grey files give uint16, floating-point files float32, and all others uint8.
    """
    with opened_image(path) as picture:
        return as_viewed(picture)


def image_size(path: "PathLike") -> tuple[int, int]:
    """The upright width and height of an image file, from its header."""
    with opened_image(path) as picture:
        width, height = picture.size
        turned = _orientation(picture) in (5, 6, 7, 8)
    return (height, width) if turned else (width, height)


@contextmanager
def opened_image(path: "PathLike") -> Iterator["Image.Image"]:
    """An image file with its header read. Any fault in it, then or later, names the file."""
    from PIL import Image, UnidentifiedImageError

    with open(path, "rb") as file:  # noqa: PTH123
        try:
            with warnings.catch_warnings():
                # Our own limit stands between Pillow's warning and its refusal.
                warnings.simplefilter("ignore", Image.DecompressionBombWarning)
                picture = Image.open(file)
            if picture.format == "EPS":
                # Pillow would have Ghostscript run it as a program.
                raise UnidentifiedImageError
            _require_size(*picture.size, "it")
            yield picture
        except Image.DecompressionBombError as error:
            raise ValueError(
                f"{path} is over the limit of {MOST_PIXELS:,} pixels: shrink it or use tiles"
            ) from error
        except UnidentifiedImageError as error:
            raise ValueError(f"{path} is not an image: give a JPEG, PNG or TIFF file") from error
        except (MemoryError, OSError, SyntaxError, TypeError, ValueError) as error:
            # A damaged header can ask for any amount of memory.
            cause = str(error) or "it needs more memory than there is"
            raise ValueError(f"cannot read {path} ({cause}): replace or remove it") from error


def as_viewed(picture: "Image.Image") -> NDArray[Any]:
    """A Pillow image as `read_image` gives a file."""
    from PIL import Image

    if (orientation := _orientation(picture)) in _TURNS:
        picture = picture.transpose(Image.Transpose[_TURNS[orientation]])
    if picture.mode.startswith("I"):
        return np.asarray(picture).clip(0, 65535).astype(np.uint16)
    picture.load()
    if picture.has_transparency_data:
        mode = "RGBA"
    else:
        mode = {"1": "L", "L": "L", "F": "F"}.get(picture.mode, "RGB")
    return _to_array(picture if picture.mode == mode else picture.convert(mode))


def _orientation(picture: "Image.Image") -> Any:
    # Pillow turns a TIFF itself, and would decode a whole PNG to look for a late EXIF block.
    return picture.getexif().get(_EXIF_ORIENTATION) if "exif" in picture.info else None


def _to_array(picture: "Image.Image") -> NDArray[Any]:
    """Pillow hands pixels over through two more copies, so they come in strips that fit a cache."""
    width, height = picture.size
    rows = 1 + _PIXELS_A_STRIP // max(width, 1)
    if height <= rows:
        return np.array(picture)
    strips = (picture.crop((0, y, width, min(y + rows, height))) for y in range(0, height, rows))
    first = np.asarray(next(strips))
    pixels = np.empty((height, *first.shape[1:]), first.dtype)
    pixels[:rows] = first
    for number, strip in enumerate(strips, 1):
        pixels[number * rows : (number + 1) * rows] = np.asarray(strip)
    return pixels


def _require_size(width: int, height: int, name: str) -> None:
    if width * height > MOST_PIXELS:
        raise ValueError(
            f"{name} has {width}×{height} pixels, over the limit of {MOST_PIXELS:,}: "
            "shrink it or cut it into tiles"
        )
