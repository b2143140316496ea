"""Awkward images and labels, from files to a trained detector, through the command line."""

import numpy as np
from PIL import Image

import lineament as lm
from lineament.detect.geometry import iou


def save_awkwardly(pixels, path, kind):
    """Each kind shows in a viewer as `pixels` does."""
    picture, sideways = Image.fromarray(pixels), Image.Exif()
    sideways[0x0112] = 6
    if kind == "turned.JPG":
        picture.rotate(90, expand=True).save(path, exif=sideways, quality=95)
    elif kind == "deep.tif":
        Image.fromarray(np.asarray(picture.convert("L"), np.uint16) * 257).save(path)
    else:
        picture.convert({"ink.jpeg": "CMYK", "palette.PNG": "P"}[kind]).save(path)


def test_a_windows_export_of_awkward_images_trains_and_runs(cli, training, tmp_path):
    root, kinds = tmp_path / "표지판 2024", ["turned.JPG", "deep.tif", "ink.jpeg", "palette.PNG"]
    for folder in "images", "labels":
        (root / folder / "train").mkdir(parents=True)
    for kind, pixels, boxes in zip(kinds, training.images, training.boxes, strict=False):
        image = root / "images" / "train" / f"é {kind}"
        save_awkwardly(pixels, image, kind)
        rows = np.hstack([boxes[:, :2] + boxes[:, 2:], 2 * (boxes[:, 2:] - boxes[:, :2])])
        lines = [";".join(map(str, [7, *row])).replace(".", ",") for row in rows / ((400, 320) * 2)]
        text = "\r\n".join([*lines, "7;0,5;0,5;0;0", ";;;;"])
        (root / "labels" / "train" / f"{image.stem}.txt").write_bytes(text.encode("utf-8-sig"))
    for litter in "Thumbs.db", "._é deep.tif", "desktop.ini":
        (root / "images" / "train" / litter).write_bytes(b"\0")
    described = tmp_path / "signs.yaml"
    described.write_text(
        f"path: {root.name}\ntrain: images\\train\nnames: {{7: sign}}", "utf-8-sig"
    )

    assert "also an input" in cli("detect", "train", described, "-o", described).error
    model = tmp_path / "model.safetensors"
    trained = cli("detect", "train", described, "-o", model, "--method", "rigid", "--json")
    assert (trained.json["images"], trained.json["classes"]) == (4, ["sign"])
    assert "skipped 4 of the boxes" in trained.err

    answers = cli("detect", "run", model, root, "--threshold=0", "--json").json["images"]
    for answer in answers:
        boxes = training.boxes[kinds.index(answer["image"].rpartition(" ")[2])]
        assert iou(np.array(answer["detections"][0]["xyxy"]), boxes).max() > 0.7
    assert len(answers) == 4
    assert lm.load(model).evaluate(lm.datasets.read_boxes(described)).recall > 0.5
