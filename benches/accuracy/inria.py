"""INRIA Person: log-average miss rate. Arguments: methods, `people` for the shipped model, `acf`.

`acf` scores the published detections of Dollár's ACF, which must give 16.85%.
"""

import resource
import time

import numpy as np
from harness import data

import lineament as lm
from lineament.detect import Detections, evaluate

PEDESTRIAN_ASPECT = 0.41


def acf_detections(count):
    rows = np.loadtxt(data("inria") / "AcfInriaDets.txt", delimiter=",")
    for number in range(1, count + 1):
        own = rows[rows[:, 0] == number]
        boxes = np.hstack([own[:, 1:3], own[:, 1:3] + own[:, 3:5]])
        yield Detections(boxes, own[:, 5], np.zeros(len(own), int), np.full(len(own), "person"))


def main(arguments):
    train, test = (lm.datasets.read_boxes(data("inria") / part) for part in ("train", "test"))
    by_name = sorted(range(len(test)), key=lambda index: test.images[index].name)
    images, boxes = [test.images[i] for i in by_name], [test.boxes[i] for i in by_name]
    print("| Method | Log-average miss rate | AP | Training, s | Processor, s | Peak so far, MB |")
    print("|---|--:|--:|--:|--:|--:|")
    for method in arguments or ["acf", "rigid", "parts", "network"]:
        clock, processor = time.perf_counter(), time.process_time()
        if method in lm.detect.METHODS:
            detector = lm.Detector(method).fit(train.images, train.boxes, train.labels)
        elif method != "acf":
            detector = lm.load(method)
        clock, processor = time.perf_counter() - clock, time.process_time() - processor
        found = acf_detections(len(test)) if method == "acf" else detector.detect_many(images, 0)
        (curve,) = evaluate(list(found), boxes, aspect=PEDESTRIAN_ASPECT).curves.values()
        peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024
        scores = f"{curve.log_average_miss_rate:.2%} | {curve.average_precision:.3f}"
        print(f"| {method} | {scores} | {clock:.0f} | {processor:.0f} | {peak:.0f} |", flush=True)
