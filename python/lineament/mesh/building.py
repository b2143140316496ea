"""Describing many meshes: what is known is reused, and what is new is saved on the way."""

import time
import warnings
from collections.abc import Callable, Iterable, Mapping
from functools import partial

from lineament._batch import map_items
from lineament._meshes import MeshLike, opened_mesh
from lineament.mesh.catalogue import Catalogue, Entry
from lineament.mesh.methods import Descriptors, Method

Rows = dict[Entry, Descriptors]

_SECONDS_BETWEEN_SAVES = 2.0
_QUICK_TO_SAVE = 5_000


def describe(method: Method, source: MeshLike) -> Descriptors:
    """The one row of a file or a mesh in memory."""
    with opened_mesh(source) as mesh:
        return method.describe(mesh)


def unchanged_rows(entries: Iterable[Entry], earlier: Catalogue) -> Rows:
    """The rows that `earlier` holds for the same files, of the same sizes and times."""
    known = {entry[1:]: number for number, entry in enumerate(earlier.entries) if entry.file}
    return {entry: earlier.row(known[entry[1:]]) for entry in entries if entry[1:] in known}


def describe_all(
    method: Method, meshes: Mapping[Entry, MeshLike], save: Callable[[Rows], None]
) -> tuple[Rows, dict[str, str]]:
    """The rows of the meshes that can be used, and by name why each other one cannot.

    The rows so far go to `save` now and then, and on Ctrl-C if that is quick.
    """
    rows, skipped, due = {}, {}, time.monotonic() + _SECONDS_BETWEEN_SAVES
    answers = map_items(partial(_describe_or_explain, method), list(meshes.values()), "describing")
    try:
        for entry, answer in zip(meshes, answers, strict=True):
            if isinstance(answer, str):
                skipped[entry.name] = answer
                named = answer if entry.file else f"{entry.name}: {answer}"
                warnings.warn(f"skipped a mesh: {named}", stacklevel=4)
                continue
            rows[entry] = answer
            if (start := time.monotonic()) >= due:
                save(rows)
                # Saving takes at most a twentieth of the time, however large the index grows.
                now = time.monotonic()
                due = now + max(_SECONDS_BETWEEN_SAVES, 20 * (now - start))
    except KeyboardInterrupt:
        if 0 < len(rows) <= _QUICK_TO_SAVE:
            save(rows)
        raise
    return rows, skipped


def _describe_or_explain(method: Method, source: MeshLike) -> Descriptors | str:
    try:
        return describe(method, source)
    except OSError as error:
        return f"cannot read {source}: {error.strerror}"
    except ValueError as error:
        return str(error)
