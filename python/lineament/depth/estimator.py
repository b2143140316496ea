"""The depth estimator: a source of features, a model over its patches, and the way to pixels."""

import os
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

import numpy as np

from lineament import _core
from lineament._checks import as_integer, one_of
from lineament._files import PathLike
from lineament._images import MOST_PIXELS, ImageLike
from lineament._storage import Contents, Storable
from lineament.datasets.depth_maps import DepthLike
from lineament.depth.context.model import ContextModel
from lineament.depth.context.views import read_views
from lineament.depth.dinov2 import HUB_NAME
from lineament.depth.features import (
    MOST_PATCHES,
    Custom,
    Energies,
    FeatureFunction,
    Layout,
    Neighbourhoods,
    Source,
    Tokens,
    call_function,
    dinov2_layout,
    filter_layout,
)
from lineament.depth.filter_bank import as_filters, as_grid
from lineament.depth.maps import Shape, as_image, enlarge, fill_holes, resized
from lineament.depth.pairs import Pairs
from lineament.depth.rows import RowModel, Samples
from lineament.learn.algebra import Floats

METHODS = ("context", "rows")
FEATURES = ("filters", "dinov2")
_FUNCTION = "function"
_LONGEST_SIDE = 65535


@dataclass(frozen=True)
class _Fitted:
    layout: Layout
    model: ContextModel | RowModel
    median: Floats
    """Each patch's median log depth in training."""
    limits: Floats
    """The least and greatest log depth in training."""


class DepthEstimator(Storable):
    """Learns depth in metres from pairs of images and depth maps of one camera.

    Args:
        method: "context" weighs each patch's cues against the whole scene; "rows" is the paper's
            regression for each row of patches.
        features: "filters" for the bank of 17 filters; "dinov2" for a pretrained network, through
            the `dinov2` extra; or a function from a (height, width, 3) uint8 image to
            (rows, columns, channels), which several threads may call at once. A saved file holds
            no code, so after loading one, set `features` to the function again.
        filters: Which filters to compute, as in `patch_features`. The default is all.
        grid: Rows and columns of patches. The default suits the images' shape.
        checkpoint: A folder with DINOv2's files. The default is the Hugging Face hub.
        seed: Decides the random units of "context".
    """

    _kind = "depth-estimator"

    def __init__(
        self,
        method: str = "context",
        features: str | FeatureFunction = "filters",
        *,
        filters: Iterable[int | str] | None = None,
        grid: tuple[int, int] | None = None,
        checkpoint: "PathLike | None" = None,
        seed: int = 0,
    ) -> None:
        self.method = one_of(method, "method", METHODS)
        self.features = features if callable(features) else one_of(features, "features", FEATURES)
        for name, value, applies in (
            ("filters", filters, features == "filters"),
            ("checkpoint", checkpoint, features == "dinov2"),
            ("grid", grid, not callable(features)),
        ):
            if value is not None and not applies:
                raise ValueError(f"{name} has no meaning with these features: leave it out")
        self.filters = as_filters(filters)
        self.grid = None if grid is None else as_grid(grid, MOST_PATCHES)
        self.checkpoint = None if checkpoint is None else os.path.realpath(checkpoint)
        self.seed = as_integer(seed, "seed", 0, 2**63 - 1)
        self._state: _Fitted | None = None

    def fit(self, images: Iterable[ImageLike], depths: Iterable[DepthLike]) -> "DepthEstimator":
        """Learn from images and their depth maps, as arrays or paths.

        A map is in metres, covers the same view as its image, and may have any size. Zero, NaN,
        infinite and negative values are holes. Keep frames of one recording in order, so that
        the images held out to choose the regularisation are not copies of the others.
        """
        pairs = Pairs.of(images, depths)
        source = self._source(self._layout(pairs))
        model: ContextModel | RowModel
        if self.method == "rows":
            samples = Samples.of(pairs, source)
            model, truths = RowModel.fit(samples), samples.truths
        else:
            views, truths = read_views(pairs, source)
            model = ContextModel.fit(views, self.seed)
        median, seen = np.full_like(truths[0], np.nan), ~np.isnan(truths).all(0)
        median[seen] = np.nanmedian(truths[:, seen], 0)
        limits = np.array([np.nanmin(truths), np.nanmax(truths)], np.float32)
        self._state = _Fitted(source.layout, model, fill_holes(median), limits)
        return self

    def predict(self, image: ImageLike) -> Floats:
        """(height, width) float32 metres, within `depth_range`."""
        fitted, pixels = self._fitted, as_image(image)
        small = resized(pixels, fitted.layout.size)
        features, colours = self._source(fitted.layout)(small), resized(small, fitted.layout.grid)
        if features.shape[2] != fitted.model.channels:
            raise ValueError(
                f"the model learned {fitted.model.channels} features a patch and got "
                f"{features.shape[2]}: use the features that it was trained with"
            )
        log_depth = fitted.model.predict(features, colours).clip(*fitted.limits)
        if np.isnan(log_depth).any():
            raise ValueError("the model's weights or features overflow: train it again")
        depth = np.empty(pixels.shape[:2], np.float32)
        _core.depth.upsample(np.exp(log_depth, order="C"), colours, pixels, depth)
        return depth

    def baseline(self, shape: tuple[int, int]) -> Floats:
        """The answer that ignores the image: the training set's median map, at (height, width)."""
        return enlarge(np.exp(self._fitted.median), shape)

    @property
    def depth_range(self) -> tuple[float, float]:
        """The nearest and farthest patch of the training set, in metres."""
        near, far = np.exp(self._fitted.limits).tolist()
        return near, far

    def __repr__(self) -> str:
        features = f"{len(self.filters)} filters" if self.features == "filters" else self.features
        state = "not fitted"
        if self._state is not None:
            state = "{}×{} patches, {:.3g} to {:.3g} m".format(
                *self._state.layout.grid, *self.depth_range
            )
        return f"DepthEstimator({self.method}, {getattr(features, '__name__', features)}, {state})"

    @property
    def _fitted(self) -> _Fitted:
        if self._state is None:
            raise ValueError("this DepthEstimator is not fitted yet: call fit first")
        return self._state

    def _layout(self, pairs: Pairs) -> Layout:
        size = pairs.usual_size()
        if callable(self.features):
            probe = resized(pairs.image(0), size)
            return Layout(size, call_function(self.features, probe, (None, None)).shape[:2])
        plan = dinov2_layout if self.features == "dinov2" else filter_layout
        layout = plan(size, self.grid)
        _as_size(layout.size)
        return layout

    def _source(self, layout: Layout) -> Source:
        if callable(self.features):
            return Custom(layout, self.features)
        if self.features == _FUNCTION:
            raise ValueError(
                "this model was trained on a function's features, and files hold no code: "
                "set its `features` to that function"
            )
        if self.features == "dinov2":
            return Tokens(layout, self.checkpoint or HUB_NAME)
        bank = Neighbourhoods if self.method == "rows" else Energies
        return bank(layout, self.filters)

    def _to_contents(self) -> Contents:
        fitted = self._fitted
        settings = {
            "method": self.method,
            "features": _FUNCTION if callable(self.features) else self.features,
            "filters": self.filters,
            "checkpoint": self.checkpoint,
            "seed": self.seed,
            "size": fitted.layout.size,
            "grid": fitted.layout.grid,
        }
        arrays = {"median": fitted.median, "limits": fitted.limits}
        return Contents(settings, arrays | fitted.model.arrays())

    @classmethod
    def _from_contents(cls, contents: Contents) -> "DepthEstimator":
        settings = contents.settings
        estimator = cls(settings["method"], filters=settings["filters"], seed=settings["seed"])
        estimator.features = one_of(settings["features"], "features", (*FEATURES, _FUNCTION))
        estimator.checkpoint = settings["checkpoint"] and os.fspath(settings["checkpoint"])
        estimator.grid = grid = as_grid(settings["grid"], MOST_PATCHES)
        model_class = RowModel if estimator.method == "rows" else ContextModel
        limits = contents.array("limits", (2,), np.float32)
        if not -30 <= limits[0] <= limits[1] <= 30:
            raise ValueError("its range of depths is impossible")
        estimator._state = _Fitted(
            Layout(_as_size(settings["size"]), grid),
            model_class.restore(contents, grid),
            contents.array("median", grid, np.float32),
            limits,
        )
        return estimator


def _as_size(size: Any) -> Shape:
    height, width = (as_integer(side, "a resized image's side", 1, _LONGEST_SIDE) for side in size)
    as_integer(height * width, "a resized image's pixels", 1, MOST_PIXELS)
    return height, width
