"""What a detector finds in one image."""

from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from lineament._images import ImageLike

if TYPE_CHECKING:
    from PIL import Image


@dataclass(frozen=True, repr=False, eq=False)
class Detections:
    """Objects as parallel arrays, most confident first. Index it to select some."""

    xyxy: NDArray[np.float32]
    """(n, 4): x1, y1, x2, y2 along pixel edges, inside the image."""
    confidence: NDArray[np.float32]
    """From 0 to 1: about the share of such detections that are right."""
    class_id: NDArray[np.int64]
    """The label itself if labels were integers, else its index in `Detector.classes`."""
    class_name: NDArray[np.str_]
    parts: NDArray[np.float32] = field(default_factory=lambda: np.zeros((0, 0, 4), np.float32))
    """(n, parts, 4): where `method="parts"` placed each part. Other methods have no parts."""

    def __post_init__(self) -> None:
        if not self.parts.size:
            empty = np.zeros((len(self.xyxy), self.parts.shape[1], 4), np.float32)
            object.__setattr__(self, "parts", empty)

    def __len__(self) -> int:
        return len(self.xyxy)

    def __getitem__(self, which: Any) -> "Detections":
        rows = np.atleast_1d(np.arange(len(self))[which])
        return Detections(*(column[rows] for column in vars(self).values()))

    def __repr__(self) -> str:
        shown = [f"{row['class']} {row['confidence']:.2f}" for row in self[:6].to_records()]
        return f"Detections({len(self)}: {', '.join(shown) or 'none'}{', ...' * (len(self) > 6)})"

    def _repr_html_(self) -> str:
        from html import escape

        rows: list[tuple[str, ...]] = [("class", "confidence", "x1", "y1", "x2", "y2")]
        rows += [
            (escape(row["class"]), f"{row['confidence']:.3f}", *(f"{x:.1f}" for x in row["xyxy"]))
            for row in self[:50].to_records()
        ]
        body = "".join(f"<tr><td>{'</td><td>'.join(row)}</td></tr>" for row in rows)
        return f"<table><caption>{len(self)} detections</caption>{body}</table>"

    def to_records(self) -> list[dict[str, Any]]:
        """A plain dictionary for each object, ready for JSON."""
        columns: dict[str, NDArray[Any]] = {
            "xyxy": self.xyxy.astype(float).round(2),
            "confidence": self.confidence,
            "class_id": self.class_id,
            "class": self.class_name,
        }
        if self.parts.size:
            columns["parts"] = self.parts.astype(float).round(2)
        rows = zip(*(column.tolist() for column in columns.values()), strict=True)
        return [dict(zip(columns, row, strict=True)) for row in rows]

    def to_supervision(self) -> Any:
        """The same objects as a `supervision.Detections`. Needs that package."""
        import supervision

        return supervision.Detections(
            xyxy=self.xyxy,
            confidence=self.confidence,
            class_id=self.class_id,
            data={"class_name": self.class_name},
        )

    def draw(self, image: ImageLike) -> "Image.Image":
        """The image with these boxes, their names and their parts."""
        from lineament.detect.pictures import draw_detections

        return draw_detections(image, self)
