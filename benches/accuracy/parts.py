"""Factory images at the default settings: python benches/score.py parts [FOLDER FOR PICTURES]"""

from pathlib import Path

from harness import data

import lineament as lm
from lineament.cli.options import table
from lineament.pictures import save_picture

# Counted by a model from the pictures.
EXPECTED = {"3": "36 whole, a cut row", "6": "15 whole, 3 nearly, a cut row", "8": "3 whole"}


def main(arguments):
    rows = []
    for number, expected in EXPECTED.items():
        model = lm.ShapeModel.from_image(data("parts") / f"Dst{number}.png")
        image = lm.read_image(next(data("parts").glob(f"Src{number}.*")))
        matches = model.find(image)
        inside = [
            (
                (m.segments.reshape(-1, 2) >= 0) & (m.segments.reshape(-1, 2) < image.shape[1::-1])
            ).all()
            for m in matches
        ]
        rejected = model.find(image, min_score=0.1)[len(matches) :]
        weakest, next_best = matches[-1].score, max((m.score for m in rejected), default=0.0)
        rows.append(
            [f"Src{number}", expected, sum(inside), len(matches) - sum(inside), weakest, next_best]
        )
        for folder in arguments:
            save_picture(matches.draw(image), Path(folder, f"Src{number}.png"))
    print(table(["scene", "holds", "found inside", "found cut", "weakest", "best rejected"], rows))
