"""Find a partly hidden shape at any angle and scale, and say what is missing."""

from lineament.matching.graph import Candidate, Losses, match_candidates, relations, vote_losses
from lineament.matching.metrics import PoseError, detection_rate, pose_error
from lineament.matching.model import ShapeModel, find_shapes
from lineament.matching.results import Match, Matches
from lineament.matching.segments import line_segments
from lineament.matching.tracker import Tracker

__all__ = [
    "Candidate",
    "Losses",
    "Match",
    "Matches",
    "PoseError",
    "ShapeModel",
    "Tracker",
    "detection_rate",
    "find_shapes",
    "line_segments",
    "match_candidates",
    "pose_error",
    "relations",
    "vote_losses",
]
