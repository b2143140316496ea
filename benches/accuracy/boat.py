"""Patches of the boat's first image in the zoomed and turned others: the centre's error in px."""

import numpy as np
from harness import data

import lineament as lm
from lineament.cli.options import table

# The centre and the side of each patch.
PATCHES = [
    (425, 340, 200),
    (425, 340, 300),
    (425, 340, 100),
    (300, 380, 160),
    (560, 400, 160),
    (480, 240, 128),
]


def main(arguments):
    folder = data("boat")
    first = lm.read_image(folder / "img1.png")
    rows = []
    for x, y, side in PATCHES:
        half = side // 2
        model = lm.ShapeModel.from_image(first[y - half : y + half, x - half : x + half])
        rows.append([f"{side} px at {x}, {y}"])
        for number in (2, 3, 4):
            truth = np.loadtxt(folder / f"H1to{number}p") @ (x - 0.5, y - 0.5, 1)
            matches = model.find(folder / f"img{number}.png", scale=(0.4, 1.25))
            errors = [np.hypot(*(match.centre - truth[:2] / truth[2])) for match in matches]
            rows[-1].append(
                f"{errors[0]:.2f} (score {matches[0].score:.2f}, of {len(matches)})"
                if matches
                else "none"
            )
    print(table(["patch", "image 2", "image 3", "image 4"], rows))
