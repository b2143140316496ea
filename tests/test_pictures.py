import numpy as np
import pytest
from PIL import Image

from lineament import pictures


def test_a_long_caption_stays_under_its_own_picture():
    tile = Image.new("RGB", (60, 10), "white")
    sheet = np.asarray(pictures.montage([tile, tile], ["", "a/very/long/path/" * 9]).convert("L"))
    assert sheet[:, :66].min() == 255 > sheet[:, 66:].min()


def test_an_empty_sheet_says_so():
    assert np.ptp(pictures.montage([])) > 100


@pytest.mark.parametrize(("shape", "size"), [((1, 999), (50, 1)), ((4, 2, 3), (25, 50))])
def test_a_thumbnail_keeps_the_shape(shape, size):
    assert pictures.thumbnail(np.zeros(shape), 50).size == size


def test_colours_end_at_their_limits_and_nan_is_black():
    (row,) = np.asarray(pictures.colourise([[np.nan, -np.inf, 2, 3, 4, np.inf]], 2, 4)).sum(2)
    assert 0 == row[0] < row[1] == row[2] < row[3] < row[4] == row[5]


@pytest.mark.parametrize("suffix", [".png", ".JPG", ".tif", ".webp", ".bmp", ".gif"])
def test_the_suffix_names_the_format(suffix, tmp_path):
    pictures.save_picture(Image.new("RGB", (5, 4)), tmp_path / f"a{suffix}")
    with Image.open(tmp_path / f"a{suffix}") as saved:
        assert saved.format == Image.registered_extensions()[suffix.lower()]
