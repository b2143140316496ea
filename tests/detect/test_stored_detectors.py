"""Files that earlier releases wrote. Never make these again: add new ones beside them."""

import json
from pathlib import Path

import numpy as np
import pytest
from PIL import Image, ImageDraw
from skimage import data

import lineament as lm

STORED = Path(__file__).with_name("stored")
ANSWERS = json.loads((STORED / "answers.json").read_text())


@pytest.mark.parametrize("method", ANSWERS)
def test_a_stored_detector_gives_its_recorded_answers(method):
    found = lm.load(STORED / f"{method}.safetensors").detect(STORED / "scene.png")
    np.testing.assert_allclose(found.xyxy, [row["xyxy"] for row in ANSWERS[method]], atol=0.5)
    confidence = [row["confidence"] for row in ANSWERS[method]]
    np.testing.assert_allclose(found.confidence, confidence, atol=0.02)


def test_the_shipped_model_finds_a_figure_and_nothing_else():
    picture = (
        Image.fromarray(data.coffee()).resize((300, 200)).point(lambda value: 120 + value // 3)
    )
    people = lm.load("people")
    assert len(people.detect(picture)) == 0
    draw = ImageDraw.Draw(picture)
    draw.ellipse((141, 30, 159, 52), (90, 60, 50))
    draw.rounded_rectangle((131, 53, 169, 108), 8, (40, 50, 90))
    for foot in 136, 164:
        draw.line((150 + (foot - 150) / 2, 105, foot, 170), (30, 30, 40), 13)
    found = people.detect(picture, threshold=0)
    assert found.class_name[0] == "person"
    assert lm.box_iou(found.xyxy[:1], [(128, 30, 172, 172)])[0, 0] > 0.6
