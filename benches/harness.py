"""What the benches share: where the data is, and how a race is run."""

import math
import os
import tarfile
import tempfile
import time
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any


def data(name: str) -> Path:
    """A public set in the folder that LINEAMENT_DATA names, unpacked first if it is an archive."""
    if "LINEAMENT_DATA" not in os.environ:
        raise SystemExit("set LINEAMENT_DATA to the folder of public data: see docs/benchmarks.md")
    folder = Path(os.environ["LINEAMENT_DATA"])
    if (folder / name).exists():
        return folder / name
    unpacked = Path(tempfile.gettempdir(), "lineament-data", name)
    if not unpacked.exists():
        with tarfile.open(folder / f"{name}.tar.xz") as archive:
            archive.extractall(unpacked.parent, filter="data")
    return unpacked


@dataclass(frozen=True)
class Race:
    """Our call beside each peer's, on the same input."""

    name: str
    ours: Callable[[], Any]
    peers: dict[str, Callable[[], Any]]
    agree: Callable[[Any, Any], bool]
    """Given our answer and one peer's, whether they agree."""
    target: float = 1.0
    """How many times faster than the fastest peer we mean to be."""


def least_time(call: Callable[[], Any], seconds: float = 0.6) -> tuple[float, Any]:
    """The least time of as many calls as fit in `seconds`, and the answer.

    Calls under two seconds are made at least twice, since the first pays for caches and compilers.
    """
    least, spent, calls = math.inf, 0.0, 0
    while spent < seconds or (calls < 3 and spent < 2):
        start = time.perf_counter()
        answer = call()
        elapsed = time.perf_counter() - start
        least, spent, calls = min(least, elapsed), spent + elapsed, calls + 1
    return least, answer
