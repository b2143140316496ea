"""Depth in metres from one image, learned from pairs of images and depth maps."""

from lineament.datasets.depth_maps import read_depth, write_depth
from lineament.depth.estimator import DepthEstimator
from lineament.depth.filter_bank import FILTER_NAMES, patch_features
from lineament.depth.metrics import DepthScores, Evaluation, depth_scores, evaluate
from lineament.depth.pictures import draw_convergence, draw_depth, draw_estimates
from lineament.depth.point_clouds import point_cloud, write_point_cloud
from lineament.depth.selection import Selection, select_filters

__all__ = [
    "FILTER_NAMES",
    "DepthEstimator",
    "DepthScores",
    "Evaluation",
    "Selection",
    "depth_scores",
    "draw_convergence",
    "draw_depth",
    "draw_estimates",
    "evaluate",
    "patch_features",
    "point_cloud",
    "read_depth",
    "select_filters",
    "write_depth",
    "write_point_cloud",
]
