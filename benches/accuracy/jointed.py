"""Retrieval of generated creatures that bend their limbs: python benches/score.py jointed"""

import lineament as lm
from lineament.datasets.synthetic_meshes import make_jointed_meshes
from lineament.mesh import retrieval_scores


def main(arguments: list[str]) -> None:
    print("| 200 creatures of 20 kinds | NN | FT | ST | E | DCG |\n|---|--:|--:|--:|--:|--:|")
    for seed, name in (0, "the kinds used in tuning"), (1, "other kinds"):
        meshes, labels = make_jointed_meshes(200, 20, seed)
        scores = retrieval_scores(lm.MeshIndex.build(meshes).distances(), labels).summary()
        print(f"| {name} | {' | '.join(f'{100 * score:.1f}' for score in scores.values())} |")
