"""The linear SVM beside Snap ML and scikit-learn, each at its default tolerance."""

import numpy as np
import snapml
from harness import Race, data
from sklearn.datasets import make_classification
from sklearn.svm import LinearSVC

import lineament as lm


def people_and_background(count):
    """HOG of 64×128 windows from INRIA's training images: a quarter are jittered people."""
    from PIL import Image

    labelled = lm.datasets.read_boxes(data("inria"), "train")
    random = np.random.default_rng(0)
    windows, labels = [], []
    for path, boxes in list(zip(labelled.images, labelled.boxes, strict=True))[: count // 80]:
        picture = Image.open(path).convert("L")
        for place in range(80):
            box = boxes[random.integers(len(boxes))]
            half = (box[3] - box[1]) * 0.65 * random.uniform(0.95, 1.05) * np.array([0.5, 1])
            centre = (box[:2] + box[2:]) / 2 + random.normal(0, 0.03, 2) * half
            if place % 4:
                half, centre = np.array([32, 64]), random.uniform(0, picture.size)
            window = picture.crop((*(centre - half), *(centre + half))).resize((64, 128), 2)
            windows.append(np.asarray(window))
            labels.append(-1 if place % 4 else 1)
    return lm.hog_batch(windows).reshape(count, -1), np.array(labels)


def race(name, X, y, C, loss, threads, target):
    def objective(model):
        weights, bias = np.ravel(model.coef_), np.ravel(model.intercept_)[0]
        shortfall = (1 - y * (X @ weights.astype(X.dtype) + bias)).clip(0)
        return (weights @ weights + bias**2) / 2 + C * (shortfall ** (1 + (loss != "hinge"))).sum()

    snap = snapml.SupportVectorMachine(
        regularizer=1 / C, loss=loss, fit_intercept=True, n_jobs=threads
    )
    peers = {
        "Snap ML": lambda: snap.fit(X, y),
        "scikit-learn": lambda: LinearSVC(C=C, loss=loss, dual=True).fit(X, y),
    }
    return Race(
        name,
        lambda: lm.learn.LinearSVM(C, loss).fit(X, y),
        peers,
        lambda ours, theirs: objective(ours) <= objective(theirs) * (1 + 1e-3),
        target,
    )


def races(threads):
    X, y = people_and_background(20_000)
    yield race("Linear SVM, 20,000 × 3,780, hinge", X, y, 0.01, "hinge", threads, 2)
    yield race("Linear SVM, 20,000 × 3,780, squared", X, y, 0.01, "squared_hinge", threads, 2)
    for rows, columns in ((200, 20), (100_000, 50)):
        X, y = make_classification(rows, columns, random_state=0)
        name = f"Linear SVM, {rows:,} × {columns}, noisy"
        yield race(name, X.astype(np.float32), 2 * y - 1, 0.1, "squared_hinge", threads, 1)
