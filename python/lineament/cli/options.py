"""The options that commands share, and the printing of their answers."""

import functools
import os
import sys
import warnings
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import click

from lineament._checks import as_integer, import_extra
from lineament._core import set_num_threads
from lineament._files import to_json
from lineament._progress import show_progress
from lineament.cli.outputs import FILE, Output

Decorator = Callable[[Callable[..., Any]], Callable[..., Any]]

PATH = click.Path(path_type=Path)
BOX: dict[str, Any] = {"nargs": 4, "metavar": "X1 Y1 X2 Y2"}
TRAINING_SPLITS = ("trainval", "train")
SCORING_SPLITS = ("test", "val")
_CONTROLS = {code: f"\\x{code:02x}" for code in (*range(32), *range(127, 160))}

seed_option = click.option("--seed", default=0, help="The same seed gives the same result.")


@dataclass(frozen=True)
class Report:
    """A command's answer, for people and for `--json`."""

    text: str
    data: dict[str, Any]


def reports(command: Callable[..., Report]) -> Callable[..., None]:
    """Add --json and --threads to a command, show its progress and warnings, print its report."""

    @click.option("--json", "as_json", is_flag=True, help="Print the answer as JSON.")
    @click.option(
        "--threads",
        type=int,
        metavar="N",
        help="Threads to use.  [default: all cores]",
    )
    @functools.wraps(command)
    def run(as_json: bool, threads: int | None, **arguments: Any) -> None:
        if threads is not None:
            set_num_threads(as_integer(threads, "--threads", 1, 1024))
        with show_progress(sys.stderr.isatty()), warnings.catch_warnings():
            warnings.showwarning = lambda text, *_, **__: click.echo(f"warning: {text}", err=True)
            report = command(**arguments)
        click.echo(to_json(report.data) if as_json else report.text + _written(arguments))

    return run


def _written(arguments: dict[str, Any]) -> str:
    options = click.get_current_context().command.params
    outputs = [arguments[str(o.name)] for o in options if isinstance(o.type, Output)]
    names = dict.fromkeys(os.fspath(output) for output in outputs if output is not None)
    return f"\nWrote {', '.join(names)}" if names else ""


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


def together(*options: Decorator) -> Decorator:
    """Several options as one decorator, in this order."""
    return lambda command: functools.reduce(lambda c, add: add(c), reversed(options), command)


def model_option(name: str) -> Decorator:
    """-o, for a command that trains."""
    return click.option(
        "-o", "--output", type=FILE, default=f"{name}.safetensors", help="The model to write."
    )


def split_option(usual: Sequence[str]) -> Decorator:
    """--split, for `choose_split`."""
    default = f"[default: {' or '.join(usual)}, if there is one]"
    return click.option("--split", help=f"The part of the data to use, or 'all'.  {default}")


def choose_split(usual: Sequence[str], present: Collection[str]) -> str:
    """The first of the `usual` splits that the data has, or else "all"."""
    return next((name for name in usual if name in present), "all")


def counted(count: int, noun: str) -> str:
    """1 image, 2 images."""
    return f"{count:,} {noun}" + ("" if count == 1 else "es" if noun.endswith("h") else "s")


def table(header: Sequence[str], rows: Iterable[Sequence[object]]) -> str:
    """Aligned columns, with floats to three decimals."""
    lines = [list(header), *([_cell(value) for value in row] for row in rows)]
    widths = [max(map(len, column)) for column in zip(*lines, strict=True)]
    return "\n".join("  ".join(map(str.ljust, line, widths)).rstrip() for line in lines)


def _cell(value: object) -> str:
    if isinstance(value, float):
        return f"{round(value, 3) + 0.0:.3f}"  # adding zero turns -0.0 into 0.0
    # A label or a file's name must not break the row or steer the terminal.
    return str(value).translate(_CONTROLS)
