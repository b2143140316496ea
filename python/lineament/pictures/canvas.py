"""Colours, labels and contact sheets, drawn with Pillow alone."""

from collections.abc import Sequence
from functools import cache
from pathlib import Path

import numpy as np
from numpy.typing import ArrayLike
from PIL import Image, ImageDraw, ImageFont, PngImagePlugin

from lineament._files import PathLike, atomic_write
from lineament._images import ImageLike, as_bytes

Colour = tuple[int, int, int]

# Okabe and Ito's colours, which colour-blind readers can tell apart.
GOOD: Colour = (0, 158, 115)
BAD: Colour = (213, 94, 0)
PALETTE: tuple[Colour, ...] = (
    GOOD,
    (230, 159, 0),
    (86, 180, 233),
    (204, 121, 167),
    (240, 228, 66),
    (0, 114, 178),
    BAD,
)
_CAPTION_SIZE = 11
_DARK_TO_LIGHT = np.array(
    [(25, 15, 70), (50, 85, 150), (30, 155, 140), (130, 205, 80), (255, 240, 90)]
)


def to_picture(image: ImageLike) -> Image.Image:
    """An RGB copy of any image, to draw on."""
    pixels = as_bytes(image)
    if pixels.shape[2] == 3:
        return Image.fromarray(pixels)  # a copy, since Pillow pads RGB to four bytes
    return Image.fromarray(pixels[:, :, 0]).convert("RGB")


def thumbnail(image: ImageLike, side: int) -> Image.Image:
    """An RGB copy, shrunk or enlarged until its longer side is `side`."""
    picture = to_picture(image)
    width, height = (max(1, round(side * n / max(*picture.size, 1))) for n in picture.size)
    return picture.resize((width, height), reducing_gap=2)


def colourise(values: ArrayLike, low: float, high: float) -> Image.Image:
    """A 2-D array from dark blue at `low` to yellow at `high`; NaN is black."""
    stops = np.linspace(1, 255, len(_DARK_TO_LIGHT))
    table = np.stack([np.interp(np.arange(256), stops, column) for column in _DARK_TO_LIGHT.T], 1)
    table[0] = 0
    levels = np.subtract(values, low, dtype=np.float32)
    levels *= 254 / ((high - low) or 1)
    levels += 1.5
    np.fmax(levels.clip(1, 255, out=levels), 0, out=levels)  # only NaN becomes 0
    picture = Image.fromarray(levels.astype(np.uint8))
    picture.putpalette(table.astype(np.uint8).tobytes())
    return picture.convert("RGB")


@cache
def _font(size: int) -> ImageFont.FreeTypeFont | ImageFont.ImageFont:
    return ImageFont.load_default(size)


def label(
    picture: Image.Image, at: tuple[float, float], text: str, colour: Colour, size: int = 12
) -> None:
    """Write `text` on a tab of `colour` with its top-left corner `at`, moved into the picture."""
    draw = ImageDraw.Draw(picture)
    _, _, width, height = draw.textbbox((0, 0), text, _font(size))
    x = max(0, min(at[0], picture.width - width - 4))
    y = max(0, min(at[1], picture.height - height - 2))
    draw.rectangle((x, y, x + width + 3, y + height + 1), colour)
    draw.text((x + 2, y), text, "black" if sum(colour) > 330 else "white", _font(size))


def montage(
    pictures: Sequence[Image.Image], captions: Sequence[str] = (), columns: int = 6
) -> Image.Image:
    """The pictures in a grid on white, each over as much of its caption as fits."""
    if not pictures:
        pictures, captions = [Image.new("RGB", (90, 1), "white")], ["Nothing to show"]
    gap, footer = 6, 16 if captions else 0
    columns = max(1, min(columns, len(pictures)))
    width = max(picture.width for picture in pictures) + gap
    height = max(picture.height for picture in pictures) + footer + gap
    rows = -(-len(pictures) // columns)
    sheet = Image.new("RGB", (columns * width + gap, rows * height + gap), "white")
    for index, picture in enumerate(pictures):
        x, y = gap + index % columns * width, gap + index // columns * height
        sheet.paste(picture, (x, y))
        if captions:
            text = _shortened(captions[index], width - gap)
            label(sheet, (x, y + picture.height + 1), text, (255, 255, 255), _CAPTION_SIZE)
    return sheet


def _shortened(caption: str, pixels: int) -> str:
    """The caption without its middle, since both the start of a name and the end of a path tell."""
    text, half = caption, min(len(caption) // 2, pixels // 4)
    while half > 0 and _font(_CAPTION_SIZE).getlength(text) > pixels:
        text, half = f"{caption[: half - 1]}...{caption[-half:]}", half - 1
    return text


def save_picture(picture: Image.Image, path: PathLike) -> None:
    """Write a picture atomically, in the format that the suffix names."""
    suffix = Path(path).suffix.lower()
    Image.preinit()  # the usual formats; importing all the others takes longer than most commands
    kind = Image.EXTENSION.get(suffix) or Image.registered_extensions().get(suffix)
    if kind not in Image.SAVE:
        raise ValueError(
            f"cannot tell a picture format from the name {path}: end it in .png or .jpg"
        )
    # The mark lets a command tell its earlier pictures from a user's photographs.
    text = PngImagePlugin.PngInfo()
    text.add_text("Software", "Lineament")
    mark = {"pnginfo": text, "comment": "Lineament"}
    with atomic_write(path) as file:
        # zlib's default level takes three times as long for files a tenth smaller, and JPEG's
        # halved colour would wash thin lines out.
        picture.save(file, kind, compress_level=1, quality=92, subsampling=0, **mark)
