"""Time and peak memory as the input grows tenfold: python benches/score.py growth [TEXT]"""

import resource
import sys
import time
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context

from workloads import WORKLOADS

MEGAPIXELS = (1_000_000, 10_000_000, 100_000_000)
SIZES = {
    "Detect people": MEGAPIXELS,
    "Match a shape": MEGAPIXELS,
    "Predict depth": MEGAPIXELS,
    "HOG": MEGAPIXELS,
    "Index one PLY file": (100_000, 1_000_000, 10_000_000),
    "Index many meshes": (100, 1_000),
    "ICP": (100_000, 1_000_000),
    "Modified Hausdorff": (100_000, 1_000_000),
    "LLE, 3 columns": (10_000, 100_000),
    "Match among segments": (2_000, 20_000),
    "NMS": (100_000, 1_000_000),
    "Train a rigid detector": (30, 300),
    "Train a classifier": (1_000, 10_000),
    "Train depth": (40, 400),
}


def measure(name: str, size: int) -> tuple[float, float]:
    """Seconds, and this process's peak megabytes."""
    call = WORKLOADS[name].prepare(size)
    start = time.perf_counter()
    call()
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
    return time.perf_counter() - start, peak / (1e6 if sys.platform == "darwin" else 1e3)


def alone(name: str, size: int) -> tuple[float, float]:
    """In a fresh process, whose peak memory is its own."""
    with ProcessPoolExecutor(1, get_context("spawn")) as pool:
        return pool.submit(measure, name, size).result()


def main(arguments: list[str]) -> None:
    print("| Work | Sizes | Seconds | Peak MB |\n|---|---|--:|--:|")
    for name, sizes in SIZES.items():
        if "".join(arguments) in name:
            seconds, peaks = zip(*(alone(name, size) for size in sizes), strict=True)
            cells = [
                "; ".join(f"{size:,}" for size in sizes) + f" {WORKLOADS[name].unit}",
                "; ".join(f"{value:.2g}" for value in seconds),
                "; ".join(f"{value:,.0f}" for value in peaks),
            ]
            print(f"| {name} | {' | '.join(cells)} |", flush=True)
