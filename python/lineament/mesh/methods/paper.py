"""Lee and Yun's retrieval (2009): a mesh is the 3-D embedding of its views."""

from abc import abstractmethod
from itertools import product
from typing import Any, ClassVar

import numpy as np
from numpy.typing import NDArray

from lineament import _core
from lineament._meshes import Mesh
from lineament.mesh.embedding import lle
from lineament.mesh.methods.base import Descriptors, Method
from lineament.mesh.point_sets import fft_signature
from lineament.mesh.views import view_cameras

VIEWS, PIXELS = 642, 64
_SIGN_CHOICES = np.array([np.diag([*signs, 1.0]) for signs in product((1, -1), repeat=3)])


def canonical_views(mesh: Mesh) -> NDArray[np.float32]:
    """The mesh's depth views, from cameras that turn with it so that its pose does not matter."""
    frame = np.array(_core.mesh.frames(*mesh)[0])
    covariance = _core.mesh.measure(*mesh)[3]
    frame = frame[np.argsort(-np.sum(frame @ covariance * frame, axis=1), kind="stable")]
    views = _core.mesh.render(mesh.vertices, mesh.faces, view_cameras(VIEWS)[::2] @ frame, PIXELS)
    # Flipping an axis mirrors all views alike, except the two at the poles, which have no up.
    views[:2] = (views[:2] + views[:2, ::-1, ::-1]) / 2
    return views


def embed_views(views: NDArray[np.float32]) -> NDArray[np.float64]:
    """(642, 3): a point for each view, with unit variance along each axis."""
    vectors = views.reshape(len(views), -1)
    try:
        return lle(vectors, n_neighbors=None) * len(views) ** 0.5
    except ValueError:
        # Under four views differ, as for a wire thinner than a pixel: they are all one point.
        return np.zeros((len(views), 3))


def align_embeddings(
    source: NDArray[np.float64], target: NDArray[np.float64]
) -> tuple[NDArray[np.float64], float]:
    """The best transform by ICP from the 8 choices of signs, and its mean point distance."""
    # A fifth of the points picks the signs, and all of them finish the fit.
    settings = 8, False, False, 1e-3
    fifth = source[np.argsort(np.linalg.norm(source, axis=1))[::5]]
    tries = _core.mesh.icp(fifth, target, None, _SIGN_CHOICES, False, settings)
    start = np.array([min(tries, key=lambda found: found[1])[0]])
    (best,) = _core.mesh.icp(source, target, None, start, False, settings)
    return np.array(best[0]), best[1]


class _PointSets(Method):
    @abstractmethod
    def _distance(self, a: NDArray[np.float64], b: NDArray[np.float64]) -> float: ...

    def search(
        self, query: Descriptors, index: Descriptors, wanted: int, rerank: bool
    ) -> tuple[NDArray[Any], NDArray[np.float64]]:
        ours = query["points"][0].astype(np.float64)
        distances = [self._distance(ours, theirs.astype(np.float64)) for theirs in index["points"]]
        return np.arange(len(distances)), np.array(distances)


class LleIcp(_PointSets):
    """The embeddings' mean point distance after ICP."""

    fields: ClassVar = {"points": ((VIEWS, 3), np.float32)}

    def describe(self, mesh: Mesh) -> Descriptors:
        return {"points": embed_views(canonical_views(mesh)).astype(np.float32)[None]}

    def _distance(self, a: NDArray[np.float64], b: NDArray[np.float64]) -> float:
        return align_embeddings(a, b)[1]


class LleFft(_PointSets):
    """The modified Hausdorff distance between the embeddings' Fourier signatures."""

    fields: ClassVar = {"points": ((216, 4), np.float32)}

    def describe(self, mesh: Mesh) -> Descriptors:
        signature = fft_signature(embed_views(canonical_views(mesh)))
        return {"points": signature.astype(np.float32)[None]}

    def _distance(self, a: NDArray[np.float64], b: NDArray[np.float64]) -> float:
        return _core.mesh.modified_hausdorff(a, b)
