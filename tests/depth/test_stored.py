"""Files that earlier releases saved must open and answer as they did."""

import json
from pathlib import Path

import numpy as np
import pytest

import lineament as lm

STORED = Path(__file__).with_name("stored")
ANSWERS = json.loads((STORED / "answers.json").read_text())
IMAGE = (np.arange(24 * 32 * 3).reshape(24, 32, 3) ** 2 // 7 % 64 + 90).astype(np.uint8)
TABLE = np.arange(8.0).reshape(2, 4)
QUESTIONS = {
    "context": lambda model: model.predict(IMAGE)[::8, ::8],
    "rows": lambda model: model.predict(IMAGE)[::8, ::8],
    "irls": lambda model: model.predict(TABLE),
    "selector": lambda model: model.transform(TABLE),
}


@pytest.mark.kernel
@pytest.mark.parametrize("name", QUESTIONS)
def test_a_stored_file_gives_its_recorded_answers(name):
    answer = QUESTIONS[name](lm.load(STORED / f"{name}.safetensors"))
    np.testing.assert_allclose(answer, ANSWERS[name], rtol=2e-3)


def test_the_shipped_model_puts_the_floor_nearer_than_the_wall(fresh):
    metres = np.mean([lm.load("indoor").predict(image) for image in fresh[0][:3]], 0)
    assert 1 < metres[-5].mean() < metres[25].mean() < 6
