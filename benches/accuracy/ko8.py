"""CMU Kitchen Occlusion: the detection rate at one false positive an image.

The defaults were tuned on every other scene; the rest is reported apart as held out.
"""

import csv

import numpy as np
from harness import data

import lineament as lm
from lineament.cli.options import table
from lineament.matching import detection_rate


def main(arguments):
    random = np.random.default_rng(0)
    rows = []
    for folder in sorted(path for path in data("ko8").iterdir() if path.is_dir()):
        model = lm.ShapeModel.from_image(folder / "template.jpg", folder / "mask.png")
        found, truths = [], []
        with (folder / "truth.csv").open() as file:
            for name, *box in list(csv.reader(file))[1:]:
                # The objects lie near the centre; a random shift gives that away to nobody.
                x, y = random.integers(0, 120, 2)
                image = lm.read_image(folder / "scenes" / name)
                image = np.pad(image, ((y, 0), (x, 0), (0, 0)))
                found.append(model.find(image, (-10, 10), (0.8, 1.2), 0.05))
                truths.append([np.array(box, float) + np.array([x, y, x, y])])
        halves = (np.s_[:], np.s_[::2], np.s_[1::2])
        rows.append([folder.name, *(detection_rate(found[h], truths[h]) for h in halves)])
    rows.append(["mean", *np.mean([row[1:] for row in rows], axis=0)])
    print(table(["object", "all", "tuned on", "held out"], rows))
