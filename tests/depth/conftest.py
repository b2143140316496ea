import numpy as np
import pytest
from PIL import Image

import lineament as lm
from lineament.datasets.synthetic_depth import make_depth_pairs


@pytest.fixture(scope="session")
def rooms():
    return make_depth_pairs(40, size=(80, 60))


@pytest.fixture(scope="session")
def fresh():
    return make_depth_pairs(10, size=(80, 60), seed=1)


@pytest.fixture(scope="session")
def estimator(rooms):
    return lm.DepthEstimator().fit(*rooms)


@pytest.fixture
def folder(tmp_path, rooms):
    root = tmp_path / "방 pairs"
    for kind in ("images", "depth"):
        (root / kind).mkdir(parents=True)
    for number, (image, depth) in enumerate(zip(rooms[0][:12], rooms[1], strict=False)):
        Image.fromarray(image).save(root / "images" / f"{number}.png")
        Image.fromarray(np.rint(depth * 1000).astype(np.uint16)).save(root / f"depth/{number}.png")
    return root
