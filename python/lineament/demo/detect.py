"""Detection in the demo: three kinds of road sign among look-alike clutter."""

from lineament.datasets.synthetic_boxes import make_signs
from lineament.demo.section import Section
from lineament.detect import Detector, evaluate


def run() -> Section:
    """Train the default detector on generated scenes, and score it on fresh ones."""
    training, fresh = make_signs(12, seed=0), make_signs(16, seed=1)
    detector = Detector(effort=0.3).fit(training.images, training.boxes, training.labels)
    found = list(detector.detect_many(fresh.images, threshold=0))
    score = evaluate(found, fresh.boxes, fresh.labels, threshold=detector.threshold)
    shown = max(range(len(found)), key=lambda index: len(fresh.boxes[index]))
    image = fresh.images[shown]
    return Section(
        f"Trained on {len(training.images)} scenes of road signs, scored on {len(found)} others.",
        {
            "mean average precision": score.mean_average_precision,
            "precision": score.precision,
            "recall": score.recall,
        },
        [
            ("Signs found in a fresh scene", detector.detect(image).draw(image)),
            ("The templates' scores", detector.draw_scores(image)),
            ("The edges that each template looks for", detector.draw_templates()),
        ],
    )
