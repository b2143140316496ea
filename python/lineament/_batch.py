"""One function over many files: on this machine's threads, or on a joblib back end."""

import pickle
import sys
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sized
from concurrent.futures import Future, ThreadPoolExecutor
from functools import partial
from itertools import islice
from typing import Any, TypeVar

from lineament._core import get_num_threads
from lineament._progress import track

Item = TypeVar("Item")
Answer = TypeVar("Answer")

_ITEMS_A_ROUND = 512


def map_items(
    work: Callable[[Item], Answer], items: Iterable[Item], description: str
) -> Iterable[Answer]:
    """`work(item)` for each item, lazily and in order, with few items in flight.

    Inside `joblib.parallel_config(backend=...)` the calls go to that back end, so `work` must
    pickle and paths should be absolute.
    """
    joblib = sys.modules.get("joblib")
    if joblib is not None and _backend_was_chosen(joblib):
        answers = _on_joblib(joblib, work, items)
        return track(answers, description, len(items) if isinstance(items, Sized) else None)
    return map_here(work, items, description)


def map_here(
    work: Callable[[Item], Answer], items: Iterable[Item], description: str
) -> Iterable[Answer]:
    """As `map_items`, but always in this process: for work that shares its memory."""
    threads = get_num_threads()
    total = len(items) if isinstance(items, Sized) else None
    alone = threads == 1 or total == 1
    return track(
        map(work, items) if alone else _on_threads(work, items, threads), description, total
    )


def _backend_was_chosen(joblib: Any) -> bool:
    backend, _ = joblib.parallel.get_active_backend()
    return type(backend).__name__ not in ("LokyBackend", "SequentialBackend", "ThreadingBackend")


def _on_joblib(
    joblib: Any, work: Callable[[Item], Answer], items: Iterable[Item]
) -> Iterator[Answer]:
    # Everything travels as plain bytes inside the task. Dask would otherwise rebuild arrays at odd
    # addresses, and scatter large ones to one worker, to be lost if that worker died.
    packed_work, remaining = pickle.dumps(work), iter(items)
    # Not every back end can stream its answers, so rounds bound the memory.
    while batch := list(islice(remaining, _ITEMS_A_ROUND)):
        tasks = (partial(_call_packed, packed_work, pickle.dumps(item)) for item in batch)
        yield from map(pickle.loads, joblib.Parallel(n_jobs=-1)(joblib.delayed(t)() for t in tasks))


def _call_packed(work: bytes, item: bytes) -> bytes:
    return pickle.dumps(pickle.loads(work)(pickle.loads(item)))


def _on_threads(
    work: Callable[[Item], Answer], items: Iterable[Item], threads: int
) -> Iterator[Answer]:
    pending: deque[Future[Answer]] = deque()
    pool = ThreadPoolExecutor(threads)
    try:
        for item in items:
            pending.append(pool.submit(work, item))
            if len(pending) > 2 * threads:
                yield pending.popleft().result()
        while pending:
            yield pending.popleft().result()
    finally:
        pool.shutdown(wait=False, cancel_futures=True)
