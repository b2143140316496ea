import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import ndimage

import lineament as lm

LAWS = [[1, 2, 1], [-1, 0, 1], [-1, 2, -1]]
EDGE_0 = np.tile([-100, -100, 0, 100, 100], (5, 1))
EDGE_30 = np.array(
    [
        [-100, 32, 100, 100, 100],
        [-100, -78, 92, 100, 100],
        [-100, -100, 0, 100, 100],
        [-100, -100, -92, 78, 100],
        [-100, -100, -100, -32, 100],
    ]
)
EDGES = [EDGE_0, EDGE_30, EDGE_30.T, EDGE_0.T, EDGE_30.T[::-1], EDGE_30[::-1]]
JPEG = np.array([[0.299, 0.587, 0.114], [-0.168736, -0.331264, 0.5], [0.5, -0.418688, -0.081312]])


def noise(height, width):
    return np.random.default_rng(0).integers(0, 256, (height, width, 3), np.uint8)


def scipy_energies(image, rows, columns):
    y, cb, cr = np.moveaxis(image @ JPEG.T + [0, 128, 128], 2, 0)
    masks = [np.outer(down, across) for down in LAWS for across in LAWS]
    pairs = [(y, mask) for mask in masks + EDGES] + [(cb, masks[0]), (cr, masks[0])]
    responses = np.dstack([ndimage.correlate(plane, mask, mode="nearest") for plane, mask in pairs])
    sums = np.dstack([np.abs(responses), responses**2])
    sums = np.add.reduceat(sums, np.arange(rows) * image.shape[0] // rows, 0)
    return np.add.reduceat(sums, np.arange(columns) * image.shape[1] // columns, 1)


@pytest.mark.kernel
@given(st.integers(1, 140), st.integers(1, 530), st.integers(1, 6), st.integers(1, 20))
def test_energies_are_scipys_at_any_size(height, width, rows, columns):
    image = noise(height, width)
    if rows > height or columns > width:
        with pytest.raises(ValueError, match=f"at least {columns}×{rows}"):
            lm.patch_features(image, (rows, columns))
        return
    wanted = scipy_energies(image, rows, columns)
    found = lm.patch_features(image, (rows, columns))[:, :, :34]
    np.testing.assert_allclose(found, wanted, rtol=2e-4, atol=1)


def test_neighbours_and_scales_are_sums_of_patches():
    features = lm.patch_features(noise(90, 93), (30, 31)).reshape(30, 31, 3, 5, 34)
    patches = features[:, :, 0, 0].astype(float)
    for scale, side in enumerate([1, 3, 9]):
        for place, (down, right) in enumerate([(0, 0), (-1, 0), (1, 0), (0, -1), (0, 1)]):
            top, left = 14 + down * side - side // 2, 16 + right * side - side // 2
            wanted = patches[top : top + side, left : left + side].sum((0, 1))
            np.testing.assert_allclose(features[14, 16, scale, place], wanted, rtol=1e-5)
    assert np.array_equal(features[0, :, :, 1], features[0, :, :, 0])


def test_a_subset_is_those_columns_of_the_whole():
    image = noise(55, 305)
    whole = lm.patch_features(image)
    assert (whole.shape, whole.dtype) == ((55, 305, 510), np.float32)
    wanted = whole.reshape(55, 305, 30, 17)[..., [1, 10, 16]].reshape(55, 305, 90)
    for filters in ([16, 1, 10], ["L3E3", "edge30", "Cr"], np.isin(np.arange(17), [1, 10, 16])):
        assert np.array_equal(lm.patch_features(image, filters=filters), wanted)


def test_types_and_layouts_give_the_clean_result():
    image = noise(40, 50)
    wanted = lm.patch_features(image, (4, 5))
    opaque = np.dstack([image, np.full((40, 50), 255, np.uint8)])
    for variant in (
        np.asfortranarray(image),
        image / 255,
        image * np.uint16(257),
        image.tolist(),
        opaque,
    ):
        np.testing.assert_allclose(lm.patch_features(variant, (4, 5)), wanted, rtol=1e-4)
    grey = image[:, :, 0]
    assert np.array_equal(*(lm.patch_features(i, (4, 5)) for i in (grey, np.dstack([grey] * 3))))


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"grid": (0, 3)}, "each side"),
        ({"grid": 3}, "rows, columns"),
        ({"grid": (10**6, 10**6)}, "over the limit"),
        ({"filters": []}, "at least one"),
        ({"filters": [17]}, "0 to 16"),
        ({"filters": ["edge45"]}, "edge30"),
        ({"image": np.zeros((0, 9))}, "too small"),
        ({"image": np.full((9, 9), np.nan)}, r"image\[0, 0\]"),
    ],
)
def test_bad_arguments_are_refused(arguments, message):
    with pytest.raises(ValueError, match=message):
        lm.patch_features(**{"image": noise(9, 9), "grid": (3, 3)} | arguments)
