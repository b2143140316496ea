"""BCCD blood cells: test AP at IoU 0.5, after training on trainval. Arguments: methods."""

import time

from harness import data

import lineament as lm


def score(name, training_split, methods):
    """Print a table for a set whose splits `read_boxes` knows."""
    train, test = (lm.datasets.read_boxes(data(name), split) for split in (training_split, "test"))
    print(
        "| Method | Mean AP | AP of each class | Precision | Recall | Training, s | Processor, s |"
    )
    print("|---|--:|---|--:|--:|--:|--:|")
    for method in methods or lm.detect.METHODS:
        clock, processor = time.perf_counter(), time.process_time()
        detector = lm.Detector(method).fit(train.images, train.boxes, train.labels)
        times = f"{time.perf_counter() - clock:.1f} | {time.process_time() - processor:.1f}"
        result = detector.evaluate(test)
        each = ", ".join(f"{key} {c.average_precision:.3f}" for key, c in result.curves.items())
        rates = f"{result.precision:.3f} | {result.recall:.3f}"
        print(f"| {method} | {result.mean_average_precision:.3f} | {each} | {rates} | {times} |")


def main(arguments):
    score("bccd", "trainval", arguments)
