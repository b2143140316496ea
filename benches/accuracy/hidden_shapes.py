"""Generated plates, partly hidden among other polygons, at the default settings."""

import numpy as np

from lineament import ShapeModel
from lineament.cli.options import table
from lineament.datasets.synthetic_shapes import make_shape_scenes
from lineament.matching import pose_error

PLATES = 25


def main(arguments):
    rows = []
    for hidden in (0.0, 0.3, 0.5, 0.6):
        errors, false = [], 0
        for seed in range(100, 100 + PLATES):
            made = make_shape_scenes(1, 4, hidden, seed=seed)
            for match in ShapeModel.from_image(made.template).find(made.images[0]):
                error = min(pose_error(match, truth).outline for truth in made.transforms[0])
                errors += [error] * (error < 3)
                false += error >= 3
        rows.append(
            [f"{hidden:.0%}", len(errors) / (4 * PLATES), false / PLATES, np.median(errors)]
        )
    print(table(["hidden", "found", "false an image", "median outline error, px"], rows))
