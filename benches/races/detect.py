"""Detection beside OpenCV's people detector, over the same range of heights: 96 pixels and up.

"Agree" means that we find the labelled people that OpenCV finds. Needs LINEAMENT_DATA.
"""

import cv2
import numpy as np
from harness import Race, data
from PIL import Image

import lineament as lm

SMALLEST = 96
"""The height of the person in OpenCV's 64×128 window."""


def street(labelled, size):
    """The first landscape photograph with two or more people, at `size`, and their boxes."""
    for path, boxes in zip(labelled.images, labelled.boxes, strict=True):
        picture = Image.open(path).convert("RGB")
        scaled = boxes * np.tile(np.divide(size, picture.size), 2)
        if picture.width > picture.height and (scaled[:, 3] - scaled[:, 1] > 130).sum() >= 2:
            return np.asarray(picture.resize(size)), scaled
    raise SystemExit("no photograph suits")


def races(threads):
    cv2.setNumThreads(threads)
    peer = cv2.HOGDescriptor()
    peer.setSVMDetector(cv2.HOGDescriptor_getDefaultPeopleDetector())
    train, test = (lm.datasets.read_boxes(data("inria") / part) for part in ("train", "test"))
    default = lm.load("people")
    rigid = lm.Detector("rigid").fit(train.images[::5], train.boxes[::5])

    for name, detector, size, step, target in [
        ("rigid", rigid, (640, 480), 1.05, 5),
        ("default", default, (640, 480), 1.05, 2),
        ("rigid", rigid, (1920, 1080), 1.2, 3),
        ("default", default, (1920, 1080), 1.2, 1),
        ("default", default, (333, 251), 1.05, 1),
        ("default", default, (4000, 3000), 1.2, 1),
    ]:
        image, people = street(test, size)

        def agree(ours, theirs, people=people):
            x, y, width, height = np.reshape(theirs[0], (-1, 4)).T
            theirs = np.stack(
                [x + width / 6, y + height / 8, x + width * 5 / 6, y + height * 7 / 8], 1
            )
            seen = [(lm.box_iou(people, boxes) > 0.4).any(1) for boxes in (ours.xyxy, theirs)]
            return seen[0].any() and (seen[0] >= seen[1]).all()

        yield Race(
            f"Detect people, {name}, {size[0]}×{size[1]}",
            lambda d=detector, image=image: d.detect(image, 0.1, min_size=SMALLEST),
            {
                f"OpenCV, step {step}": lambda i=image, s=step: peer.detectMultiScale(
                    i, winStride=(8, 8), scale=s
                )
            },
            agree,
            target,
        )
