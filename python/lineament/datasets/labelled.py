"""Images with labelled boxes, whatever format they came in."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np
from numpy.typing import NDArray


@dataclass(frozen=True, repr=False, eq=False)
class LabelledImages:
    """Parallel lists with one entry an image, ready for `Detector.fit`."""

    images: list[Path]
    boxes: list[NDArray[np.float64]]
    """(n, 4) each: x1, y1, x2, y2 along pixel edges."""
    labels: list[list[str]]
    """The class name of each box."""
    ignore: list[NDArray[np.float64]]
    """(m, 4) each: regions that are neither objects nor background (difficult, crowd, ignore)."""
    ignore_labels: list[list[str]]
    """The class name of each ignored region."""
    crowd: list[NDArray[np.bool_]]
    """Which ignored regions hold many objects, as COCO's `iscrowd`."""
    classes: list[str]
    """Every class that the files declare or use."""
    format: str
    """One of voc, coco, yolo, imglab and cvat."""
    image_ids: list[int | str]
    """COCO's image ids; for other formats, numbers from 1."""
    class_ids: dict[str, int]
    """COCO's category id or YOLO's class number of each name; for other formats, numbers from 1."""
    label_files: list[Path]
    """The files that the labels were read from."""

    def __len__(self) -> int:
        return len(self.images)

    def __repr__(self) -> str:
        count = sum(map(len, self.boxes))
        return f"LabelledImages({len(self)} images, {count} boxes, {self.classes}, {self.format})"
