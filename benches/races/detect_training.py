"""Training a detector beside dlib, from decoded pixels. Takes minutes; needs LINEAMENT_DATA.

"Agree" means that our detector's mean AP on the test images is at most 0.02 below dlib's.
dlib learns one class at a time, and takes only separate boxes of one shape inside the image. Its
window is fitted to the objects, which is several times faster than its default of enlarging them.
"""

import dlib
import numpy as np
from harness import Race, data

import lineament as lm
from lineament.detect import Detections, evaluate

CELL_IMAGES = 20


def squares_for_dlib(image, boxes, least):
    middles = (boxes[:, :2] + boxes[:, 2:]) / 2
    halves = np.maximum(np.prod(boxes[:, 2:] - boxes[:, :2], 1, keepdims=True) ** 0.5, least) / 2
    squares = np.hstack([middles - halves, middles + halves]).astype(int)
    squares = squares[lm.nms(squares, np.ones(len(squares)), 0.2)]
    rectangles = [dlib.rectangle(*square) for square in squares.tolist()]
    return [box for box in rectangles if dlib.get_rect(image).contains(box)]


def train_dlib(images, boxes, labels, threads):
    detectors = {}
    for name in sorted({label for names in labels for label in names}):
        own = [
            rows[np.array(names, str) == name] for rows, names in zip(boxes, labels, strict=True)
        ]
        widths = np.concatenate([rows[:, 2] - rows[:, 0] for rows in own])
        side = int(np.clip(np.quantile(widths, 0.05), 40, 80))
        squares = [squares_for_dlib(*pair, side) for pair in zip(images, own, strict=True)]
        options = dlib.simple_object_detector_training_options()
        options.C, options.num_threads, options.add_left_right_image_flips = 5, threads, True
        options.detection_window_size, options.upsample_limit = side * side, 0
        detectors[name] = dlib.train_simple_object_detector(images, squares, options)
    return detectors


def run_dlib(detectors, image):
    rows = [
        ((box.left(), box.top(), box.right(), box.bottom()), score, name)
        for name, detector in detectors.items()
        for box, score in zip(
            *dlib.simple_object_detector.run_multiple([detector], image, 0, -0.5)[:2], strict=True
        )
    ]
    boxes, scores, names = (np.array([row[k] for row in rows]) for k in range(3))
    return Detections(boxes.reshape(-1, 4), scores, np.zeros(len(rows), int), names.astype(str))


def races(threads):
    for name, count, title in (
        ("faces", None, "4 photographs of faces"),
        ("bccd", CELL_IMAGES, f"{CELL_IMAGES} blood smears"),
    ):
        train, test = (lm.datasets.read_boxes(data(name), split) for split in ("train", "test"))
        lesson = (
            [np.array(lm.read_image(p)) for p in train.images[:count]],
            train.boxes[:count],
            train.labels[:count],
        )
        exam = [np.array(lm.read_image(path)) for path in test.images[:20]]

        def agree(ours, theirs, exam=exam, test=test):
            answers = [ours.detect(i, 0) for i in exam], [run_dlib(theirs, i) for i in exam]
            mine, peers = (
                evaluate(f, test.boxes[:20], test.labels[:20]).mean_average_precision
                for f in answers
            )
            return mine >= peers - 0.02

        for method, target in ("rigid", 3), ("network", 1):
            yield Race(
                f"Train {method} on {title}",
                lambda method=method, lesson=lesson: lm.Detector(method).fit(*lesson),
                {"dlib": lambda lesson=lesson: train_dlib(*lesson, threads)},
                agree,
                target,
            )
