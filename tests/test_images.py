import struct
import zlib

import numpy as np
import pytest
from PIL import Image, ImageOps

import lineament as lm
from lineament import _core
from lineament._frames import find_inputs, read_frames
from lineament._images import as_bytes, as_pixels, image_size

RGB = np.random.default_rng(0).integers(0, 256, (21, 35, 3), np.uint8)


def read_only(array):
    array = array.copy()
    array.flags.writeable = False
    return array


FORMS = {
    "strided": np.repeat(RGB, 2, 1)[:, ::2],
    "reversed": RGB[::-1, ::-1, ::-1].copy()[::-1, ::-1, ::-1],
    "Fortran": np.asfortranarray(RGB),
    "read-only": read_only(RGB),
    "list": RGB.tolist(),
    "0 to 1": RGB / 255,
    "0 to 255": RGB.astype(np.float32),
    "half precision": RGB.astype(np.float16),
    "uint16": RGB.astype(np.uint16) * 257,
    "big-endian": (RGB.astype(np.uint16) * 257).astype(">u2"),
    "opaque RGBA": np.dstack([RGB, np.full(RGB.shape[:2], 255, np.uint8)]),
    "padded RGBX": np.dstack([RGB, np.zeros(RGB.shape[:2], np.uint8)]),
    "Pillow": Image.fromarray(RGB),
}


@pytest.mark.parametrize("form", FORMS)
def test_every_form_of_an_array_is_the_clean_one(form):
    np.testing.assert_array_equal(as_bytes(FORMS[form]), RGB)
    np.testing.assert_allclose(lm.hog(FORMS[form]), lm.hog(RGB), atol=1e-5)


@pytest.mark.parametrize("suffix", ["jpg", "png", "tif", "webp"])
def test_files_are_upright(tmp_path, suffix):
    path, turned = tmp_path / f"휴가 photo.{suffix.upper()}", Image.Exif()
    turned[0x0112] = 6
    ramp = np.tile(np.arange(40, dtype=np.uint8) * 6, (24, 1))
    Image.fromarray(ramp).save(path, exif=turned, quality=100)
    assert image_size(path) == (24, 40)
    np.testing.assert_allclose(as_bytes(path)[:, :, 0].astype(int), np.rot90(ramp, -1), atol=3)


@pytest.mark.parametrize("orientation", range(10))
def test_each_orientation_is_as_pillow_shows_it(tmp_path, orientation, monkeypatch):
    monkeypatch.setattr("lineament._images._PIXELS_A_STRIP", 100)
    path, tags = tmp_path / "a.png", Image.Exif()
    tags[0x0112] = orientation
    Image.fromarray(RGB).save(path, exif=tags)
    with Image.open(path) as picture:
        shown = ImageOps.exif_transpose(picture)
    np.testing.assert_array_equal(lm.read_image(path), shown)
    assert image_size(path) == shown.size
    assert lm.read_image(path).flags.writeable


@pytest.mark.parametrize("one", [RGB, "a.png", Image.fromarray(RGB)], ids=type)
def test_one_image_does_not_pass_for_many(one):
    for call in lm.hog_batch, lm.load("people").detect_many, lambda x: lm.Classifier().fit(x, []):
        with pytest.raises(TypeError, match="a list of one"):
            call(one)


@pytest.mark.parametrize(("mode", "suffix"), [("P", "png"), ("CMYK", "tif"), ("1", "bmp")])
def test_other_colour_modes_are_what_a_viewer_shows(tmp_path, mode, suffix):
    picture = Image.fromarray(RGB).convert(mode)
    picture.save(tmp_path / f"a.{suffix}")
    shown = np.asarray(picture.convert("RGB"))
    np.testing.assert_array_equal(
        np.broadcast_to(as_bytes(tmp_path / f"a.{suffix}"), shown.shape), shown
    )


@pytest.mark.parametrize("suffix", ["png", "tif", "pgm"])
def test_sixteen_bits_are_scaled_and_not_clipped(tmp_path, suffix):
    Image.fromarray(RGB[:, :, 0].astype(np.uint16) * 257).save(tmp_path / f"a.{suffix}")
    np.testing.assert_array_equal(as_bytes(tmp_path / f"a.{suffix}"), RGB[:, :, :1])


def test_transparency_lies_over_white():
    logo = np.zeros((1, 3, 4), np.uint8)
    logo[0, :, 3] = 0, 51, 255
    assert as_bytes(logo)[0, :, 0].tolist() == [255, 204, 0]


@pytest.mark.parametrize(
    ("image", "error", "message"),
    [
        (
            np.where(np.arange(12).reshape(3, 4) == 6, np.nan, 0),
            ValueError,
            r"image\[1, 2\] is nan",
        ),
        (np.zeros((3, 8, 8)), ValueError, "height, width"),
        ([[1, 2], [3]], ValueError, "rectangular"),
        (None, TypeError, "NoneType"),
        (np.zeros((4, 4), complex), TypeError, "complex"),
        (np.broadcast_to(np.uint8(0), (10**5, 10**5)), ValueError, "over the limit"),
    ],
)
def test_what_is_no_image_is_refused(image, error, message):
    with pytest.raises(error, match=message):
        as_pixels(image)


def png_claiming(path, width, height):
    Image.new("L", (8, 8)).save(path)
    content = bytearray(path.read_bytes())
    content[16:24] = struct.pack(">II", width, height)
    content[29:33] = struct.pack(">I", zlib.crc32(content[12:29]))
    path.write_bytes(content)


def test_bad_files_are_named(tmp_path):
    png_claiming(tmp_path / "huge.png", 60_000, 60_000)
    (tmp_path / "text.png").write_text("hello")
    Image.fromarray(RGB).save(tmp_path / "postscript.jpg", "EPS")
    Image.fromarray(RGB).save(tmp_path / "cut.jpg")
    (tmp_path / "cut.jpg").write_bytes((tmp_path / "cut.jpg").read_bytes()[:-200])
    for name, cause in {
        "huge.png": "limit",
        "text.png": "not an image",
        "postscript.jpg": "not an image",
        "cut.jpg": "truncated",
    }.items():
        with pytest.raises(ValueError, match=f"{name}.*{cause}"):
            lm.read_image(tmp_path / name)


def test_a_tiff_whose_offsets_are_not_numbers_is_named(tmp_path):
    path = tmp_path / "odd.tif"
    Image.new("I;16", (9, 9)).save(path)
    as_numbers, as_bytes = b"\x11\x01\x04\x00", b"\x11\x01\x07\x00"
    path.write_bytes(path.read_bytes().replace(as_numbers, as_bytes))
    with pytest.raises(ValueError, match=r"odd\.tif"):
        lm.read_image(path)


@pytest.mark.kernel
def test_grey_and_resize_agree_with_pillow():
    picture = Image.fromarray(RGB)
    np.testing.assert_allclose(_core.image.to_grey(RGB).astype(int), picture.convert("L"), atol=1)
    np.testing.assert_allclose(
        _core.image.resize(RGB, 9, 30).astype(int), picture.resize((9, 30), 2), atol=1
    )


def test_frames_come_in_natural_order_from_folders_and_videos(tmp_path):
    import av

    for number in (10, 2):
        Image.new("L", (16, 16), number).save(tmp_path / f"frame{number}.png")
    with av.open(str(tmp_path / "movie.mkv"), "w") as video:
        stream = video.add_stream("ffv1", 10, width=16, height=16, pix_fmt="gray")
        for grey in (50, 150):
            video.mux(
                stream.encode(av.VideoFrame.from_ndarray(np.full((16, 16), grey, np.uint8), "gray"))
            )
        video.mux(stream.encode())
    frames = read_frames(find_inputs([tmp_path]))
    assert [as_bytes(frame.image)[0, 0, 0] for frame in frames] == [2, 10, 50, 150]
