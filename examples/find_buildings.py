"""Find buildings in an overhead picture from their mapped outlines, and report the hit rate.

python examples/find_buildings.py TILE.png FOOTPRINTS.json [PICTURE.png]

The footprints are a list of {"polygon": [[x, y], ...], "truncated": 0 or 1} in the tile's pixels.
Each outline is searched for in three ways, from knowing little to knowing much. A hit is a best
match whose centre is within 6 pixels of the mapped one. The map itself is off by a few.
"""

import json
import sys
from pathlib import Path

import numpy as np

import lineament as lm
from lineament.matching import Matches

# What is known: the angles and scales to search, and how far from its place the building may be.
SEARCHES = {
    "anywhere, any angle": ((-180, 180), (0.8, 1.25), None),
    "anywhere, north up": ((-3, 3), (0.95, 1.05), None),
    "within 30 px, north up": ((-3, 3), (0.95, 1.05), 30),
}


def main(tile: str, footprints: str, picture: str | None = None) -> None:
    image = lm.read_image(tile)
    buildings = json.loads(Path(footprints).read_bytes())
    models = [lm.ShapeModel.from_polylines([b["polygon"]]) for b in buildings if not b["truncated"]]
    for title, (angle, scale, reach) in SEARCHES.items():
        best, hits = Matches(), []
        for model in models:
            region = None if reach is None else model.box + reach * np.array([-1, -1, 1, 1])
            for match in model.find(image, angle, scale, 0.1, roi=region, max_matches=1):
                best.append(match)
                hits.append(np.hypot(*(match.centre - (model.box[:2] + model.box[2:]) / 2)) < 6)
        sure = [hit for hit, m in zip(hits, best, strict=True) if m.score >= m.model.min_score]
        print(
            f"{title}: {sum(hits)} of {len(models)} found; at the default threshold, "
            f"{sum(sure)} right and {len(sure) - sum(sure)} wrong"
        )
    if picture:
        best.draw(image).save(picture)


if __name__ == "__main__":
    if len(sys.argv) not in (3, 4):
        sys.exit(__doc__)
    main(*sys.argv[1:])
