"""Progress bars for long calls: silent until asked for."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from typing import TypeVar

Item = TypeVar("Item")

_shown = ContextVar("lineament_progress", default=False)


@contextmanager
def show_progress(enabled: bool = True) -> Iterator[None]:
    """Within this block, long calls draw progress bars on standard error or in the notebook."""
    token = _shown.set(enabled)
    try:
        yield
    finally:
        _shown.reset(token)


def track(items: Iterable[Item], description: str, total: int | None = None) -> Iterable[Item]:
    """`items`, counted off on a bar when progress is shown."""
    if not _shown.get():
        return items
    from tqdm.auto import tqdm

    return tqdm(items, desc=description, total=total, leave=False)
