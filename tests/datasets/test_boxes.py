"""The same labels, in every format and layout that people export them in."""

import json
import unicodedata

import numpy as np
import pytest
from PIL import Image

from lineament.datasets import read_boxes, splits

SIZE = (200, 100)
TRUTH = {
    "train": {"a": [("cat", 10, 20, 60.5, 70), ("no", 100, 0, 200, 100)], "b 고양이": []},
    "val": {"c.rf.1": [("no", 5, 5, 25, 45)]},
}
NAMES = ["cat", "unused", "no"]


def write(path, content=None):
    path.parent.mkdir(parents=True, exist_ok=True)
    if content is None:
        Image.new("RGB", SIZE).save(path)
    else:
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
    return path


def voc(boxes, file_name="wrong.jpg", size=SIZE, extra=""):
    objects = "".join(
        f"<object><name>{name}</name>{extra}<bndbox><xmin>{x1}</xmin><ymin>{y1}</ymin>"
        f"<xmax>{x2}</xmax><ymax>{y2}</ymax></bndbox></object>"
        for name, x1, y1, x2, y2 in boxes
    )
    header = f"<filename>{file_name}</filename>"
    header += f"<size><width>{size[0]}</width><height>{size[1]}</height></size>"
    return f"<annotation>{header}{objects}</annotation>"


def yolo(boxes):
    return "".join(
        f"{NAMES.index(name)} {(x1 + x2) / 400} {(y1 + y2) / 200} "
        f"{(x2 - x1) / 200} {(y2 - y1) / 100}\n"
        for name, x1, y1, x2, y2 in boxes
    )


def coco(images, prefix="", **extra):
    ids = dict(zip(NAMES, (7, 90, 10**12), strict=True))
    return json.dumps(
        {
            "images": [
                {"id": n, "file_name": f"{prefix}{stem}.jpg"} for n, stem in enumerate(images)
            ],
            "categories": [{"id": ids[name], "name": name} for name in NAMES],
            "annotations": [
                {
                    "image_id": n,
                    "category_id": ids[name],
                    "bbox": [x1, y1, x2 - x1, y2 - y1],
                    **extra,
                }
                for n, boxes in enumerate(images.values())
                for name, x1, y1, x2, y2 in boxes
            ],
        }
    )


def imglab(images, extra=""):
    entries = "".join(
        f"<image file='C:\\old\\pictures\\{stem}.jpg'>"
        + "".join(
            f"<box left='{x1}' top='{y1}' width='{x2 - x1}' height='{y2 - y1}' {extra}>"
            f"<label>{name}</label></box>"
            for name, x1, y1, x2, y2 in boxes
        )
        + "</image>"
        for stem, boxes in images.items()
    )
    return f"<dataset><images>{entries}</images></dataset>"


def cvat(images):
    entries = "".join(
        f"<image name='{stem}.jpg' width='200' height='100'>"
        + "".join(
            f"<box label='{n}' xtl='{a}' ytl='{b}' xbr='{c}' ybr='{d}'/>" for n, a, b, c, d in boxes
        )
        + "</image>"
        for stem, boxes in images.items()
    )
    return f"<annotations>{entries}</annotations>"


YAML = "train: ../train/images\nnames: [cat, unused, no]\n"
# Layout: (an image's path, its own label file, files for each split, files for the whole export).
LAYOUTS = {
    "VOC": (
        "JPEGImages/{stem}.JPG",
        ("Annotations/{stem}.xml", voc),
        {"ImageSets/Main/{split}.txt": "\r\n".join},
        {},
    ),
    "Roboflow VOC": (
        "{long}/{stem}.jpg",
        ("{long}/{stem}.xml", voc),
        {},
        {"README.roboflow.txt": "Hello"},
    ),
    "Roboflow COCO": ("{long}/{stem}.jpg", None, {"{long}/_annotations.coco.json": coco}, {}),
    "Roboflow YOLO": (
        "{long}/images/{stem}.jpg",
        ("{long}/labels/{stem}.txt", yolo),
        {},
        {"data.yaml": YAML},
    ),
    "Roboflow Darknet": (
        "{long}/{stem}.jpg",
        ("{long}/{stem}.txt", yolo),
        {"{long}/_darknet.labels": lambda _: "\n".join(NAMES)},
        {},
    ),
    "Ultralytics": (
        "images/{split}/{stem}.png",
        ("labels/{split}/{stem}.txt", yolo),
        {},
        {"pets.yaml": "names:\n  0: cat\n  1: unused\n  2: no\n", "preview.jpg": None},
    ),
    "COCO": (
        "{split}2017/{stem}.jpg",
        None,
        {"annotations/instances_{split}2017.json": coco},
        {
            "annotations/captions_train2017.json": '{"images": [], "annotations": [{}]}',
            "found.json": "[]",
        },
    ),
    "CVAT COCO": (
        "images/{split}/{stem}.jpg",
        None,
        {"annotations/instances_{split}.json": coco},
        {},
    ),
    "CVAT YOLO": (
        "obj_{split}_data/{stem}.jpg",
        ("obj_{split}_data/{stem}.txt", yolo),
        {"{split}.txt": lambda stems: "\n".join(f"data/obj_data/{stem}.jpg" for stem in stems)},
        {"obj.names": "\n".join(NAMES), "obj.data": "classes = 3"},
    ),
    "CVAT XML": ("{split}/images/{stem}.jpg", None, {"{split}/annotations.xml": cvat}, {}),
    "imglab": ("pictures/{stem}.jpg", None, {"{split}.xml": imglab}, {"._train.xml": "\0"}),
}


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("windows", [False, True])
@pytest.mark.parametrize("layout", LAYOUTS)
def test_every_layout_gives_the_same_boxes(tmp_path, layout, windows):
    def saved(text):
        return text and ("\ufeff" + text.replace("\n", "\r\n") if windows else text)

    image_path, label_file, split_files, other_files = LAYOUTS[layout]
    for split, images in TRUTH.items():
        names = {"split": split, "long": split.replace("val", "valid")}
        for stem, boxes in images.items():
            write(tmp_path / image_path.format(stem=unicodedata.normalize("NFD", stem), **names))
            if label_file and label_file[1](boxes):
                write(
                    tmp_path / label_file[0].format(stem=stem, **names), saved(label_file[1](boxes))
                )
        for name, make in split_files.items():
            write(tmp_path / name.format(**names), saved(make(images)))
    for name, text in other_files.items():
        write(tmp_path / name, saved(text))

    assert splits(tmp_path) == ["train", "val"]
    assert len(read_boxes(tmp_path)) == 3
    for split, images in TRUTH.items():
        found = read_boxes(tmp_path, split)
        assert [unicodedata.normalize("NFC", image.stem) for image in found.images] == list(images)
        for boxes, labels, expected in zip(found.boxes, found.labels, images.values(), strict=True):
            assert labels == [box[0] for box in expected]
            np.testing.assert_allclose(
                boxes, np.reshape([box[1:] for box in expected], (-1, 4)), atol=1e-9
            )


def one_image(folder, name, text):
    write(folder / "a.jpg")
    write(folder / name, text)
    return read_boxes(folder)


@pytest.mark.parametrize(
    "line",
    [
        "0\t0.25\t0.5\t0.1\t0.2\t\t",
        "0,0.25,0.5,0.1,0.2",
        "0, 0.25, 0.5, 0.1, 0.2",
        "0;0,25;0,5;0,1;0,2\n;;;;",
        "0 0,25 0,5 0,1 0,2",
        '"0.0","0.25","0.5","1E-1","0.2"',
        "# a comment\n\n0 .25 .5 .1 .2 0.93",
        "0 0.2 0.4 0.3 0.4 0.25 0.6",
    ],
)
def test_yolo_lines_as_spreadsheets_and_other_tools_write_them(tmp_path, line):
    found = one_image(tmp_path, "a.txt", line)
    np.testing.assert_allclose(found.boxes[0], [[40, 40, 60, 60]])
    assert found.labels == [["0"]]


def test_nested_parts_and_ignored_regions(tmp_path):
    box = [("cat", 1, 2, 30, 40)]
    part = (
        voc([("head", 5, 5, 9, 9)])
        .partition("</size>")[2]
        .replace("object", "part")
        .replace("</annotation>", "")
    )
    assert one_image(tmp_path / "nested", "a.xml", voc(box, extra=part)).boxes[0].tolist() == [
        [1, 2, 30, 40]
    ]
    ignored = {
        "voc.xml": voc(box, "a.jpg", extra="<difficult>1</difficult>"),
        "coco.json": coco({"a": box}, iscrowd=1),
        "imglab.xml": imglab({"a": box}, "ignore='1'"),
    }
    for name, text in ignored.items():
        found = one_image(tmp_path / name[:3], name, text)
        assert found.boxes[0].shape == (0, 4)
        assert found.ignore[0].tolist() == [[1, 2, 30, 40]]
        assert found.crowd[0].tolist() == [name == "coco.json"]


def test_gapped_ids_and_empty_classes_keep_their_names(tmp_path):
    found = one_image(tmp_path, "x.json", coco({"a": [("no", 1, 1, 5, 5)]}, prefix="old\\"))
    assert found.class_ids == {"cat": 7, "unused": 90, "no": 10**12}


def test_splits_that_number_their_images_alike_stay_apart(tmp_path):
    for x, split in enumerate(["train", "test"]):
        write(tmp_path / "images" / split / "1.jpg")
        write(tmp_path / "annotations" / f"{split}.json", coco({"1": [("cat", x, 0, 9, 9)]}))
    found = read_boxes(tmp_path / "annotations" / "test.json")
    assert found.images == [tmp_path / "images" / "test" / "1.jpg"]
    assert read_boxes(tmp_path, "training").boxes[0][0, 0] == 0


def test_one_folder_of_an_ultralytics_set_gives_that_split(tmp_path):
    for split in ("train", "val"):
        write(tmp_path / "images" / split / "a.jpg")
        write(tmp_path / "labels" / split / "a.txt", "2 .5 .5 .1 .1")
    write(tmp_path / "data.yaml", YAML)
    found = read_boxes(tmp_path / "images" / "val")
    assert (found.images, found.labels) == ([tmp_path / "images" / "val" / "a.jpg"], [["no"]])


def yolo_set(root, folders=("day", "night", "dusk"), names="[cat, unused, no]"):
    """Folders whose images have the same names. Folder n holds class n, and a background."""
    for number, folder in enumerate(folders):
        write(root / "images" / folder / "1.jpg")
        write(root / "images" / folder / "2.jpg")
        write(root / "labels" / folder / "1.txt", f"{number} .5 .5 .1 .1")
    return f"names: {names}\n"


@pytest.mark.parametrize(
    ("place", "keys"),
    [
        ("config/pets.yaml", "path: ../datasets/pets\ntrain: [{0}/day, {0}/night]\nval: {0}/dusk"),
        ("pets.yaml", "path: pets\ntrain:\n- {0}/day\n- {0}/night\nval: {0}/dusk\ntest:"),
        ("x/y/pets.yml", "path: {root}\ntrain: first.txt\nval: {0}/dusk/\ntest: {0}/absent"),
        ("datasets/pets/data.yaml", "path: D:\\pets\ntrain: first.txt\nval: {0}\\dusk"),
        ("datasets/pets/data.yaml", "train: first.txt\nval: ../{0}/dusk"),
        ("datasets/pets/data.yaml", "path: .\nTrain: cvat.txt\nValidation: /content/{0}/dusk"),
    ],
)
@pytest.mark.filterwarnings("error")
def test_a_data_yaml_says_where_the_splits_are(tmp_path, place, keys):
    root = tmp_path / "datasets" / "pets"
    names = yolo_set(root)
    listed = [f"images/{folder}/{n}.jpg" for folder in ("day", "night") for n in (1, 2)]
    write(root / "first.txt", "".join(f"./{name}\r\n" for name in listed))
    write(root / "cvat.txt", "".join(f"data/{name}\n" for name in listed))
    described = write(tmp_path / place, names + keys.format("images", root=root))
    for path in [described, root] if described.parent == root else [described]:
        assert splits(path) == ["train", "val"]
        train = read_boxes(path, "train")
        assert train.images == [root / name for name in listed]
        assert train.labels == [["cat"], [], ["unused"], []]
        assert read_boxes(path, "val").labels == [["no"], []]
        assert described in train.label_files


def test_a_copied_folder_is_read_and_not_the_one_that_its_yaml_names(tmp_path):
    for copy in ("old", "new"):
        text = yolo_set(tmp_path / copy) + f"path: {tmp_path / 'old'}\nval: images/dusk"
        write(tmp_path / copy / "first.txt", str(tmp_path / "old" / "images" / "day" / "1.jpg"))
        text += "\ntrain: first.txt"
        write(tmp_path / copy / "data.yaml", text)
    for split in "train", "val":
        assert read_boxes(tmp_path / "new", split).images[0].is_relative_to(tmp_path / "new")


def test_a_data_yaml_whose_images_are_gone_names_them(tmp_path):
    with pytest.raises(ValueError, match=r"data.yaml lists ../train/images, which does not exist"):
        read_boxes(write(tmp_path / "data.yaml", YAML))


def test_merged_exports_keep_their_own_names(tmp_path):
    for name in ("cat", "dog"):
        write(tmp_path / name / "data.yaml", yolo_set(tmp_path / name, ["day"], [name]))
    found = read_boxes(tmp_path)
    assert found.labels == [["cat"], [], ["dog"], []]
    assert len(set(found.class_ids.values())) == 2
    write(tmp_path / "dog" / "data.yml", "names: [wolf]")
    with pytest.raises(ValueError, match=r"name the classes of .* differently"):
        read_boxes(tmp_path)


def test_a_label_whose_image_is_gone_takes_no_other_folders(tmp_path):
    yolo_set(tmp_path, ["day", "night"])
    write(tmp_path / "labels" / "day" / "2.txt", "0 .5 .5 .1 .1")
    (tmp_path / "images" / "day" / "2.jpg").unlink()
    with pytest.warns(UserWarning, match="2.txt labels 2, which is missing"):
        assert read_boxes(tmp_path).labels == [["0"], ["1"], []]
    moved = write(tmp_path / "all.json", coco({"1": [], "2": []}, prefix="C:/old/day/"))
    with pytest.warns(UserWarning, match=r"day/2.jpg, which is missing"):
        assert read_boxes(moved).images == [tmp_path / "images" / "day" / "1.jpg"]


def test_one_file_is_read_alone_and_no_folder_is_walked(tmp_path, monkeypatch):
    write(tmp_path / "data.yaml", yolo_set(tmp_path))
    box, day = [("no", 1, 1, 5, 5)], tmp_path / "images" / "day"
    files = [
        tmp_path / "labels" / "dusk" / "1.txt",
        write(tmp_path / "list.txt", "./images/dusk/1.jpg"),
        write(day / "1.xml", voc(box)),
        write(day / "labels.json", coco({"1": box})),
        write(tmp_path / "annotations" / "instances_day.json", coco({"1": box})),
    ]
    monkeypatch.delattr("lineament.datasets.pairing.find_files")
    assert [read_boxes(file).labels for file in files] == [[["no"]]] * 5


def test_a_folder_called_labels_that_holds_its_images_is_read_alone(tmp_path):
    one_image(tmp_path / "other", "a.xml", voc([]))
    assert len(one_image(tmp_path / "labels", "a.xml", voc([]))) == 1


def test_a_cvat_project_gives_the_box_around_each_shape(tmp_path):
    shapes = (
        "<box label='a' xtl='40' ytl='45' xbr='60' ybr='55' rotation='90'/><tag label='b'/>"
        "<ellipse label='a' cx='50' cy='50' rx='10' ry='5' rotation='270'/>"
        "<mask label='a' rle='0, 200' left='45' top='40' width='10' height='20'/>"
        "<polygon label='a' points='45,50;50,40;55,60'/>"
    )
    images = f"<image name='1.jpg' subset='Train'>{shapes}</image>"
    images += "<image name='1.jpg' subset='Validation'/>"
    write(tmp_path / "annotations.xml", f"<annotations>{images}</annotations>")
    with pytest.raises(ValueError, match=r"1.jpg, which is missing"):
        read_boxes(tmp_path)
    paths = [write(tmp_path / "images" / name / "1.jpg") for name in ("Train", "Validation")]
    np.testing.assert_allclose(read_boxes(tmp_path, "train").boxes[0], [[45, 40, 55, 60]] * 4)
    assert read_boxes(tmp_path, "val").images == paths[1:]


def test_a_list_of_names_from_a_spreadsheet(tmp_path):
    write(tmp_path / "classes.txt", '\ufeffcat;;\r\n"dog, wild";;\r\n;;\r\n')
    assert one_image(tmp_path, "a.txt", "1 .5 .5 .1 .1").classes == ["cat", "dog, wild"]


def test_names_that_look_alike_are_one_class(tmp_path):
    boxes = [(name, 1, 2, 3, 4) for name in ("café sign", "cafe\u0301\u00a0sign\n")]
    assert one_image(tmp_path, "a.xml", voc(boxes)).classes == ["café sign"]


def test_an_unlabelled_split_is_not_taken_for_background(tmp_path):
    write(tmp_path / "images" / "train" / "a.jpg")
    write(tmp_path / "labels" / "train" / "a.txt", "0 .5 .5 .1 .1")
    write(tmp_path / "images" / "test" / "b.jpg")
    assert len(read_boxes(tmp_path)) == 1


def test_unusable_images_are_skipped_and_named(tmp_path):
    turned = Image.Exif()
    turned[0x0112] = 6
    Image.new("RGB", SIZE).save(tmp_path / "turned.jpg", exif=turned)
    write(tmp_path / "broken.jpg", "no picture")
    for stem in ("turned", "broken", "gone"):
        write(tmp_path / f"{stem}.xml", voc([]))
    with pytest.warns(UserWarning, match=r"skipped 3.*gone.*broken.*turned.jpg shows as 100×200"):
        assert len(one_image(tmp_path, "a.xml", voc([]))) == 1


@pytest.mark.parametrize(
    ("name", "text", "cause"),
    [
        ("a.txt", "0 40 40 20 20", "line 1 seems to be in pixels"),
        ("a.txt", "class x y w h", "line 1 has .class., not a usable number"),
        ("a.txt", "0 0.5 0.5", "has 3 values"),
        ("a.txt", "0 .5 .5 .1 .1 .5 .5 2 .4 .4 2", "key points"),
        ("a.xml", "<annotations><track/></annotations>", "CVAT for images"),
        ("a.txt", "0 .5 .5 .1 .1".encode("utf-16"), "not UTF-8"),
        ("a.xml", voc([("cat", 1, 2, "nan", 4)]), "object 1 has .nan"),
        ("a.xml", voc([])[:-5], "not valid XML"),
        ("a.xml", voc([], size=(400, 200)), "400×200"),
        ("a.json", coco({"a": []})[:-5], "not valid JSON"),
        ("a.json", coco({"a": [("cat", 0, 0, 1, 1)]}, category_id=3), "unlisted category 3"),
        ("a.json", coco({"a": [("cat", 0, 0, 1, 1)]}, bbox=[1]), "bbox"),
    ],
)
def test_bad_labels_name_the_file_and_the_cause(tmp_path, name, text, cause):
    with pytest.raises(ValueError, match=f"{name}.*{cause}"):
        one_image(tmp_path, name, text)


@pytest.mark.filterwarnings("ignore:skipped")
@pytest.mark.parametrize(
    "name", ["a.txt", "a.xml", "b.xml", "c.xml", "a.json", "data.yaml", "train.txt", "classes.txt"]
)
def test_mangled_labels_load_or_are_refused_cleanly(tmp_path, name, fuzz_rounds):
    images = {"a": TRUTH["train"]["a"]}
    clean = {
        "a.txt": yolo(images["a"]),
        "a.xml": voc(images["a"]),
        "b.xml": imglab(images),
        "c.xml": cvat(images),
        "a.json": coco(images),
        "data.yaml": YAML.replace("../", ""),
    }
    write(tmp_path / "a.jpg")
    clean["train.txt"] = "./train/images/a.jpg\n" * 2
    clean["classes.txt"] = "\n".join(NAMES)
    if name in ("data.yaml", "train.txt", "classes.txt"):
        write(tmp_path / "train" / "images" / "a.jpg")
        write(tmp_path / "train" / "labels" / "a.txt", clean["a.txt"])
    random, alphabet = np.random.default_rng(0), list(b"0123456789 .,-e\"'[]{}<>/:\n\\\0\xff")
    for _ in range(fuzz_rounds):
        text = bytearray(clean[name].encode())
        for place in random.integers(len(text) - 8, size=random.integers(1, 3)):
            text[place : place + random.integers(4)] = random.choice(
                alphabet, random.integers(3)
            ).tolist()
        write(tmp_path / name, bytes(text))
        try:
            splits(tmp_path)
            assert all(np.isfinite(boxes).all() for boxes in read_boxes(tmp_path).boxes)
        except ValueError as error:
            assert str(tmp_path) in str(error)
