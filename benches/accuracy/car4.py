"""Tracking the car from its box in the first frame, and again with 20 frames blanked out."""

import numpy as np
from harness import data

import lineament as lm
from lineament.matching import Tracker, detection_rate


def main(arguments):
    frames = [lm.read_image(path) for path in sorted((data("car4") / "img").glob("*.jpg"))]
    corners, sizes = np.hsplit(np.loadtxt(data("car4") / "groundtruth_rect.txt", delimiter=","), 2)
    boxes = np.hstack([corners - 1, corners - 1 + sizes])[: len(frames)]
    model = lm.ShapeModel.from_image(frames[0], box=boxes[0])
    for title, blank in (("all frames", range(0)), ("frames 100 to 119 black", range(100, 120))):
        tracker = Tracker(model)
        track = [tracker.update(frame * (n not in blank)) for n, frame in enumerate(frames)]
        seen = [n for n in range(len(frames)) if n not in blank]
        found = [[track[n]] if track[n] else [] for n in seen]
        rate = detection_rate(found, boxes[seen, None])
        print(f"{title}: IoU ≥ 0.5 on {rate:.1%} of {len(seen)} frames")
