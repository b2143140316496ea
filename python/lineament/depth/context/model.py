"""The default model: a patch's own cues, weighed against the whole scene.

1. Each patch's features pass through random rectified units.
2. `scenes`: pooled over the image, they recall a coarse map from similar training images.
3. `cues`: one ridge regression, shared by all patches, reads local depth, steps and slopes.
4. A least-absolute-deviations regression fuses both, over each patch's surroundings. It learns
   from what steps 2 and 3 said of images that they had not seen, so it knows how far to trust them.
"""

import math
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from lineament._batch import map_here
from lineament._storage import Contents
from lineament.depth.context.cues import CUES, EVIDENCE, OWN_EVIDENCE, cue_targets, gather_evidence
from lineament.depth.context.layers import Affine, random_layer
from lineament.depth.context.scenes import REGIONS, Scenes, Summariser, pool_regions
from lineament.depth.context.views import View
from lineament.depth.maps import Pixels, Shape
from lineament.depth.pairs import FOLDS
from lineament.depth.ridge import Folds, Table
from lineament.learn.algebra import Doubles, Floats, gram

_PATCH_UNITS = 256
_FUSION_UNITS = 256
# Patches of one image say much the same, so each regression draws about this many from all.
_CUE_SAMPLES = 200_000
_FUSION_SAMPLES = 120_000
_VIEWS_FOR_AXES = 256
_VIEWS_A_BATCH = 24


@dataclass(frozen=True)
class Encoder:
    """Step 1, and the summary that step 2 compares."""

    centre: Floats
    units: Affine
    summariser: Summariser

    @classmethod
    def fit(cls, views: list[View], random: "np.random.Generator") -> "Encoder":
        """Adapt to the features of some of the views, without looking at depth."""
        some = [views[index] for index in random.permutation(len(views))[:_VIEWS_FOR_AXES]]
        patches = [_flat(view.features) for view in some]
        count = 2**14 // len(some)
        samples = np.concatenate(
            [p[random.permutation(len(p))[:count]] for p in patches], dtype=np.float32
        )
        centre = samples.mean(0, dtype=np.float64).astype(np.float32)
        units = random_layer(samples - centre, _PATCH_UNITS, 0.4, random)

        def pooled(view: View) -> Floats:
            features = view.features - centre
            return pool_regions(features, units.rectified(features))

        regions = np.stack(list(map_here(pooled, some, "Finding axes")))
        return cls(centre, units, Summariser.fit(regions))

    def expand(self, features: NDArray[Any]) -> tuple[Floats, Floats]:
        """The centred features, and their rectified units."""
        centred = features - self.centre
        return centred, self.units.rectified(centred)

    def summarise(self, expanded: tuple[Floats, Floats]) -> NDArray[np.int8]:
        """The whole image in one short vector."""
        return self.summariser(pool_regions(*expanded))


@dataclass(frozen=True)
class ContextModel:
    """Log depth from a patch's features, its surroundings and the whole image."""

    usual: Floats
    encoder: Encoder
    scenes: Scenes
    cues: Affine
    fusion_units: Affine
    fusion: Affine

    @classmethod
    def fit(cls, views: list[View], seed: int) -> "ContextModel":
        """Learn the four steps in turn."""
        random = np.random.default_rng(seed)
        encoder = Encoder.fit(views, random)
        departures = np.stack([view.departure() for view in views])
        summaries, cue_moments = _survey(views, departures, encoder)
        folds = np.array([view.fold for view in views])
        scenes, unseen_scenes = Scenes.fit(summaries, departures, folds)
        strength = cue_moments.best_strength()
        cues, *unseen_cues = (
            Affine(cue_moments.weights(strength, fold).astype(np.float32))
            for fold in (None, *range(FOLDS))
        )

        def held_out(index: int) -> tuple[Floats, Floats]:
            view, scene = views[index], unseen_scenes[index]
            local = unseen_cues[view.fold].joined(*encoder.expand(view.features))
            evidence = gather_evidence(local, scene, view.usual, view.colours)
            picks = view.sample(math.ceil(2 * _FUSION_SAMPLES / len(views)), index)
            return _flat(evidence)[picks], (view.log_depth - view.usual - scene).ravel()[picks]

        samples = list(map_here(held_out, range(0, len(views), 2), "Weighing cues"))
        fusion = _fit_fusion(samples, folds[::2], random)
        return cls(views[0].usual, encoder, scenes, cues, *fusion)

    @property
    def channels(self) -> int:
        """How many features a patch has."""
        return len(self.encoder.centre)

    def predict(self, features: NDArray[Any], colours: Pixels) -> Floats:
        """Each patch's log depth."""
        expanded = self.encoder.expand(features)
        scene = self.scenes.predict(self.encoder.summarise(expanded), self.usual.shape)
        evidence = gather_evidence(self.cues.joined(*expanded), scene, self.usual, colours)
        units = self.fusion_units.rectified(evidence[:, :, :OWN_EVIDENCE])
        return self.usual + scene + self.fusion.joined(evidence, units)[:, :, 0]

    def arrays(self) -> dict[str, NDArray[Any]]:
        """What a file holds."""
        return self.scenes.arrays() | {
            "usual": self.usual,
            "centre": self.encoder.centre,
            "units": self.encoder.units.matrix,
            "summary_axes": self.encoder.summariser.axes.matrix,
            "summary_centres": self.encoder.summariser.centres,
            "cues": self.cues.matrix,
            "fusion_units": self.fusion_units.matrix,
            "fusion": self.fusion.matrix,
        }

    @classmethod
    def restore(cls, contents: Contents, grid: Shape) -> "ContextModel":
        """The model in a file, checked."""
        centre = contents.array("centre", (None,), np.float32)
        units = Affine.restore(contents, "units", len(centre))
        expanded = len(centre) + units.outputs
        axes = Affine.restore(contents, "summary_axes", expanded)
        centres = contents.array("summary_centres", (math.prod(REGIONS), axes.outputs), np.float32)
        fusion_units = Affine.restore(contents, "fusion_units", OWN_EVIDENCE)
        return cls(
            contents.array("usual", grid, np.float32),
            Encoder(centre, units, Summariser(axes, centres)),
            Scenes.restore(contents, centres.size, grid),
            Affine.restore(contents, "cues", expanded, CUES),
            fusion_units,
            Affine.restore(contents, "fusion", EVIDENCE + fusion_units.outputs, 1),
        )


def _survey(
    views: list[View], departures: Floats, encoder: Encoder
) -> tuple[NDArray[np.int8], Folds]:
    """In one pass: each view's summary, and each fold's moments of features and cues."""
    log_depths = np.stack([view.log_depth for view in views[::2]])
    levels = np.nanquantile(log_depths, [0.05, 0.2, 0.5, 0.8, 0.95]).astype(np.float32)
    width = len(encoder.centre) + encoder.units.outputs
    summaries = np.empty((len(views), encoder.summariser.centres.size), np.int8)

    def batch_moments(batch: list[int]) -> Doubles:
        # One call for the whole batch: many small ones would keep the other threads waiting.
        maps = np.dstack([views[index].usual + departures[index] for index in batch])
        targets, rows = cue_targets(maps, levels).reshape(CUES, -1, len(batch)), []
        for place, index in enumerate(batch):
            view = views[index]
            expanded = encoder.expand(view.features)
            summaries[index] = encoder.summarise(expanded)
            picks = view.sample(math.ceil(_CUE_SAMPLES / len(views)), index)
            features, ones = (_flat(part)[picks] for part in expanded), np.ones(len(picks), "f4")
            rows.append(np.column_stack([*features, ones, targets[:, picks, place].T]))
        return gram(np.vstack(rows))

    members = [[i for i, view in enumerate(views) if view.fold == fold] for fold in range(FOLDS)]
    batches = [m[i : i + _VIEWS_A_BATCH] for m in members for i in range(0, len(m), _VIEWS_A_BATCH)]
    parts = [np.zeros((width + 1 + CUES,) * 2) for _ in range(FOLDS)]
    for part, batch in zip(map_here(batch_moments, batches, "Reading cues"), batches, strict=True):
        parts[views[batch[0]].fold] += part
    return summaries, Folds(parts, width)


def _fit_fusion(
    samples: list[tuple[Floats, Floats]], folds: NDArray[np.intp], random: "np.random.Generator"
) -> tuple[Affine, Affine]:
    """From each image's (evidence, error of the coarse map): random units, and the regression."""
    own = np.concatenate([evidence[:, :OWN_EVIDENCE] for evidence, _ in samples])
    units = random_layer(own[:: 1 + len(own) // 2**14], _FUSION_UNITS, 0.0, random)
    order = np.argsort(folds, kind="stable")
    blocks, errors = zip(*(samples[index] for index in order), strict=True)
    lengths = list(map(len, blocks))
    design = np.empty((len(own), EVIDENCE + _FUSION_UNITS + 1), np.float32)

    def fill(pair: tuple[Floats, Floats]) -> None:
        rows, evidence = pair
        rows[:, :EVIDENCE] = evidence
        rows[:, EVIDENCE:-1] = units.rectified(evidence[:, :OWN_EVIDENCE])

    places = np.split(design, np.cumsum(lengths)[:-1])
    list(map_here(fill, list(zip(places, blocks, strict=True)), "Fusing cues"))
    table = Table.of(design, np.concatenate(errors), np.repeat(folds[order], lengths))
    weights = table.regress(table.moments().best_strength())
    return units, Affine.about(table.centre, weights[:-1, None], weights[-1])


def _flat(patches: NDArray[Any]) -> NDArray[Any]:
    return patches.reshape(-1, patches.shape[2])
