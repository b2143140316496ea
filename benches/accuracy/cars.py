"""UIUC cars: recall where it equals precision, on both test sets. Arguments: methods.

Training sees only the set's 100×40 crops. A detection is right, by the set's own rule, inside an
ellipsoid whose axes are a quarter of the true window's height, width and width.
"""

import re

import numpy as np
from harness import data

import lineament as lm

WIDTH, HEIGHT = 100, 40


def true_windows(path):
    """For each image, rows of top, left and width."""
    for line in filter(str.strip, path.read_text().splitlines()):
        windows = [
            [*map(int, text.split(",")), WIDTH][:3] for text in re.findall(r"\((.*?)\)", line)
        ]
        yield np.array(windows, float)


def is_near(box, windows, one_scale):
    """Which true windows the box may claim."""
    width = WIDTH if one_scale else box[2] - box[0]
    heights = windows[:, 2] * HEIGHT / WIDTH
    down = (box[1] + box[3]) / 2 - windows[:, 0] - heights / 2
    across = (box[0] + box[2]) / 2 - windows[:, 1] - windows[:, 2] / 2
    errors = down / heights, across / windows[:, 2], width / windows[:, 2] - 1
    return np.sum(np.square(errors), 0) <= 0.25**2


def equal_error_rate(detector, folder, one_scale):
    suffix = "" if one_scale else "_Scale"
    outcomes, cars = [], 0
    for number, windows in enumerate(true_windows(folder / f"trueLocations{suffix}.txt")):
        found = detector.detect(folder / f"TestImages{suffix}" / f"test-{number}.pgm", threshold=0)
        free = np.ones(len(windows), bool)
        cars += len(windows)
        for box, confidence in zip(found.xyxy, found.confidence, strict=True):
            claimed = np.flatnonzero(free & is_near(box, windows, one_scale))[:1]
            free[claimed] = False
            outcomes.append((confidence, len(claimed)))
    outcomes.sort(key=lambda outcome: -outcome[0])
    return sum(right for _, right in outcomes[:cars]) / cars


def main(arguments):
    folder = data("cars")
    crops = sorted((folder / "TrainImages").glob("*.pgm"))
    boxes = [[(0, 0, WIDTH, HEIGHT)] if path.name.startswith("pos") else [] for path in crops]
    print("| Method | One scale | Many scales |\n|---|--:|--:|")
    for method in arguments or lm.detect.METHODS:
        detector = lm.Detector(method).fit(crops, boxes)
        one, many = (equal_error_rate(detector, folder, one_scale) for one_scale in (True, False))
        print(f"| {method} | {one:.1%} | {many:.1%} |", flush=True)
