import pickle

import numpy as np
import pytest
from PIL import Image, ImageDraw

import lineament as lm

NAMES = ["disc", "red square", "square"]


def pictures(count, seed):
    random = np.random.default_rng(seed)
    labels = [NAMES[index % 3] for index in range(count)]
    images = []
    for name in labels:
        side = int(random.integers(40, 90))
        image = Image.fromarray(random.integers(0, 60, (side, side, 3), np.uint8))
        box = (np.array([0.2, 0.2, 0.8, 0.8]) + random.normal(0, 0.03, 4)) * side
        draw = ImageDraw.Draw(image)
        shape = draw.ellipse if name == "disc" else draw.rectangle
        shape(box.tolist(), "red" if name == "red square" else "white")
        images.append(image)
    return images, labels


@pytest.fixture(scope="module")
def classifier():
    return lm.Classifier().fit(*pictures(45, seed=0))


def test_shape_and_colour_both_count(classifier):
    assert classifier.score(*pictures(60, seed=1)) > 0.95


def test_a_stack_is_the_same_as_a_list_and_integers_stay_integers():
    images, labels = pictures(30, seed=0)
    stack = np.stack([image.convert("L").resize((32, 32)) for image in images])
    numbers = [10**6 * (name == "disc") for name in labels]
    model = lm.Classifier().fit(stack, numbers)
    np.testing.assert_allclose(
        model.decision_function(list(stack / 255)), model.decision_function(stack), atol=1e-5
    )
    assert model.predict(stack).tolist() == numbers
    assert model.predict([]).shape == (0,)


def test_saving_and_pickling_keep_the_scores(classifier, tmp_path):
    images, _ = pictures(6, seed=2)
    classifier.save(tmp_path / "model")
    for copy in (lm.load(tmp_path / "model"), pickle.loads(pickle.dumps(classifier))):
        np.testing.assert_array_equal(
            copy.decision_function(images), classifier.decision_function(images)
        )


def test_it_serves_in_a_grid_search_and_shows_itself_in_a_notebook():
    from sklearn.model_selection import GridSearchCV

    search = GridSearchCV(lm.Classifier(), {"C": [1e-9, 1]}, cv=2).fit(*pictures(24, seed=0))
    assert search.best_score_ > 0.8
    assert search.best_estimator_._repr_png_().startswith(b"\x89PNG")
    assert lm.Classifier()._repr_png_() is None


def test_bad_input_says_what_to_do(classifier):
    images, labels = pictures(4, seed=0)
    with pytest.raises(ValueError, match="one class"):
        lm.Classifier().fit(images, ["a"] * 4)
    with pytest.raises(ValueError, match="each of 4"):
        lm.Classifier().fit(images, labels[:3])
    with pytest.raises(ValueError, match="call fit"):
        lm.Classifier().predict(images)
    with pytest.raises(ValueError, match=r"images\[0\] is empty"):
        classifier.predict([np.zeros((0, 5))])


def test_the_command_line_trains_runs_and_scores(cli, tmp_path):
    for seed, split in enumerate(["train", "test"]):
        for index, (image, name) in enumerate(zip(*pictures(30, seed), strict=True)):
            (tmp_path / split / name).mkdir(parents=True, exist_ok=True)
            image.save(tmp_path / split / name / f"{index}.PNG")
    (tmp_path / "train" / "disc" / "Thumbs.db").write_bytes(b"\0")
    model, sheet = tmp_path / "model.safetensors", tmp_path / "sheet.png"
    assert (
        cli("classify", "train", tmp_path, "-o", model, "--draw", sheet, "--json").json["images"]
        == 30
    )
    assert (
        cli("classify", "eval", model, tmp_path, "--draw", sheet, "--json").json["accuracy"] > 0.9
    )
    answers = cli(
        "classify", "run", model, tmp_path / "test" / "disc", "--draw", sheet, "--json"
    ).json["images"]
    assert {answer["label"] for answer in answers} == {"disc"}
    image = tmp_path / "test" / "disc" / "0.PNG"
    assert "also an input" in cli("classify", "run", model, image, "--draw", image).error
