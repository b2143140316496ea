"""Retrieval on the Princeton Shape Benchmark: python benches/score.py psb [PART ...]

Parts: views, posed, copies and paper. Without any, all of them run.
"""

import warnings

import numpy as np
from harness import data

from lineament.datasets.meshes import read_mesh_classes
from lineament.datasets.synthetic_meshes import random_rotation
from lineament.mesh import Mesh, MeshIndex, find_duplicates, read_mesh, retrieval_scores


def report(name: str, distances: np.ndarray, labels: list[str]) -> None:
    scores = retrieval_scores(distances, labels).summary().values()
    print(f"| {name} | {' | '.join(f'{100 * score:.1f}' for score in scores)} |")


def only_queries_of(labels: list[str], classes: list[str]) -> list[str]:
    """A mesh that is alone in its class is no query, but can still be found by mistake."""
    return [label if label in classes else f"alone {row}" for row, label in enumerate(labels)]


def posed(mesh: Mesh, random: np.random.Generator) -> Mesh:
    turned = mesh.vertices @ random_rotation(random) + random.normal(size=3)
    return Mesh(turned * 10 ** random.uniform(-3, 3), mesh.faces)


def subdivided(mesh: Mesh, random: np.random.Generator) -> Mesh:
    """Half of the faces, chosen at random, cut into four; all as loose triangles."""
    corners = mesh.vertices[mesh.faces]
    cut = random.random(len(corners)) < 0.5
    six = np.concatenate([corners[cut], (corners[cut] + np.roll(corners[cut], -1, 1)) / 2], axis=1)
    quarters = six[:, [[0, 3, 5], [1, 4, 3], [2, 5, 4], [3, 4, 5]]].reshape(-1, 3, 3)
    soup = np.concatenate([corners[~cut], quarters]).reshape(-1, 3)
    return Mesh(soup, np.arange(len(soup), dtype=np.uint32).reshape(-1, 3))


def shuffled(mesh: Mesh, random: np.random.Generator) -> Mesh:
    """The faces in any order, each with its corners in any order."""
    return Mesh(mesh.vertices, random.permuted(random.permutation(mesh.faces), axis=1))


def main(arguments: list[str]) -> None:
    parts, random = arguments or ["views", "posed", "copies", "paper"], np.random.default_rng(0)
    warnings.filterwarnings("ignore", ".*have no mesh")
    psb = read_mesh_classes(data("psb") / "meshes", data("psb") / "train.cla")
    index = MeshIndex.build(psb.paths) if {"views", "copies"} & set(parts) else MeshIndex()
    print("| Method and set | NN | FT | ST | E | DCG |\n|---|--:|--:|--:|--:|--:|")
    if "views" in parts:
        distances, classes = index.distances(), sorted(set(psb.labels))
        report("views, 904 meshes", distances, psb.labels)
        report("without re-ranking", index.distances(rerank=False), psb.labels)
        report(
            "queries of the tuning classes", distances, only_queries_of(psb.labels, classes[::2])
        )
        report(
            "queries of the other classes", distances, only_queries_of(psb.labels, classes[1::2])
        )
    if "posed" in parts:
        moved = MeshIndex.build([posed(read_mesh(path), random) for path in psb.paths])
        report("each mesh turned, moved and scaled", moved.distances(), psb.labels)
    if "paper" in parts:
        few = read_mesh_classes(data("psb") / "meshes", data("psb_15.cla"))
        for method in "views", "lle-icp", "lle-fft":
            report(
                f"{method}, 98 meshes", MeshIndex.build(few.paths, method).distances(), few.labels
            )
    if "copies" in parts:
        changes = [[posed], [posed, shuffled], [subdivided, shuffled, posed]]
        groups = [{one.name for one in group} for group in find_duplicates(index)]
        first, twin = 0, 0
        for row, name in enumerate(index.names):
            copy = read_mesh(name)
            for change in changes[row % 3]:
                copy = change(copy, random)
            found = index.query(copy, k=1)[0].name
            first += found == name
            twin += found != name and any({found, name} <= group for group in groups)
        print(f"\nOf {len(psb)} changed copies, {first} find their original first, and {twin} find")
        print(f"a duplicate of it: the set itself holds {len(groups)} groups of equal shapes.")
