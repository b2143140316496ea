"""Detections and labels in COCO's JSON, for pycocotools and other scorers."""

from collections.abc import Iterable, Mapping
from typing import TYPE_CHECKING, Any

from lineament.detect.results import Detections

if TYPE_CHECKING:
    from lineament.datasets.labelled import LabelledImages


def coco_results(
    found: Iterable[Detections],
    image_ids: Iterable[int | str],
    category_ids: Mapping[str, int] | None = None,
) -> list[dict[str, Any]]:
    """COCO's list of results. `category_ids` maps class names; by default `class_id` is used.

    Classes that the mapping lacks are left out.
    """
    return [
        {
            "image_id": image_id,
            "category_id": class_id if category_ids is None else int(category_ids[name]),
            "bbox": _xywh(box),
            "score": score,
        }
        for one, image_id in zip(found, image_ids, strict=True)
        for box, score, class_id, name in zip(
            one.xyxy.tolist(),
            one.confidence.tolist(),
            one.class_id.tolist(),
            one.class_name.tolist(),
            strict=True,
        )
        if category_ids is None or name in category_ids
    ]


def coco_labels(data: "LabelledImages") -> dict[str, Any]:
    """Labels of any format as COCO's ground truth. Ignored regions become crowds."""
    annotations: list[dict[str, Any]] = []
    for index, image_id in enumerate(data.image_ids):
        kinds = (data.boxes, data.labels), (data.ignore, data.ignore_labels)
        for crowd, (boxes, labels) in enumerate(kinds):
            for box, name in zip(boxes[index].tolist(), labels[index], strict=True):
                x, y, width, height = _xywh(box)
                annotations.append(
                    {"id": len(annotations) + 1, "image_id": image_id, "iscrowd": crowd}
                    | {"category_id": data.class_ids[name], "bbox": [x, y, width, height]}
                    | {"area": width * height}
                )
    images = zip(data.image_ids, data.images, strict=True)
    return {
        "info": {},
        "images": [{"id": image_id, "file_name": path.name} for image_id, path in images],
        "categories": [{"id": number, "name": name} for name, number in data.class_ids.items()],
        "annotations": annotations,
    }


def _xywh(box: list[float]) -> list[float]:
    return [box[0], box[1], box[2] - box[0], box[3] - box[1]]
