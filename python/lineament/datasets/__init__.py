"""Readers of the field's formats, and generators of synthetic sets."""

from lineament.datasets.boxes import read_boxes, splits
from lineament.datasets.class_folders import read_class_folders
from lineament.datasets.labelled import LabelledImages

__all__ = ["LabelledImages", "read_boxes", "read_class_folders", "splits"]
