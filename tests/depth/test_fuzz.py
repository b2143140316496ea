"""Seeded odd input to the depth kernels: each answers finitely, or refuses."""

import contextlib
import json
from pathlib import Path

import numpy as np
import pytest
from safetensors import safe_open
from safetensors.numpy import save_file

import lineament as lm
from lineament import _core

STORED = Path(__file__).with_name("stored")

pytestmark = pytest.mark.filterwarnings("ignore")


@pytest.fixture
def may_refuse():
    """A block that may end in a refusal, though not every one may."""
    answered = []

    @contextlib.contextmanager
    def block():
        with contextlib.suppress(TypeError, ValueError):
            yield
            answered.append(True)

    yield block
    assert answered


def odd_image(random, longest=40):
    shape = (*random.integers(longest, size=2), *[(), (1,), (3,), (4,)][random.integers(4)])
    dtype = random.choice(["u1", "u2", "i4", "f4", "f8", "?"])
    levels = random.choice([0, 1, 255, 65535, -1, 1e-40, 1e38], random.integers(1, 4))
    return random.choice(levels, shape).astype(dtype)[:: random.choice([1, -1, 2])]


def odd_filters(random):
    return random.integers(17, size=random.integers(1, 5))


def test_patch_features(fuzz_rounds, may_refuse):
    random = np.random.default_rng(0)
    for _ in range(fuzz_rounds):
        with may_refuse():
            grid = random.integers(12, size=2)
            features = lm.patch_features(odd_image(random, 90), grid, odd_filters(random))
            assert features.shape[:2] == tuple(grid)
            assert np.isfinite(features).all() and features.min() >= 0


def test_kernels_check_the_shapes_that_they_are_given(fuzz_rounds, may_refuse):
    random = np.random.default_rng(0)

    def array(dtype, *sides):
        shape = [side if random.random() < 0.9 else random.integers(6) for side in sides]
        return random.integers(1, 256, shape).astype(dtype)

    for _ in range(fuzz_rounds):
        rows, columns, height, width, channels = random.integers(0, 20, 5).tolist()
        filters = tuple(random.integers(19, size=random.integers(4)).tolist())
        pixels, colours = array("u1", height, width, 3), array("u1", rows, columns, 3)
        with may_refuse():
            assert np.isfinite(_core.depth.patch_energies(pixels, rows, columns, filters)).all()
        with may_refuse():
            out = array("f4", rows, columns, 30 * len(filters))
            _core.depth.patch_features(pixels, filters, out)
            assert np.isfinite(out).all()
        with may_refuse():
            values = array("f4", rows, columns, channels)
            assert np.isfinite(_core.depth.smooth_within_edges(values, colours, 8.0, 20.0)).all()
        with may_refuse():
            out = array("f4", height, width)
            _core.depth.upsample(array("f4", rows, columns), colours, pixels, out)
            assert ((out > 0.99) & (out < 256)).all()


def test_fit_and_predict(fuzz_rounds, may_refuse):
    random = np.random.default_rng(0)
    metres = [0, np.nan, np.inf, -1, 1e-44, 1e-12, 0.5, 2, 80, 1e9, 3e38]
    for _ in range(fuzz_rounds // 12):
        images = [odd_image(random) for _ in range(random.integers(2, 6))]
        levels = random.choice(metres, 3)
        depths = [random.choice(levels, random.integers(1, 12, 2)) for _ in images]
        grid = tuple(random.integers(1, 9, 2)) if random.random() < 0.5 else None
        method = str(random.choice(["context", "rows"]))
        with may_refuse():
            estimator = lm.DepthEstimator(method, filters=odd_filters(random), grid=grid)
            predicted = estimator.fit(images, depths).predict(odd_image(random))
            assert np.isfinite(predicted).all() and predicted.min() > 0


@pytest.mark.parametrize("method", ["context", "rows"])
def test_a_model_with_other_numbers_in_its_file(method, tmp_path, fuzz_rounds, may_refuse):
    random = np.random.default_rng(0)
    with safe_open(STORED / f"{method}.safetensors", "numpy") as file:
        metadata, arrays = file.metadata(), {key: file.get_tensor(key) for key in file.keys()}  # noqa: SIM118
    for _ in range(fuzz_rounds // 4):
        name, settings = str(random.choice(sorted(arrays))), json.loads(metadata["settings"])
        changed = arrays[name].copy()
        changed.flat[random.integers(changed.size, size=3)] = np.array(
            random.choice([0, -104, 89, 3e38, -3e38], 3)
        ).astype(changed.dtype)
        if random.random() < 0.3:
            settings[str(random.choice(["size", "filters"]))] = random.integers(17, size=2).tolist()
        save_file(
            arrays | {name: changed}, tmp_path / "m", metadata | {"settings": json.dumps(settings)}
        )
        with may_refuse():
            predicted = lm.load(tmp_path / "m").predict(odd_image(random))
            assert np.isfinite(predicted).all() and predicted.min() > 0
