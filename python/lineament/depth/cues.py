"""What one patch tells of its depth, and of its depth beside others'."""

import numpy as np

from lineament import _core
from lineament.depth.maps import pool
from lineament.depth.sources import Pixels
from lineament.learn.algebra import Floats

CUES = 20
EVIDENCE = 4 * CUES + 6


def cue_targets(log_depth: Floats, levels: Floats) -> Floats:
    """(rows, columns, CUES): views of a true map, which features are regressed on.

    One regression on depth keeps one direction of the features. Steps, slopes and soft thresholds
    (at five `levels`) keep more: which way a surface faces, and whether it stands out.
    """
    grid, centred = log_depth.shape, log_depth - log_depth.mean()
    cues = [log_depth - levels[2], centred]
    cues += [log_depth - pool(log_depth, grid, sigma) for sigma in (1.5, 4.0)]
    cues += [np.tanh(5 * (log_depth - level)) for level in levels]
    cues += [np.tanh(6 * (centred - level)) for level in (-0.3, 0.0, 0.3)]
    for axis in (0, 1):
        for step in (-3, -1, 1, 3):
            beside = log_depth.take(np.arange(grid[axis]) + step, axis, mode="clip")
            cues.append(np.tanh((beside - log_depth) * (10 / abs(step))))
    return np.dstack(cues)


def gather_evidence(cues: Floats, scene: Floats, usual: Floats, colours: Pixels) -> Floats:
    """(rows, columns, EVIDENCE): the cues and the coarse map, spread over each patch's surroundings."""
    coarse = usual + scene
    known = np.dstack([cues, coarse])
    spread = [
        _core.depth.smooth_within_edges(known, colours, 8.0, 20.0),
        pool(known, coarse.shape, 1.0),
        pool(known, coarse.shape, 3.5),
    ]
    height = np.broadcast_to(np.linspace(-1, 1, len(usual), dtype=np.float32)[:, None], usual.shape)
    return np.dstack([known, *spread, usual, height])
