"""A trained detector's stages, and the way from an image to scored boxes."""

from dataclasses import dataclass, replace

import numpy as np

from lineament._checks import as_real
from lineament._storage import Contents
from lineament.detect.cells import Octaves
from lineament.detect.geometry import Floats, sizes
from lineament.detect.network import Network
from lineament.detect.parts import PartsModel
from lineament.detect.templates import (
    Candidates,
    Steps,
    Template,
    restore_templates,
    scan,
    shortlist,
    store_templates,
)

JUDGES: dict[str, type[Network] | type[PartsModel]] = {"network": Network, "parts": PartsModel}
_SHORTLIST = 40
_MOST_HITS = 200_000


@dataclass(frozen=True)
class Model:
    """Templates propose, a judge may score again, and overlapping boxes merge."""

    templates: list[Template]
    judge: Network | PartsModel | None
    crowding: tuple[float, float, float]
    calibration: Floats
    """(classes, 3): log odds are these times the last stage's score, the scan's score, and 1."""

    def find(self, image: Octaves, steps: Steps) -> Candidates:
        """One candidate an object, inside the image, however weak."""
        found = scan(self.templates, image, steps, _MOST_HITS)
        if self.judge is not None:
            found = self.judge.judge(image, shortlist(found, image, steps, _SHORTLIST))
        # Odds, unlike probabilities, still tell two confident candidates apart.
        found = found.merged(np.exp(self.log_odds(found).clip(-60, 60) / 2), self.crowding)
        found = replace(found, boxes=found.boxes.clip(0, image.size * 2))
        return found[sizes(found.boxes).min(1) >= 1]

    def log_odds(self, found: Candidates) -> Floats:
        """How likely each candidate is to be right."""
        return (evidence(found) * self.calibration[found.classes]).sum(1)

    def store(self) -> Contents:
        """The model's share of a saved detector."""
        own = store_templates(self.templates)
        judge = Contents({}, {}) if self.judge is None else self.judge.store()
        settings = {"crowding": self.crowding, **own.settings, **judge.settings}
        return Contents(settings, {"calibration": self.calibration, **own.arrays, **judge.arrays})

    @classmethod
    def restore(cls, contents: Contents, method: str, class_count: int) -> "Model":
        """The inverse of `store`."""
        templates = restore_templates(contents, class_count)
        judge = (
            JUDGES[method].restore(contents, templates, class_count) if method in JUDGES else None
        )
        within, cover, across = (
            as_real(x, "crowding", 0, 1) for x in contents.settings["crowding"]
        )
        calibration = contents.array("calibration", (class_count, 3), np.float64)
        return cls(templates, judge, (within, cover, across), calibration)


def evidence(found: Candidates) -> Floats:
    """What `Model.calibration` multiplies."""
    return np.stack([found.scores, found.scan_scores, np.ones(len(found))], 1)


def probability(log_odds: Floats) -> Floats:
    """The logistic function, squeezed at the top so that float32 keeps confident boxes in order."""
    squeezed = np.where(log_odds > 6, 6 + np.log1p(np.abs(log_odds - 6)), log_odds)
    return 1 / (1 + np.exp(-squeezed.clip(-60, 60)))
