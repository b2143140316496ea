import pickle
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pytest
import trimesh
from safetensors.numpy import load_file, save_file

import lineament as lm
from lineament.mesh import index as index_module


@pytest.fixture
def described(monkeypatch):
    """The sources that get described."""
    seen, describe = [], index_module._describe
    monkeypatch.setattr(index_module, "_describe", lambda m, s: seen.append(s) or describe(m, s))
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
        patch.setattr(index_module, "map_items", interrupted)
        lm.MeshIndex.build(paths, checkpoint=checkpoint)
    described.clear()
    resumed = lm.MeshIndex.build(paths, checkpoint=checkpoint)
    assert sorted(map(Path, described)) == paths[5:]
    assert (resumed.distances() == lm.MeshIndex.build(paths).distances()).all()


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
    for query in shape, trimesh.Scene(shape), (chiral.vertices.tolist(), chiral.faces.tolist()):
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
