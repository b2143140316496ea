"""Training a detector beside dlib, from decoded pixels. Takes minutes; needs LINEAMENT_DATA.

"Agree" means that our detector's mean AP on the test images is at most 0.02 below dlib's.
dlib learns one class at a time, and takes only boxes of one shape inside the image. Its window
is fitted to the objects, which trains several times faster than its default of enlarging the images.
"""

import dlib
import numpy as np
from harness import Race, data

import lineament as lm
from lineament.detect import Detections, evaluate

CELL_IMAGES = 20


def train_dlib(images, boxes, labels, threads):
    detectors = {}
    for name in sorted({label for names in labels for label in names}):
        own = [
            rows[np.array(names, str) == name] for rows, names in zip(boxes, labels, strict=True)
        ]
        middles, sides = (
            [(b[:, :2] + b[:, 2:]) / 2 for b in own],
            [np.prod(b[:, 2:] - b[:, :2], 1) ** 0.5 for b in own],
        )
        side = int(np.clip(np.quantile(np.concatenate(sides), 0.05), 32, 80))
        squares = [
            [
                dlib.centered_rect(dlib.point(int(x), int(y)), *[max(int(s), side)] * 2)
                for (x, y), s in zip(m, n, strict=True)
            ]
            for m, n in zip(middles, sides, strict=True)
        ]
        squares = [
            [box for box in found if dlib.get_rect(image).contains(box)]
            for found, image in zip(squares, images, strict=True)
        ]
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
