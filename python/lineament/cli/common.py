"""What every command shares: its options, its output, and guards on where it writes."""

import functools
import sys
import warnings
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import click

from lineament._checks import import_extra
from lineament._core import set_num_threads
from lineament._files import to_json
from lineament._progress import show_progress

PATH = click.Path(path_type=Path)


@dataclass(frozen=True)
class Report:
    """A command's answer, for people and for `--json`."""

    text: str
    data: object


def reports(command: Callable[..., Report]) -> Callable[..., None]:
    """Add --json and --threads to a command, show its progress and warnings, print its report."""

    @click.option("--json", "as_json", is_flag=True, help="Print the answer as JSON.")
    @click.option("--threads", type=int, help="Threads to use.  [default: all cores]")
    @functools.wraps(command)
    def run(as_json: bool, threads: int | None, **arguments: Any) -> None:
        if threads is not None:
            set_num_threads(threads)
        with show_progress(sys.stderr.isatty()), warnings.catch_warnings():
            warnings.showwarning = lambda text, *_, **__: click.echo(f"warning: {text}", err=True)
            report = command(**arguments)
        click.echo(to_json(report.data) if as_json else report.text)

    return run


def clustered(command: Callable[..., Report]) -> Callable[..., Report]:
    """Add --cluster, which sends the command's work on many files to a Dask scheduler."""

    @click.option(
        "--cluster",
        metavar="ADDRESS",
        help="Share the files among this Dask scheduler's workers, which must see the same paths.",
    )
    @functools.wraps(command)
    def run(cluster: str | None, **arguments: Any) -> Report:
        if cluster is None:
            return command(**arguments)
        with _dask_backend(cluster):
            return command(**arguments)

    return run


@contextmanager
def _dask_backend(address: str) -> Iterator[None]:
    distributed, joblib = import_extra("distributed", "cluster"), import_extra("joblib", "cluster")
    try:
        client = distributed.Client(address, timeout=10)
    except OSError as error:
        raise OSError(f"no Dask scheduler answers at {address}: start it, or check it") from error
    with client, joblib.parallel_config(backend="dask"):
        yield


def protect_inputs(outputs: Iterable[Path | None], inputs: Iterable[Path | str | None]) -> None:
    """Refuse, before any work, to write over an input or to write two results to one file."""

    def identity(path: Path) -> object:
        return (path.stat().st_dev, path.stat().st_ino) if path.exists() else path.resolve()

    read = {identity(Path(path)) for path in inputs if path is not None}
    written = set()
    for output in filter(None, outputs):
        if identity(output) in read:
            raise ValueError(f"{output} is also an input: write the result somewhere else")
        if identity(output) in written:
            raise ValueError(f"{output} is named for two results: give each its own name")
        written.add(identity(output))


def output_paths(inputs: Sequence[Path], folder: Path, suffix: str) -> list[Path]:
    """A distinct file in `folder` for each input: a/x.jpg and b/x.jpg give x.png and x-2.png."""
    stems = {path.stem.casefold() for path in inputs}
    last_count: dict[str, int] = {}
    outputs = []
    for path in inputs:
        key = path.stem.casefold()
        count = last_count.get(key, 0) + 1
        while count > 1 and f"{key}-{count}" in stems:
            count += 1
        last_count[key] = count
        outputs.append(folder / f"{path.stem}{f'-{count}' if count > 1 else ''}{suffix}")
    protect_inputs(outputs, inputs)
    return outputs


def table(header: Sequence[str], rows: Iterable[Sequence[object]]) -> str:
    """Aligned columns, with floats to three decimals."""
    lines = [list(header)]
    lines += [[f"{cell:.3f}" if isinstance(cell, float) else str(cell) for cell in r] for r in rows]
    widths = [max(map(len, column)) for column in zip(*lines, strict=True)]
    return "\n".join("  ".join(map(str.ljust, line, widths)).rstrip() for line in lines)
