"""Retrieve: index generated objects, and search them with fresh ones."""

import numpy as np

from lineament.datasets.synthetic_meshes import make_meshes
from lineament.demo.section import Section
from lineament.mesh import MeshIndex, retrieval_scores
from lineament.mesh.pictures import draw_embedding
from lineament.pictures import BAD, GOOD, montage
from lineament.pictures.meshes import SOURCE, draw_mesh


def run() -> Section:
    """Index 100 meshes and query with 30 that are not among them."""
    meshes, labels = make_meshes(100, seed=0)
    queries, truths = make_meshes(30, seed=1)
    index = MeshIndex.build(meshes)
    found = [[hit.row for hit in index.query(query, k=5)] for query in queries]
    right = np.array(labels)[found] == np.array(truths)[:, None]

    tiles = []
    for query, rows, rights in zip(queries[:4], found, right, strict=False):
        tiles.append(draw_mesh(query, 110, SOURCE))
        tiles += [
            draw_mesh(meshes[i], 110, GOOD if ok else BAD)
            for i, ok in zip(rows, rights, strict=True)
        ]
    return Section(
        f"Indexed {len(meshes)} objects of ten kinds in random poses and units, and searched them "
        f"with {len(queries)} new ones.",
        {
            "first hit right": float(right[:, 0].mean()),
            "first tier": retrieval_scores(index.distances(), labels).first_tier,
        },
        [
            ("Each query (orange) and its five nearest meshes", montage(tiles)),
            ("The paper's descriptor: a chair's 642 views, embedded", draw_embedding(queries[0])),
        ],
    )
