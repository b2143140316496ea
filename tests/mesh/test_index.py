import os
import pickle
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest
import trimesh
from safetensors.numpy import load_file, save_file

import lineament as lm
from lineament.mesh import building


@pytest.fixture
def described(monkeypatch):
    """The sources that get described."""
    seen, describe = [], building.describe
    monkeypatch.setattr(building, "describe", lambda m, s: seen.append(s) or describe(m, s))
    return seen


def test_saving_pickling_and_threads_change_nothing(folder, tmp_path):
    index, threads = lm.MeshIndex.build(folder), lm.get_num_threads()
    index.save(tmp_path / "a.index")
    assert (tmp_path / "a.index").stat().st_size < 8000 * len(index)
    lm.set_num_threads(4 - min(threads, 3))
    again = lm.MeshIndex.build(folder)
    lm.set_num_threads(threads)
    for other in again, lm.load(tmp_path / "a.index"), pickle.loads(pickle.dumps(index)):
        assert other.names == index.names and (other.distances() == index.distances()).all()
    with ThreadPoolExecutor(4) as pool:
        assert list(pool.map(index.query, index.paths)) == [index.query(i) for i in range(12)]


def test_updates_describe_only_what_changed(folder, described, write_off, chiral):
    paths = sorted(folder.rglob("*.off"))
    index = lm.MeshIndex.build(paths[:10])
    write_off(paths[2], chiral)
    described.clear()
    index.add(folder)
    assert sorted(map(Path, described)) == [paths[2], *paths[10:]]
    index.remove([paths[0], folder / "gear"])
    kept = [path for path in index.paths if path.parent.name != "gear"]
    assert len(index) == len(kept) == 8 and index.query(chiral)[0].path == paths[2]
    assert (index.distances() == lm.MeshIndex.build(kept).distances()).all()
    with pytest.raises(ValueError, match="not in the index"):
        index.remove("absent.off")


def test_an_interrupted_build_resumes(folder, tmp_path, described, monkeypatch):
    paths, checkpoint = sorted(folder.rglob("*.off")), tmp_path / "a.index"

    def interrupted(work, items, description):
        yield from map(work, items[:5])
        raise KeyboardInterrupt

    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(building, "map_items", interrupted)
        lm.MeshIndex.build(paths, checkpoint=checkpoint)
    described.clear()
    resumed = lm.MeshIndex.build(paths, checkpoint=checkpoint)
    assert sorted(map(Path, described)) == paths[5:]
    assert (resumed.distances() == lm.MeshIndex.build(paths).distances()).all()


FAULTS = """
import os, resource, signal, sys, lineament as lm
from lineament.mesh import building
folder, path = sys.argv[1:]
building._SECONDS_BETWEEN_SAVES = 0
index, describe = lm.load(path), building.describe

_, most = resource.getrlimit(resource.RLIMIT_FSIZE)
for room in 1000, os.path.getsize(path) + 1000:  # too little for the draft, then for the index
    resource.setrlimit(resource.RLIMIT_FSIZE, (room, most))
    try:
        lm.load(path).add(folder + "/gear", checkpoint=path)
    except OSError as error:
        print(os.path.basename(error.filename), flush=True)
resource.setrlimit(resource.RLIMIT_FSIZE, (most, most))

building.describe = lambda method, source: (
    os.kill(os.getpid(), signal.SIGKILL) if "/mug/" in source else describe(method, source)
)
index.add(folder, checkpoint=path)
"""


@pytest.mark.skipif(os.name != "posix", reason="needs resource limits and signals")
def test_a_full_disk_and_a_kill_leave_the_earlier_index_whole(folder, tmp_path, described):
    path = tmp_path / "a.index"
    lm.MeshIndex.build(folder / "chair", checkpoint=path)
    earlier = path.read_bytes()
    child = subprocess.run(
        [sys.executable, "-c", FAULTS, folder, path],
        env=os.environ | {"OMP_NUM_THREADS": "1"},
        capture_output=True,
        text=True,
    )
    assert (child.returncode, child.stdout.split()) == (-9, ["a.index.partial", "a.index"])
    assert path.read_bytes() == earlier

    saved = lm.load(f"{path}.partial").paths
    described.clear()
    resumed = lm.MeshIndex.build(folder, checkpoint=path)
    assert len(described) == 12 - 3 - len(saved) < 9
    assert (lm.load(path).distances() == lm.MeshIndex.build(folder).distances()).all()
    assert len(resumed) == 12 and set(tmp_path.iterdir()) == {folder, path}


def test_a_checkpoint_never_replaces_a_mesh_and_may_be_damaged(folder, tmp_path):
    with pytest.raises(ValueError, match="name of a mesh"):
        lm.MeshIndex.build(folder, checkpoint=folder / "gear" / "m1.off")
    for name in "a.index", "a.index.partial":
        (tmp_path / name).write_bytes(b"cut")
    lm.MeshIndex.build(folder / "gear", checkpoint=tmp_path / "a.index")
    assert len(lm.load(tmp_path / "a.index")) == 3


def test_unusable_files_are_skipped_and_named(folder):
    (folder / "cut.stl").write_bytes(b"\0" * 83 + b"\1")
    (folder / "cloud.obj").write_text("v 0 0 0")
    with pytest.warns(UserWarning, match="skipped"):
        index = lm.MeshIndex.build([folder, folder / "absent.off"])
    assert len(index) == 12
    assert {Path(name).name for name in index.skipped} == {"cut.stl", "cloud.obj", "absent.off"}
    with pytest.warns(UserWarning), pytest.raises(ValueError, match="no mesh could be indexed"):
        lm.MeshIndex.build([folder / "cut.stl"])


def test_the_same_relative_path_from_two_folders(tmp_path, monkeypatch, objects, write_off):
    index = lm.MeshIndex()
    for name, mesh in zip("ab", objects[0], strict=False):
        monkeypatch.chdir(write_off(tmp_path / name / "part.off", mesh).parent)
        index.add("part.off")
    assert index.names == ["part.off", str(tmp_path / "b" / "part.off")]


def test_meshes_in_memory(chiral, objects):
    index = lm.MeshIndex()
    assert index.query(chiral) == [] and index.distances().shape == (0, 0)
    index.add([objects[0][0], objects[0][1]])
    index.remove("0")
    index.add([objects[0][2]])
    index.add({"<b>arms": tuple(chiral)})
    assert index.names == ["1", "2", "<b>arms"]
    shape = trimesh.Trimesh(*chiral)
    as_open3d = SimpleNamespace(vertices=chiral.vertices, triangles=chiral.faces)
    as_lists = chiral.vertices.tolist(), chiral.faces.tolist()
    for query in shape, trimesh.Scene(shape), as_open3d, as_lists:
        assert index.query(query)[0].name == "<b>arms"
    assert "&lt;b&gt;arms" in index.query(chiral)._repr_html_()
    with pytest.raises(TypeError, match="a mesh is"):
        index.query(1.5)


@pytest.mark.parametrize("name", ["codes", "sketches", "names", "stamps"])
def test_a_damaged_index_is_refused(tmp_path, chiral, name):
    path = tmp_path / "a.index"
    lm.MeshIndex.build([chiral]).save(path)
    arrays = load_file(path)
    metadata = {"format": "lineament", "version": "1", "kind": "mesh-index"}
    arrays[name] = np.ascontiguousarray(arrays[name][..., :-1])
    save_file(arrays, path, metadata | {"settings": '{"method": "views"}'})
    with pytest.raises(ValueError, match="damaged"):
        lm.load(path)
