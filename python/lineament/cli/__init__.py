"""The `lineament` command: parsing and printing only."""

import atexit
import gc
import io
import sys
from collections.abc import Sequence
from importlib import import_module

import click

# Command: (module, summary). A module is imported only when its command runs.
_COMMANDS = {
    "demo": ("demo", "Train and run all four jobs on generated data."),
    "detect": ("detect", "Train a detector from labelled boxes, run it and score it."),
    "classify": ("classify", "Name whole images."),
    "match": ("matching", "Find a shape at any angle and scale."),
    "mesh": ("mesh", "Index, search and align 3-D meshes."),
    "depth": ("depth", "Estimate depth from one image."),
}


class _Jobs(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(_COMMANDS)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name not in _COMMANDS:
            return None
        return getattr(import_module(f"lineament.cli.{_COMMANDS[cmd_name][0]}"), cmd_name)

    def format_commands(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        with formatter.section("Commands"):
            formatter.write_dl([(name, summary) for name, (_, summary) in _COMMANDS.items()])


@click.group(
    cls=_Jobs, context_settings={"help_option_names": ["-h", "--help"], "show_default": True}
)
@click.version_option(package_name="lineament")
def lineament() -> None:
    """Computer vision that trains in seconds and shows why it answered as it did."""


def main(arguments: Sequence[str] | None = None) -> int:
    """Run one command and return its exit status. Bad input ends in one line, not a traceback."""
    if arguments is None:
        # The process ends with the command, so Python need not collect its garbage at exit.
        atexit.register(gc.freeze)
    if isinstance(sys.stdout, io.TextIOWrapper):
        # A name that the terminal cannot spell must not cost the answer.
        sys.stdout.reconfigure(errors="backslashreplace")
    try:
        return lineament.main(arguments, "lineament", standalone_mode=False) or 0
    except click.exceptions.NoArgsIsHelpError as error:
        error.show()
        return error.exit_code
    except click.ClickException as error:
        return _fail(f"{error.format_message()} See --help.", error.exit_code)
    except click.Abort:
        return _fail("interrupted", 130)
    except OSError as error:
        return _fail(f"{error.filename}: {error.strerror}" if error.filename else str(error), 1)
    except MemoryError:
        return _fail("out of memory: give fewer or smaller inputs", 1)
    except (ImportError, ValueError) as error:
        return _fail(str(error), 1)


def _fail(message: str, status: int) -> int:
    print("error:", " ".join(message.splitlines()), file=sys.stderr)
    return status
