"""Depth maps as arrays and files. In memory, depth is float32 metres and a hole is NaN."""

import os
from pathlib import Path
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import ArrayLike, NDArray

from lineament._checks import as_numbers, as_real
from lineament._files import PathLike, atomic_write
from lineament._images import MOST_PIXELS, opened_image, read_image
from lineament.datasets.mat_files import mat_arrays

Floats = NDArray[np.float32]
DepthLike: TypeAlias = "ArrayLike | PathLike"

DEPTH_SUFFIXES = frozenset({".mat", ".npy", ".pgm", ".png", ".tif", ".tiff"})
MILLIMETRES = 1000.0
MOST_STEPS = 65535
# Renderers and rasters mark an empty pixel with a huge number, such as Blender's 1e10.
_NEAREST, _FARTHEST = 1e-12, 1e9
# The PNG text entry in which our files state their steps a metre.
_SCALE_KEY = "depth_scale"


def as_depth(depth: DepthLike, name: str = "depth") -> Floats:
    """A (height, width) map in metres, with NaN for whatever cannot be a measurement."""
    if isinstance(depth, (str, os.PathLike)):
        return read_depth(depth)
    values = as_numbers(depth, name)
    if hasattr(depth, "filled"):  # a masked array, whose mask NumPy has just dropped
        values = depth.filled(0)
    if values.dtype.kind in "iu" and values.max(initial=0) > 255:
        raise ValueError(
            f"{name} holds whole numbers up to {values.max()}, which are seldom metres: "
            "for millimetres, divide by 1000; for metres, give floats"
        )
    return _to_metres(values, 1.0, name)


def read_depth(path: PathLike, scale: float | None = None) -> Floats:
    """A PNG, TIFF, PGM, NPY or MAT file as metres, with NaN where nothing was measured.

    Args:
        path: The file. A MAT file holds Make3D's `Position3DGrid`, or one matrix.
        scale: Stored steps in a metre: 256 for KITTI, 5000 for TUM. The default is what a PNG
            from `write_depth` states, else 1000 for whole numbers and 1 for floating point.
    """
    values, stated = _read_values(Path(path))
    if scale is None and stated is None and values.dtype.itemsize == 1:
        raise ValueError(
            f"{path} has 8 bits a pixel, so it is a picture of depth or in an unknown unit: "
            "give 16-bit files, or the scale in steps a metre"
        )
    if stated is None and values.dtype.str[1:] == "u2" and values.max(initial=0) == MOST_STEPS:
        # Sensors write their largest number where they are out of range.
        values = values * (values != MOST_STEPS)
    if scale is None:
        scale = stated or (1.0 if values.dtype.kind == "f" else MILLIMETRES)
    return _to_metres(values, _as_scale(scale), os.fspath(path))


def write_depth(path: PathLike, depth: ArrayLike, scale: float = MILLIMETRES) -> None:
    """Write metres as float32 NPY, or as a 16-bit PNG that states its `scale` in steps a metre.

    A PNG holds 0 for a hole. Depth that it cannot hold is refused.
    """
    metres, suffix = as_depth(depth), Path(path).suffix.lower()
    if suffix not in (".npy", ".png"):
        raise ValueError(f"cannot tell a depth format from {path}: end it in .png or .npy")
    with atomic_write(path) as file:
        if suffix == ".npy":
            np.save(file, metres)
            return
        from PIL import Image, PngImagePlugin

        steps = np.rint(metres * np.float32(_as_scale(scale))).clip(1)
        np.fmax(steps, 0, out=steps)  # only NaN becomes 0
        if steps.max() > MOST_STEPS:
            raise ValueError(
                f"{path} cannot hold {np.nanmax(metres):.4g} m in 16 bits at {scale:g} steps a "
                f"metre: write .npy, or lower the scale to {scale_for(float(np.nanmax(metres))):g}"
            )
        text = PngImagePlugin.PngInfo()
        text.add_text("Software", "Lineament")
        text.add_text(_SCALE_KEY, repr(float(scale)))
        Image.fromarray(steps.astype(np.uint16)).save(file, "PNG", pnginfo=text, compress_level=1)


def scale_for(farthest: float) -> float:
    """The finest usual scale at which 16 bits reach so many metres."""
    reaching = (s for s in (MILLIMETRES, 256.0, 100.0, 10.0, 1.0) if s * farthest <= MOST_STEPS)
    return next(reaching, MOST_STEPS / farthest)


def _as_scale(scale: float) -> float:
    return as_real(scale, "the scale", 1e-30, 1e30)


def _to_metres(values: NDArray[Any], scale: float, name: str) -> Floats:
    if values.ndim == 3 and values.shape[2] == 1:
        values = values[:, :, 0]
    if values.ndim != 2 or not 0 < values.size <= MOST_PIXELS:
        raise ValueError(
            f"{name} must be one channel of (height, width), with 1 to {MOST_PIXELS:,} pixels, "
            f"not {values.shape}: give measured depths, not a coloured picture of them"
        )
    with np.errstate(over="ignore", invalid="ignore"):
        metres = np.divide(values, scale, dtype=np.float32)
    if not _NEAREST <= metres.min() <= metres.max() <= _FARTHEST:
        np.copyto(metres, np.nan, where=(metres < _NEAREST) | (metres > _FARTHEST))
    return np.ascontiguousarray(metres)


def _read_values(path: Path) -> tuple[NDArray[Any], float | None]:
    """The stored numbers, and the scale if the file states one."""
    if path.suffix.lower() == ".mat":
        return _read_mat(path), None
    if path.suffix.lower() == ".npy":
        try:
            # Mapping refuses a header that claims more than the file holds.
            return as_numbers(np.load(path, mmap_mode="r"), str(path)), None
        except OSError:
            raise
        except Exception as error:  # the header is parsed as Python, which fails in many ways
            raise ValueError(f"{path} is not an NPY array of numbers: save it again") from error
    with opened_image(path) as picture:
        stated = _as_scale(float(text)) if (text := picture.info.get(_SCALE_KEY)) else None
        # 32 bits, which `read_image` would clip to 16. Pillow widens a PGM, which has no more.
        if picture.mode == "I" and picture.format == "TIFF":
            return np.asarray(picture), stated
    return read_image(path), stated


def _read_mat(path: Path) -> NDArray[Any]:
    try:
        arrays = mat_arrays(path.read_bytes())
    except ValueError as error:
        raise ValueError(f"cannot read {path} ({error}): save it again with -v7") from error
    if (grid := arrays.get("Position3DGrid")) is not None and grid.shape[2:] == (4,):
        # The scanner took 55 rows of 305 samples, whichever way round they are stored.
        return grid[:, :, 3].T if grid.shape[:2] == (305, 55) else grid[:, :, 3]
    matrices = [array for array in arrays.values() if array.ndim == 2 and min(array.shape) > 1]
    if len(matrices) != 1:
        raise ValueError(f"{path} holds {len(matrices)} matrices: save the depth map alone")
    return matrices[0]
