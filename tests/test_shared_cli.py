"""The rules that every command keeps, as docs/commands.md states them."""

import inspect
import os
import re
import shlex
import shutil
from pathlib import Path

import av
import click
import numpy as np
import pytest
from PIL import Image

import lineament as lm
from lineament.cli import lineament as command_line
from lineament.cli.options import table
from lineament.cli.outputs import Destination, Output, protect_inputs

RUNS = {
    "detect": ["detect", "run", "people"],
    "classify": ["classify", "run", "classifier"],
    "find": ["match", "find", "plate.png", "--angle", -5, 5],
    "track": ["match", "track", "plate.png", "--angle", -5, 5],
    "depth": ["depth", "run", "depth"],
}
each_run = pytest.mark.parametrize("run", RUNS.values(), ids=RUNS)
each_drawing_run = pytest.mark.parametrize("run", [RUNS[k] for k in RUNS if k != "classify"])


@pytest.fixture(scope="module")
def made(tmp_path_factory):
    root = tmp_path_factory.mktemp("made")
    plate = np.zeros((48, 64, 3), np.uint8)
    plate[10:38, 12:30] = plate[28:38, 12:52] = 255
    for name in ("plate.png", "in/a/x 사진.JPG", "in/b/x 사진.jpg"):
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        Image.fromarray(plate).save(root / name)
    with av.open(root / "clip.mkv", "w") as video:
        stream = video.add_stream("ffv1", 10, width=64, height=48)
        for _ in range(2):
            video.mux(stream.encode(av.VideoFrame.from_ndarray(plate, "rgb24")))
        video.mux(stream.encode())
    lm.Classifier().fit([plate, plate[::-1]], ["up", "down"]).save(root / "classifier")
    shutil.copy(Path(__file__).parent / "depth/stored/rows.safetensors", root / "depth")
    return root


@pytest.fixture(autouse=True)
def here(made, tmp_path, monkeypatch):
    monkeypatch.chdir(shutil.copytree(made, tmp_path / "here"))


def commands(path=(), command=command_line):
    if not isinstance(command, click.Group):
        return [(path, command)]
    context = click.Context(command)
    names = command.list_commands(context)
    return [one for n in names for one in commands((*path, n), command.get_command(context, n))]


@each_run
def test_unreadable_files_are_skipped_and_named_and_the_rest_answered(cli, run):
    Path("in/cut.jpg").write_bytes(Path("in/b/x 사진.jpg").read_bytes()[:-200])
    Path("in/a/empty.mp4").touch()
    outcome = cli(*run, "in", "clip.mkv", "--json")
    answered = [(Path(one["image"]), one["frame"]) for one in outcome.json["images"]]
    stills = [(Path("in/a/x 사진.JPG"), None), (Path("in/b/x 사진.jpg"), None)]
    assert answered == [*stills, (Path("clip.mkv"), 0), (Path("clip.mkv"), 1)]
    assert set(map(Path, outcome.json["skipped"])) == {Path("in/cut.jpg"), Path("in/a/empty.mp4")}
    assert "cut.jpg" in outcome.err and "empty.mp4" in outcome.err
    assert "cut.jpg" in cli(*run, "in/cut.jpg").error
    assert "no image could be read" in cli(*run, "in/cut.jpg", "in/a/empty.mp4").error


def test_any_kind_of_image_file_is_answered_as_in_python(cli):
    plate = Image.open("plate.png")
    exif = Image.Exif()
    exif[0x0112] = 6
    plate.save("in/turned.jpg", exif=exif)
    plate.convert("CMYK").save("in/cmyk.jpg")
    plate.convert("P").save("in/palette.png", transparency=0)
    Image.fromarray(np.asarray(plate)[:, :, 0] * np.uint16(4)).save("in/ten-bits.png")
    Image.fromarray(np.full((9, 9), np.nan, np.float32)).save("in/nan.tif")
    answer = cli(*RUNS["depth"], "in", "-o", "out", "--format", "npy", "--json").json
    assert (len(answer["images"]), list(answer["skipped"])) == (6, [str(Path("in/nan.tif"))])
    for one in answer["images"]:
        assert np.array_equal(np.load(one["output"]), lm.load("depth").predict(one["image"]))


def test_the_commands_in_the_docs_exist_and_take_those_options(monkeypatch):
    monkeypatch.chdir("in")
    root, known = Path(__file__).parents[1], dict(commands())
    pages = [page.read_text("utf-8") for page in (root / "README.md", *root.glob("docs/*.md"))]
    pages += [inspect.cleandoc(command.help) for command in known.values()]
    lines = re.findall(r"^lineament +(\w+ +\w+ .*)", "\n".join(pages), re.MULTILINE)
    assert len(lines) > 30
    for line in lines:
        job, verb, *words = shlex.split(line, comments=True)
        known[job, verb].make_context(verb, words)


@each_drawing_run
def test_each_input_gets_its_own_picture(cli, run):
    assert f"Wrote seen.v2{os.sep}" in cli(*run, "in", "clip.mkv", "--draw", "seen.v2").out
    drawn = {path.relative_to("seen.v2").as_posix() for path in Path("seen.v2").rglob("*.jpg")}
    assert drawn == {"x 사진.jpg", "x 사진-2.jpg", "clip/000000.jpg", "clip/000001.jpg"}
    for several in ("in", "clip.mkv"):
        assert "name a folder" in cli(*run, several, "--draw", "one.png").error


@each_drawing_run
def test_no_picture_takes_an_input_s_place(cli, run):
    assert "also an input" in cli(*run, "in/b", "--draw", "in/b").error
    Path("clip").mkdir()
    shutil.copy("in/b/x 사진.jpg", "clip/000001.jpg")
    assert "also an input" in cli(*run, "clip.mkv", "clip", "--draw", ".").error


@pytest.mark.parametrize(
    ("options", "name"),
    [
        (["--draw"], "plate.jpg"),
        (["-o"], "plate.png"),
        (["--intrinsics", 9, 9, 0, 0, "-o"], "plate.ply"),
        (["--draw"], "clip/000001.jpg"),
    ],
)
def test_in_a_folder_only_our_own_files_are_replaced(cli, options, name):
    run = [*RUNS["depth"], "plate.png", "clip.mkv", *options, "out"]
    assert cli(*run).status == cli(*run).status == 0
    shutil.copy("plate.png", f"out/{name}")
    assert "not marked as Lineament's" in cli(*run).error
    assert Path("out", name).read_bytes() == Path("plate.png").read_bytes()
    assert "is empty" in cli(*run[:-1], "").error


def test_a_sheet_shows_frames_too(cli):
    assert cli(*RUNS["classify"], "clip.mkv", "in", "clip.mkv", "--draw", "sheet.png").status == 0
    assert Image.open("sheet.png").width > 6 * 144


def test_every_place_to_write_is_checked_before_any_input_is_opened(cli):
    for path, command in commands():
        absent = ["absent" for p in command.params if isinstance(p, click.Argument)]
        for option in command.params:
            if {"--output", "--draw"} & set(option.opts) or isinstance(option.type, Output):
                refused = cli(*path, *absent, option.opts[0], "plate.png/x.png")
                assert "plate.png is a file" in refused.error, path
            if "--draw" in option.opts:
                assert "end it in" in cli(*path, *absent, "--draw", "x.doc").error, path
    assert "is a folder" in cli("detect", "train", "absent", "-o", "models/").error


@pytest.mark.filterwarnings("ignore")
def test_odd_numbers_in_options_end_in_an_answer_or_one_line(cli, fuzz_rounds):
    random, known = np.random.default_rng(0), dict(commands())
    numbers = ["0", "-1", "1", "3", "0.5", "1e-30", "1e30", "nan", "inf", "9" * 30]
    runs = [[*run, "plate.png"] for run in RUNS.values()]
    runs += [[*RUNS["depth"], "plate.png", "-o", name] for name in ("d.png", "d.ply")]
    for _ in range(fuzz_rounds // 2):
        run = runs[random.integers(len(runs))]
        kinds = click.types.IntParamType, click.types.FloatParamType
        options = [p for p in known[tuple(run[:2])].params if isinstance(p.type, kinds)]
        option = options[random.integers(len(options))]
        values = random.choice(numbers, option.nargs)
        if option.name == "threads":  # a valid number would outlast this test
            values = ["9" * 30]
        outcome = cli(*run, option.opts[0], *values, "--json")
        assert outcome.error if outcome.status else outcome.json["images"]


def test_help_fits_its_page(cli):
    for job in ("detect", "classify", "match", "mesh", "depth"):
        assert "...\n" not in cli(job, "--help").out.split("Commands:")[1]


def test_names_are_distinct_whatever_their_case_and_links_are_seen_through():
    inputs = [Path("a/x.jpg"), Path("b/X.png"), Path("x-2.jpg"), Path("c/x.jpg")]
    names = [path.name for path in Destination(Path("out"), True).files(inputs, ".png")]
    assert names == ["x.png", "X-3.png", "x-2.png", "x-4.png"]
    os.link("plate.png", "alias.png")
    with pytest.raises(ValueError, match="also an input"):
        protect_inputs(["alias.png"], ["plate.png"])


def test_a_label_cannot_break_a_table():
    assert table(["a", "b"], [["x\n\x1b[2J", -1e-9]]).splitlines()[1] == r"x\x0a\x1b[2J  0.000"
