"""Indexing meshes, reading included, beside a trimesh loop that only reads them."""

import os
from collections.abc import Iterator

import trimesh
from harness import Race, data

import lineament as lm
from lineament.mesh import read_mesh


def races(threads: int) -> Iterator[Race]:
    if "LINEAMENT_DATA" not in os.environ:
        return
    # Every fourth file, since trimesh takes half a minute for them all.
    paths = sorted((data("psb") / "meshes").glob("*.off"))[::4]

    def agree(index: lm.MeshIndex, counts: list[int]) -> bool:
        return [len(read_mesh(path).faces) for path in index.paths] == counts

    yield Race(
        f"Index {len(paths)} meshes of the Princeton set, reading included",
        lambda: lm.MeshIndex.build(paths),
        {
            "trimesh, reading only": lambda: [
                len(trimesh.load(p, process=False).faces) for p in paths
            ]
        },
        agree,
        2,
    )
