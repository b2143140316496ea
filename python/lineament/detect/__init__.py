"""Object detection, trained from labelled boxes."""

from lineament.detect.coco import coco_labels, coco_results
from lineament.detect.detector import METHODS, Detector
from lineament.detect.evaluation import Curve, Evaluation, Mistake
from lineament.detect.metrics import evaluate
from lineament.detect.results import Detections

__all__ = [
    "METHODS",
    "Curve",
    "Detections",
    "Detector",
    "Evaluation",
    "Mistake",
    "coco_labels",
    "coco_results",
    "evaluate",
]
