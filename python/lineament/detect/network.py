"""The default method's second stage: a small convolutional network judges each candidate."""

from dataclasses import astuple, dataclass, replace

import numpy as np
from numpy.typing import NDArray

from lineament import _core
from lineament._checks import as_integer
from lineament._storage import Contents
from lineament.detect.cells import Grid, Octaves
from lineament.detect.geometry import Floats, corrected
from lineament.detect.templates import Candidates, Template

Layers = tuple[tuple[int, int, int], ...]
"""Each layer's kernel side (0 for a dense layer), stride and channels."""

BOX_UNIT = 0.2
"""The network gives box corrections in this unit, so that they are about as large as its logits."""
_WORTH_A_SECOND_LOOK = 0.05
_TEMPLATES_SAY = 2.5
_WINDOWS_AT_ONCE = 256


@dataclass(frozen=True)
class Network:
    """Names a window's class, or background, and corrects its box."""

    grid: Grid
    layers: Layers
    weights: NDArray[np.float32]
    mirror: bool
    """Whether every class keeps its name in a mirror, so that a second look may be mirrored."""

    def judge(self, image: Octaves, found: Candidates) -> Candidates:
        """Look at each candidate, and again at the corrected box of each that may be an object."""
        if not len(found):
            return found
        chances, boxes = self._look(image, found.boxes, 1)
        again = 1 - chances[:, 0] > _WORTH_A_SECOND_LOOK
        if again.any():
            second, boxes[again] = self._look(image, boxes[again], -1 if self.mirror else 1)
            chances[again] = 0.35 * chances[again] + 0.65 * second
        # The template that found the object has a say in its class, but not in whether it is one.
        votes = chances[:, 1:] + 1e-30
        votes[np.arange(len(found)), found.classes] *= _TEMPLATES_SAY
        classes = votes.argmax(1)
        best = (chances[:, 1:].sum(1) * votes.max(1) / votes.sum(1)).clip(1e-9, 1 - 1e-6)
        return replace(found, boxes=boxes, classes=classes, scores=np.log(best / (1 - best)))

    def _look(self, image: Octaves, boxes: Floats, sign: int) -> tuple[Floats, Floats]:
        batches = (
            boxes[at : at + _WINDOWS_AT_ONCE] for at in range(0, len(boxes), _WINDOWS_AT_ONCE)
        )
        windows = (self.grid.describe(image, batch, (sign, 1), rim=0) for batch in batches)
        outputs = np.concatenate(
            [_core.detect.predict(w, self.layers, self.weights) for w in windows]
        )
        changes = outputs[:, -4:] * BOX_UNIT * (sign, 1, 1, 1)
        return softmax(outputs[:, :-4]), corrected(boxes, changes)

    def store(self) -> Contents:
        """The network's share of a saved detector."""
        settings = {"grid": astuple(self.grid), "layers": self.layers, "mirror": self.mirror}
        return Contents(settings, {"weights": self.weights})

    @classmethod
    def restore(cls, contents: Contents, _: list[Template], class_count: int) -> "Network":
        """The inverse of `store`."""
        grid, settings = Grid(*contents.settings["grid"]), contents.settings
        layers = tuple(
            (
                as_integer(side, "a side", 0, 15),
                as_integer(stride, "a stride", 1, 15),
                as_integer(n, "channels", 1),
            )
            for side, stride, n in settings["layers"]
        )
        count = sum((inputs + 1) * outputs for inputs, outputs in matrix_shapes(grid, layers))
        if layers[-1] != (0, 1, class_count + 5):
            raise ValueError("its network does not fit its classes")
        return cls(
            grid, layers, contents.array("weights", (count,), np.float32), bool(settings["mirror"])
        )


def matrix_shapes(grid: Grid, layers: Layers) -> list[tuple[int, int]]:
    """The inputs and outputs of each layer's matrix."""
    (rows, cols, depth), shapes = grid.shape, []
    for side, stride, channels in layers:
        shapes.append(((side * side or rows * cols) * depth, channels))
        rows, cols = (-(-rows // stride), -(-cols // stride)) if side else (1, 1)
        depth = channels
    return shapes


def softmax(logits: Floats) -> Floats:
    """Probabilities from logits, along the rows."""
    odds = np.exp(logits - logits.max(1, keepdims=True), dtype=np.float64)
    return odds / odds.sum(1, keepdims=True)
