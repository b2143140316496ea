import numpy as np
import pytest
import trimesh

from lineament.datasets.synthetic_meshes import random_rotation
from lineament.mesh import Mesh, align, find_duplicates


def test_a_copy_is_aligned_exactly(chiral):
    turn = random_rotation(np.random.default_rng(0))
    found = align(chiral, (chiral.vertices @ turn.T + 1e7, chiral.faces[::-1]))
    np.testing.assert_allclose(found.T_target_source[:3], np.c_[turn, [1e7] * 3], rtol=0, atol=1e-7)
    assert found.rmse < 1e-7 and not found.mirrored


def test_another_unit_and_tessellation(chiral, disguise):
    found = align(chiral, disguise(chiral))
    assert found.scale == pytest.approx(25.4, rel=1e-3) and found.rmse < 0.05 and found.overlap == 1


def test_a_mirror_image_fits_only_if_allowed(chiral):
    image = chiral.vertices * (1, -1, 1), chiral.faces
    assert align(chiral, image, scale=False).rmse > 0.1
    found = align(chiral, image, scale=False, mirror=True)
    assert found.mirrored and found.rmse < 1e-9


def test_a_partial_noisy_scan_finds_its_place(chiral):
    random = np.random.default_rng(1)
    points = chiral.sample(3000)
    points = points[points[:, 1] < 2.5]
    scan = (points + random.normal(0, 0.01, points.shape)) @ random_rotation(random) + 5
    found = align(scan.tolist(), chiral)
    assert np.abs(found.apply(scan) - points).max() < 0.06
    assert found.rmse == pytest.approx(0.01, rel=0.3) and found.scale == pytest.approx(1)


def test_duplicates_with_mirror_images_marked(chiral, objects, disguise):
    nut = trimesh.creation.annulus(0.6, 1, 0.5, sections=6)
    nut = Mesh(np.array(nut.vertices), np.array(nut.faces))
    meshes = {
        "left": chiral,
        "nut": nut,
        "right": disguise(chiral, 2, mirror=True),
        "longer": Mesh(chiral.vertices * (1.05, 1, 1), chiral.faces),
        "left again": disguise(chiral),
        "mirrored nut": disguise(nut, 1, mirror=True),
        "chair": objects[0][0],
    }
    groups = [
        [(one.name, one.mirrored, round(one.scale, 1)) for one in g]
        for g in find_duplicates(meshes)
    ]
    assert groups == [
        [("left", False, 1), ("right", True, 2), ("left again", False, 25.4)],
        [("nut", False, 1), ("mirrored nut", False, 1)],
    ]


def test_a_copy_within_the_tolerance_is_a_duplicate(objects, disguise):
    bottle, random = objects[0][9], np.random.default_rng(0)
    radius = bottle.sample(999).var(axis=0).sum() ** 0.5
    dented = bottle.vertices + random.uniform(-0.005, 0.005, bottle.vertices.shape) * radius
    ((_, copy),) = find_duplicates([bottle, disguise(Mesh(dented, bottle.faces))])
    assert 0.003 < copy.deviation < 0.01


def test_a_part_with_one_feature_more_is_no_duplicate():
    cube = trimesh.creation.box()
    studded = cube + trimesh.creation.box((0.2, 0.2, 0.04)).apply_translation((0, 0, 0.52))
    assert find_duplicates([studded, cube]) == []
    assert align(cube, studded).deviation == pytest.approx(0.04, abs=0.01)
