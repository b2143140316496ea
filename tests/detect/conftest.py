import json

import pytest
from PIL import Image

import lineament as lm
from lineament.datasets.synthetic_boxes import SIGNS, make_signs


@pytest.fixture(scope="session")
def training():
    return make_signs(10, seed=0, size=(200, 160))


@pytest.fixture(scope="session")
def fresh():
    return make_signs(10, seed=1, size=(200, 160))


@pytest.fixture(scope="session")
def trained(training):
    """The detector of a method, trained once."""
    detectors = {}

    def get(method):
        if method not in detectors:
            detector = lm.Detector(method, effort=0.4)
            detectors[method] = detector.fit(training.images, training.boxes, training.labels)
        return detectors[method]

    return get


@pytest.fixture(scope="session")
def rigid(trained):
    return trained("rigid")


@pytest.fixture(scope="session")
def coco_folder(tmp_path_factory, training):
    """The training scenes as files, with gapped ids."""
    folder = tmp_path_factory.mktemp("표지판 photos")
    ids = dict(zip(SIGNS, (3, 70, 900), strict=True))
    images, annotations = [], []
    for index, image in enumerate(training.images):
        Image.fromarray(image).save(folder / f"{index}.png")
        images.append({"id": 10 + index, "file_name": f"{index}.png", "width": 200, "height": 160})
        for box, name in zip(training.boxes[index], training.labels[index], strict=True):
            annotations.append(
                {"id": len(annotations) + 1, "image_id": 10 + index, "category_id": ids[name]}
                | {"bbox": [*box[:2], *(box[2:] - box[:2])], "iscrowd": 0, "area": 1}
            )
    categories = [{"id": number, "name": name} for name, number in ids.items()]
    content = {"images": images, "annotations": annotations, "categories": categories}
    (folder / "labels.json").write_text(json.dumps(content))
    return folder
