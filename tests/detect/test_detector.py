import multiprocessing
import pickle
import warnings
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from PIL import Image, ImageDraw
from safetensors import safe_open
from safetensors.numpy import save_file

import lineament as lm
from lineament.datasets.synthetic_boxes import SIGNS, make_signs
from lineament.detect import METHODS, album, evaluate
from lineament.detect.geometry import covered, iou


def mean_ap(detector, scenes, **options):
    found = list(detector.detect_many(scenes.images, 0))
    return evaluate(found, scenes.boxes, scenes.labels, **options).mean_average_precision


def assert_same(a, b):
    for name, column in vars(a).items():
        np.testing.assert_array_equal(column, getattr(b, name))


@pytest.mark.parametrize("method", METHODS)
def test_each_method_finds_fresh_objects_once(method, trained, fresh):
    detector = trained(method)
    assert mean_ap(detector, fresh) > 0.9
    found = list(detector.detect_many(fresh.images))
    result = evaluate(found, fresh.boxes, fresh.labels, threshold=0)
    assert result.precision > 0.85
    assert result.recall > 0.85
    assert detector.held_out["images"] == 2
    for one in detector.detect_many(fresh.images, 0):
        assert (np.diff(one.confidence) <= 0).all()
        assert ((one.confidence >= 0) & (one.confidence <= 1)).all()
        assert (np.triu(iou(one.xyxy[:, None], one.xyxy), 1) < 0.8).all()
        assert [detector.classes[index] for index in one.class_id] == one.class_name.tolist()


@pytest.mark.parametrize("method", METHODS)
def test_files_pickles_and_threads_give_the_same_answer(method, trained, fresh, tmp_path):
    detector, image = trained(method), fresh.images[0]
    expected = detector.detect(image, 0)
    detector.save(tmp_path / "model")
    for copy in lm.load(tmp_path / "model"), pickle.loads(pickle.dumps(detector)):
        assert_same(copy.detect(image, 0), expected)
        assert (copy.threshold, copy.held_out) == (detector.threshold, detector.held_out)
    with ThreadPoolExecutor(3) as pool:
        for found in pool.map(detector.detect, [image] * 3, [0] * 3):
            assert_same(found, expected)


def test_training_does_not_depend_on_the_number_of_threads(training):
    before, answers = lm.get_num_threads(), []
    try:
        for threads in 1, 3:
            lm.set_num_threads(threads)
            detector = lm.Detector(effort=0.1).fit(training.images[:3], training.boxes[:3])
            answers.append(detector.detect(training.images[5], 0))
    finally:
        lm.set_num_threads(before)
    assert_same(*answers)


def test_images_that_overflow_the_cache_are_all_learned_from(training, fresh, monkeypatch):
    monkeypatch.setattr(album, "CACHE_BYTES", 400_000)
    detector = lm.Detector(effort=0.3).fit(training.images, training.boxes, training.labels)
    assert mean_ap(detector, fresh) > 0.85


@pytest.mark.skipif("fork" not in multiprocessing.get_all_start_methods(), reason="needs fork")
@pytest.mark.filterwarnings("ignore:.*fork")
def test_a_forked_child_detects(rigid, fresh):
    expected = rigid.detect(fresh.images[0])
    with multiprocessing.get_context("fork").Pool(1) as pool:
        assert_same(pool.apply_async(rigid.detect, [fresh.images[0]]).get(60), expected)


def test_parts_lie_on_their_object(trained, fresh):
    found = trained("parts").detect(fresh.images[0])
    assert found.parts.shape == (len(found), 8, 4)
    assert covered(found.parts, found.xyxy[:, None]).mean() > 0.5
    assert trained("rigid").detect(fresh.images[0]).parts.shape[1:] == (0, 4)


def test_any_layout_and_type_of_pixels_is_as_a_clean_copy(rigid, fresh):
    image = fresh.images[0]
    expected = rigid.detect(image)
    opaque = np.dstack([image, np.full(image.shape[:2], 255, np.uint8)])
    for form in (
        np.asfortranarray(image),
        image / 255,
        image.astype(np.uint16) * 257,
        opaque,
        Image.fromarray(image),
    ):
        assert_same(rigid.detect(form), expected)


@pytest.mark.parametrize("method", METHODS)
def test_tiny_and_flat_images_hold_nothing(method, trained):
    for shape in (0, 0), (0, 9, 3), (1, 1), (9, 7, 3), (2, 900), (100, 100, 3):
        found = trained(method).detect(np.zeros(shape, np.uint8))
        assert found.xyxy.shape == (0, 4)
        assert len(lm.nms(found.xyxy, found.confidence)) == len(found.to_records()) == 0


@pytest.mark.parametrize("method", ["network", "rigid"])
def test_objects_that_fill_touch_or_leave_the_image(method, trained, fresh):
    detector = trained(method)
    x1, y1, x2, y2 = fresh.boxes[0][0].round().astype(int)
    sign, name = fresh.images[0][y1:y2, x1:x2], fresh.labels[0][0]
    side, cut = x2 - x1, fresh.images[0][:, x1 + (x2 - x1) // 6 :]
    for image, boxes in [
        (sign, [(0, 0, side, side)]),
        (np.hstack([sign, sign]), [(0, 0, side, side), (side, 0, 2 * side, side)]),
        (cut, [(0, y1, side - side // 6, y2)]),
    ]:
        found = detector.detect(image, 0.1)
        assert (
            iou(np.array(boxes)[:, None], found[found.class_name == name].xyxy).max(1) > 0.6
        ).all()
        assert (found.xyxy >= 0).all()


def test_sizes_limit_and_extend_the_search(rigid, fresh):
    image, boxes = fresh.images[0], fresh.boxes[0]
    small = np.asarray(Image.fromarray(image).reduce(3))
    assert (iou(boxes[:, None] / 3, rigid.detect(small, 0.2, min_size=12).xyxy).max(1) > 0.5).all()
    heights = np.diff(rigid.detect(image, 0, min_size=50, max_size=60).xyxy[:, 1::2])
    assert ((heights > 45) & (heights < 66.1)).all()
    with pytest.raises(ValueError, match="max_size"):
        rigid.detect(image, min_size=60, max_size=50)
    with pytest.raises(ValueError, match="raise min_size"):
        rigid.detect(np.zeros((11_000, 11_000), np.uint8), min_size=1)


def test_integer_labels_come_back_as_class_ids(training, fresh):
    ids = dict(zip(SIGNS, (7, 0, 10**12), strict=True))
    labels = [np.array([ids[name] for name in names]) for names in training.labels]
    found = (
        lm.Detector("rigid").fit(training.images, training.boxes, labels).detect(fresh.images[0])
    )
    nearest = iou(fresh.boxes[0][:, None], found.xyxy).argmax(1)
    assert found.class_id[nearest].tolist() == [ids[name] for name in fresh.labels[0]]


def arrows(count, seed):
    random, scenes = np.random.default_rng(seed), make_signs(0)
    outline = np.array([(0, 14), (22, 14), (22, 0), (40, 20), (22, 40), (22, 26), (0, 26)])
    for _ in range(count):
        picture = Image.fromarray(random.integers(150, 200, (70, 160), np.uint8))
        corners = random.integers(5, 25, (2, 2)) + np.array([(0, 0), (80, 0)])
        for corner, points in zip(corners, (outline, (40, 0) + outline * (-1, 1)), strict=True):
            ImageDraw.Draw(picture).polygon((points + corner).ravel().tolist(), 30)
        scenes.images.append(np.asarray(picture))
        scenes.boxes.append(np.hstack([corners, corners + 40.0]))
        scenes.labels.append(["right", "left"])
    return scenes


def test_classes_that_mirror_each_other_are_told_apart():
    scenes = arrows(6, 0)
    detector = lm.Detector(effort=0.3).fit(scenes.images, scenes.boxes, scenes.labels)
    assert mean_ap(detector, arrows(6, 1)) > 0.95


def test_ignored_regions_are_not_learned_as_background():
    scenes = arrows(6, 0)
    images = [np.hstack([image[:, :80]] * 4) for image in scenes.images]
    boxes, rest = [rows[:1] for rows in scenes.boxes], [[(80, 0, 320, 70)]] * 6
    scores = []
    for ignore in None, rest:
        detector = lm.Detector("rigid").fit(images, boxes, ignore=ignore)
        scores.append(
            detector._model.find(detector._octaves(images[0], [(5, 9)]), [(5, 9)]).scores.max()
        )
    assert scores[1] > scores[0] + 0.05


def test_bare_crops_teach_a_detector_for_scenes(training, fresh):
    crops, boxes = [], []
    for image, rows in zip(training.images, training.boxes, strict=True):
        for x1, y1, x2, y2 in rows.round().astype(int):
            crops += [image[y1:y2, x1:x2], np.rot90(image)[:40, -20:].repeat(2, 1)]
            boxes += [[(0, 0, x2 - x1, y2 - y1)], []]
    detector = lm.Detector("rigid").fit(crops, boxes)
    found = list(detector.detect_many(fresh.images, 0))
    assert evaluate(found, fresh.boxes).mean_average_precision > 0.7


@pytest.mark.parametrize("method", METHODS)
def test_odd_boxes_train_and_the_unusable_are_named(method, training):
    odd = [
        (5, 5, 5, 30),
        (300, 10, 340, 50),
        (170, 120, 230, 190),
        (10, 140, 150, 146),
        (4, 4, 12, 90),
    ]
    boxes = [np.vstack([training.boxes[0], odd]), []]
    with pytest.warns(UserWarning, match=r"skipped 2 of the boxes.*images\[0\] box"):
        detector = lm.Detector(method, effort=0.1).fit(training.images[:2], boxes)
    assert detector.held_out is None
    assert (
        iou(training.boxes[0][:, None], detector.detect(training.images[0], 0).xyxy).max(1) > 0.5
    ).all()


@pytest.mark.parametrize(
    ("boxes", "labels", "message"),
    [
        ([[(0, 0, 20, 20)]] * 2, None, "1 images but 2 boxes"),
        ([[(0, 0, 20)]], None, r"boxes\[0\] must have shape"),
        ([[(0, 0, 20, np.nan)]], None, r"boxes\[0\]\[0, 3\] is nan"),
        ([[(0.1, 0.1, 0.5, 0.5)]], None, "in pixels"),
        ([[]], None, "no usable box"),
        ([[(0, 0, 20, 20)]], [["a", "b"]], "1 boxes but 2 labels"),
        ([[(0, 0, 20, 20)]], ["a"], "a label for each box"),
        ([[(0, 0, 20, 20)] * 2], [["a", 1]], "all names or all whole numbers"),
    ],
)
def test_bad_labels_are_refused_with_the_cause(boxes, labels, message):
    with warnings.catch_warnings(), pytest.raises((TypeError, ValueError), match=message):
        warnings.simplefilter("ignore")
        lm.Detector().fit([np.zeros((40, 40))], boxes, labels)


def test_an_untrained_detector_says_so():
    with pytest.raises(ValueError, match="call fit first"):
        lm.Detector().detect(np.zeros((40, 40)))


def test_one_template_finds_its_kind_at_other_sizes(training, fresh):
    x1, y1, x2, y2 = training.boxes[0][0].round().astype(int)
    name = training.labels[0][0]
    detector = lm.Detector.from_template(training.images[0][y1:y2, x1:x2], name)
    assert iou(detector.detect(training.images[0]).xyxy[0], training.boxes[0][0]) > 0.7
    found = list(detector.detect_many(fresh.images, 0))
    assert evaluate(found, fresh.boxes, fresh.labels).curves[name].average_precision > 0.8
    with pytest.raises(ValueError, match="no edges"):
        lm.Detector.from_template(np.full((30, 30), 9, np.uint8))


def test_detections_go_into_supervision_and_a_notebook(rigid, fresh):
    import supervision

    found = rigid.detect(fresh.images[0])
    theirs = found.to_supervision()
    assert theirs["class_name"].tolist() == found.class_name.tolist()
    assert (
        supervision.BoxAnnotator().annotate(fresh.images[0].copy(), theirs) != fresh.images[0]
    ).any()
    assert len(found[:0].to_supervision()) == 0
    assert rigid._repr_png_().startswith(b"\x89PNG")
    found.class_name[0] = "<b>"
    assert "&lt;b&gt;" in found._repr_html_()


@pytest.mark.parametrize("method", METHODS)
def test_a_file_with_any_array_cut_short_is_called_damaged(method, trained, tmp_path):
    trained(method).save(tmp_path / "model")
    with safe_open(tmp_path / "model", "numpy") as file:
        metadata, arrays = file.metadata(), {key: file.get_tensor(key) for key in file.keys()}  # noqa: SIM118
    for key, array in arrays.items():
        save_file(arrays | {key: array[:-1]}, tmp_path / "cut", metadata)
        with pytest.raises(ValueError, match="damaged"):
            lm.load(tmp_path / "cut")
