import json
import shutil

import numpy as np
import pytest
from PIL import Image

from lineament.mesh import Mesh


def test_index_update_and_query(cli, folder, tmp_path):
    index, query = tmp_path / "parts.index", folder / "gear" / "m1.off"
    (folder / "mug" / "<b>.stl").write_text("broken")
    built = cli("mesh", "index", folder / "mug", folder / "chair", "-o", index, "--json")
    assert built.json["meshes"] == 6 and len(built.json["skipped"]) == 1 and "<b>.stl" in built.err
    assert cli("mesh", "index", folder / "gear", "-o", index, "--add", "--json").json["meshes"] == 9
    assert cli("mesh", "index", "-o", index, "--remove", query, "--json").json["meshes"] == 8
    assert sorted(path.name for path in tmp_path.iterdir()) == [folder.name, "parts.index"]

    hits = cli(
        "mesh", "query", index, query, "-k", 2, "--draw", tmp_path / "a.html", "--json"
    ).json["hits"]
    assert {hit["name"] for hit in hits} == {str(folder / "gear" / f"m{n}.off") for n in (11, 21)}
    assert (tmp_path / "a.html").read_text("utf-8").count("<img") == 3
    assert cli("mesh", "eval", index, "--json").json["views"]["queries"] == 8


def test_the_paper_s_experiment_and_figures(cli, folder, tmp_path):
    cla, index = tmp_path / "a.cla", tmp_path / "a.index"
    cla.write_text("PSB 1\n2 4\nchair 0 2\n0\n10\nmug 0 2\n2\n12\n")
    assert (
        cli("mesh", "index", folder, "--cla", cla, "--method", "lle-icp", "-o", index).status == 0
    )
    assert (
        cli("mesh", "query", index, folder / "mug/m2.off", "--draw", tmp_path / "a.png").status == 0
    )
    methods = "--method", "lle-icp", "--method", "views"
    scores = cli("mesh", "eval", index, cla, *methods, "--draw", tmp_path / "b.png", "--json").json
    assert scores["views"]["nearest_neighbour"] == 1 and len(scores["lle-icp"]["precision"]) == 20
    for name in "ab":
        assert np.ptp(Image.open(tmp_path / f"{name}.png")) == 255


def test_duplicates_and_align(cli, folder, tmp_path, chiral, write_off):
    left = write_off(folder / "left.off", chiral)
    right = write_off(folder / "right.off", Mesh(chiral.vertices * -2, chiral.faces))
    (group,) = cli("mesh", "duplicates", folder, "--draw", tmp_path / "a.png", "--json").json[
        "groups"
    ]
    assert [(one["name"], one["mirrored"]) for one in group] == [
        (str(left), False),
        (str(right), True),
    ]

    outputs = "-o", tmp_path / "a.json", "--draw", tmp_path / "b.png"
    assert "mirrored" in cli("mesh", "align", left, right, "--mirror", *outputs).out
    answer = json.loads((tmp_path / "a.json").read_text())
    np.testing.assert_allclose(answer["T_target_source"], np.diag([-2, -2, -2, 1]), atol=1e-9)


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["index", "a.off", "-o", "a.off"], "also an input"),
        (["index", "gear", "-o", "a.off"], "name of a mesh"),
        (["index", "absent", "-o", "x"], "absent does not exist"),
        (["index", "a.off", "-o", "x", "--add"], "x is not a file"),
        (["query", "a.off", "a.off"], "not a Lineament file"),
        (["align", "a.off", "a.off", "-o", "a.off"], "also an input"),
        (["eval", "."], "in no class folder"),
    ],
)
def test_refusals(cli, folder, monkeypatch, arguments, cause):
    monkeypatch.chdir(folder)
    shutil.copy("gear/m1.off", "a.off")
    assert cause in cli("mesh", *arguments).error
