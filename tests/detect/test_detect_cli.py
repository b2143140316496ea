import json
import shutil

import numpy as np
import pytest
from PIL import Image
from pycocotools.coco import COCO
from pycocotools.cocoeval import COCOeval

import lineament as lm
from lineament.datasets.synthetic_boxes import SIGNS


@pytest.fixture
def model(rigid, tmp_path):
    rigid.save(tmp_path / "signs.safetensors")
    return tmp_path / "signs.safetensors"


def test_train_reports_on_held_out_images(cli, coco_folder, tmp_path):
    model, picture = tmp_path / "m.safetensors", tmp_path / "templates.png"
    answer = cli(
        "detect",
        "train",
        coco_folder,
        "-o",
        model,
        "--method",
        "rigid",
        "--draw",
        picture,
        "--json",
    ).json
    assert answer["classes"] == lm.load(model).classes == sorted(SIGNS)
    assert answer["held_out"]["recall"] > 0.5
    assert np.asarray(Image.open(picture)).std() > 10


def test_eval_writes_results_that_pycocotools_scores_alike(cli, model, coco_folder, tmp_path):
    results, page = tmp_path / "results.json", tmp_path / "report.html"
    answer = cli(
        "detect", "eval", model, coco_folder, "--iou", 0.97, "-o", results, "--draw", page, "--json"
    ).json
    labels = COCO(coco_folder / "labels.json")
    labels.dataset["info"] = {}
    scorer = COCOeval(labels, labels.loadRes(str(results)), "bbox")
    scorer.params.iouThrs = np.array([0.97])
    scorer.evaluate()
    scorer.accumulate()
    assert 0 < answer["mean_average_precision"] < 1
    assert answer["mean_average_precision"] == pytest.approx(
        scorer.eval["precision"][0, :, :, 0, -1].mean()
    )
    assert page.read_text().count("<img") > 2


def test_run_draws_each_image_of_a_folder_and_names_a_broken_one(
    cli, model, rigid, coco_folder, tmp_path
):
    for folder in "ab":
        (tmp_path / "in" / folder).mkdir(parents=True)
        shutil.copy(coco_folder / "0.png", tmp_path / "in" / folder / "x.PNG")
    (tmp_path / "in" / "broken.jpg").write_text("not a picture")
    outcome = cli(
        "detect",
        "run",
        model,
        tmp_path / "in",
        "--draw",
        tmp_path / "out",
        "--draw-scores",
        tmp_path / "out",
        "-o",
        tmp_path / "r.json",
        "--json",
    )
    expected = rigid.detect(coco_folder / "0.png").to_records()
    assert [row["detections"] for row in outcome.json["images"]] == [expected] * 2
    assert "broken.jpg" in outcome.err
    assert len(list((tmp_path / "out").iterdir())) == 4
    assert len(json.loads((tmp_path / "r.json").read_text())) == 2 * len(expected)


def test_run_reads_a_video(cli, model, training, tmp_path):
    import av

    with av.open(tmp_path / "clip.mp4", "w") as video:
        stream = video.add_stream("mpeg4", 5, width=200, height=160, bit_rate=4_000_000)
        for image in training.images[:3]:
            video.mux(stream.encode(av.VideoFrame.from_ndarray(image, "rgb24")))
        video.mux(stream.encode())
    rows = cli(
        "detect", "run", model, tmp_path / "clip.mp4", "--draw", tmp_path / "out", "--json"
    ).json["images"]
    assert [row["frame"] for row in rows] == [0, 1, 2]
    assert sorted(found["class"] for found in rows[1]["detections"]) == sorted(training.labels[1])
    assert len(list((tmp_path / "out" / "clip").iterdir())) == 3


def test_a_picture_serves_as_the_model(cli, coco_folder, training, tmp_path):
    Image.fromarray(training.images[0]).crop(tuple(training.boxes[0][0])).save(
        tmp_path / "sign.png"
    )
    (row,) = cli("detect", "run", tmp_path / "sign.png", coco_folder / "0.png", "--json").json[
        "images"
    ]
    assert row["detections"][0]["class"] == "sign"
    np.testing.assert_allclose(row["detections"][0]["xyxy"], training.boxes[0][0], atol=8)


def test_mistakes_end_in_one_line(cli, model, coco_folder, tmp_path):
    image = coco_folder / "0.png"
    assert "also an input" in cli("detect", "run", model, image, "--draw", image).error
    assert (
        "also an input"
        in cli("detect", "train", coco_folder, "-o", coco_folder / "labels.json").error
    )
    assert (
        "name a folder"
        in cli("detect", "run", model, coco_folder, "--draw", tmp_path / "x.png").error
    )
    assert "threshold" in cli("detect", "run", model, image, "--threshold", 7).error
    assert "does not exist" in cli("detect", "run", model, tmp_path / "absent.jpg").error
