"""Files that an earlier release saved open, and give the answers that they gave then."""

import json
from pathlib import Path

import numpy as np
import pytest

import lineament as lm

STORED = Path(__file__).parent / "stored"
ANSWERS = json.loads((STORED / "answers.json").read_text())


@pytest.mark.parametrize("method", ["views", "lle-icp", "lle-fft"])
def test_an_index(method, chiral):
    index = lm.load(STORED / f"{method}.safetensors")
    np.testing.assert_allclose(index.distances(), ANSWERS[method], atol=1e-4)
    # Today's descriptor of a stored mesh must still match the stored one.
    first, second = index.query(chiral, k=2, rerank=False)
    assert first.name == "arms" and first.distance < 0.1 * second.distance


def test_an_embedding():
    placed = lm.load(STORED / "lle.safetensors").transform([[0.2, 0.3, 0.1], [0.9, 0.5, 0.4]])
    np.testing.assert_allclose(placed, ANSWERS["lle"], atol=1e-8)
