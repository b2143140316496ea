"""Labels and drawing beside supervision, scoring beside pycocotools, decoding beside OpenCV."""

import io
import json
import tempfile
from contextlib import redirect_stdout
from pathlib import Path

import cv2
import numpy as np
import supervision as sv
from harness import Race
from PIL import Image
from pycocotools.coco import COCO
from pycocotools.cocoeval import COCOeval

import lineament as lm
from lineament.detect import Detections, coco_results, evaluate

NAMES = np.array(["bus", "car", "cyclist", "person", "traffic light"])


def scattered(count, random, side=400):
    corners, classes = random.integers(1, side, (count, 2)), random.integers(len(NAMES), size=count)
    boxes = np.hstack([corners, corners + random.integers(20, 70, (count, 2))]).astype(np.float32)
    confidence = np.sort(random.random(count, np.float32))[::-1]
    return Detections(boxes, confidence, classes, NAMES[classes])


def as_coco(scenes):
    rows = coco_results(scenes, range(len(scenes)))
    size = {"width": 640, "height": 480}
    return {
        "info": {},
        "images": [{"id": n, "file_name": f"{n:05}.jpg"} | size for n in range(len(scenes))],
        "categories": [{"id": n, "name": name} for n, name in enumerate(NAMES.tolist())],
        "annotations": [row | {"id": n, "iscrowd": 0, "area": 1} for n, row in enumerate(rows, 1)],
    }


def export(root, scenes):
    """The same labels as root/yolo, root/voc and root/coco."""
    Image.new("RGB", (640, 480)).save(root / "blank.jpg")
    for folder in "yolo/images", "yolo/labels", "voc", "coco":
        (root / folder).mkdir(parents=True)
    (root / "yolo/data.yaml").write_text(f"names: {NAMES.tolist()}")
    (root / "coco/labels.json").write_text(json.dumps(as_coco(scenes)))
    for number, scene in enumerate(scenes):
        for folder in "yolo/images", "voc", "coco":
            (root / folder / f"{number:05}.jpg").hardlink_to(root / "blank.jpg")
        lines, objects = "", "<size><width>640</width><height>480</height></size>"
        for (x1, y1, x2, y2), k in zip(scene.xyxy.astype(int), scene.class_id, strict=True):
            fractions = (x1 + x2) / 1280, (y1 + y2) / 960, (x2 - x1) / 640, (y2 - y1) / 480
            lines += f"{k} {' '.join(f'{value:.6f}' for value in fractions)}\n"
            box = f"<xmin>{x1}</xmin><ymin>{y1}</ymin><xmax>{x2}</xmax><ymax>{y2}</ymax>"
            objects += f"<object><name>{NAMES[k]}</name><bndbox>{box}</bndbox></object>"
        (root / f"yolo/labels/{number:05}.txt").write_text(lines)
        (root / f"voc/{number:05}.xml").write_text(f"<annotation>{objects}</annotation>")


def same_labels(ours, theirs):
    pairs = zip(
        ours.boxes, ours.labels, map(theirs.annotations.get, map(str, ours.images)), strict=True
    )
    # supervision takes 1 from VOC's xmin and ymin.
    shift = (1, 1, 0, 0) if ours.format == "voc" else 0
    return len(ours) == len(theirs) and all(
        np.allclose(boxes, other.xyxy + shift, atol=0.01)
        and names == [theirs.classes[k] for k in other.class_id]
        for boxes, names, other in pairs
    )


def reading(root, random):
    export(root, [scattered(8, random) for _ in range(1_000)])
    sets = sv.DetectionDataset
    for name, read, places in (
        ("YOLO", sets.from_yolo, ["yolo/images", "yolo/labels", "yolo/data.yaml"]),
        ("VOC", sets.from_pascal_voc, ["voc", "voc"]),
        ("COCO", sets.from_coco, ["coco", "coco/labels.json"]),
    ):
        folder, paths = root / name.lower(), [str(root / place) for place in places]
        yield Race(
            f"Read {name} labels, 1,000 images",
            lambda folder=folder: lm.datasets.read_boxes(folder),
            {"supervision": lambda read=read, paths=paths: read(*paths)},
            same_labels,
        )


def scoring(images, objects, random):
    truth, found = [scattered(objects, random) for _ in range(images)], []
    for scene in truth:
        copies = scene[np.arange(6 * objects) % objects]
        boxes = (copies.xyxy + random.uniform(-8, 8, copies.xyxy.shape)).astype(np.float32)
        confidence = random.random(len(boxes), np.float32)
        found.append(Detections(boxes, confidence, copies.class_id, copies.class_name))
    labels = COCO()
    labels.dataset = as_coco(truth)
    with redirect_stdout(io.StringIO()):
        labels.createIndex()
        results = labels.loadRes(coco_results(found, range(images)))

    def theirs():
        scorer = COCOeval(labels, results, "bbox")
        # The same work as ours: one overlap, one range of areas and one limit.
        vars(scorer.params).update(iouThrs=np.array([0.5]), areaRng=[[0, 1e10]], maxDets=[100])
        with redirect_stdout(io.StringIO()):
            scorer.evaluate()
            scorer.accumulate()
        return scorer.eval["precision"].mean()

    boxes, names = [one.xyxy for one in truth], [one.class_name.tolist() for one in truth]
    return Race(
        f"Score {images:,} images of {objects} objects",
        lambda: evaluate(found, boxes, names).mean_average_precision,
        {"pycocotools": theirs},
        np.isclose,
    )


def drawing(image, count, random):
    found = scattered(count, random)
    other, outlines, tabs = found.to_supervision(), sv.BoxAnnotator(), sv.LabelAnnotator()

    def theirs():
        pairs = zip(found.class_name, found.confidence, strict=True)
        texts = [f"{name} {confidence:.2f}" for name, confidence in pairs]
        return tabs.annotate(outlines.annotate(image.copy(), other), other, texts)

    def all_outlined(*pictures):
        x, y = found.xyxy[:, 2:].astype(int).T
        return all((np.asarray(one)[y, x] != image[y, x]).any(1).all() for one in pictures)

    name = f"Draw {count} boxes on {image.shape[1]}×{image.shape[0]}"
    return Race(name, lambda: found.draw(image), {"supervision": theirs}, all_outlined)


def decoding(path, image):
    Image.fromarray(image).save(path, compress_level=1)
    return Race(
        f"Decode {path.suffix[1:].upper()}, {image.shape[1]}×{image.shape[0]}",
        lambda: lm.read_image(path),
        {"OpenCV": lambda: cv2.imread(str(path), cv2.IMREAD_COLOR_RGB)},
        lambda ours, theirs: np.allclose(ours.astype(np.int16), theirs, atol=2),
    )


def races(threads):
    random, image = np.random.default_rng(0), lm.datasets.make_signs(1, size=(640, 480)).images[0]
    large = np.tile(image, (4, 4, 1))
    with tempfile.TemporaryDirectory() as folder:
        yield from reading(Path(folder), random)
        for name, pixels in ("usual.jpg", image), ("large.jpg", large), ("usual.png", image):
            yield decoding(Path(folder, name), pixels)
    yield scoring(1_000, 8, random)
    yield scoring(30, 60, random)
    for pixels, count in (image, 10), (image, 300), (large, 50):
        yield drawing(pixels, count, random)
