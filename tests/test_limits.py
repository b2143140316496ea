"""Files whose headers claim far more than they hold are refused under a cap on memory and CPU."""

import json
import struct
import subprocess
import sys
import zlib

import pytest

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="needs Linux's resource limits")


def png(width, height):
    def chunk(kind, body):
        return (
            struct.pack(">I", len(body)) + kind + body + struct.pack(">I", zlib.crc32(kind + body))
        )

    header = chunk(b"IHDR", struct.pack(">IIBBBBB", width, height, 8, 2, 0, 0, 0))
    return (
        b"\x89PNG\r\n\x1a\n"
        + header
        + chunk(b"IDAT", zlib.compress(bytes(9)))
        + chunk(b"IEND", b"")
    )


def safetensors(count):
    header = json.dumps({"a": {"dtype": "U8", "shape": [count], "data_offsets": [0, count]}})
    return struct.pack("<Q", len(header)) + header.encode()


def npy(shape):
    header = str({"descr": "<f4", "fortran_order": False, "shape": shape}).ljust(117) + "\n"
    return b"\x93NUMPY\x01\x00" + struct.pack("<H", len(header)) + header.encode()


PLY = "ply\nformat binary_little_endian 1.0\nelement vertex 40000000\n{}end_header\n"
FILES = {
    "huge.png": ("read_image", png(100_000, 100_000)),
    "huge.pgm": ("read_image", b"P5 14000 14000 255 \0"),
    "huge.off": ("read_mesh", b"OFF\n2000000000 2000000000 0\n0 0 0\n"),
    "short.off": ("read_mesh", b"OFF\n40000000 40000000 0\n0 0 0\n"),
    "short.stl": ("read_mesh", bytes(80) + struct.pack("<I", 40_000_000) + bytes(50)),
    "short.ply": (
        "read_mesh",
        PLY.format("".join(f"property float {a}\n" for a in "xyz")).encode(),
    ),
    "short.npy": ("depth.read_depth", npy((100_000, 100_000))),
    "short.safetensors": ("load", safetensors(10**11)),
}
SCRIPT = """
import operator, resource, sys, lineament as lm
resource.setrlimit(resource.RLIMIT_DATA, (600 << 20, 600 << 20))
resource.setrlimit(resource.RLIMIT_CPU, (20, 20))
for reader, name in zip(sys.argv[1::2], sys.argv[2::2]):
    try:
        operator.attrgetter(reader)(lm)(name)
    except ValueError as error:
        print(error)
"""


def test_each_is_refused_by_name(tmp_path, monkeypatch):
    monkeypatch.setenv("OMP_NUM_THREADS", "1")
    arguments = []
    for name, (reader, content) in FILES.items():
        (tmp_path / name).write_bytes(content)
        arguments += [reader, tmp_path / name]
    child = subprocess.run(
        [sys.executable, "-c", SCRIPT, *arguments], capture_output=True, text=True
    )
    assert child.returncode == 0, child.stderr
    assert [name for name in FILES if name not in child.stdout] == []
