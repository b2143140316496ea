"""Odd input gives a sound answer or a refusal. Round n is seeded with n."""

import numpy as np

import lineament as lm
from lineament.matching import Tracker


def image(random):
    shape = (*random.integers(1, 14, 2), random.choice([1, 3, 4]))
    blocks = random.integers(0, 256, shape, np.uint8)
    return blocks.repeat(random.integers(1, 9), 0).repeat(random.integers(1, 9), 1)


def segments(random):
    ends = random.integers(-4, 5, (random.integers(0, 12), 4))
    return ends * random.choice([1e-9, 0.3, 10, 10, 1e9]) * (1, random.integers(2), 1, 1)


def models(rounds):
    for random in map(np.random.default_rng, range(rounds)):
        try:
            if random.random() < 0.5:
                model = lm.ShapeModel.from_image(image(random))
            else:
                model = lm.ShapeModel.from_segments(segments(random))
        except ValueError:
            continue
        yield model, random


def assert_sound(match):
    assert 0 <= match.score <= 1
    assert 0 <= match.coverage <= 1 + 1e-9
    assert np.isfinite([*match.transform.ravel(), match.error]).all()
    assert np.isfinite(match.scene_segments[match.pairs[:, 1]]).all()


def test_searches(fuzz_rounds):
    found = 0
    for model, random in models(fuzz_rounds + 20):
        low = 10 ** random.uniform(-1, 1)
        search = {
            "angle": sorted(random.uniform(-400, 400, 2) * random.integers(2)),
            "scale": (low, low * random.choice([1, 1.5, 4])),
            "min_score": 0,
            "mirror": random.random() < 0.3,
            "method": random.choice(["edges", "edges", "arg"]).item(),
        }
        matches = model.find(image(random), **search)
        matches += model.find_in_segments(segments(random), **search)
        matches += model.find_in_segments(model.segments[:20] * low, **search)
        for match in matches:
            assert_sound(match)
        found += len(matches)
    assert found > (fuzz_rounds + 20) * 5 / 12


def test_inspecting_drawing_and_tracking(fuzz_rounds):
    for model, random in models(fuzz_rounds // 4):
        scene = image(random)
        pose = random.integers(-1, 2, (2, 3)) * 10.0 ** random.choice([-200, -9, 0, 0, 1, 9, 200])
        try:
            match = model.inspect(scene, pose)
        except ValueError as error:
            assert "transform" in str(error) or "at least 4 pixels" in str(error)
        else:
            assert_sound(match)
            assert lm.matching.Matches([match]).draw(scene).size == scene.shape[1::-1]
        tracker = Tracker(model, min_score=0)
        for frame in scene, np.roll(scene, 2, axis=1), image(random):
            if match := tracker.update(frame):
                assert_sound(match)


def test_segments_and_their_graph(fuzz_rounds):
    for random in map(np.random.default_rng, range(fuzz_rounds)):
        contrast, length = random.choice([0, 1e-9, 16, 255], 2)
        assert np.isfinite(
            lm.line_segments(image(random), contrast=contrast, min_length=length)
        ).all()
        model, scene = segments(random), segments(random)
        assert np.isfinite(lm.relations(model)).all()
        noise = [None, None, 0, 1e-30, 1e30][random.integers(5)]
        guess = random.integers(-1, len(scene), len(model))
        try:
            candidates = lm.match_candidates(model, scene, noise=noise)
            losses = [
                lm.vote_losses(model, scene, c, noise=noise) for c in (guess, *candidates[:1])
            ]
        except ValueError as error:
            assert "model" in str(error) or "noise" in str(error)
        else:
            assert np.isfinite([(c.correspondence, c.compatibility) for c in candidates]).all()
            assert all(0 <= loss.similarity <= 1 + 1e-9 for loss in losses)


def test_damaged_model_files(shapes, tmp_path, fuzz_rounds):
    path, scene = tmp_path / "a.safetensors", shapes.template[::2, ::2]
    clean = []
    for model in (
        lm.ShapeModel.from_image(scene),
        lm.ShapeModel.from_polylines([shapes.outline / 2]),
    ):
        model.save(path)
        clean.append(np.frombuffer(path.read_bytes(), np.uint8))
    for random in map(np.random.default_rng, range(fuzz_rounds // 2)):
        content = clean[random.integers(2)].copy()
        # The header and the numbers come first, and the pixels last.
        places = random.integers(-len(content), min(len(content), 600), 2) % len(content)
        content[places] = random.choice([*b"0129-", 2, 127, 255], 2)
        path.unlink(missing_ok=True)  # overwriting waits for the disk
        path.write_bytes(content.tobytes())
        try:
            model = lm.load(path)
        except ValueError as error:
            assert path.name in str(error)
        else:
            for match in model.find(scene, angle=0, scale=1):
                assert_sound(match)
