"""Computer vision that trains in seconds on a laptop CPU and shows why it answered as it did.

Points in an image have the centre of the top-left pixel at (0, 0). Boxes run along pixel edges,
so the box of a whole image is (0, 0, width, height).
"""

from importlib import import_module
from typing import TYPE_CHECKING

from lineament._core import get_num_threads as get_num_threads
from lineament._core import set_num_threads as set_num_threads
from lineament._core import simd_level as simd_level

# Each name is imported on first use, so that a program pays only for the jobs that it calls.
_HOMES = {
    "boxes": ["box_iou", "nms", "nms_rotated", "soft_nms"],
    "classify": ["Classifier"],
    "datasets": [],
    "depth": ["DepthEstimator", "patch_features"],
    "detect": ["Detections", "Detector"],
    "features": ["hog", "hog_batch"],
    "learn": [],
    "matching": ["ShapeModel", "line_segments", "match_candidates", "relations", "vote_losses"],
    "mesh": ["MeshIndex", "fft_signature", "icp", "lle", "modified_hausdorff", "render_views"],
    "_images": ["read_image"],
    "_progress": ["show_progress"],
    "_storage": ["load"],
}
_HOME_OF = {name: home for home, names in _HOMES.items() for name in names}

if not TYPE_CHECKING:

    def __getattr__(name: str) -> object:
        if name in _HOMES:
            return import_module(f"lineament.{name}")
        if name not in _HOME_OF:
            raise AttributeError(f"module 'lineament' has no attribute {name!r}")
        globals()[name] = getattr(import_module(f"lineament.{_HOME_OF[name]}"), name)
        return globals()[name]
