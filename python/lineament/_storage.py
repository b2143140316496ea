"""The one file format for all that is trained: safetensors, with our metadata in its header."""

import copy
import json
from abc import ABC, abstractmethod
from dataclasses import dataclass
from importlib import import_module
from pathlib import Path
from typing import Any, ClassVar, TypeVar

import numpy as np
from numpy.typing import NDArray

from lineament._checks import Scalar, require_finite, shape_fits, shape_text
from lineament._files import PathLike, to_json, write_bytes

FORMAT_VERSION = 1

# A file chooses among these classes and can name no other code.
_KINDS = {
    "classifier": ("classify", "Classifier"),
    "depth-estimator": ("depth", "DepthEstimator"),
    "detector": ("detect", "Detector"),
    "genetic-selector": ("learn", "GeneticSelector"),
    "irls-regressor": ("learn", "IRLSRegressor"),
    "linear-svm": ("learn", "LinearSVM"),
    "lle": ("mesh", "LLE"),
    "mesh-index": ("mesh", "MeshIndex"),
    "shape-model": ("matching", "ShapeModel"),
}
_SHIPPED = {"indoor": "depth-estimator", "people": "detector"}
_SIGNS_OF_DAMAGE = (
    ArithmeticError,
    AttributeError,
    LookupError,
    RecursionError,
    TypeError,
    ValueError,
)

Model = TypeVar("Model", bound="Storable")


@dataclass(frozen=True)
class Contents:
    """What a file holds: settings that JSON can express, and named arrays."""

    settings: dict[str, Any]
    arrays: dict[str, NDArray[Any]]

    def array(
        self, name: str, shape: tuple[int | None, ...], dtype: type[Scalar]
    ) -> NDArray[Scalar]:
        """The array `name`, checked to be finite and of this shape (None: any length) and type."""
        array = self.arrays[name]
        if array.dtype != dtype or not shape_fits(array.shape, shape):
            raise ValueError(
                f"{name} is {array.dtype} {array.shape}, not {np.dtype(dtype)} {shape_text(shape)}"
            )
        require_finite(array, name)
        return array


class Storable(ABC):
    """Something that `save` writes and `lineament.load` reads."""

    _kind: ClassVar[str]

    @abstractmethod
    def _to_contents(self) -> Contents: ...

    @classmethod
    @abstractmethod
    def _from_contents(cls: type[Model], contents: Contents) -> Model:
        """Rebuild, checking everything. Any LookupError, TypeError or ValueError means damage."""

    def __setstate__(self, state: dict[str, Any]) -> None:
        # Dask and pickle's protocol 5 rebuild arrays inside their messages, at any address.
        # Kernels need them aligned, which a copy is.
        vars(self).update(copy.deepcopy(state))

    def save(self, path: PathLike) -> None:
        """Write to `path`. An earlier file there stays whole if the write fails."""
        from safetensors.numpy import save

        contents = self._to_contents()
        metadata = {
            "format": "lineament",
            "version": str(FORMAT_VERSION),
            "kind": self._kind,
            "settings": to_json(contents.settings),
        }
        arrays = {name: np.require(array, None, "C") for name, array in contents.arrays.items()}
        write_bytes(path, save(arrays, metadata))


def load(path: PathLike) -> Any:
    """Open a saved model or index, or a shipped model by name ("people", "indoor")."""
    return load_as(path, Storable)  # type: ignore[type-abstract]


def load_as(path: PathLike, wanted: type[Model]) -> Model:
    """`load`, refusing a file of another kind."""
    from safetensors import SafetensorError, safe_open

    source = _locate(path, wanted)
    try:
        with safe_open(source, framework="numpy") as file:
            metadata = file.metadata() or {}
            model_class = _class_of(metadata, path)
            if not issubclass(model_class, wanted):
                raise ValueError(
                    f"{path} holds a {model_class.__name__}: give the file of a {wanted.__name__}"
                )
            arrays = {name: file.get_tensor(name) for name in file.keys()}  # noqa: SIM118
    except (AttributeError, OSError, SafetensorError, TypeError) as error:
        raise ValueError(f"{path} {_why_unreadable(source)}") from error
    try:
        return model_class._from_contents(Contents(json.loads(metadata["settings"]), arrays))
    except _SIGNS_OF_DAMAGE as error:
        cause = f"it lacks {error}" if isinstance(error, KeyError) else error
        raise ValueError(f"{path} is damaged ({cause}): restore it or make it again") from error


def _locate(path: PathLike, wanted: type[Storable]) -> Path:
    if Path(path).is_file():
        return Path(path)
    if path in _SHIPPED:
        return Path(__file__).parent / "models" / f"{path}.safetensors"
    names = [name for name, kind in _SHIPPED.items() if kind == getattr(wanted, "_kind", kind)]
    remedy = f", or name a shipped model ({', '.join(names)})" if names else ""
    raise FileNotFoundError(f"{path} is not a file: check the path{remedy}")


def _class_of(metadata: dict[str, str], path: PathLike) -> type[Storable]:
    version, kind = metadata.get("version", ""), metadata.get("kind")
    if metadata.get("format") != "lineament" or not version.isdecimal():
        raise ValueError(f"{path} is another program's file: give one that Lineament saved")
    if int(version) > FORMAT_VERSION or kind not in _KINDS:
        raise ValueError(
            f"{path} comes from a newer Lineament (a {kind} in format {version}; this one reads "
            f"up to format {FORMAT_VERSION}): upgrade Lineament"
        )
    module, name = _KINDS[kind]
    return getattr(import_module(f"lineament.{module}"), name)


def _why_unreadable(source: Path) -> str:
    with source.open("rb") as file:
        start = file.read(10)
    if len(start) < 10 or start[8:] == b'{"':
        return "is cut off or damaged: copy it again, or make it again"
    return "is not a Lineament file: give one that Lineament saved"
