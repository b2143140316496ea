import contextlib
import struct
import zlib
from pathlib import Path

import numpy as np
import pytest
import scipy.io
import trimesh
from PIL import Image
from scipy.io import savemat

from lineament.datasets.depth_pairs import depth_pair_splits, read_depth_pairs
from lineament.datasets.mat_files import mat_arrays
from lineament.depth import draw_depth, point_cloud, read_depth, write_depth, write_point_cloud

METRES = np.float32([[1.5, np.nan, 3], [0.25, 60, 7]])
STEPS = np.nan_to_num(METRES * 1000).astype(np.uint16)


def touch(root, *names):
    for name in names:
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (root / name).touch()


def write_each_format(folder):
    for name, values in [("a.PNG", STEPS), ("b.tif", STEPS), ("c.tif", METRES), ("d.pgm", STEPS)]:
        Image.fromarray(values).save(folder / name)
    np.save(folder / "e.npy", STEPS.astype(">u2"))
    np.save(folder / "f.npy", np.asfortranarray(METRES, float)[:, :, None])
    savemat(folder / "g.mat", {"depth": METRES, "time": 5})
    savemat(
        folder / "g7.mat",
        {"note": "text", "d": STEPS, "camera": {"k": np.eye(3)}},
        do_compression=True,
    )
    write_depth(folder / "h.png", METRES, scale=256)
    write_depth(folder / "i.npy", METRES)
    return sorted(folder.iterdir())


def test_every_format_reads_as_metres(tmp_path):
    for path in write_each_format(tmp_path):
        np.testing.assert_allclose(read_depth(path), METRES, err_msg=path.name)
    np.testing.assert_allclose(read_depth(tmp_path / "a.PNG", scale=500), 2 * METRES)


@pytest.mark.filterwarnings("ignore")
def test_cut_off_files_are_refused_or_read_rightly(tmp_path):
    for path in write_each_format(tmp_path):
        content = path.read_bytes()
        for length in range(0, len(content), 7):
            path.write_bytes(content[:length])
            with contextlib.suppress(ValueError):
                np.testing.assert_allclose(read_depth(path), METRES, err_msg=path.name)


@pytest.mark.filterwarnings("ignore")
def test_damaged_files_give_a_map_or_an_error_that_names_them(tmp_path, fuzz_rounds):
    random = np.random.default_rng(0)
    originals = [(p, p.read_bytes()) for p in write_each_format(tmp_path)]
    for round in range(fuzz_rounds):
        path, content = originals[round % len(originals)]
        damaged = np.frombuffer(content, np.uint8).copy()
        damaged[random.integers(len(damaged), size=2)] = random.integers(256, size=2)
        path.write_bytes(damaged.tobytes())
        try:
            metres = read_depth(path)
            assert metres.ndim == 2 and not np.isinf(metres).any() and not (metres <= 0).any()
        except (TypeError, ValueError) as error:
            assert path.name in str(error)


def test_mat_files_that_matlab_wrote_read_as_in_scipy():
    samples = Path(scipy.io.matlab.__file__).with_name("tests") / "data"
    paths = [*samples.glob("test3dmatrix_[67]*"), *samples.glob("testm[au]*_[67]*")]
    if not paths:
        pytest.skip("this SciPy came without its samples")
    for path in paths:
        wanted = {k: v for k, v in scipy.io.loadmat(path, mat_dtype=True).items() if k[0] != "_"}
        np.testing.assert_equal(found := mat_arrays(path.read_bytes()), wanted)
        assert {array.dtype for array in found.values()} == {np.dtype(float)}


def test_a_header_that_claims_too_much_is_refused(tmp_path):
    savemat(tmp_path / "a.mat", {})
    claim = zlib.compress(struct.pack("<II", 14, 2**32 - 8))
    with (tmp_path / "a.mat").open("ab") as file:
        file.write(struct.pack("<II", 15, len(claim)) + claim)
    with (tmp_path / "a.npy").open("wb") as file:
        header = {"descr": "<f8", "fortran_order": False, "shape": (10**6, 10**6)}
        np.lib.format.write_array_header_1_0(file, header)
    for name, cause in ("a.mat", "unpacks to over"), ("a.npy", "not an NPY array"):
        with pytest.raises(ValueError, match=cause):
            read_depth(tmp_path / name)


def test_a_sensor_s_mark_for_out_of_range_and_a_mask_are_holes(tmp_path):
    for name in ("a.png", "a.pgm", "a.tif"):
        Image.fromarray(np.uint16([[65535, 65534]])).save(tmp_path / name)
        np.testing.assert_allclose(read_depth(tmp_path / name), [[np.nan, 65.534]])
    write_depth(tmp_path / "ours.png", np.ma.masked_equal([[65.535, 9]], 9))
    np.testing.assert_allclose(read_depth(tmp_path / "ours.png"), [[65.535, np.nan]])


def test_far_depth_never_wraps_round(tmp_path):
    with pytest.raises(ValueError, match="lower the scale to 256"):
        write_depth(tmp_path / "far.png", [[80.0]])
    assert not list(tmp_path.iterdir())
    write_depth(tmp_path / "far.png", [[80.0, 1e-5, 0]], 256)
    assert np.asarray(Image.open(tmp_path / "far.png")).tolist() == [[20480, 1, 0]]
    Image.fromarray(np.int32([[80_000]])).save(tmp_path / "far.tif")
    assert read_depth(tmp_path / "far.tif") == 80


def test_pictures_of_depth_are_not_taken_for_depth(tmp_path):
    for mode in ("L", "RGB"):
        Image.new(mode, (4, 4), "grey").save(tmp_path / "picture.png")
        with pytest.raises(ValueError, match=r"picture\.png has 8 bits"):
            read_depth(tmp_path / "picture.png")


@pytest.mark.parametrize(
    ("image", "depth"),
    [
        ("images/7.JPG", "depth/7.png"),
        ("rgb/img7.png", "Depths/img7.png"),
        ("7_rgb.png", "7_depth.png"),
        ("7.jpg", "7.npy"),
        ("kitchen/rgb_007.jpg", "kitchen/depth_007.png"),
        ("depth_set/color/7.png", "depth_set/depth_maps/7.tif"),
        ("image/a_image_7_image_02.png", "groundtruth_depth/a_groundtruth_depth_7_image_02.png"),
        ("Test134/img-a.jpg", "Gridlaserdata/depth_sph_corr-a.mat"),
        ("Train400Img/img-a-p-0t0.jpg", "Train400Depth/depth_sph_corr-a-p-0t0.mat"),
    ],
)
def test_layouts_pair_up(tmp_path, image, depth):
    touch(tmp_path, image, depth, "notes.txt", "images/._7.jpg")
    pairs = read_depth_pairs(tmp_path)
    assert (pairs.images, pairs.depths.files) == ([tmp_path / image], [tmp_path / depth])


def test_lonely_and_ambiguous_files_are_named(tmp_path):
    touch(tmp_path, "a/1.png", "a/2.png", "b/1.png")
    with pytest.raises(ValueError, match="no names agree"):
        read_depth_pairs(tmp_path)
    with pytest.warns(UserWarning, match=r"without a partner.*2\.png"):
        assert len(read_depth_pairs(tmp_path / "a", tmp_path / "b")) == 1
    touch(tmp_path, "b/2.png", "b/2.npy")
    with pytest.raises(ValueError, match="same partner"):
        read_depth_pairs(tmp_path / "a", tmp_path / "b")


@pytest.mark.parametrize(
    "names",
    [
        "train/images/1.jpg train/depth/1.png test/images/1.jpg test/depth/1.png",
        "images/train/1.jpg depth/train/1.png images/Test/1.jpg depth/Test/1.png",
        "Train400Img/img-a.jpg Train400Depth/depth-a.mat Test134/img-b.jpg Gridlaserdata/b.mat",
    ],
)
def test_splits_are_never_mixed_unasked(tmp_path, names):
    touch(tmp_path, *names.split())
    paths = [tmp_path / name for name in names.split()]
    assert depth_pair_splits(tmp_path) == {"train", "test"}
    assert read_depth_pairs(tmp_path, split="train").files == paths[:2]
    assert read_depth_pairs(tmp_path, split="test").files == paths[2:]
    assert len(read_depth_pairs(tmp_path, split="all")) == 2
    with pytest.raises(ValueError, match="several splits"):
        read_depth_pairs(tmp_path)


@pytest.mark.parametrize("axes", [(0, 1, 2), (1, 0, 2)])
def test_make3d_maps_come_upright(tmp_path, axes):
    grid = np.random.default_rng(0).uniform(1, 81, (55, 305, 4))
    savemat(tmp_path / "depth_sph_corr-x.mat", {"Position3DGrid": grid.transpose(axes)})
    touch(tmp_path, "img-x.jpg")
    np.testing.assert_allclose(read_depth_pairs(tmp_path).depths[0], grid[:, :, 3], rtol=1e-6)


def test_points_project_back_to_their_pixels(tmp_path):
    camera = np.array([[500, 0, 1], [0, 400, 0.5], [0, 0, 1]])
    image = np.arange(18, dtype=np.uint8).reshape(2, 3, 3)
    write_point_cloud(tmp_path / "cloud.ply", METRES, camera, image)
    cloud, measured = trimesh.load(tmp_path / "cloud.ply"), ~np.isnan(METRES)
    x, y, z = camera @ cloud.vertices.T
    np.testing.assert_allclose([y / z, x / z], np.nonzero(measured), atol=1e-5)
    assert np.array_equal(z, METRES[measured])
    assert np.array_equal(cloud.colors[:, :3], image[measured])
    assert np.array_equal(point_cloud(METRES, (500, 400, 1, 0.5)), cloud.vertices)


def test_the_picture_shows_near_bright_and_holes_black():
    picture = draw_depth(METRES)
    near, far, hole = (sum(picture.getpixel(at)) for at in [(40, 120), (120, 120), (120, 40)])
    assert near > far > hole == 0
