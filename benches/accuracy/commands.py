"""Whole commands, timed as a shell sees them: start-up, reading, work and writing.

Arguments keep the rows whose names contain one of them, as in `commands detect "depth run"`.
"""

import os
import subprocess
import sys
import tempfile
from pathlib import Path

from harness import data, least_time
from PIL import Image

import lineament as lm


def seconds(folder, *arguments):
    command = [sys.executable, *map(str, arguments)]
    # As after an ordinary install, every module is compiled once and not at each start.
    env = os.environ | {"PYTHONPYCACHEPREFIX": f"{folder}/compiled", "PYTHONDONTWRITEBYTECODE": ""}
    return least_time(lambda: subprocess.check_output(command, cwd=folder, env=env), 0.5)[0]


def link(folder, paths):
    folder.mkdir(parents=True)
    for path in paths:
        (folder / path.name).symlink_to(path)


def prepare(folder):
    """Each command's words, one input for it, and a folder of many."""
    photos = sorted(data("bccd").glob("JPEGImages/*"))
    frames = sorted(data("car4").glob("img/*"))
    meshes = sorted(data("psb").glob("meshes/*"))
    link(folder / "photos", photos[:100])
    link(folder / "frames", frames)
    link(folder / "meshes", meshes[::3])
    for kind in ("images", "depth"):
        link(folder / "rooms" / kind, sorted(data("nyu").glob(f"train/{kind}/*"))[::8])
    for name in ("pos", "neg"):
        link(folder / "cars" / name, data("cars").glob(f"TrainImages/{name}*"))
    Image.open(photos[0]).resize((4000, 3000)).save(folder / "large.jpg")
    Image.open(photos[0]).crop((260, 177, 491, 376)).save(folder / "cell.png")
    lm.Classifier().fit(photos[:4], [0, 0, 1, 1]).save(folder / "classifier")
    lm.MeshIndex.build(meshes[:20]).save(folder / "index")
    track = ["match", "track", frames[0], "--box", 69, 50, 176, 137, "--draw", "out"]
    searches = {
        "detect run": ["detect", "run", "people"],
        "match find": ["match", "find", "cell.png"],
        "depth run": ["depth", "run", "indoor"],
    }
    rows = {"classify run": (["classify", "run", "classifier"], photos[0], "photos")}
    for name, words in searches.items():
        rows[name] = words, photos[0], "photos"
        rows[f"{name} --draw"] = [*words, "--draw", "out"], photos[0], "photos"
        rows[f"{name} --draw, 12 MP"] = [*words, "--draw", "out"], "large.jpg", None
    return rows | {
        "depth run -o": ([*searches["depth run"], "-o", "out"], photos[0], "photos"),
        "match track --draw": (track, frames[0], "frames"),
        "mesh query --draw": (["mesh", "query", "index", "--draw", "a.png"], meshes[0], None),
        "mesh duplicates": (["mesh", "duplicates"], meshes[0], "meshes"),
        "classify train": (["classify", "train"], None, "cars"),
        "depth train": (["depth", "train"], None, "rooms"),
        "depth eval": (["depth", "eval", "indoor"], None, "rooms"),
    }


def main(arguments):
    with tempfile.TemporaryDirectory() as folder:
        rows = prepare(Path(folder))
        floor = seconds(folder, "-c", "import numpy, PIL.Image")
        print(f"Python with NumPy and Pillow starts in {floor:.2f} s. The gain leaves that out.")
        print(f"{'seconds':26}{'one input':>10}{'many':>7}{'2 threads':>11}{'gain':>6}")
        for name, (words, one, many) in rows.items():
            if arguments and not any(argument in name for argument in arguments):
                continue
            run = folder, "-m", "lineament", *words
            line = f"{name:26}" + (f"{seconds(*run, one):10.2f}" if one else " " * 10)
            if many:
                alone, shared = (seconds(*run, many, "--threads", n) for n in (1, 2))
                line += f"{alone:7.2f}{shared:11.2f}{(alone - floor) / (shared - floor):6.1f}"
            print(line, flush=True)
