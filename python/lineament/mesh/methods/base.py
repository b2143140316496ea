"""What an index asks of a method."""

from abc import ABC, abstractmethod
from typing import Any, ClassVar, TypeAlias

import numpy as np
from numpy.typing import NDArray

from lineament._batch import map_here
from lineament._meshes import Mesh

# The arrays of a method's `fields`, each with a row for every mesh.
Descriptors: TypeAlias = dict[str, NDArray[Any]]


class Method(ABC):
    """A descriptor and a distance."""

    fields: ClassVar[dict[str, tuple[tuple[int, ...], type[np.generic]]]]
    """The shape and type of one mesh's row in each array."""

    @abstractmethod
    def describe(self, mesh: Mesh) -> Descriptors:
        """The one row of a mesh."""

    @abstractmethod
    def search(
        self, query: Descriptors, index: Descriptors, wanted: int, rerank: bool
    ) -> tuple[NDArray[Any], NDArray[np.float64]]:
        """Rows in rising order, likely to hold the `wanted` nearest, and the distance to each."""

    def table(self, index: Descriptors, rerank: bool) -> NDArray[np.float64]:
        """Row i holds the distances from mesh i to all."""
        count = len(next(iter(index.values())))

        def row(number: int) -> NDArray[np.float64]:
            return self.search(take(index, [number]), index, count, rerank)[1]

        return np.array(list(map_here(row, range(count), "comparing")))


def take(descriptors: Descriptors, rows: Any) -> Descriptors:
    """Some of the meshes' rows."""
    return {name: array[rows] for name, array in descriptors.items()}
