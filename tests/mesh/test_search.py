import numpy as np
import pytest
import trimesh

import lineament as lm
from lineament.datasets.synthetic_meshes import make_jointed_meshes, make_meshes
from lineament.mesh import Mesh, retrieval_scores
from lineament.mesh.methods import views

SYMMETRIC = {
    "cube": trimesh.creation.box(),
    "icosahedron": trimesh.creation.icosahedron(),
    "hexagonal prism": trimesh.creation.cylinder(1, 3, sections=6),
    "pyramid": trimesh.creation.cone(1, 3, sections=5),
    "washer": trimesh.creation.annulus(0.5, 1, 0.1, sections=48),
    "square sheet": trimesh.Trimesh(
        [[0, 0, 0], [1, 0, 0], [1, 1, 0], [0, 1, 0]], [[0, 1, 2], [0, 2, 3]]
    ),
    "long sheet": trimesh.Trimesh(
        [[0, 0, 0], [3, 0, 0], [3, 1, 0], [0, 1, 0]], [[0, 1, 2], [0, 2, 3]]
    ),
}


@pytest.fixture(scope="module")
def index(objects):
    return lm.MeshIndex.build(objects[0])


def test_finds_the_kind_of_meshes_that_it_has_not_seen(index, objects):
    queries, truths = make_meshes(10, seed=9)
    assert [objects[1][index.query(query)[0].row] for query in queries] == truths


def test_finds_bent_creatures():
    meshes, labels = make_jointed_meshes(30, 6, seed=3)
    assert retrieval_scores(lm.MeshIndex.build(meshes).distances(), labels).first_tier > 0.85


@pytest.mark.parametrize("row", range(10))
def test_a_disguised_copy_is_the_same_shape(index, objects, disguise, row):
    hit = index.query(disguise(objects[0][row], mirror=row % 2), rerank=False)[0]
    assert hit.row == row and hit.distance < 0.04


def test_a_mesh_far_from_the_origin_is_the_same_shape(chiral):
    index = lm.MeshIndex.build([chiral])
    assert index.query((chiral.vertices + 1e7, chiral.faces), rerank=False)[0].distance < 0.04


@pytest.mark.parametrize("name", SYMMETRIC)
@pytest.mark.kernel
def test_symmetric_and_flat_shapes_have_stable_axes(name, disguise):
    index = lm.MeshIndex.build({name: SYMMETRIC[name]})
    mesh = Mesh(np.array(SYMMETRIC[name].vertices), np.array(SYMMETRIC[name].faces))
    for unit in 1e-6, 1, 1e6:
        assert index.query(disguise(mesh, unit), rerank=False)[0].distance < 0.04


@pytest.mark.parametrize("rerank", [True, False])
def test_the_table_ranks_as_queries_do(index, objects, rerank):
    table = index.distances(rerank=rerank)
    for row in 0, 7, 29:
        for query in row, objects[0][row]:
            hits = index.query(query, k=99, rerank=rerank)
            assert [hit.distance for hit in hits] == sorted(table[row])
            assert [hit.row for hit in hits] == np.argsort(table[row], kind="stable").tolist()


def test_a_query_is_ranked_alike_in_and_out_of_the_index(index, objects):
    outside = lm.MeshIndex.build(objects[0][:-1]).query(objects[0][-1])
    assert outside == index.query(objects[0][-1], k=11)[1:]


def test_a_shortlist_finds_what_the_full_search_does(index, monkeypatch):
    full = [index.query(row, 1, rerank=False) for row in range(30)]
    monkeypatch.setattr(views, "_SHORTLIST", (8, 2))
    assert [index.query(row, 1, rerank=False) for row in range(30)] == full
    assert len(index.query(0, k=25)) == 25


@pytest.mark.parametrize("method", ["lle-icp", "lle-fft"])
def test_the_paper_s_methods_are_free_of_pose(method, objects, chiral, disguise):
    wire = trimesh.creation.box((1, 1e-4, 1e-4))
    index = lm.MeshIndex.build([chiral, objects[0][0], trimesh.creation.icosphere(1), wire], method)
    first, second = index.query(disguise(chiral), k=2)
    assert first.row == 0 and first.distance < 0.2 * second.distance
    assert [hit.row for hit in index.query(1)] == np.argsort(index.distances()[1]).tolist()


def test_odd_meshes_are_described_or_refused(fuzz_rounds):
    random, index = np.random.default_rng(0), lm.MeshIndex.build([SYMMETRIC["cube"]])
    for _ in range(fuzz_rounds // 3):
        vertices = random.integers(-1, 2, (5, 3)) * 10.0 ** random.integers(-4, 3, 3)
        try:
            (hit,) = index.query(
                (vertices * 10.0 ** random.integers(-90, 90), random.integers(5, size=(3, 3)))
            )
        except ValueError as error:
            assert "no area" in str(error)
        else:
            assert 0 < hit.distance <= 1


def test_the_measures_on_a_ranking_worked_by_hand():
    # On a line: a a b a b. The ranks of each query's class mates are (1, 3), (1, 3), 4, (3, 4), 2.
    places = np.array([0, 1, 2.5, 4.7, 8])
    scores = retrieval_scores(np.abs(places[:, None] - places), list("aabab"))
    third = 1 / np.log2(3)
    gains = [(1 + third) / 2, (1 + third) / 2, 1 / 2, (third + 1 / 2) / 2, 1]
    expected = {
        "NN": 0.4,
        "FT": 0.2,
        "ST": 0.8,
        "E": (3 * 2 / 3 + 2 * 0.4) / 5,
        "DCG": np.mean(gains),
    }
    assert scores.summary() == pytest.approx(expected)
    assert scores.precision[-1] == pytest.approx(np.mean([2 / 3, 2 / 3, 1 / 4, 1 / 2, 1 / 2]))
