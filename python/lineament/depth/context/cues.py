"""What one patch tells of its depth, and of its depth beside others'."""

import numpy as np

from lineament import _core
from lineament.depth.maps import Pixels, pool
from lineament.learn.algebra import Floats

CUES = 20
# What `gather_evidence` holds of the patch's own place, and in all.
OWN_EVIDENCE = 4 * (CUES + 1) + 2
EVIDENCE = OWN_EVIDENCE + 8 * (CUES + 1)


def cue_targets(log_depth: Floats, levels: Floats) -> Floats:
    """(CUES, rows, columns, maps): views of true maps, which features are regressed on.

    One regression on depth keeps one direction of the features. Steps, slopes and soft thresholds
    (at five `levels`) keep more: which way a surface faces, and whether it stands out.
    """
    grid, centred = (
        log_depth.shape[:2],
        log_depth - log_depth.mean((0, 1), np.float64).astype(np.float32),
    )
    cues = [log_depth - levels[2], centred]
    cues += [log_depth - pool(log_depth, grid, sigma) for sigma in (1.5, 4.0)]
    cues += [np.tanh(5 * (log_depth - level)) for level in levels]
    cues += [np.tanh(6 * (centred - level)) for level in (-0.3, 0.0, 0.3)]
    for step in (1, 3):
        cues += [np.tanh((other - log_depth) * (10 / step)) for other in _beside(log_depth, step)]
    return np.stack(cues)


def gather_evidence(cues: Floats, scene: Floats, usual: Floats, colours: Pixels) -> Floats:
    """(rows, columns, EVIDENCE): the cues and the coarse map, at and around each patch."""
    known = np.dstack([cues, usual + scene])
    region = _core.depth.smooth_within_edges(known, colours, 8.0, 20.0)
    near, far = (np.ascontiguousarray(pool(known, usual.shape, sigma)) for sigma in (1.0, 3.5))
    height = np.broadcast_to(np.linspace(-1, 1, len(usual), dtype=np.float32)[:, None], usual.shape)
    return np.dstack([known, region, near, far, usual, height, *_beside(near, 3), *_beside(far, 8)])


def _beside(values: Floats, step: int) -> list[Floats]:
    """The values `step` patches above, below, left and right of each patch."""
    return [
        values.take(np.arange(values.shape[axis]) + offset, axis, mode="clip")
        for axis in (0, 1)
        for offset in (-step, step)
    ]
