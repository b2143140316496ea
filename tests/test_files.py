"""Saving, loading and writing: what happens when they go wrong."""

import json
import os
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from PIL import Image
from safetensors import safe_open
from safetensors.numpy import save_file

import lineament as lm
from lineament._files import atomic_write, find_files, to_json
from lineament.pictures import Page

STORED = sorted(Path(__file__).parent.glob("**/stored/*.safetensors"))
posix = pytest.mark.skipif(os.name != "posix", reason="needs POSIX signals and limits")


@pytest.fixture
def model(tmp_path):
    lm.learn.LinearSVM().fit([[0], [1]], [0, 1]).save(tmp_path / "model.safetensors")
    return tmp_path / "model.safetensors"


def contents(path):
    with safe_open(path, "numpy") as file:
        return {name: file.get_tensor(name) for name in file.keys()}, file.metadata()  # noqa: SIM118


def test_an_interrupted_write_leaves_the_earlier_file_and_no_litter(model):
    before = model.read_bytes()
    with pytest.raises(KeyboardInterrupt), atomic_write(model) as file:
        file.write(b"half")
        raise KeyboardInterrupt
    assert model.read_bytes() == before
    assert list(model.parent.iterdir()) == [model]


@posix
@pytest.mark.parametrize(
    ("fault", "message"),
    [
        ("os.fsync = lambda _: os.kill(os.getpid(), 9)", ""),
        ("resource.setrlimit(resource.RLIMIT_FSIZE, (100, 100))", "free space"),
    ],
)
def test_a_kill_or_a_full_disk_during_a_save_leaves_the_earlier_file(model, fault, message):
    before = model.read_bytes()
    script = (
        "import os, resource, sys, lineament as lm, safetensors.numpy\n"
        f"other = lm.learn.LinearSVM().fit([[0, 1], [1, 5]], [0, 1])\n"
        f"{fault}\nother.save(sys.argv[1])"
    )
    child = subprocess.run([sys.executable, "-c", script, model], capture_output=True, text=True)
    assert child.returncode != 0
    assert message in child.stderr
    assert model.read_bytes() == before


@posix
def test_saving_again_keeps_a_private_file_private(model):
    model.chmod(0o600)
    lm.load(model).save(model)
    assert model.stat().st_mode & 0o777 == 0o600


def test_cut_off_foreign_and_newer_files_are_told_apart(model):
    whole, (arrays, metadata) = model.read_bytes(), contents(model)
    for content, message in [
        (b"", "cut off"),
        (whole[:40], "cut off"),
        (whole[:-3], "cut off"),
        (b"\x80\x04 a pickle", "not a Lineament file"),
    ]:
        model.write_bytes(content)
        with pytest.raises(ValueError, match=f"model.safetensors.*{message}"):
            lm.load(model)
    for change, message in [
        ({"format": "pt"}, "another program"),
        ({"version": "99"}, "newer"),
        ({"kind": "os.system"}, "newer"),
    ]:
        save_file(arrays, model, metadata | change)
        with pytest.raises(ValueError, match=message):
            lm.load(model)


@pytest.mark.parametrize("path", STORED, ids=lambda path: path.stem)
def test_a_missing_or_misshapen_array_is_refused(path, tmp_path):
    arrays, metadata = contents(path)
    for name, array in arrays.items():
        without = {key: value for key, value in arrays.items() if key != name}
        for damaged in (without, arrays | {name: np.stack([array, array])}):
            save_file(damaged, tmp_path / "damaged", metadata)
            with pytest.raises(ValueError, match="is damaged"):
                lm.load(tmp_path / "damaged")


@posix
def test_links_are_followed_but_not_round_in_circles(tmp_path):
    (tmp_path / "set").mkdir()
    (tmp_path / "elsewhere").mkdir()
    (tmp_path / "elsewhere" / "a.png").touch()
    (tmp_path / "set" / "linked").symlink_to(tmp_path / "elsewhere")
    (tmp_path / "set" / "loop").symlink_to(tmp_path / "set")
    assert find_files(tmp_path / "set", {".png"}) == [tmp_path / "set" / "linked" / "a.png"]


def test_text_in_a_page_stays_text(tmp_path):
    text = '"><script>alert(1)</script>'
    page = Page(text)
    page.heading(text)
    page.paragraph(text)
    page.pictures([(text, Image.new("RGB", (2, 2)))])
    page.save(tmp_path / "page.html")
    assert "<script" not in (tmp_path / "page.html").read_text()


def test_json_is_strict():
    value = {"a": np.float32("nan"), "b": np.arange(2), "c": Path("x")}
    assert json.loads(to_json(value)) == {"a": None, "b": [0, 1], "c": "x"}
