"""Odd arrays, settings and files either give a finite answer or are refused cleanly."""

import json
from contextlib import suppress
from pathlib import Path

import numpy as np
import pytest
from PIL import Image
from safetensors import safe_open
from safetensors.numpy import save_file

import lineament as lm
from lineament._images import as_bytes, image_size
from lineament.detect import METHODS, Detections, evaluate

pytestmark = pytest.mark.filterwarnings("ignore")

TESTS = Path(__file__).parent
REFUSALS = ValueError, TypeError, OSError
EXTREMES = 0, -0.0, 1e-320, 1e-30, 1e30, 3e38, -3e38, 1e150, 1.7e308, -1.7e308, np.nan, np.inf


def seeded(rounds):
    """A generator for each round. pytest shows the seed of one that fails."""
    for seed in range(rounds):
        print("seed", seed)
        yield np.random.default_rng(seed)


def pick(random, *choices):
    return choices[random.integers(len(choices))]


def odd(random, array):
    """The array in another type and layout, sometimes with a few extreme values."""
    array = np.array(array, float)
    if array.size and random.random() < 0.25:
        array.flat[random.integers(array.size, size=3)] = pick(random, *EXTREMES)
    array = array.astype(pick(random, "f8", "f8", "f4", "f2", ">f8", "i8", "u2", "u1"))
    unaligned = np.frombuffer(b"\0" + array.tobytes(), array.dtype, offset=1).reshape(array.shape)
    return pick(random, array, np.asfortranarray(array), array[::-1], unaligned)


def odd_image(random, longest=70):
    shape = (*random.integers(longest, size=2), *pick(random, (), (1,), (3,), (3,), (4,)))
    return odd(random, random.random(shape).round(pick(random, 0, 3)) * pick(random, 0, 1, 255))


def odd_boxes(random, count, side=60):
    corners = random.uniform(-0.1 * side, side, (count, 2)).round(pick(random, -1, 3))
    extents = side / 3 * random.lognormal(0, pick(random, 0, 0.3, 3), (count, 2))
    return odd(random, np.hstack([corners, corners + extents]) * pick(random, 1, 1, 1, 1e-9, 1e9))


def assert_finite(*arrays):
    assert all(np.isfinite(array).all() for array in arrays)


def assert_sound(found):
    assert_finite(found.xyxy, found.parts)
    assert ((found.confidence >= 0) & (found.confidence <= 1)).all()


def test_hog(fuzz_rounds):
    for random in seeded(fuzz_rounds):
        variant = pick(random, "opencv", "skimage", "felzenszwalb")
        settings = {
            "cell": pick(random, 1, 2, 3, 8, 17, 2**31 - 1),
            "block": pick(random, 1, 2, 3, 8),
            "bins": pick(random, 1, 2, 9, 32, 64),
            "block_norm": pick(random, "l1", "l1-sqrt", "l2", "l2-hys"),
            "gamma": pick(random, False, True),
        }
        image = odd_image(random)
        with suppress(*REFUSALS):
            assert_finite(lm.hog(image, variant, **settings))
            assert_finite(lm.hog_batch(np.stack([image, image]), variant, **settings))


def test_nms(fuzz_rounds):
    for random in seeded(fuzz_rounds):
        count, iou = pick(random, 0, 1, 5, 90, 400), pick(random, 0, 1e-300, 0.5, 1)
        boxes, scores = odd_boxes(random, count), odd(random, random.random(count) * 3)
        classes = pick(random, None, random.integers(3, size=count))
        turned = np.column_stack([boxes, odd(random, random.uniform(0, 360, count))])
        for suppression, table in (lm.nms, boxes), (lm.nms_rotated, turned):
            with suppress(*REFUSALS):
                kept = suppression(table, scores, iou, classes).tolist()
                assert len(set(kept) & set(range(count))) == len(kept) >= min(count, 1)
        with suppress(*REFUSALS):
            assert_finite(lm.box_iou(boxes, boxes))
        with suppress(*REFUSALS):
            method, sigma = pick(random, "gaussian", "linear"), pick(random, 0, 1e-300, 0.5, 1e300)
            assert_finite(*lm.soft_nms(boxes, scores, method=method, sigma=sigma, iou=iou))


def test_the_svm(fuzz_rounds):
    for random in seeded(fuzz_rounds):
        rows, columns = random.integers(1, 30, 2)
        scales = 10 ** random.normal(0, pick(random, 0, 1, 5), columns)
        table = odd(random, random.normal(size=(rows, columns)).round(pick(random, 0, 5)) * scales)
        model = lm.learn.LinearSVM(
            pick(random, 1e-30, 0.01, 1, 1, 1e30),
            pick(random, "hinge", "squared_hinge"),
            pick(random, 0, 1e-3, 1),
            pick(random, 0, 1, 1e15),
        )
        weights = pick(random, None, odd(random, random.integers(3, size=rows)))
        with suppress(*REFUSALS):
            model.fit(table, random.integers(pick(random, 2, 4), size=rows), weights)
            assert_finite(model.coef_, model.intercept_)


def test_the_classifier(fuzz_rounds):
    for random in seeded(fuzz_rounds // 5):
        images = [odd_image(random, pick(random, 4, 40)) for _ in range(3)]
        with suppress(*REFUSALS):
            model = lm.Classifier(pick(random, 1e-30, 1, 1e30)).fit(images, ["a", "b", "a"])
            assert_finite(model.decision_function([*images, odd_image(random)]))
            model.draw()


def test_detecting(fuzz_rounds):
    detectors = [lm.load(TESTS / "detect" / "stored" / f"{name}.safetensors") for name in METHODS]
    for random in seeded(fuzz_rounds // 2):
        sizes = pick(random, None, None, 1, 17.5, 1e6), pick(random, None, None, 1, 40, 1e9)
        image = odd_image(random)
        with suppress(*REFUSALS):
            template = random.random() < 0.25
            detector = (
                lm.Detector.from_template(odd_image(random))
                if template
                else pick(random, *detectors)
            )
            assert_sound(detector.detect(image, 0, *sizes))


def test_training_a_detector(fuzz_rounds, tmp_path):
    for random in seeded(fuzz_rounds // 25):
        counts = random.integers(3, size=pick(random, 1, 2, 4))
        images = [odd_image(random) for _ in counts]
        boxes, ignore = ([odd_boxes(random, n, 30) for n in own] for own in (counts, counts // 2))
        labels = [random.integers(2, size=count) for count in counts]
        detector = lm.Detector(pick(random, *METHODS), effort=0.05)
        try:
            detector.fit(images, boxes, labels, ignore=ignore)
        except ValueError as error:
            assert "no usable box" in str(error) or "NaN and infinite" in str(error)
            continue
        detector.save(tmp_path / "model")
        assert_sound(lm.load(tmp_path / "model").detect(images[0], 0))


def test_scoring(fuzz_rounds):
    for random in seeded(fuzz_rounds // 2):
        counts = random.integers(5, size=(3, random.integers(3)))
        guesses, objects, regions = ([odd_boxes(random, n) for n in own] for own in counts)
        found = [
            Detections(own, random.random(n), np.zeros(n, int), np.full(n, "object"))
            for own, n in zip(guesses, counts[0], strict=True)
        ]
        with suppress(*REFUSALS):
            result = evaluate(found, objects, ignore=regions, aspect=pick(random, None, 0, 0.41))
            assert 0 <= result.mean_average_precision <= 1
            json.dumps(result.summary(), allow_nan=False)


@pytest.mark.parametrize("suffix", ["jpg", "png", "tif", "gif", "bmp", "webp", "ppm"])
def test_image_files(suffix, fuzz_rounds, tmp_path):
    path, turned = tmp_path / f"a.{suffix}", Image.Exif()
    turned[0x0112] = 6
    Image.linear_gradient("L").resize((9, 6)).convert("RGB").save(path, exif=turned)
    clean = np.fromfile(path, np.uint8)
    for random in seeded(fuzz_rounds // 5):
        content = clean[: pick(random, None, None, random.integers(1, len(clean)))].copy()
        content[random.integers(min(len(content), 200), size=2)] = random.integers(256, size=2)
        content.tofile(path)
        try:
            size = image_size(path)
            assert np.prod(size) > 1e6 or as_bytes(path).shape[1::-1] == size
        except ValueError as error:
            assert path.name in str(error)


def damaged(random, value):
    """Plain data with one part of it replaced or removed."""
    if isinstance(value, (dict, list)) and value and random.random() < 0.9:
        value = value.copy()
        key = pick(random, *(value if isinstance(value, dict) else range(len(value))))
        value[key] = damaged(random, value[key])
        if random.random() < 0.1:
            del value[key]
        return value
    return pick(
        random, None, True, "", "x", [], {}, [[1]], -1, 0, 1, 2, 7, 0.5, 1e6, 10**30, np.nan
    )


@pytest.mark.parametrize(
    "name", [*(f"detect/stored/{x}" for x in METHODS), "stored/classifier", "stored/linear-svm"]
)
def test_saved_models(name, fuzz_rounds, tmp_path):
    with safe_open(TESTS / f"{name}.safetensors", "numpy") as file:
        metadata, clean = file.metadata(), {key: file.get_tensor(key) for key in file.keys()}  # noqa: SIM118
    image = lm.read_image(TESTS / "detect" / "stored" / "scene.png")[:64, :64]
    for random in seeded(fuzz_rounds // 4):
        settings, arrays = json.loads(metadata["settings"]), dict(clean)
        if random.random() < 0.6:
            settings = damaged(random, settings)
        else:
            key = pick(random, *arrays)
            values = np.ascontiguousarray(odd(random, clean[key] * pick(random, -1, 0, 1, 1e20)))
            arrays[key] = values.astype(pick(random, *[clean[key].dtype] * 4, "f2"))
        save_file(arrays, tmp_path / "model", metadata | {"settings": json.dumps(settings)})
        try:
            model = lm.load(tmp_path / "model")
        except ValueError as error:
            assert "model is damaged" in str(error)
            continue
        with suppress(ValueError):
            if isinstance(model, lm.Detector):
                assert_sound(model.detect(image, 0))
            elif isinstance(model, lm.Classifier):
                assert model.predict([image])[0] in model.classes_
            else:
                assert model.predict(np.ones((1, model.n_features_in_)))[0] in model.classes_
