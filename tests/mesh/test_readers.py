import csv
import json
import os
import struct
from pathlib import Path

import numpy as np
import pytest
import trimesh

from lineament.datasets.meshes import read_cla, read_mesh_classes
from lineament.mesh import read_mesh

SQUARE = np.array([[0, 0, 0], [1, 0, 0], [1, 1, 0], [0, 1, 0]], float)
VERTICES = "0 0 0\n1 0 0\n1 1 0\n0 1 0\n"
PLY_VERTEX = "element vertex 4\nproperty float x\nproperty float y\nproperty float z\n"
PLY_FACE = "element face 1\nproperty list uchar int vertex_indices\n"
FACET = "facet normal 0 0 1\nouter loop\nvertex {}\nvertex {}\nvertex {}\nendloop\nendfacet\n"
TEXTS = {
    "plain.off": f"OFF\n4 1 0\n{VERTICES}4 0 1 2 3\n",
    "glued.OFF": f"  OFF4 1 0 # counts\n\n{VERTICES}# a face\n4 0 1 2 3 255 0 0",
    "colours.off": "COFF\n4 1 0\n" + VERTICES.replace("\n", " 9 9 9 255\n") + "4\t0\t1\t2\t3\n",
    "plain.obj": "o é\nv 0 0 0\nv 1 0 0 1\nvt 0 0\nv 1e0 +1. 0\nv 0 1 0\n"
    "f 1/1/ 2//1 \\\n 3/1 4 # x\n",
    "relative.obj": "v 0 0 0\nv 1 0 0\nv 1 1 0\nf -3 -2 -1\nv 0 1 0\nl 1 2\nf -4 -2 -1",
    "text.ply": f"ply\nformat ascii 1.0\ncomment é\n{PLY_VERTEX}{PLY_FACE}"
    f"end_header\n{VERTICES}4 0 1 2 3\n",
    "strips.ply": f"ply\nformat ascii 1.0\n{PLY_VERTEX}element tristrips 1\n"
    f"property list int int vertex_indices\nend_header\n{VERTICES}5 1 2 0 3 -1\n",
    "text.stl": f"solid vertex\n{FACET.format('0 0 0', '1 0 0', '1 1 0')}endsolid\n"
    f"SOLID b\n{FACET.format('0 0 0', '1 1 0', '0 1 0').upper()}ENDSOLID b\n",
}


def area(mesh):
    return trimesh.Trimesh(*mesh, process=False).area


def read(tmp_path, name, content):
    (tmp_path / name).unlink(missing_ok=True)  # overwriting waits for the disk
    (tmp_path / name).write_bytes(content)
    return read_mesh(tmp_path / name)


def binary_ply(order):
    name = {"<": "little", ">": "big"}[order]
    header = f"ply\nformat binary_{name}_endian 1.0\n{PLY_FACE}property short mark\n{PLY_VERTEX}"
    face = struct.pack(f"{order}B4ih", 4, 0, 1, 2, 3, -7)
    return f"{header}end_header\n".encode() + face + SQUARE.astype(f"{order}f4").tobytes()


def binary_stl(count=2):
    records = [
        np.vstack([[0, 0, 1], SQUARE[face]]).astype("<f4") for face in ([0, 1, 2], [0, 2, 3])
    ]
    body = b"".join(record.tobytes() + b"\0\0" for record in records)
    return b"solid but binary".ljust(80) + struct.pack("<I", count) + body


def glb(change=lambda tree: None):
    tree = {
        "scenes": [{"nodes": [0]}],
        "nodes": [
            {"children": [1], "translation": [0, 0, -2]},
            {"mesh": 0, "translation": [0, 0, 2]},
        ],
        "meshes": [{"primitives": [{"attributes": {"POSITION": 0}, "mode": 6}]}],
        "accessors": [{"bufferView": 0, "componentType": 5126, "count": 4, "type": "VEC3"}],
        "bufferViews": [{"buffer": 0, "byteLength": 48}],
        "buffers": [{"byteLength": 48}],
    }
    change(tree)
    text, binary = json.dumps(tree).encode(), SQUARE.astype("<f4").tobytes()
    head = struct.pack("<4sIII4s", b"glTF", 2, 28 + len(text) + 48, len(text), b"JSON")
    return head + text + struct.pack("<I4s", 48, b"BIN") + binary


BINARIES = {
    "little.ply": binary_ply("<"),
    "big.ply": binary_ply(">"),
    "b.stl": binary_stl(),
    "fan.glb": glb(),
}
ALL = {name: text.encode() for name, text in TEXTS.items()} | BINARIES


def assert_is_square(mesh):
    assert len(mesh.faces) == 2 and area(mesh) == 1
    assert set(map(tuple, mesh.vertices[mesh.faces].reshape(-1, 3))) == set(map(tuple, SQUARE))


@pytest.mark.parametrize("name", TEXTS)
@pytest.mark.parametrize(
    ("ending", "encoding"), [("\n", "utf-8"), ("\r\n", "utf-8-sig"), ("\r", "latin-1")]
)
def test_text_as_people_save_it(tmp_path, name, ending, encoding):
    assert_is_square(read(tmp_path, name, TEXTS[name].replace("\n", ending).encode(encoding)))


@pytest.mark.parametrize("name", BINARIES)
def test_binary(tmp_path, name):
    assert_is_square(read(tmp_path, name, BINARIES[name]))


@pytest.mark.parametrize("suffix", ["off", "obj", "stl", "ply", "glb"])
def test_what_trimesh_writes(tmp_path, chiral, suffix):
    trimesh.Trimesh(*chiral, process=False).export(tmp_path / f"a.{suffix}")
    mesh = read_mesh(tmp_path / f"a.{suffix}")
    np.testing.assert_allclose(mesh.vertices[mesh.faces], chiral.vertices[chiral.faces], atol=1e-6)


def test_a_scene_places_each_instance(tmp_path, chiral):
    scene = trimesh.Scene()
    scene.add_geometry(
        trimesh.Trimesh(*chiral),
        "a",
        "arms",
        transform=trimesh.transformations.rotation_matrix(1, (1, 2, 3)),
    )
    scene.graph.update("b", "a", matrix=np.diag([2.0, 1, 3, 1]), geometry="arms")
    scene.export(tmp_path / "a.glb")
    mesh, truth = read_mesh(tmp_path / "a.glb"), scene.to_geometry()
    np.testing.assert_allclose(
        [mesh.vertices.min(0), mesh.vertices.max(0)], truth.bounds, atol=1e-5
    )
    assert area(mesh) == pytest.approx(truth.area)


def test_a_quaternion_turns_a_node(tmp_path):
    turned = read(
        tmp_path, "a.glb", glb(lambda t: t["nodes"][1].update(rotation=[0, 0, 0.5**0.5, 0.5**0.5]))
    )
    np.testing.assert_allclose(turned.vertices[1], [0, 1, 0], atol=1e-12)


@pytest.mark.parametrize("first", range(6))
def test_a_concave_face_far_from_the_origin_keeps_its_outline(tmp_path, first):
    corners = np.roll([(0, 0), (2, 0), (2, 2), (1, 2), (1, 1), (0, 1)], first, axis=0) / 8 + 1e7
    text = "".join(f"v {x} 5 {y}\n" for x, y in corners) + "f 1 2 3 4 5 6"
    assert area(read(tmp_path, "l.obj", text.encode())) == 3 / 64


@pytest.mark.parametrize(
    ("name", "content", "cause"),
    [
        ("a.off", b"", "empty"),
        ("a.off", b"OFF\n4000000000 1 0\n0 0 0\n", "claims 4000000000 vertices"),
        ("a.off", ALL["plain.off"][:-4], "cut off"),
        ("a.off", ALL["plain.off"].replace(b"1 1 0", b"1,5 1 0"), 'line 5 has "1,5"'),
        ("a.off", ALL["plain.off"].replace(b"1 1 0", b"nan 1 0"), "vertex 2 is NaN"),
        ("a.off", ALL["plain.off"].replace(b"2 3", b"2 4"), "not among its 4"),
        ("a.off", TEXTS["plain.off"].encode("utf-16"), "UTF-16"),
        ("a.obj", b"v 0 0 0\nv 1 0\nv 1 1 0\nf 1 2 3", "line 2"),
        ("a.obj", b"v 0 0 0\nv 1 0 0\nv 1 1 0\nf 0 1 2", "not among"),
        ("a.stl", binary_stl(2**32 - 1), "claims"),
        ("a.stl", binary_stl()[:-1], "claims 2 triangles"),
        ("a.stl", ALL["text.stl"][:-30], "cut off"),
        ("a.ply", ALL["big.ply"].replace(b"vertex 4", b"vertex 99999999999"), "claims"),
        ("a.ply", ALL["big.ply"][:-1], "cut off"),
        ("a.glb", glb()[:-4], "cut off"),
        ("a.glb", glb(lambda t: t["accessors"][0].update(count=10**8)), "claims"),
        ("a.glb", glb(lambda t: t["nodes"][1].update(children=[0])), "two parents"),
        (
            "a.glb",
            glb(lambda t: t.update(extensionsRequired=["KHR_draco_mesh_compression"])),
            "draco",
        ),
        ("a.step", b"ISO", "not an OFF"),
    ],
)
def test_a_bad_file_is_named_with_its_fault(tmp_path, name, content, cause):
    with pytest.raises(ValueError, match=f"{name}.*{cause}"):
        read(tmp_path, name, content)


@pytest.mark.parametrize("name", ALL)
def test_damage_gives_a_valid_mesh_or_a_value_error(tmp_path, name, fuzz_rounds):
    random, refused = np.random.default_rng(0), 0
    for _ in range(fuzz_rounds):
        content = bytearray(ALL[name])
        for at in random.integers(len(content), size=random.integers(1, 4)):
            insert = [random.bytes(1), b"", b"-", b"9" * 12, b" ", b"0", b"e308"][
                random.integers(7)
            ]
            content[at : at + random.integers(3)] = insert
        try:
            mesh = read(tmp_path, name, content)
        except ValueError:
            refused += 1
        else:
            assert np.isfinite(mesh.vertices).all() and (mesh.faces < len(mesh.vertices)).all()
    assert refused


@pytest.mark.skipif("LINEAMENT_DATA" not in os.environ, reason="needs the public data")
def test_the_public_samples_of_each_format():
    folder = Path(os.environ["LINEAMENT_DATA"], "mesh_formats")
    for row in csv.DictReader((folder / "manifest.tsv").read_text().splitlines(), delimiter="\t"):
        faces = int(row["trimesh_faces"].replace("error", "80"))
        assert len(read_mesh(folder / row["file"]).faces) == faces, row["file"]


def test_classes_by_cla_and_by_folder(folder):
    cla = folder / "a.cla"
    cla.write_text(
        "\ufeffPSB 1\r\n3 4\r\n\r\nall 0 0\r\nseat all 2\r\n10\r\n0\r\ncog all 2\r\n1\r\n99\r\n",
        "utf-8",
    )
    with pytest.warns(UserWarning, match="99"):
        listed = read_mesh_classes(folder, cla)
    assert [path.stem for path in listed.paths] == ["m10", "m0", "m1"]
    assert listed.labels == ["seat", "seat", "cog"]
    assert read_mesh_classes(folder).labels[::3] == ["aeroplane", "chair", "gear", "mug"]
    with pytest.raises(ValueError, match="no class folder"):
        read_mesh_classes(listed.paths[0])
    cla.write_text("PSB 1\n1 3\nseat 0 3\n1\n2\n")
    with pytest.raises(ValueError, match="cut off"):
        read_cla(cla)
