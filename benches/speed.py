"""Race each kernel beside its peers, on one thread and on all, and check that they agree.

python benches/speed.py [GROUP ...] [--only TEXT] [--threads N]

A group is a file in races/ whose `races(threads)` yields `harness.Race`s.
"""

import argparse
import os
import subprocess
import sys
import time
from collections.abc import Callable
from importlib import import_module
from pathlib import Path
from typing import Any

from harness import Race, least_time

GROUPS = sorted(path.stem for path in Path(__file__).with_name("races").glob("*.py"))
THREAD_VARIABLES = ("OMP", "OPENBLAS", "MKL", "NUMBA", "RAYON")


def time_at_rest(call: Callable[[], Any]) -> tuple[float, Any]:
    time.sleep(0.1)  # the last library's threads spin for a while before they sleep
    return least_time(call, 0.4)


def run_race(race: Race, threads: int) -> bool:
    """Print the race's row, and return whether every peer agreed."""
    ours, answer = time_at_rest(race.ours)
    peers = {name: time_at_rest(call) for name, call in race.peers.items()}
    differing = [name for name, (_, theirs) in peers.items() if not race.agree(answer, theirs)]
    fastest = min(peers, key=lambda name: peers[name][0])
    if peers[fastest][0] < 0.5:
        # A second turn for both, so that a busy moment on a shared machine spoils neither.
        ours = min(ours, time_at_rest(race.ours)[0])
        peers[fastest] = min(peers[fastest][0], time_at_rest(race.peers[fastest])[0]), None
    ratio = peers[fastest][0] / ours
    verdict = "met" if ratio >= race.target else "missed"
    if differing:
        verdict += f", DIFFERS from {', '.join(differing)}"
    times = f"{ours * 1e3:.4g} | {fastest} | {peers[fastest][0] * 1e3:.4g}"
    print(f"| {race.name} | {threads} | {times} | {ratio:.1f}× | {race.target:g}× {verdict} |")
    return not differing


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("groups", nargs="*", help=f"any of {', '.join(GROUPS)}; default: all")
    parser.add_argument("--only", default="", help="only races with this text in their name")
    parser.add_argument("--threads", type=int, help="default: one, then all")
    parser.add_argument("--child", action="store_true", help=argparse.SUPPRESS)
    options = parser.parse_args()
    if options.child:
        races = import_module(f"races.{options.groups[0]}").races(options.threads)
        agreed = [run_race(race, options.threads) for race in races if options.only in race.name]
        return not all(agreed)

    print("| Work | Threads | Ours, ms | Fastest peer | ms | Ratio | Target |", flush=True)
    print("|---|--:|--:|---|--:|--:|---|", flush=True)
    failed = False
    for group in options.groups or GROUPS:
        for threads in [options.threads] if options.threads else sorted({1, os.cpu_count() or 1}):
            # Libraries size their pools on import, so each thread count gets a process.
            environment = {k: v for k, v in os.environ.items() if not k.startswith("OPENBLAS_")}
            environment |= {f"{name}_NUM_THREADS": str(threads) for name in THREAD_VARIABLES}
            environment["OPENCV_FOR_THREADS_NUM"] = str(threads)
            command = [sys.executable, "-u", __file__, group, "--child", f"--threads={threads}"]
            child = subprocess.run([*command, f"--only={options.only}"], env=environment)
            failed |= child.returncode != 0
    return failed


if __name__ == "__main__":
    sys.exit(main())
