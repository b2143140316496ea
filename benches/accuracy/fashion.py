"""`Classifier` on Fashion-MNIST beside scikit-image's HOG under scikit-learn's LinearSVC.

The argument is the folder of the four .gz files; the default is where Debian's
dataset-fashion-mnist puts them.
"""

import gzip
import time
from pathlib import Path

import numpy as np
from skimage.feature import hog
from sklearn.svm import LinearSVC

import lineament as lm


def read(folder, part):
    images = gzip.decompress((folder / f"{part}-images-idx3-ubyte.gz").read_bytes())
    labels = gzip.decompress((folder / f"{part}-labels-idx1-ubyte.gz").read_bytes())
    return np.frombuffer(images, np.uint8, offset=16).reshape(-1, 28, 28), np.frombuffer(
        labels, np.uint8, offset=8
    )


def main(arguments):
    folder = Path(arguments[0] if arguments else "/usr/share/datasets/fashion-mnist")
    (images, labels), (test_images, test_labels) = read(folder, "train"), read(folder, "t10k")

    start = time.perf_counter()
    ours = lm.Classifier().fit(images, labels)
    seconds = time.perf_counter() - start
    print(f"Lineament: {ours.score(test_images, test_labels):.2%} in {seconds:.1f} s", flush=True)

    for cell in (4, 7):

        def describe(images, cell=cell):
            return np.array([hog(image, 9, (cell, cell), (2, 2)) for image in images])

        start = time.perf_counter()
        peer = LinearSVC(C=0.1).fit(describe(images), labels)
        seconds = time.perf_counter() - start
        accuracy = peer.score(describe(test_images), test_labels)
        print(f"scikit-image, cells of {cell}, LinearSVC: {accuracy:.2%} in {seconds:.1f} s")
