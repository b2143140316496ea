"""Depth maps as point clouds."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from lineament._checks import as_array, as_numbers
from lineament._files import PathLike, atomic_write
from lineament._images import ImageLike
from lineament.datasets.depth_maps import DepthLike, as_depth
from lineament.depth.maps import as_image
from lineament.learn.algebra import Floats


def point_cloud(depth: DepthLike, intrinsics: ArrayLike) -> Floats:
    """(n, 3) metres, one point for each measured pixel in row order: x right, y down, z ahead.

    `intrinsics` is fx, fy, cx, cy in the map's pixels, or the 3×3 camera matrix. Depth is z, the
    distance along the camera's axis.
    """
    metres = as_depth(depth)
    points = np.empty((*metres.shape, 3), np.float32)
    _project(metres, intrinsics, points)
    return _measured(points, metres)


def write_point_cloud(
    path: PathLike, depth: DepthLike, intrinsics: ArrayLike, image: "ImageLike | None" = None
) -> None:
    """Write `point_cloud` as binary PLY, coloured by an image of the map's size if one is given."""
    metres = as_depth(depth)
    fields = [("point", "<f4", 3), *([] if image is None else [("colour", "u1", 3)])]
    records = np.empty(metres.shape, fields)
    _project(metres, intrinsics, records["point"])
    properties = [f"float {axis}" for axis in "xyz"]
    if image is not None:
        pixels = as_image(image)
        if pixels.shape[:2] != metres.shape:
            raise ValueError(
                f"the image is {pixels.shape[:2]} and the depth {metres.shape}: resize one"
            )
        for channel, colour in enumerate(("red", "green", "blue")):
            records["colour"][:, :, channel] = pixels[:, :, channel % pixels.shape[2]]
            properties.append(f"uchar {colour}")
    points = _measured(records, metres)
    header = ["ply", "format binary_little_endian 1.0", "comment Lineament"]
    header += [
        f"element vertex {len(points)}",
        *(f"property {text}" for text in properties),
        "end_header",
        "",
    ]
    with atomic_write(path) as file:
        file.write("\n".join(header).encode())
        file.write(points.view(np.uint8).data)


def _project(metres: Floats, intrinsics: ArrayLike, points: Floats) -> None:
    fx, fy, cx, cy = _as_intrinsics(intrinsics)
    rows, columns = np.arange(len(metres))[:, None], np.arange(metres.shape[1])
    for axis, slopes in enumerate([(columns - cx) / fx, (rows - cy) / fy]):
        np.multiply(metres, slopes.astype(np.float32), out=points[:, :, axis])
    points[:, :, 2] = metres


def _measured(values: NDArray[Any], metres: Floats) -> NDArray[Any]:
    flat, holes = values.reshape(metres.size, *values.shape[2:]), np.isnan(metres).ravel()
    return flat.compress(~holes, 0) if holes.any() else flat


def _as_intrinsics(intrinsics: ArrayLike) -> list[float]:
    """fx, fy, cx, cy."""
    values = as_numbers(intrinsics, "intrinsics")
    if values.shape == (3, 3):
        values = values[[0, 1, 0, 1], [0, 1, 2, 2]]
    checked = as_array(values, "intrinsics (fx, fy, cx, cy)", (4,), np.float64)
    if checked[:2].min() <= 0:
        raise ValueError(f"the focal lengths fx and fy must be above zero, not {checked[:2]}")
    return checked.tolist()
