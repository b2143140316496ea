import cv2
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from skimage.feature import hog as skimage_hog

import lineament as lm
from lineament.features import hog_glyphs

pytestmark = pytest.mark.kernel
VARIANTS = ["opencv", "skimage", "felzenszwalb"]


def textured(height, width, colour=False, seed=0):
    noise = np.random.default_rng(seed).integers(0, 256, (height, width, 3), np.uint8)
    image = cv2.GaussianBlur(noise, (3, 3), 0.8)
    image[height // 3 : height // 2, width // 4 :] = 200
    return image if colour else image[:, :, 0].copy()


def reference_felzenszwalb(image, cell, bins):
    """Section 6 of the paper, one pixel at a time."""
    pixels = np.atleast_3d(image).astype(float)
    dy, dx = np.zeros((2, *pixels.shape))
    dy[1:-1], dx[:, 1:-1] = pixels[2:] - pixels[:-2], pixels[:, 2:] - pixels[:, :-2]
    rows, cols = len(image) // cell, image.shape[1] // cell
    histograms = np.zeros((rows, cols, 2 * bins))
    for y, x in np.ndindex(rows * cell, cols * cell):
        colour = np.argmax(dx[y, x] ** 2 + dy[y, x] ** 2)
        gradient = complex(dx[y, x, colour], dy[y, x, colour])
        away = (np.angle(gradient) / np.pi * bins - np.arange(2 * bins) + bins) % (2 * bins) - bins
        down = (y + 0.5) / cell - 0.5 - np.arange(rows)
        across = (x + 0.5) / cell - 0.5 - np.arange(cols)
        tents = [(1 - abs(distance)).clip(0) for distance in (down, across, away)]
        histograms += abs(gradient) * np.einsum("i,j,k->ijk", *tents)
    unsigned = histograms[..., :bins] + histograms[..., bins:]
    energy = np.pad((unsigned**2).sum(2), 1, "edge")
    blocks = energy[:-1, :-1] + energy[1:, :-1] + energy[:-1, 1:] + energy[1:, 1:] + 1e-4
    scales = np.stack([blocks[i : i + rows, j : j + cols] ** -0.5 for i, j in np.ndindex(2, 2)], 2)
    signed, unsigned = (
        np.minimum(h[..., None] * scales[:, :, None], 0.2) for h in (histograms, unsigned)
    )
    return np.dstack([signed.sum(3) / 2, unsigned.sum(3) / 2, signed.sum(2) / (2 * bins) ** 0.5])


@pytest.mark.parametrize("colour", [False, True])
@pytest.mark.parametrize(
    ("cell", "block", "bins", "gamma"),
    [(8, 2, 9, True), (8, 2, 9, False), (4, 3, 12, True), (6, 1, 8, True)],
)
def test_agrees_with_opencv(colour, cell, block, bins, gamma):
    image = textured(120, 72, colour)
    peer = cv2.HOGDescriptor(
        (72, 120), (cell * block,) * 2, (cell,) * 2, (cell,) * 2, bins, 1, -1, 0, 0.2, gamma
    )
    ours = lm.hog(image, cell=cell, block=block, bins=bins, gamma=gamma)
    difference = abs(ours.transpose(1, 0, 2).ravel() - peer.compute(image).ravel())
    assert difference.max() < 2e-3  # OpenCV's arctangent is the coarser one


@given(
    height=st.integers(30, 70),
    width=st.integers(30, 70),
    colour=st.booleans(),
    cell=st.integers(2, 9),
    block=st.integers(1, 3),
    bins=st.sampled_from([1, 4, 8, 9, 12]),
    norm=st.sampled_from(["L1", "L1-sqrt", "L2", "L2-Hys"]),
)
def test_agrees_with_scikit_image(height, width, colour, cell, block, bins, norm):
    image = textured(height, width, colour)
    axis = 2 if colour else None
    peer = skimage_hog(image, bins, (cell, cell), (block, block), norm, channel_axis=axis)
    ours = lm.hog(image, "skimage", cell=cell, block=block, bins=bins, block_norm=norm)
    np.testing.assert_allclose(ours.ravel(), peer, atol=1e-5)


@given(st.integers(8, 40), st.integers(8, 45), st.booleans(), st.integers(1, 8), st.integers(2, 9))
def test_felzenszwalb_agrees_with_brute_force(height, width, colour, cell, bins):
    image = textured(height, width, colour)
    ours = lm.hog(image, "felzenszwalb", cell=cell, bins=bins)
    np.testing.assert_allclose(ours, reference_felzenszwalb(image, cell, bins), atol=1e-4)


@pytest.mark.parametrize("variant", VARIANTS)
def test_a_batch_is_its_images_one_by_one(variant):
    images = np.stack([textured(37, 50, seed=seed) for seed in range(5)])
    expected = np.stack([lm.hog(image, variant) for image in images])
    np.testing.assert_array_equal(lm.hog_batch(images, variant), expected)
    mixed = [np.dstack([images[0]] * 3), *images[1:].astype(float)]
    np.testing.assert_array_equal(lm.hog_batch(mixed, variant), expected)
    assert lm.hog_batch(images[:0], variant).shape == (0, *expected.shape[1:])
    assert lm.hog_batch([], variant).shape == (0, 0, 0, expected.shape[3])


@pytest.mark.parametrize("variant", VARIANTS)
def test_threads_do_not_change_the_result(variant, on_threads):
    image = textured(411, 333, colour=True)
    one, three = on_threads(lambda: lm.hog(image, variant))
    np.testing.assert_array_equal(one, three)


@pytest.mark.parametrize("side", [0, 1, 9, 15])
def test_too_small_an_image_is_told_the_smallest_size(side):
    with pytest.raises(ValueError, match="16×16"):
        lm.hog(np.zeros((side, 40), np.uint8))


@pytest.mark.parametrize(
    "settings",
    [
        {"cell": 0},
        {"cell": 999},
        {"bins": 65},
        {"block": 9},
        {"variant": "x"},
        {"block_norm": "l3"},
    ],
)
def test_bad_settings_are_named(settings):
    with pytest.raises(ValueError, match=next(iter(settings))):
        lm.hog(textured(64, 64), **settings)


def test_a_batch_of_two_sizes_names_the_odd_image():
    with pytest.raises(ValueError, match=r"images\[1\]"):
        lm.hog_batch([textured(32, 32), textured(32, 40)])


@pytest.mark.parametrize("variant", VARIANTS)
def test_glyphs_lie_along_the_edges(variant):
    stripes = np.tile(np.arange(64) // 4 % 2 * 255, (64, 1)).astype(np.uint8)
    glyph = np.asarray(hog_glyphs(lm.hog(stripes, variant)))[40:60, 40:60, 0]
    assert glyph[:, 8:12].sum() > 3 * glyph[8:12].sum()
