"""Locally linear embedding (Roweis and Saul, 2000)."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from lineament import _core
from lineament._checks import as_integer
from lineament._meshes import as_points
from lineament._storage import Contents, Storable
from lineament.learn.estimator import Estimator, as_table

USUAL_NEIGHBOURS = 12
MOST_NEIGHBOURS = 1024
MOST_COMPONENTS = 256


def lle(
    points: ArrayLike, n_neighbors: int | None = USUAL_NEIGHBOURS, n_components: int = 3
) -> NDArray[np.float64]:
    """(n, n_components) coordinates in which each of n rows keeps its place among its neighbours.

    Columns have unit length, as scikit-learn's do, and their largest entry is positive. Equal rows
    count once and share their coordinates. A disconnected neighbour graph is an error, unless
    `n_neighbors` is None: that starts from 12 and doubles them until the graph is connected.
    """
    return _embed(as_points(points, "points", None), n_neighbors, n_components)[0]


def _embed(
    points: NDArray[np.float64], n_neighbors: int | None, n_components: int
) -> tuple[NDArray[np.float64], list[int], int, float]:
    components = as_integer(n_components, "n_components", 1, MOST_COMPONENTS)
    if n_neighbors is None:
        return _core.mesh.lle(points, USUAL_NEIGHBOURS, True, components)
    neighbours = as_integer(n_neighbors, "n_neighbors", 1, MOST_NEIGHBOURS)
    if neighbours >= len(points):
        raise ValueError(
            f"n_neighbors is {neighbours}, but there are only {len(points)} sample(s): lower it"
        )
    return _core.mesh.lle(points, neighbours, False, components)


class LLE(Estimator, Storable):
    """`lle` as a scikit-learn transformer, which can also place new points.

    After `fit`: `embedding_`, `n_neighbors_` (how many were used) and `reconstruction_error_`.
    """

    _kind = "lle"
    _role = "transformer"
    _needs_targets = False

    def __init__(self, n_neighbors: int | None = None, n_components: int = 3) -> None:
        self.n_neighbors = n_neighbors
        self.n_components = n_components

    def fit(self, X: ArrayLike, y: object = None) -> "LLE":
        """Embed the rows of `X`."""
        table = as_points(as_table(X, np.float64), "X", None)
        self.embedding_, distinct, self.n_neighbors_, self.reconstruction_error_ = _embed(
            table, self.n_neighbors, self.n_components
        )
        self.distinct_rows_ = np.array(distinct, np.int64)
        self.points_ = table[self.distinct_rows_]
        self.n_features_in_ = table.shape[1]
        return self

    def fit_transform(self, X: ArrayLike, y: object = None) -> NDArray[np.float64]:
        """The embedding of the rows of `X`."""
        return self.fit(X).embedding_.copy()

    def transform(self, X: ArrayLike) -> NDArray[np.float64]:
        """Place each row by the weights that rebuild it from its neighbours among the fitted."""
        table = as_points(self._fitted_table(X, np.float64), "X", None)
        embedding = np.asarray(self.embedding_[self.distinct_rows_])
        return _core.mesh.lle_transform(self.points_, embedding, table, self.n_neighbors_)

    def get_feature_names_out(self, input_features: object = None) -> NDArray[Any]:
        """The names of the embedding's columns."""
        self._require_fitted()
        return np.array([f"lle{column}" for column in range(self.embedding_.shape[1])], object)

    def _to_contents(self) -> Contents:
        self._require_fitted()
        fitted = {"used_neighbors": self.n_neighbors_, "error": self.reconstruction_error_}
        arrays: dict[str, NDArray[Any]] = {
            "points": self.points_,
            "embedding": self.embedding_,
            "distinct_rows": self.distinct_rows_,
        }
        return Contents(self.get_params() | fitted, arrays)

    @classmethod
    def _from_contents(cls, contents: Contents) -> "LLE":
        settings = contents.settings
        model = cls(settings["n_neighbors"], settings["n_components"])
        model.points_ = as_points(
            contents.array("points", (None, None), np.float64), "points", None
        )
        count, model.n_features_in_ = model.points_.shape
        model.embedding_ = contents.array("embedding", (None, None), np.float64)
        model.distinct_rows_ = contents.array("distinct_rows", (count,), np.int64)
        if (
            not 0
            <= model.distinct_rows_.min()
            <= model.distinct_rows_.max()
            < len(model.embedding_)
        ):
            raise ValueError("distinct_rows lie outside the embedding")
        most = min(count, MOST_NEIGHBOURS)
        model.n_neighbors_ = as_integer(settings["used_neighbors"], "used_neighbors", 1, most)
        model.reconstruction_error_ = float(settings["error"])
        return model
