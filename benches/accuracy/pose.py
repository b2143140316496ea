"""The error of the pose on real images, warped by known transforms, with noise of 3 grey levels."""

import cv2
import numpy as np
from harness import data

import lineament as lm
from lineament.cli.options import table
from lineament.matching import pose_error

# An image and the box of the template in it.
CASES = [
    ("boat/img1.png", (330, 250, 530, 450)),
    ("boat/img1.png", (420, 280, 500, 360)),
    ("parts/Src8.png", (70, 255, 265, 445)),
    ("parts/Src3.png", (740, 470, 940, 620)),
    ("ko8/cup/template.jpg", (240, 160, 426, 326)),
    ("car4/img/0001.jpg", (65, 45, 180, 140)),
    ("aerial/sample_geotiff_8bit.png", (200, 200, 360, 360)),
]
TRIALS = 12


def main(arguments):
    random = np.random.default_rng(0)
    rows = []
    for name, (x1, y1, x2, y2) in CASES:
        image = lm.read_image(data(name))
        model = lm.ShapeModel.from_image(image, box=(x1, y1, x2, y2))
        centre, errors = ((x1 + x2) / 2, (y1 + y2) / 2), []
        for trial in range(TRIALS):
            truth = cv2.getRotationMatrix2D(
                centre, random.uniform(-180, 180), 1.24 ** random.uniform(-1, 1)
            )
            truth[:, 2] += random.uniform(180, 220, 2) - centre
            scene = cv2.warpAffine(
                image, truth, (400, 400), flags=(cv2.INTER_LINEAR, cv2.INTER_CUBIC)[trial % 2]
            )
            scene = (scene + random.normal(0, 3, scene.shape)).clip(0, 255).round().astype(np.uint8)
            found = [pose_error(match, truth) for match in model.find(scene)]
            errors += [(e.position, e.angle, 100 * e.scale) for e in found if e.outline < 2][:1]
        rms = np.sqrt(np.mean(np.square(errors), axis=0))
        rows.append([f"{name} {x2 - x1}×{y2 - y1}", f"{len(errors)}/{TRIALS}", *rms])
    rows.append(["all", "", *np.sqrt(np.mean(np.square([row[2:] for row in rows]), axis=0))])
    print(table(["template", "found", "RMS px", "RMS degrees", "RMS % of scale"], rows))
