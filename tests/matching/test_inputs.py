"""Input as users bring it, files, threads and a fuzz."""

import json
import os
import pickle
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

import lineament as lm
from lineament.datasets.synthetic_shapes import make_segment_scene
from lineament.matching import detection_rate

STORED = Path(__file__).with_name("stored")
FORMS = {
    "list": np.ndarray.tolist,
    "fortran": np.asfortranarray,
    "strided": lambda image: np.repeat(image, 2, axis=1)[:, ::2],
    "reversed": lambda image: image[::-1].copy()[::-1],
    "float": lambda image: image / 255,
    "uint16": lambda image: image.astype(np.uint16) * 257,
    "rgb": lambda image: np.dstack([image] * 3),
    "rgba": lambda image: np.dstack([image] * 3 + [np.full_like(image, 255)]),
    "pillow": Image.fromarray,
}


def transforms(matches):
    return [match.transform.tolist() for match in matches]


@pytest.mark.parametrize("form", FORMS)
def test_every_form_of_an_image_gives_the_same_match(shapes, form):
    image = shapes.scene(shapes.pose(40))
    found = lm.ShapeModel.from_image(FORMS[form](shapes.template)).find(FORMS[form](image))
    assert transforms(found) == transforms(shapes.model.find(image)) != []


def test_a_ten_bit_camera_keeps_its_precision(shapes):
    truth = shapes.pose(40)
    (match,) = shapes.model.find(shapes.scene(truth).astype(np.uint16) * 4)
    assert match.transform == pytest.approx(truth, abs=0.1)


def test_masks_come_in_many_forms(shapes, tmp_path):
    inside = np.zeros(shapes.template.shape, bool)
    inside[5:, :90] = True
    cut_out = np.dstack([np.zeros((*inside.shape, 3), np.uint8), inside * np.uint8(255)])
    Image.fromarray(cut_out).save(tmp_path / "마스크 1.png")
    expected = lm.ShapeModel.from_image(shapes.template, box=(0, 5, 90, 130)).segments
    for mask in (
        inside,
        inside * 1,
        inside * 255.0,
        Image.fromarray(inside),
        Image.fromarray(cut_out).convert("LA"),
        tmp_path / "마스크 1.png",
    ):
        assert np.array_equal(lm.ShapeModel.from_image(shapes.template, mask).segments, expected)


@pytest.mark.parametrize(
    "template",
    [
        np.full((50, 50), 7, np.uint8),
        np.zeros((0, 0)),
        np.zeros((1, 1)),
        np.zeros((30, 30, 4), np.uint8),
        np.random.default_rng(0).normal(128, 2, (80, 80)).astype(np.uint8),
    ],
)
def test_a_flat_template_is_refused(template):
    with pytest.raises(ValueError, match="no edges"):
        lm.ShapeModel.from_image(template)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"angle": (10, -10)}, "angle"),
        ({"angle": (0, np.nan)}, "angle"),
        ({"scale": (0, 1)}, "scale"),
        ({"scale": (-2, -1)}, "scale"),
        ({"scale": (1e-3, 1e3)}, "factor"),
        ({"min_score": 50}, "min_score"),
        ({"method": "sift"}, "method"),
        ({"roi": (50, 50, 20, 20)}, "x1 < x2"),
        ({"max_matches": 0}, "max_matches"),
    ],
)
def test_bad_settings_are_refused(shapes, options, message):
    with pytest.raises(ValueError, match=message):
        shapes.model.find(shapes.template, **options)


def test_bad_shapes_are_refused(shapes):
    with pytest.raises(ValueError, match="template's size"):
        lm.ShapeModel.from_image(shapes.template, np.ones((5, 5)))
    with pytest.raises(ValueError, match="leaves nothing"):
        lm.ShapeModel.from_image(shapes.template, np.zeros_like(shapes.template))
    with pytest.raises(ValueError, match="two segments"):
        lm.ShapeModel.from_segments([[0, 0, 5, 5], [1, 1, 1, 1]])
    with pytest.raises(ValueError, match=r"image\[3, 4\] is nan"):
        shapes.model.find(np.where(np.arange(100).reshape(10, 10) == 34, np.nan, 0))


def test_saved_and_pickled_models_answer_alike(shapes, tmp_path):
    image = shapes.scene(shapes.pose(40))
    for model in (shapes.model, lm.ShapeModel.from_polylines([shapes.outline], name="drawn")):
        model.save(tmp_path / "model.safetensors")
        for copy in (lm.load(tmp_path / "model.safetensors"), pickle.loads(pickle.dumps(model))):
            assert repr(copy) == repr(model)
            assert transforms(copy.find(image)) == transforms(model.find(image)) != []
        assert repr(pickle.loads(pickle.dumps(model.find(image)))) == repr(model.find(image))


def test_a_damaged_file_is_refused(shapes, tmp_path):
    from safetensors import safe_open
    from safetensors.numpy import load_file, save_file

    path = tmp_path / "model.safetensors"
    shapes.model.save(path)
    with safe_open(path, "numpy") as file:
        metadata = file.metadata()
    save_file(load_file(path) | {"mask": np.ones((3, 3), np.uint8)}, path, metadata)
    with pytest.raises(ValueError, match="damaged"):
        lm.load(path)


@pytest.mark.parametrize("name", ["from_image", "from_segments"])
def test_stored_models_give_their_recorded_answers(shapes, name):
    (match,) = lm.load(STORED / f"{name}.safetensors").find(shapes.scene(shapes.pose(40, 1.1)))
    recorded = json.loads((STORED / "answers.json").read_text())[name]
    assert match.corners == pytest.approx(np.array(recorded), abs=0.1)


def test_threads_change_nothing(cluttered):
    model, made = lm.ShapeModel.from_image(cluttered.template), make_segment_scene(20, 400, 0.3, 2)
    lines = lm.ShapeModel.from_segments(made.model)

    def answers(_=None):
        found = model.find(cluttered.images[0], min_score=0.2) + lines.find_in_segments(made.scene)
        return transforms(found), lm.line_segments(cluttered.images[0]).tolist()

    before = lm.get_num_threads()
    try:
        lm.set_num_threads(1)
        expected = answers()
        lm.set_num_threads(3)
        with ThreadPoolExecutor(3) as pool:
            assert list(pool.map(answers, range(3))) == [expected] * 3
    finally:
        lm.set_num_threads(before)


INTERRUPTED = """
import resource, signal, time, numpy as np, lineament as lm
random = np.random.default_rng(0)
blocks = random.integers(0, 256, (300, 300), np.uint8).repeat(6, 0).repeat(6, 1)
lines = random.random((20_000, 4)) * 100
shape, outline = lm.ShapeModel.from_image(blocks[:90, :90]), lm.ShapeModel.from_segments(lines[:50])
signal.signal(signal.SIGALRM, signal.default_int_handler)
for search in (
    lambda: lm.matching.find_shapes([shape] * 50, blocks, scale=(0.2, 20), min_score=0),
    lambda: outline.find_in_segments(lines, scale=(0.1, 10), method="arg"),
    lambda: lm.match_candidates(lines[:200], lines),
):
    resource.setrlimit(resource.RLIMIT_CPU, (int(time.process_time()) + 6, resource.RLIM_INFINITY))
    signal.setitimer(signal.ITIMER_REAL, 0.15)
    try:
        search()
    except KeyboardInterrupt:
        print(len(shape.find(blocks[:90, :90])))
"""


@pytest.mark.skipif(os.name != "posix", reason="needs resource limits and signals")
def test_ctrl_c_ends_searches_that_would_outlast_their_allowance():
    child = subprocess.run([sys.executable, "-c", INTERRUPTED], capture_output=True, text=True)
    assert child.stdout.split() == ["1"] * 3, child.stderr


@pytest.mark.parametrize("form", ["list", "fortran", "strided", "reversed"])
def test_every_layout_of_segments_gives_the_same_answers(form):
    made = make_segment_scene(8, 10)

    def answers(model, scene):
        best = lm.match_candidates(model, scene)[0]
        found = lm.ShapeModel.from_segments(model).find_in_segments(scene)
        kept = lm.vote_losses(model, scene, best).pairs
        return lm.relations(model).tolist(), kept.tolist(), transforms(found)

    made.scene.flags.writeable = False
    assert answers(*map(FORMS[form], (made.model, made.scene))) == answers(made.model, made.scene)


def test_no_matches_are_drawn_and_scored(shapes):
    nothing = shapes.model.find(shapes.scene())
    assert nothing.draw(shapes.scene()).size == (320, 240) and nothing.draw().width > 0
    assert detection_rate([nothing], [[(0, 0, 9, 9)]]) == detection_rate([nothing], [[]]) == 0


def test_results_show_themselves(shapes):
    model = lm.ShapeModel.from_image(shapes.template, name="<b>")
    image = shapes.scene(shapes.pose())
    image[:, 185:] = 210
    matches = model.find(image)
    colours = {colour for _, colour in matches.draw(image).getcolors(10_000)}
    assert {(0, 158, 115), (213, 94, 0)} <= colours
    assert "&lt;b&gt;" in matches._repr_html_()
    assert matches[0]._repr_png_().startswith(b"\x89PNG")
    assert model._repr_png_().startswith(b"\x89PNG")


def test_detection_rate_stops_at_the_allowed_false_matches(shapes):
    whole, half = shapes.scene(shapes.pose()), shapes.scene(shapes.pose())
    half[:, 185:] = 210
    found = [shapes.model.find(whole), shapes.model.find(half)]
    truths = [[(0, 0, 20, 20)], [(85, 55, 235, 185)]]  # the stronger match is a false one
    assert detection_rate(found, truths, false_per_image=0) == 0
    assert detection_rate(found, truths, false_per_image=0.5) == 0.5
    twice = [found[0] * 2, found[1]], [truths[1]] * 2
    assert detection_rate(*twice, false_per_image=0.5) == 1
    assert detection_rate(*twice, false_per_image=0) < 1
