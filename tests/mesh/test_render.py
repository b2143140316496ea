import numpy as np
import pytest
import trimesh

import lineament as lm
from lineament.mesh import view_cameras


def cast_rays(vertices, faces, cameras, size):
    """Every ray against every triangle."""
    mesh = trimesh.Trimesh(vertices, faces, process=False)
    corners = mesh.triangles - mesh.centroid
    corners /= np.linalg.norm(corners, axis=2).max()
    y, x = (np.mgrid[:size, :size].reshape(2, -1) + 0.5) * 2 / size - 1
    views = []
    for seen in (corners @ camera.T for camera in cameras):
        planes = np.concatenate([seen[..., :2], np.ones((len(seen), 3, 1))], axis=2)
        facing = np.abs(np.linalg.det(planes)) > 1e-12
        shares = np.stack([x, -y, 1 + 0 * x], axis=1) @ np.linalg.inv(planes[facing])
        depths = (1 + np.einsum("tpc,tc->tp", shares, seen[facing][..., 2])) / 2
        views.append(np.where((shares >= 0).all(axis=2), depths, 0).max(axis=0))
    return np.reshape(views, (-1, size, size))


@pytest.mark.parametrize(("n_views", "size"), [(12, 32), (7, 33), (1, 1), (42, 6), (2, 127)])
@pytest.mark.kernel
def test_views_equal_ray_casting(chiral, n_views, size):
    views = lm.render_views(*chiral, n_views=n_views, size=size)
    assert views.shape == (n_views, size, size) and views.dtype == np.float32
    truth = cast_rays(*chiral, view_cameras(n_views), size)
    assert np.mean(np.abs(views - truth) > 1e-4) < 1e-3


def test_triangles_smaller_than_pixels_leave_no_holes():
    ball = trimesh.creation.icosphere(5)
    y, x = (np.mgrid[:40, :40] + 0.5) / 20 - 1
    inside = x**2 + y**2 < 0.95
    views = lm.render_views(ball.vertices, ball.faces, 92, 40)
    assert np.abs(views[:, inside] - (1 + np.sqrt(1 - (x**2 + y**2)[inside])) / 2).max() < 2e-3


@pytest.mark.parametrize(("count", "evenness"), [(642, 1.5), (100, 3)])
def test_cameras_are_rotations_spread_evenly(count, evenness):
    cameras = view_cameras(count)
    np.testing.assert_allclose(np.linalg.det(cameras), 1)
    gaps = np.arccos(np.sort(cameras[:, 2] @ cameras[:, 2].T)[:, -2])
    assert gaps.max() / gaps.min() < evenness and gaps.mean() > (8 / count) ** 0.5


def test_place_unit_winding_and_layout_do_not_matter(chiral):
    vertices = np.asfortranarray(np.vstack([chiral.vertices * 0.01 + 1e7, [0, 0, 0]]))
    moved = lm.render_views(vertices, chiral.faces[::-1, ::-1].tolist(), 12)
    assert np.mean(np.abs(moved - lm.render_views(*chiral, 12)) > 1e-4) < 1e-3


@pytest.mark.parametrize(
    ("faces", "options", "cause"),
    [
        ([], {}, "no faces"),
        ([[0, 1, 1]], {}, "no area"),
        ([[0, 1, 3]], {}, "vertex 3 of only 3"),
        ([[0, 1, -1]], {}, "whole numbers"),
        ([[0, 1, 2, 0]], {}, "shape"),
        ([[0, 1, 2]], {"size": 0}, "size"),
        ([[0, 1, 2]], {"size": 8000}, "fewer or smaller"),
    ],
)
def test_bad_input(faces, options, cause):
    with pytest.raises(ValueError, match=cause):
        lm.render_views(np.eye(3), faces, **options)
