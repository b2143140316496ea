"""Shape matching on generated scenes."""

import numpy as np

from lineament.datasets.synthetic_shapes import make_segment_scene, make_shape_scenes
from lineament.demo.section import Section
from lineament.matching import ShapeModel, pose_error


def run() -> Section:
    """Model a plate from one picture, and find it partly hidden in cluttered scenes."""
    made = make_shape_scenes(n_images=8, n_instances=3, hidden=0.35, seed=1)
    model = ShapeModel.from_image(made.template)
    found = [model.find(image) for image in made.images]
    errors = [
        min((pose_error(match, truth).outline for match in matches), default=np.inf)
        for matches, truths in zip(found, made.transforms, strict=True)
        for truth in truths
    ]
    hits = [error for error in errors if error < 2]

    lines = make_segment_scene(lost=0.4, noise=2, seed=1)
    by_graph = ShapeModel.from_segments(lines.model).find_in_segments(lines.scene, method="arg")
    return Section(
        f"A shape model from one picture, searched for at any angle and scale in {len(found)} "
        f"cluttered scenes that hold {len(errors)} instances, each about a third hidden.",
        {
            "instances found": len(hits) / len(errors),
            "false matches an image": (sum(map(len, found)) - len(hits)) / len(found),
            "outline error, px": float(np.mean(hits)),
        },
        [
            ("Found edges are green and lost ones red", found[0].draw(made.images[0])),
            ("The template and the edges chosen from it", model.draw()),
            ("The paper's graph method: 40% lost, among 300 other segments", by_graph.draw()),
        ],
    )
