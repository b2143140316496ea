import numpy as np
import pytest
import trimesh

from lineament.datasets.synthetic_meshes import make_meshes, random_rotation
from lineament.mesh import Mesh


@pytest.fixture(scope="session")
def objects():
    """Three each of ten kinds: (meshes, labels)."""
    return make_meshes(30)


@pytest.fixture(scope="session")
def chiral():
    """Three unequal arms at right angles: no symmetry, and not its own mirror image."""
    arms = [((6, 1, 1), (3, 0, 0)), ((1, 4, 0.8), (0, 2, 0)), ((0.9, 0.7, 3), (5.5, 0, 1.5))]
    joined = trimesh.util.concatenate(
        [trimesh.creation.box(s).apply_translation(c) for s, c in arms]
    )
    return Mesh(np.array(joined.vertices), np.array(joined.faces, np.uint32))


@pytest.fixture
def disguise():
    """The same surface in another pose, unit, tessellation, order and winding, with litter."""
    random = np.random.default_rng(5)

    def change(mesh, unit=25.4, mirror=False):
        some = np.flatnonzero(random.random(len(mesh.faces)) < 0.5)
        vertices, faces = trimesh.remesh.subdivide(mesh.vertices, mesh.faces.astype(int), some)
        soup = vertices[random.permuted(random.permutation(faces), axis=1)].reshape(-1, 3)
        soup = np.vstack([soup, soup[0] + 1e4 * np.ptp(soup)]) * (-1 if mirror else 1)
        faces = np.vstack([np.arange(len(soup) - 1).reshape(-1, 3), [0, 0, len(soup) - 1]])
        moved = (soup @ random_rotation(random) + 30 * np.ptp(vertices)) * unit
        return Mesh(moved, faces.astype(np.uint32))

    return change


@pytest.fixture
def write_off():
    def write(path, mesh):
        path.parent.mkdir(parents=True, exist_ok=True)
        lines = ["OFF", f"{len(mesh.vertices)} {len(mesh.faces)} 0"]
        lines += [f"{x!r} {y!r} {z!r}" for x, y, z in mesh.vertices.tolist()]
        path.write_text("\n".join(lines + [f"3 {a} {b} {c}" for a, b, c in mesh.faces]))
        return path

    return write


@pytest.fixture
def folder(tmp_path, objects, write_off):
    """Four classes of three files each, in class folders."""
    for number, (mesh, label) in enumerate(zip(*objects, strict=True)):
        if number % 10 < 4:
            write_off(tmp_path / "my parts é" / label / f"m{number}.off", mesh)
    return tmp_path / "my parts é"
