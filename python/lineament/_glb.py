"""Binary glTF 2.0: the triangles of a scene's nodes, each in its place."""

import json
import struct
from typing import Any

import numpy as np
from numpy.typing import NDArray

from lineament._meshes import MOST_POINTS

_TYPES = {5120: "i1", 5121: "u1", 5122: "<i2", 5123: "<u2", 5125: "<u4", 5126: "<f4"}
_TRIANGLES, _STRIP, _FAN = 4, 5, 6
_COMPRESSIONS = {"KHR_draco_mesh_compression", "EXT_meshopt_compression", "KHR_meshopt_compression"}


def read_glb(content: bytes) -> tuple[NDArray[Any], NDArray[Any]]:
    """(vertices, faces). Any fault in the file is a ValueError."""
    try:
        with np.errstate(all="ignore"):
            return _Scene(content).triangles()
    except (
        ArithmeticError, AttributeError, LookupError, RecursionError, TypeError, struct.error
    ) as error:  # fmt: skip
        raise ValueError(f"it is damaged ({type(error).__name__}: {error})") from error


class _Scene:
    def __init__(self, content: bytes) -> None:
        magic, version, length, text_length = struct.unpack_from("<4sIII", content)
        if (magic, version) != (b"glTF", 2):
            raise ValueError("it is not binary glTF 2.0")
        if max(length, 20 + text_length) > len(content):
            raise ValueError("its header claims more than it holds, so it is cut off")
        self.tree = json.loads(content[20 : 20 + text_length])
        self.binary = memoryview(content)[28 + text_length :]
        if compressions := _COMPRESSIONS.intersection(self.tree.get("extensionsRequired", ())):
            raise ValueError(f"it is compressed by {min(compressions)}, which must be turned off")

    def triangles(self) -> tuple[NDArray[Any], NDArray[Any]]:
        parts = [
            (primitive, pose)
            for mesh, pose in self._placed_meshes()
            for primitive in self.tree["meshes"][mesh]["primitives"]
            if "POSITION" in primitive["attributes"]
        ]
        # A small file can place one mesh very many times.
        used = [(p["attributes"]["POSITION"], p.get("indices")) for p, _ in parts]
        counts = (self.tree["accessors"][i]["count"] for two in used for i in two if i is not None)
        if not parts or sum(map(abs, counts)) > MOST_POINTS:
            raise ValueError(f"it must hold from 1 to {MOST_POINTS:,} vertices and face corners")
        vertices, faces, first = [], [], 0
        for primitive, pose in parts:
            points = self._array(primitive["attributes"]["POSITION"], 3)
            vertices.append(points @ pose[:3, :3].T + pose[:3, 3])
            faces.append(self._faces(primitive, len(points)) + first)
            first += len(points)
        return np.concatenate(vertices), np.concatenate(faces)

    def _placed_meshes(self) -> list[tuple[int, NDArray[np.float64]]]:
        if not self.tree.get("scenes"):
            return [(mesh, np.eye(4)) for mesh in range(len(self.tree.get("meshes", ())))]
        roots = self.tree["scenes"][self.tree.get("scene", 0)].get("nodes", ())
        waiting, seen = [(root, np.eye(4)) for root in roots[::-1]], set()
        placed: list[tuple[int, NDArray[np.float64]]] = []
        while waiting:
            number, parent = waiting.pop()
            if number in seen:
                raise ValueError(f"node {number} has two parents")
            seen.add(number)
            node = self.tree["nodes"][number]
            pose = parent @ _pose(node)
            waiting += [(child, pose) for child in node.get("children", [])[::-1]]
            if "mesh" in node:
                copies = self._instances(node, len(placed))
                placed += [(node["mesh"], pose @ copy) for copy in copies]
        return placed

    def _instances(self, node: dict[str, Any], so_far: int) -> list[NDArray[np.float64]]:
        given = node.get("extensions", {}).get("EXT_mesh_gpu_instancing", {}).get("attributes", {})
        widths = {"TRANSLATION": 3, "ROTATION": 4, "SCALE": 3}
        columns = {k.lower(): self._array(given[k], n) for k, n in widths.items() if k in given}
        if so_far + max(map(len, columns.values()), default=1) > 1_000_000:
            raise ValueError("it places more than a million parts")
        rows = zip(*columns.values(), strict=True)
        return [_pose(dict(zip(columns, row, strict=True))) for row in rows] or [np.eye(4)]

    def _faces(self, primitive: dict[str, Any], vertex_count: int) -> NDArray[np.int64]:
        corners: NDArray[np.int64] = np.arange(vertex_count, dtype=np.int64)
        if "indices" in primitive:
            corners = self._array(primitive["indices"], 1)[:, 0].astype(np.int64)
        if corners.size and not 0 <= corners.min() <= corners.max() < vertex_count:
            raise ValueError(f"a face uses a vertex that is not among its {vertex_count}")
        mode = primitive.get("mode", _TRIANGLES)
        if mode == _TRIANGLES:
            return corners[: len(corners) // 3 * 3].reshape(-1, 3)
        if mode not in (_STRIP, _FAN) or len(corners) < 3:
            return np.empty((0, 3), np.int64)
        firsts = corners[:-2] if mode == _STRIP else np.full(len(corners) - 2, corners[0])
        return np.stack([firsts, corners[1:-1], corners[2:]], axis=1)

    def _array(self, number: int, width: int) -> NDArray[Any]:
        accessor = self.tree["accessors"][number]
        kind = accessor["componentType"]
        values = self._view(accessor, kind, accessor["count"], width)
        if sparse := accessor.get("sparse"):
            rows = self._view(
                sparse["indices"], sparse["indices"]["componentType"], sparse["count"], 1
            )
            values = values.copy()
            values[rows[:, 0]] = self._view(sparse["values"], kind, sparse["count"], width)
        if accessor.get("normalized"):
            return np.maximum(values / np.iinfo(values.dtype).max, -1)
        return values

    def _view(self, place: dict[str, Any], kind: int, count: int, width: int) -> NDArray[Any]:
        dtype, view = np.dtype(_TYPES[kind]), self.tree["bufferViews"][place["bufferView"]]
        if "uri" in self.tree["buffers"][view["buffer"]]:
            raise ValueError("its geometry is not inside it, and must be embedded")
        start = view.get("byteOffset", 0) + place.get("byteOffset", 0)
        stride = max(view.get("byteStride", 0), width * dtype.itemsize)
        if start < 0 or start + (count - 1) * stride + width * dtype.itemsize > len(self.binary):
            raise ValueError(f"it claims {count} values, more than it holds, so it is cut off")
        return np.ndarray((count, width), dtype, self.binary, start, (stride, dtype.itemsize))


def _pose(node: dict[str, Any]) -> NDArray[np.float64]:
    if "matrix" in node:
        return np.array(node["matrix"], float).reshape(4, 4).T
    x, y, z, w = map(float, node.get("rotation", (0, 0, 0, 1)))
    cross = np.array([[0, -z, y], [z, 0, -x], [-y, x, 0]])
    turn = np.eye(3) + 2 * (w * cross + cross @ cross) / (x * x + y * y + z * z + w * w)
    pose = np.eye(4)
    pose[:3, :3] = turn * np.array(node.get("scale", 1), float)
    pose[:3, 3] = node.get("translation", 0)
    return pose
