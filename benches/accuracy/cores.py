"""What a second thread gives on small and large input: python benches/score.py cores [TEXT ...]"""

import math

from harness import least_time
from workloads import WORKLOADS, Call

import lineament as lm


def on_one_and_two(call: Call, seconds: float) -> str:
    times = [math.inf, math.inf]
    # In turns, so that a busy moment on a shared machine spoils neither.
    for turn in range(8):
        lm.set_num_threads(1 + turn % 2)
        times[turn % 2] = min(times[turn % 2], least_time(call, seconds)[0])
        if turn % 2 and times[0] > 2:
            break
    return f"{times[0] * 1e3:.4g} | {times[0] / times[1]:.2f}"


def main(arguments: list[str]) -> None:
    print("| Work | Sizes | Small: ms on one thread | Gain | Large: ms on one thread | Gain |")
    print("|---|---|--:|--:|--:|--:|")
    for name, work in WORKLOADS.items():
        if not arguments or any(text in name for text in arguments):
            small = on_one_and_two(work.prepare(work.small), 0.02)
            large = on_one_and_two(work.prepare(work.large), 0.2)
            sizes = f"{work.small:,}; {work.large:,} {work.unit}"
            print(f"| {name} | {sizes} | {small} | {large} |", flush=True)
