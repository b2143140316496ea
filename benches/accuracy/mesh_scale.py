"""Queries among many generated meshes: python benches/score.py mesh_scale [COUNT] [FOLDER]

The index is kept in FOLDER (default: the temporary one), since 100,000 meshes take minutes.
"""

import tempfile
import time
from pathlib import Path

import numpy as np

import lineament as lm
from lineament.datasets.synthetic_meshes import make_jointed_meshes, make_meshes

BATCH = 5_000


def batch(count: int, seed: int) -> list:
    """Mostly rigid objects of ten crowded kinds, and a tenth of creatures that all differ."""
    creatures = count // 10
    return (
        make_meshes(count - creatures, seed)[0] + make_jointed_meshes(creatures, creatures, seed)[0]
    )


def main(arguments: list[str]) -> None:
    count = int(arguments[0]) if arguments else 100_000
    path = Path(
        arguments[1] if arguments[1:] else tempfile.gettempdir(), f"generated-{count}.index"
    )
    if not path.exists():
        index = lm.MeshIndex()
        for first in range(0, count, BATCH):
            index.add(batch(min(BATCH, count - first), seed=1 + first))
        index.save(path)
    start = time.perf_counter()
    index = lm.load(path)
    opening = time.perf_counter() - start

    times, recalls = [], []
    for query in batch(50, seed=0):
        start = time.perf_counter()
        hits = index.query(query)
        times.append(time.perf_counter() - start)
        truth = {hit.row for hit in index.query(query, exhaustive=True)}
        recalls.append(np.mean([hit.row in truth for hit in hits]))
    size = path.stat().st_size / len(index)
    print(f"{len(index):,} meshes, {size:,.0f} bytes each, opened in {opening:.2f} s")
    print(f"query on {lm.get_num_threads()} thread(s): median {1e3 * np.median(times):.1f} ms")
    print(f"found of the exhaustive top 10: {np.mean(recalls):.1%}, at worst {min(recalls):.0%}")
