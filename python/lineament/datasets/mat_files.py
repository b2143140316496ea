"""The real, numeric arrays of a MATLAB file in the level 5 format (`save -v6` and `-v7`).

SciPy's reader is not used, because one damaged byte can crash the process inside it.
"""

import struct
import zlib
from collections.abc import Iterator
from typing import Any

import numpy as np
from numpy.typing import NDArray

from lineament._images import MOST_PIXELS

_HEADER = 128
_BYTE_ORDERS = {b"\x00\x01IM": "<", b"\x01\x00MI": ">"}
_MATRIX, _COMPRESSED = 14, 15
_COMPLEX_OR_LOGICAL = 0x0A00
# An array's class, and the type that its numbers are stored in, which may be narrower.
_CLASSES = dict(enumerate(["f8", "f4", "i1", "u1", "i2", "u2", "i4", "u4", "i8", "u8"], 6))
_TYPES = dict(enumerate(["i1", "u1", "i2", "u2", "i4", "u4", "f4"], 1)) | {
    9: "f8",
    12: "i8",
    13: "u8",
}
_MOST_BYTES = 8 * MOST_PIXELS + 4096


def mat_arrays(content: bytes) -> dict[str, NDArray[Any]]:
    """The arrays by name. Text, cells, structures and sparse matrices are passed over."""
    order = _BYTE_ORDERS.get(content[_HEADER - 4 : _HEADER])
    if order is None:
        raise ValueError("it is not in MATLAB's -v6 or -v7 format")
    arrays, budget = {}, _MOST_BYTES
    try:
        for kind, body in _elements(memoryview(content)[_HEADER:], order):
            if kind == _COMPRESSED:
                inflated = _inflate(body, order, budget)
                budget -= len(inflated)
                ((kind, body),) = _elements(memoryview(inflated), order)
            if kind == _MATRIX:
                arrays.update(_numeric(body, order))
    except (KeyError, struct.error, zlib.error) as error:
        raise ValueError("it is cut off or damaged") from error
    return arrays


def _elements(data: memoryview, order: str) -> Iterator[tuple[int, memoryview]]:
    """The type and the body of each element."""
    while data:
        kind, length = struct.unpack_from(f"{order}II", data)
        if kind >> 16:  # up to four bytes share the tag
            kind, length, start, end = kind & 0xFFFF, kind >> 16, 4, 8
        else:
            start, end = 8, 8 + length + (0 if kind == _COMPRESSED else -length % 8)
        if start + length > min(end, len(data)):
            raise ValueError("it is cut off or damaged")
        yield kind, data[start : start + length]
        data = data[end:]


def _inflate(packed: memoryview, order: str, most: int) -> bytes:
    _, length = struct.unpack(f"{order}II", zlib.decompressobj().decompress(packed, 8))
    if length > most:
        raise ValueError(f"it unpacks to over {_MOST_BYTES:,} bytes")
    inflater = zlib.decompressobj()
    inflated = inflater.decompress(packed, length + 16)
    if not inflater.eof:  # only the end of the stream has the checksum
        raise ValueError("it is cut off or damaged")
    return inflated


def _numeric(matrix: memoryview, order: str) -> dict[str, NDArray[Any]]:
    parts = _elements(matrix, order)
    (flags,) = struct.unpack_from(f"{order}I", next(parts, (0, b""))[1])
    if flags & 0xFF not in _CLASSES or flags & _COMPLEX_OR_LOGICAL:
        return {}
    (_, sides), (_, name), (stored_as, numbers) = parts
    shape = np.frombuffer(sides, f"{order}u4").tolist()
    values = np.frombuffer(numbers, order + _TYPES[stored_as]).reshape(shape, order="F")
    with np.errstate(all="ignore"):
        return {str(name, "latin-1"): values.astype(_CLASSES[flags & 0xFF], copy=False)}
