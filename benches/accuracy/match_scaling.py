"""How the time and memory of a search grow with the scene, also where the scene repeats itself."""

import resource
import sys
import time

import numpy as np

import lineament as lm
from lineament.cli.options import table
from lineament.datasets.synthetic_shapes import make_segment_scene, make_shape_scenes


def lattice(count, step, stagger):
    side = int(np.sqrt(count / 2))
    corners = (
        np.array([(x + stagger * (y % 2), y) for x in range(side) for y in range(side)]) * step
    )
    return np.vstack([np.hstack([corners, corners + arm]) for arm in np.diag(step)])


def measure(name, search, scene):
    start = time.perf_counter()
    matches = search(scene)
    milliseconds = round((time.perf_counter() - start) * 1e3, 1)
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss >> (
        20 if sys.platform == "darwin" else 10
    )
    return [name, str(milliseconds), len(matches), peak]


def main(arguments):
    alone = make_segment_scene(20, 0, lost=0.3, noise=1, seed=1)
    search = lm.ShapeModel.from_segments(alone.model).find_in_segments
    rows = []
    for count in (200, 2000, 20_000):
        wide = (int(37 * count**0.5), int(28 * count**0.5))
        scenes = {
            "clutter at one density": make_segment_scene(
                20, count, 0.3, 1, size=wide, seed=1
            ).scene,
            "clutter in one area": make_segment_scene(
                20, count, 0.3, 1, size=(999, 999), seed=1
            ).scene,
            "a grid": np.vstack([alone.scene, lattice(count, (40, 40), 0)]),
            "brickwork": np.vstack([alone.scene, lattice(count, (60, 30), 0.5)]),
        }
        rows += [measure(f"{count} segments, {name}", search, s) for name, s in scenes.items()]
    made = make_shape_scenes(1, 1)
    search = lm.ShapeModel.from_image(made.template).find
    for copies in (1, 3, 10, 18):
        image = np.tile(made.images[0], (copies, copies))
        rows.append(measure(f"{image.shape[1]}×{image.shape[0]} pixels", search, image))
    print(table(["scene", "ms", "matches", "peak MB so far"], rows))
