import pickle
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from safetensors import safe_open
from safetensors.numpy import save_file

import lineament as lm
from lineament.datasets.synthetic_depth import make_depth_pairs
from lineament.depth import depth_scores, evaluate
from lineament.depth.maps import mean_log_depth

METHODS = ["context", "rows"]


def few(pairs, count=8):
    return pairs[0][:count], pairs[1][:count]


def mean_colours(image):
    return image.reshape(15, 4, 20, 4, 3).mean((1, 3))


def test_forty_pairs_beat_the_baseline_and_the_papers_model(estimator, rooms, fresh):
    found = evaluate(estimator, *fresh)
    paper = evaluate(lm.DepthEstimator("rows").fit(*rooms), *fresh)
    assert found.model.rel < paper.model.rel < 0.7 * found.baseline.rel


@pytest.mark.parametrize("method", METHODS)
def test_sparse_streets_with_nothing_measured_in_the_top_rows(method):
    images, depths = make_depth_pairs(40, "street", (160, 48), measured=0.1)
    tests, truths = make_depth_pairs(8, "street", (160, 48), seed=1)
    for depth in depths + truths:
        depth[:14] = 0
    estimator = lm.DepthEstimator(method).fit(images, depths)
    found = evaluate(estimator, tests, truths)
    assert found.model.rel < 0.75 * found.baseline.rel
    predicted = estimator.predict(tests[0])
    assert 4 < predicted.min() < 8
    assert 30 < predicted.max() < 80.01


@pytest.mark.parametrize("method", METHODS)
def test_images_that_say_nothing_do_no_worse_than_the_baseline(method, rooms, fresh):
    noise = np.random.default_rng(0).integers(0, 256, (50, 60, 80, 3), np.uint8)
    found = evaluate(lm.DepthEstimator(method).fit(noise[:40], rooms[1]), noise[40:], fresh[1])
    assert found.model.log10 < (1.1 if method == "context" else 1.4) * found.baseline.log10


def test_mirroring_does_not_erase_a_lopsided_view(rooms, fresh):
    ramp = np.tile(np.linspace(1, 5, 80), (60, 1))
    estimator = lm.DepthEstimator().fit(rooms[0][:8], [ramp] * 8)
    assert depth_scores(estimator.predict(fresh[0][0]), ramp).rel < 0.02


@pytest.mark.parametrize("method", METHODS)
@pytest.mark.parametrize("hole", [0, np.nan, 1e10, -1])
def test_holes_and_other_sizes_do_not_bleed(method, hole, rooms):
    random = np.random.default_rng(0)
    shapes = [(7, 9), (60, 80), (133, 97), (60, 80)]
    depths = [np.where(random.random(shape) < 0.7, hole, 70.0) for shape in shapes]
    estimator = lm.DepthEstimator(method, filters=[0, 1]).fit(rooms[0][:4], depths)
    np.testing.assert_allclose(estimator.predict(rooms[0][9]), 70, rtol=1e-4)


def test_a_patch_is_the_mean_of_its_measured_pixels():
    depth = np.float32([[1, np.nan, np.nan, np.nan], [4, np.nan, np.nan, np.nan]])
    np.testing.assert_allclose(np.exp(mean_log_depth(depth, (1, 2))), [[2, np.nan]], rtol=1e-6)


def test_maps_without_depth_are_skipped_and_named(rooms):
    images, depths = few(rooms, 4)
    with pytest.warns(UserWarning, match=r"1 of 5 pairs.*images\[4\]"):
        skipping = lm.DepthEstimator().fit([*images, images[0]], [*depths, np.zeros((5, 5))])
    clean = lm.DepthEstimator().fit(images, depths)
    assert np.array_equal(skipping.predict(images[0]), clean.predict(images[0]))
    with pytest.raises(ValueError, match="0 of 4 depth maps"):
        lm.DepthEstimator().fit(images, [np.full((5, 5), np.nan)] * 4)


@given(st.integers(1, 200), st.integers(1, 200), st.sampled_from([(), (3,), (4,)]))
def test_any_image_gets_a_map_of_its_size_within_the_range(estimator, height, width, channels):
    image = np.random.default_rng(0).integers(0, 256, (height, width, *channels), np.uint8)
    predicted, (near, far) = estimator.predict(image), estimator.depth_range
    assert (predicted.shape, predicted.dtype) == ((height, width), np.float32)
    assert near * 0.9999 <= predicted.min() <= predicted.max() <= far * 1.0001


@pytest.mark.filterwarnings("error::RuntimeWarning")
@settings(max_examples=12)
@given(
    st.sampled_from(METHODS),
    st.integers(2, 6),
    st.tuples(st.integers(1, 30), st.integers(1, 30)),
    st.sampled_from([1, 256]),
    st.sampled_from([0, 0.5, 1]),
)
def test_any_small_training_set_gives_finite_depth(method, count, shape, levels, measured):
    random = np.random.default_rng(0)
    images = random.integers(0, levels, (count, *shape), np.uint8)
    depths = random.uniform(1, 9, images.shape) * (random.random(images.shape) < measured)
    depths[:, 0, 0] = 3
    predicted = lm.DepthEstimator(method, filters=[0, 4]).fit(images, depths).predict(images[0])
    assert 1 <= predicted.min() <= predicted.max() <= 9


@pytest.mark.kernel
def test_the_answer_steps_where_the_image_does():
    def scene(edge):
        near = np.tile(np.arange(160) < edge, (40, 1))
        return np.where(near, 220, 30).astype(np.uint8), np.where(near, 1.0, 4.0)

    images, depths = zip(*map(scene, range(10, 150, 5)), strict=True)
    estimator = lm.DepthEstimator(grid=(5, 20)).fit(images, depths)
    row = estimator.predict(scene(73)[0])[20]
    assert np.diff(row).argmax() == 72
    assert row[73] > 2 * row[72]


@pytest.mark.parametrize("method", METHODS)
def test_threads_do_not_change_the_result(method, rooms, on_threads):
    estimator = lm.DepthEstimator(method, filters=[0, 4, 10, 15])
    assert np.array_equal(*on_threads(lambda: estimator.fit(*few(rooms, 12)).predict(rooms[0][20])))


def test_one_model_serves_several_threads(estimator, fresh):
    with ThreadPoolExecutor(4) as pool:
        shared = list(pool.map(estimator.predict, fresh[0]))
    assert np.array_equal(shared, [estimator.predict(image) for image in fresh[0]])


@pytest.mark.parametrize("method", METHODS)
def test_saving_and_pickling_keep_the_answers_and_damage_is_noticed(method, rooms, tmp_path):
    estimator, path = lm.DepthEstimator(method, filters=[0, 9]).fit(*few(rooms)), tmp_path / "model"
    estimator.save(path)
    for copy in (lm.load(path), pickle.loads(pickle.dumps(estimator))):
        assert np.array_equal(copy.predict(rooms[0][20]), estimator.predict(rooms[0][20]))
        assert repr(copy) == repr(estimator)
    with safe_open(path, "numpy") as file:
        metadata, arrays = file.metadata(), {key: file.get_tensor(key) for key in file.keys()}  # noqa: SIM118
    for name, array in arrays.items():
        save_file(arrays | {name: array[:-1].copy()}, path, metadata)
        with pytest.raises(ValueError, match="damaged"):
            lm.load(path)


@pytest.mark.parametrize("method", METHODS)
def test_any_function_serves_as_features(method, rooms, tmp_path):
    images = rooms[0]
    depths = [np.exp(mean_colours(image)[:, :, 0] / 100) for image in images]
    estimator = lm.DepthEstimator(method, mean_colours).fit(images[:20], depths[:20])
    assert evaluate(estimator, images[20:], depths[20:]).model.rel < 0.05
    estimator.save(tmp_path / "model")
    loaded = lm.load(tmp_path / "model")
    with pytest.raises(ValueError, match="set its `features`"):
        loaded.predict(images[0])
    loaded.features = mean_colours
    assert np.array_equal(loaded.predict(images[0]), estimator.predict(images[0]))


def test_bad_input_is_refused(estimator, rooms):
    images, depths = few(rooms, 3)
    millimetres = [(depth * 1000).astype(np.uint16) for depth in depths]
    for call, message in [
        (lambda: lm.DepthEstimator("network"), "method must be"),
        (lambda: lm.DepthEstimator(features="dinov2", filters=[1]), "no meaning"),
        (lambda: lm.DepthEstimator(grid=(1000, 1000)), "over the limit"),
        (lambda: lm.DepthEstimator().predict(images[0]), "not fitted"),
        (lambda: lm.DepthEstimator().fit([], []), "give some images"),
        (lambda: lm.DepthEstimator().fit(images, depths[:2]), "3 images and 2"),
        (lambda: lm.DepthEstimator().fit("folder", depths), "read_depth_pairs"),
        (lambda: lm.DepthEstimator().fit(images, images), r"depths\[0\] must be one channel"),
        (lambda: lm.DepthEstimator().fit(images, millimetres), "divide by 1000"),
        (lambda: lm.DepthEstimator().fit(images, np.int32(millimetres)), "divide by 1000"),
        (lambda: lm.DepthEstimator(features=np.ravel).fit(images, depths), "must have shape"),
        (lambda: lm.DepthEstimator().fit(images, [d.T for d in depths]), "turn the map"),
        (lambda: estimator.predict(np.zeros((0, 4))), "at least 1×1"),
    ]:
        with pytest.raises((TypeError, ValueError), match=message):
            call()


def test_the_measures_of_known_errors():
    truth = [[1, 2, 0], [4, 8, np.nan]]
    scores = depth_scores([[1, 3, 99], [4, 2, 99]], truth)
    logs = np.log([1.5, 4])
    wanted = [
        1.25 / 4,
        5 / 4,
        (37 / 4) ** 0.5,
        np.hypot(*logs) / 2,
        np.log10(6) / 4,
        0.5,
        0.75,
        0.75,
    ]
    np.testing.assert_allclose(list(vars(scores).values()), wanted, rtol=1e-6)
    assert depth_scores([[4]], truth, crop=(0, 1, 1, 2)).rel == 0
    large = (np.tile(a, (150, 100)) for a in ([[1, 3, 99], [4, 2, 99]], truth))
    np.testing.assert_allclose(list(vars(depth_scores(*large)).values()), wanted, rtol=1e-5)
    with pytest.raises(ValueError, match="inside a depth map of 3×2"):
        depth_scores([[4]], truth, crop=(0, 0, 4, 2))
