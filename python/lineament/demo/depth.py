"""The demo's depth section."""

from lineament.datasets.synthetic_depth import make_depth_pairs
from lineament.demo.section import Section
from lineament.depth import DepthEstimator, draw_depth, evaluate

_TRAINING, _FRESH = 60, 12


def run() -> Section:
    """Train on generated rooms and score on others."""
    estimator = DepthEstimator().fit(*make_depth_pairs(_TRAINING))
    images, depths = make_depth_pairs(_FRESH, seed=1)
    found = evaluate(estimator, images, depths)
    pictures = [
        (caption, draw_depth(metres, image, estimator.depth_range))
        for image, truth in zip(images[2:4], depths[2:4], strict=True)
        for caption, metres in (
            ("Estimated depth", estimator.predict(image)),
            ("True depth", truth),
        )
    ]
    scores = {
        "relative error": found.model.rel,
        "relative error when ignoring the image": found.baseline.rel,
        "share within 25%": found.model.delta1,
    }
    return Section(
        f"Learned depth from {_TRAINING} generated rooms; scored on {_FRESH} new ones.",
        scores,
        pictures,
    )
