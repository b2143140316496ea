"""Depth on NYU Depth v2: python benches/score.py nyu [context | rows | dinov2 ...] [--pairs N]"""

import argparse
import time

import numpy as np
from harness import data, least_time
from PIL import Image

import lineament as lm
from lineament.datasets.depth_pairs import read_depth_pairs
from lineament.depth import evaluate

CROP = (20, 22, 301, 236)
SETTINGS = {"context": {}, "rows": {"method": "rows"}, "dinov2": {"features": "dinov2"}}


def splits():
    return read_depth_pairs(data("nyu") / "train"), read_depth_pairs(data("nyu") / "test")


def measures(scores):
    return f"{scores.rel:.4f} | {scores.rmse:.4f} | {scores.delta1:.4f} | {scores.log10:.4f}"


def main(arguments):
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("models", nargs="*", default=["context", "rows"])
    parser.add_argument("--pairs", type=int, default=795, help="train on so many, evenly spaced")
    options = parser.parse_args(arguments)
    train, test = splits()
    chosen = np.linspace(0, len(train) - 1, options.pairs).astype(int)
    images, depths = [train.images[i] for i in chosen], [train.depths.files[i] for i in chosen]
    photo = np.asarray(Image.open(test.images[0]).resize((640, 480)))
    print("| Model | rel | RMSE, m | δ < 1.25 | log10 | Fit, s | Predict 640×480, ms |")
    print("|---|--:|--:|--:|--:|--:|--:|")
    for name in options.models:
        start = time.perf_counter()
        estimator = lm.DepthEstimator(**SETTINGS[name]).fit(images, depths)
        fitting = time.perf_counter() - start
        predicting, _ = least_time(lambda estimator=estimator: estimator.predict(photo))
        found = evaluate(estimator, test.images, test.depths, CROP)
        print(f"| {name} | {measures(found.model)} | {fitting:.1f} | {predicting * 1e3:.1f} |")
    print(f"| ignoring the image | {measures(found.baseline)} | | |")
