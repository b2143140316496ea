"""HOG beside OpenCV and scikit-image."""

from concurrent.futures import ThreadPoolExecutor

import cv2
import numpy as np
from harness import Race, data
from skimage.feature import hog as skimage_hog

import lineament as lm


def like_opencv(ours, theirs):
    # OpenCV breaks ties between colours its own way, which moves a few values.
    difference = abs(np.swapaxes(ours, -3, -2).ravel() - np.ravel(theirs))
    return np.quantile(difference, 0.99) < 5e-3


def beside_opencv(name, image, target):
    window = (image.shape[1] // 8 * 8, image.shape[0] // 8 * 8)
    peer = cv2.HOGDescriptor(window, (16, 16), (8, 8), (8, 8), 9, 1, -1, 0, 0.2, True)
    peers = {"OpenCV": lambda: peer.compute(image)}
    return Race(name, lambda: lm.hog(image), peers, like_opencv, target)


def races(threads):
    photo = lm.read_image(sorted((data("inria") / "test" / "images").iterdir())[0])
    colour = cv2.resize(photo, (1920, 1080))
    grey = cv2.cvtColor(colour, cv2.COLOR_RGB2GRAY)
    yield beside_opencv("HOG, 1080p grey", grey, 5)
    yield beside_opencv("HOG, 4001×3003 colour", cv2.resize(photo, (4001, 3003)), 2)
    yield beside_opencv("HOG, 333×251 colour, strided", colour[:502:2, :666:2], 2)
    yield beside_opencv("HOG, 32×32 grey", grey[:32, :32].copy(), 1)

    corners = np.random.default_rng(0).integers(0, 900, (2000, 2))
    windows = np.stack([grey[y : y + 128, x : x + 64] for y, x in corners])
    peer = cv2.HOGDescriptor()

    def opencv_windows():
        with ThreadPoolExecutor(threads) as pool:
            parts = np.array_split(windows, threads)
            return list(pool.map(lambda part: [peer.compute(window) for window in part], parts))

    yield Race(
        "HOG, 2,000 windows of 64×128",
        lambda: lm.hog_batch(windows),
        {"OpenCV": opencv_windows},
        lambda ours, parts: like_opencv(ours, np.vstack(parts)),
        3,
    )

    floats = (grey[:480, :640] / 256).astype(np.float32)
    yield Race(
        "HOG, scikit-image's, 640×480 float",
        lambda: lm.hog(floats, "skimage"),
        {"scikit-image": lambda: skimage_hog(floats, cells_per_block=(2, 2))},
        lambda ours, theirs: np.quantile(abs(ours.ravel() - theirs), 0.99) < 1e-3,
        2,
    )
