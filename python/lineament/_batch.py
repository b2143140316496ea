"""One function over many files: on this machine's threads, or on a joblib back end."""

import pickle
import sys
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sized
from functools import partial
from itertools import islice
from typing import Any, TypeVar

from lineament._core import get_num_threads, join_batch
from lineament._progress import track

Item = TypeVar("Item")
Answer = TypeVar("Answer")

_ITEMS_A_ROUND = 512
_LOCAL_BACKENDS = ("LokyBackend", "SequentialBackend", "ThreadingBackend")


def map_items(
    work: Callable[[Item], Answer], items: Iterable[Item], description: str
) -> Iterable[Answer]:
    """`work(item)` for each item, lazily and in order, with few items in flight.

    Inside `joblib.parallel_config(backend=...)` with a cluster's back end, such as Dask's or Ray's,
    the calls go there, so `work` must pickle and paths should be absolute.
    """
    joblib = sys.modules.get("joblib")
    backend = None if joblib is None else joblib.parallel.get_active_backend()[0]
    if backend is None or type(backend).__name__ in _LOCAL_BACKENDS:
        return map_here(work, items, description)
    return track(_on_joblib(backend, work, items), description, _count(items))


def map_here(
    work: Callable[[Item], Answer], items: Iterable[Item], description: str
) -> Iterable[Answer]:
    """As `map_items`, but always in this process: for work that shares its memory."""
    threads, total = get_num_threads(), _count(items)
    answers = map(work, items) if 1 in (threads, total) else _on_threads(work, items, threads)
    return track(answers, description, total)


def map_ahead(work: Callable[[Item], Answer], items: Iterable[Item]) -> Iterator[Answer]:
    """`work(item)` for one item after another, on a thread that keeps ahead of the caller."""
    return map(work, items) if get_num_threads() == 1 else _on_threads(work, items, 1)


def _count(items: Iterable[Item]) -> int | None:
    return len(items) if isinstance(items, Sized) else None


def _on_joblib(
    backend: Any, work: Callable[[Item], Answer], items: Iterable[Item]
) -> Iterator[Answer]:
    from joblib import Parallel, delayed

    # Everything travels as plain bytes inside the task. Dask would otherwise scatter large arrays
    # to one worker, to be lost if that worker died.
    packed_work, remaining = pickle.dumps(work), iter(items)
    # Not every back end can stream its answers, so rounds bound the memory.
    while batch := list(islice(remaining, _ITEMS_A_ROUND)):
        tasks = (partial(_call_packed, packed_work, pickle.dumps(item)) for item in batch)
        yield from map(pickle.loads, Parallel(-1, backend)(delayed(task)() for task in tasks))


def _call_packed(work: bytes, item: bytes) -> bytes:
    return pickle.dumps(pickle.loads(work)(pickle.loads(item)))


def _on_threads(
    work: Callable[[Item], Answer], items: Iterable[Item], threads: int
) -> Iterator[Answer]:
    from concurrent.futures import Future, ThreadPoolExecutor

    pending: deque[Future[Answer]] = deque()
    total = _count(items)
    # The caller counts too. Where cores would be left idle, the kernels go to the pool instead.
    fills_the_cores = threads + 1 >= get_num_threads() and (total is None or total >= 2 * threads)
    pool = ThreadPoolExecutor(threads, initializer=join_batch if fills_the_cores else None)
    try:
        for item in items:
            pending.append(pool.submit(work, item))
            if len(pending) > 2 * threads:
                yield pending.popleft().result()
        while pending:
            yield pending.popleft().result()
    finally:
        pool.shutdown(wait=False, cancel_futures=True)
