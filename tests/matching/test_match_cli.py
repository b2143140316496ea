import json

import av
import numpy as np
import pytest
from PIL import Image


@pytest.fixture
def folder(shapes, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Image.fromarray(shapes.template).save("plate.png")
    (tmp_path / "frames").mkdir()
    for n in (8, 9, 10):
        Image.fromarray(shapes.scene(shapes.pose(n, to=(15 * n, 120)))).save(f"frames/{n}.png")
    return tmp_path


def test_find_reports_draws_and_writes(cli, folder):
    answer = cli(
        "match", "find", "plate.png", "frames", "--draw", "seen", "-o", "a.json", "--json"
    ).json
    assert [round(image["matches"][0]["angle"]) for image in answer["images"]] == [8, 9, 10]
    assert json.loads((folder / "a.json").read_text()) == answer
    assert sorted(path.name for path in (folder / "seen").iterdir()) == ["10.jpg", "8.jpg", "9.jpg"]
    assert "Found 1 " in cli("match", "find", "plate.png", "frames/8.png", "--draw", "one.jpg").out
    assert Image.open("one.jpg").size == (320, 240)
    assert "Found 0 " in cli("match", "find", "plate.png", "frames", "--angle", -90, -45).out


def test_a_saved_model_is_a_template(cli, folder):
    made = cli(
        "match", "model", "plate.png", "-o", "m.safetensors", "--draw", "m.png", "--json"
    ).json
    assert len(made["segments"]) >= 10
    direct, saved = (
        cli("match", "find", t, "frames/9.png", "--json").json
        for t in ("plate.png", "m.safetensors")
    )
    assert direct == saved


def test_track_takes_frames_or_a_video(cli, folder):
    with av.open("clip.mkv", "w") as video:
        stream = video.add_stream("ffv1", 10, width=320, height=240, pix_fmt="gray")
        for n in (8, 9, 10):
            video.mux(
                stream.encode(
                    av.VideoFrame.from_ndarray(np.array(Image.open(f"frames/{n}.png")), "gray")
                )
            )
        video.mux(stream.encode())
    for source in ("frames", "clip.mkv"):
        answer = cli(
            "match",
            "track",
            "frames/8.png",
            source,
            "--box",
            45,
            50,
            195,
            190,
            "--draw",
            "seen",
            "--json",
        ).json
        assert [round(frame["match"]["angle"]) for frame in answer["images"]] == [0, 1, 2]
    assert len(list((folder / "seen" / "clip").iterdir())) == 3


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (("find", "plate.png", "frames/8.png", "--draw", "frames/8.png"), "also an input"),
        (("find", "plate.png", "frames", "-o", "frames/9.png"), "also an input"),
        (("find", "plate.png", "frames", "--draw", "one.png"), "a folder"),
        (("track", "plate.png", "frames", "-o", "plate.png"), "also an input"),
        (("find", "absent.png", "frames"), "absent.png"),
        (("find", "plate.png", "frames", "--box", 0, 0, 9, 9), "plate.png"),
        (("find", "plate.png", "frames", "--width", 50), "--scale"),
        (("find", "plate.png", "frames", "--scale", 2, 1), "scale"),
    ],
)
def test_bad_input_ends_in_one_line(cli, folder, arguments, message):
    assert message in cli("match", *arguments).error
