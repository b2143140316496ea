"""Odd input gives a sound answer or a refusal. Round n is seeded with n."""

import numpy as np
import pytest

import lineament as lm
from lineament.datasets import read_cla
from lineament.mesh import Mesh, align, find_duplicates
from lineament.pictures.meshes import draw_mesh


def rounds(count):
    return map(np.random.default_rng, range(count))


def points(random, width=3):
    grid = random.integers(-1, 2, (random.integers(1, 9), width))
    unit = 10.0 ** random.choice([-200, -90, -9, 0, 0, 0, 9, 90])
    return (grid * 10.0 ** random.integers(-4, 3, width) + random.choice([0, 1e7])) * unit


def mesh(random):
    vertices = points(random)
    return Mesh(vertices, random.integers(len(vertices), size=(random.integers(6), 3)))


def test_point_sets(fuzz_rounds):
    for random in rounds(fuzz_rounds):
        width = random.integers(1, 7)
        a, b = points(random, width), points(random, width)
        assert 0 == lm.modified_hausdorff(a, a) <= lm.modified_hausdorff(a, b) < np.inf
        assert np.isfinite(lm.fft_signature(a[:, :3])).all()


def test_rendering_and_sampling(fuzz_rounds):
    for random in rounds(fuzz_rounds):
        shape = mesh(random)
        try:
            views = lm.render_views(*shape, random.integers(1, 9), random.integers(1, 20))
        except ValueError as error:
            assert "no area" in str(error) or "no faces" in str(error)
        else:
            assert 0 <= views.min() <= views.max() <= 1
            assert np.isfinite(shape.sample(random.integers(1, 20))).all()
            assert draw_mesh(shape, 8).size == (8, 8)


@pytest.mark.filterwarnings("error")
def test_aligning_and_the_paper_s_methods(fuzz_rounds):
    for random in rounds(fuzz_rounds // 20):
        source, target = mesh(random), mesh(random)
        try:
            found = align(source, target, scale=random.random() < 0.5)
            assert np.isfinite([*found.T_target_source.ravel(), found.rmse, found.deviation]).all()
            if len(source.faces):
                assert len(find_duplicates([source, source])) == 1
                index = lm.MeshIndex.build([source], random.choice(["lle-icp", "lle-fft"]).item())
                assert np.isfinite(index.distances()).all()
        except ValueError as error:
            assert "no area" in str(error) or "units" in str(error)


@pytest.mark.parametrize("method", ["views", "lle-icp", "lle-fft"])
def test_damaged_indexes(method, tmp_path, fuzz_rounds, request):
    stored = request.path.with_name("stored") / f"{method}.safetensors"
    clean, path = np.frombuffer(stored.read_bytes(), np.uint8), tmp_path / "a.index"
    for random in rounds(fuzz_rounds // 5):
        content = clean.copy()
        start = random.integers(*[(0, 600), (-150, 0), (0, len(content))][random.integers(3)])
        content[start:][: random.choice([1, 1, 6000])] = random.choice([*b'09"[,', 0, 127, 128])
        path.unlink(missing_ok=True)  # overwriting waits for the disk
        path.write_bytes(content.tobytes())
        try:
            index = lm.load(path)
        except ValueError as error:
            assert path.name in str(error)
        else:
            assert np.isfinite([hit.distance for hit in index.query(0)]).all()


def test_damaged_class_files(tmp_path, fuzz_rounds):
    clean, path = (
        b"PSB 1\n3 4\n\nall 0 0\nseat all 2\n10\n0\ncog all 2\n1\n99\n",
        tmp_path / "a.cla",
    )
    pieces = [b"", b" ", b"-", b"0", b"9" * 5000, b"\xff", "²".encode(), "٣".encode()]
    for random in rounds(fuzz_rounds):
        content = bytearray(clean)
        for at in random.integers(len(content), size=random.integers(1, 3)):
            content[at : at + random.integers(3)] = pieces[random.integers(len(pieces))]
        path.unlink(missing_ok=True)  # overwriting waits for the disk
        path.write_bytes(content)
        try:
            assert len(read_cla(path)) == int(content.split()[3])
        except ValueError as error:
            assert path.name in str(error)
