"""Depth maps as point clouds."""

import numpy as np
from numpy.typing import ArrayLike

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
    fx, fy, cx, cy = as_intrinsics(intrinsics)
    metres = as_depth(depth)
    rows, columns = np.nonzero(~np.isnan(metres))
    z = metres[rows, columns]
    return np.stack([(columns - cx) / fx * z, (rows - cy) / fy * z, z], 1, dtype=np.float32)


def write_point_cloud(
    path: PathLike, depth: DepthLike, intrinsics: ArrayLike, image: "ImageLike | None" = None
) -> None:
    """Write `point_cloud` as binary PLY, coloured by an image of the map's size if one is given."""
    metres = as_depth(depth)
    points = point_cloud(metres, intrinsics)
    records = points.astype("<f4", copy=False).view(np.uint8)
    properties = [f"float {axis}" for axis in "xyz"]
    if image is not None:
        pixels = as_image(image)
        if pixels.shape[:2] != metres.shape:
            raise ValueError(
                f"the image is {pixels.shape[:2]} and the depth {metres.shape}: resize one"
            )
        colours = np.broadcast_to(pixels[~np.isnan(metres)], points.shape)
        records = np.hstack([records, colours])
        properties += [f"uchar {colour}" for colour in ("red", "green", "blue")]
    header = ["ply", "format binary_little_endian 1.0", "comment Lineament"]
    header += [
        f"element vertex {len(points)}",
        *(f"property {text}" for text in properties),
        "end_header",
        "",
    ]
    with atomic_write(path) as file:
        file.write("\n".join(header).encode())
        file.write(records.tobytes())


def as_intrinsics(intrinsics: ArrayLike) -> list[float]:
    """fx, fy, cx, cy."""
    values = as_numbers(intrinsics, "intrinsics")
    if values.shape == (3, 3):
        values = values[[0, 1, 0, 1], [0, 1, 2, 2]]
    checked = as_array(values, "intrinsics (fx, fy, cx, cy)", (4,), np.float64)
    if checked[:2].min() <= 0:
        raise ValueError(f"the focal lengths fx and fy must be above zero, not {checked[:2]}")
    return checked.tolist()
