"""The paper's table 1: its two steps against probabilistic relaxation, at its three sizes.

Relaxation follows Christmas, Kittler and Petrou (1995), in NumPy, with a label for clutter. Its
first step fills the table of compatibilities, and its second updates the labels' probabilities
until they settle. A fifth of each model is lost.
"""

import numpy as np
from harness import least_time

import lineament as lm
from lineament.cli.options import table
from lineament.datasets.synthetic_shapes import make_segment_scene

NOISE = 1.0
SIGMAS = np.float32([4, 4, 3, 0.08])
# The compatibility of any relation that involves clutter.
CLUTTER = 2e-3


def compatibilities(model, scene):
    """[l, i, m, j]: how well scene segments l, m relate as model segments i, j do."""
    own, other = (lm.relations(segments).astype(np.float32) / SIGMAS for segments in (model, scene))
    squares = sum(
        np.square(other[:, None, :, None, k] - own[None, :, None, :, k]) for k in range(4)
    )
    return np.exp(-0.5 * squares.clip(max=60)) * (1 - np.eye(len(model), dtype=np.float32))[:, None]


def relax(compatible, most_rounds=50):
    """For each model segment the likeliest scene segment, or -1."""
    m, n = compatible.shape[:2]
    labels = np.full((m, n + 1), 1 / (n + 1), np.float32)
    for _ in range(most_rounds):
        support = np.einsum("limj,mj->lim", compatible, labels[:, :n]) / CLUTTER + labels[:, n]
        # A segment may relate to nothing in the model, or none could survive a lost neighbour.
        log_support = np.log(np.maximum(support, 1))
        log_support[range(m), :, range(m)] = 0
        gains = np.column_stack(
            [log_support.sum(axis=2), np.full(m, 0.5 * log_support.sum(2).max())]
        )
        before, labels = labels, labels * np.exp(gains - gains.max(axis=1, keepdims=True)) + 1e-12
        labels = (labels / labels.sum(axis=1, keepdims=True)).astype(np.float32)
        if np.abs(labels - before).max() < 1e-3:
            break
    return np.where(labels[:, :n].max(axis=0) > 0.5, labels[:, :n].argmax(axis=0), -1)


def compare(n, m):
    lost = round(n / 5)
    made = make_segment_scene(n, m - n + lost, lost / n, NOISE, seed=n)
    pair = made.model, made.scene
    first, sets = least_time(lambda: lm.match_candidates(*pair, noise=NOISE), 0.1)
    second, voted = least_time(lambda: [lm.vote_losses(*pair, s, noise=NOISE) for s in sets], 0.1)
    pairs = max(voted, key=lambda losses: losses.similarity).pairs
    right = (made.partners[pairs[:, 0]] == pairs[:, 1]).sum()
    yield [
        "graph",
        f"{n}/{m}",
        first * 1e3,
        second * 1e3,
        (first + second) * 1e3,
        f"{right}/{n - lost}",
    ]

    first, compatible = least_time(lambda: compatibilities(*pair), 0.1)
    second, partners = least_time(lambda: relax(compatible), 0.1)
    right = ((partners == made.partners) & (partners >= 0)).sum()
    yield [
        "relaxation",
        f"{n}/{m}",
        first * 1e3,
        second * 1e3,
        (first + second) * 1e3,
        f"{right}/{n - lost}",
    ]


def main(arguments):
    rows = [row for size in ((9, 289), (14, 75), (19, 51)) for row in compare(*size)]
    print(
        table(
            ["method", "model/scene", "step I, ms", "step II, ms", "total, ms", "right pairs"], rows
        )
    )
