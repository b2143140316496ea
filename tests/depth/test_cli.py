import numpy as np
import pytest
import trimesh
from PIL import Image
from scipy.io import savemat

import lineament as lm
from lineament.depth import read_depth


@pytest.fixture
def model(estimator, tmp_path):
    estimator.save(tmp_path / "model.safetensors")
    return tmp_path / "model.safetensors"


def test_train_then_eval_beside_the_baseline(cli, folder, tmp_path):
    model, picture = tmp_path / "model", tmp_path / "sheet.png"
    trained = cli("depth", "train", folder, "-o", model, "--filters", "0,L3E3,Cr", "--json").json
    assert trained["images"] == 12
    assert lm.load(model).filters == (0, 1, 16)
    folders = folder / "images", folder / "depth"
    found = cli("depth", "eval", model, *folders, "--draw", picture, "--json").json
    assert found["model"]["rel"] < found["baseline"]["rel"]
    assert Image.open(picture).width > 1200
    assert "ignoring the image" in cli("depth", "eval", model, folder, "--crop", 5, 5, 70, 50).out


def test_maps_as_people_have_them(cli, folder, tmp_path):
    for path in (folder / "depth").iterdir():
        path.unlink()
    sparse = np.where(np.random.default_rng(0).random((30, 40)) < 0.8, np.nan, 70.0)
    np.save(folder / "depth/0.npy", sparse)
    savemat(folder / "depth/1.MAT", {"depth": np.nan_to_num(sparse)})
    Image.fromarray(np.full((7, 9), 70_000, np.int32)).save(folder / "depth/2.tif")
    Image.fromarray(np.zeros((60, 80), np.uint16)).save(folder / "depth/3.png")
    train = "depth", "train", folder, "-o", tmp_path / "model", "--filters", 0, "--json"
    outcome = cli(*train)
    assert outcome.json["range"] == pytest.approx([70, 70], rel=1e-4)
    assert "8 file(s) without a partner" in outcome.err and "3.png" in outcome.err
    (folder / "depth/4.png").write_text("cut off")
    assert "4.png" in cli(*train).error


def test_run_writes_each_format(cli, model, estimator, folder, tmp_path):
    image = folder / "images/3.png"
    wanted, run = estimator.predict(image), ("depth", "run", model, image)
    assert (
        "1000 steps a metre"
        in cli(*run, "-o", tmp_path / "d.png", "--draw", tmp_path / "p.jpg").out
    )
    np.testing.assert_allclose(np.asarray(Image.open(tmp_path / "d.png")), wanted * 1000, atol=0.51)
    assert Image.open(tmp_path / "p.jpg").mode == "RGB"
    cli(*run, "-o", tmp_path / "d.npy")
    assert np.array_equal(np.load(tmp_path / "d.npy"), wanted)
    cli(*run, "-o", tmp_path / "d.ply", "--intrinsics", 64, 64, 39.5, 29.5)
    assert np.array_equal(trimesh.load(tmp_path / "d.ply").vertices[:, 2], wanted.ravel())


def test_a_far_model_writes_coarser_steps_and_says_so(cli, rooms, folder, tmp_path):
    lm.DepthEstimator().fit(rooms[0][:3], np.full((3, 2, 2), 80.0)).save(tmp_path / "far")
    found = cli(
        "depth", "run", tmp_path / "far", folder / "images", "-o", tmp_path / "out", "--json"
    )
    assert (found.json["scale"], len(found.json["images"])) == (256, 12)
    np.testing.assert_allclose(read_depth(tmp_path / "out/11.png"), 80)


def test_select_plots_and_trains(cli, folder, tmp_path):
    search = "--max-filters", 2, "--population", 4, "--generations", 1
    outputs = "-o", tmp_path / "model", "--draw", tmp_path / "plot.png"
    found = cli("depth", "select", folder, *search, *outputs, "--json").json
    assert 1 <= len(found["filters"]) <= 2
    assert list(lm.load(tmp_path / "model").filters) == found["filters"]
    assert Image.open(tmp_path / "plot.png").width == 600


def test_mistakes_end_in_one_line_and_spare_the_inputs(cli, model, folder, tmp_path):
    image, out = folder / "images/3.png", tmp_path / "out.png"
    before = image.read_bytes()
    for arguments, message in [
        (("run", model, image, "-o", image), "also an input"),
        (("run", model, image, "-o", folder / "images"), "also an input"),
        (("run", model, image, "-o", out, "--draw", out), "two results"),
        (("run", model, folder / "images", "-o", out), "name a folder"),
        (("run", model, image, "-o", tmp_path / "d.ply"), "--intrinsics"),
        (("run", model, image, "-o", tmp_path / "d.jpg"), "end it in .png"),
        (("run", model, model), "not an image"),
        (("train", folder, "-o", folder / "depth/3.png"), "also an input"),
        (("train", folder / "images", "-o", out), "no names agree"),
        (("train", folder, "-o", out, "--scale", 0), "scale must be"),
        (("eval", image, folder), "not a Lineament file"),
    ]:
        assert message in cli("depth", *arguments).error
    assert image.read_bytes() == before
    assert not out.exists()
