"""Print docs/reference.md from the package's signatures, docstrings and commands."""

import dataclasses
import inspect
from collections.abc import Iterator
from importlib import import_module
from typing import Any

import click

import lineament as lm
from lineament.cli import lineament as command_line

MODULES = ("detect", "matching", "mesh", "depth", "features", "learn", "datasets")
PLUMBING = ("get_params", "set_params")
INTRODUCTION = """# Reference

`help(name)` and `--help` give the full text, and the guides give examples. A name that is listed
under `lm` is not repeated under its job. `python scripts/reference.py` prints this page.
"""


def call(name: str, function: Any) -> str:
    signature = inspect.signature(function)
    bare = [
        p.replace(annotation=p.empty) for p in signature.parameters.values() if p.name != "self"
    ]
    return f"`{name}{signature.replace(parameters=bare, return_annotation=signature.empty)}`"


def row(left: str, text: str | None) -> str:
    summary = " ".join((text or "").split("\n\n")[0].split()).replace("|", r"\|")
    return f"| {left} | {summary} |"


def rows(name: str, thing: Any) -> Iterator[str]:
    if dataclasses.is_dataclass(thing):
        fields = [field.name for field in dataclasses.fields(thing) if field.name[0] != "_"]
        yield row(f"`{name}`: " + ", ".join(f"`.{field}`" for field in fields), thing.__doc__)
    else:
        yield row(call(name, thing), inspect.getdoc(thing))
    if not inspect.isclass(thing):
        return
    for key, member in inspect.getmembers(thing):
        function = member.fget if isinstance(member, property) else member
        ours = str(getattr(function, "__module__", "")).startswith("lineament")
        if ours and inspect.isroutine(function) and key[0] != "_" and key not in PLUMBING:
            left = call(f".{key}", member) if function is member else f"`.{key}`"
            yield row(f"&emsp;{left}", inspect.getdoc(function))


def commands(path: str, command: click.Command) -> Iterator[str]:
    context = click.Context(command)
    if isinstance(command, click.Group):
        for name in command.list_commands(context):
            yield from commands(f"{path} {name}", command.get_command(context, name))
        return
    arguments = [p.human_readable_name for p in command.params if isinstance(p, click.Argument)]
    options = [max(p.opts, key=len) for p in command.params if isinstance(p, click.Option)]
    own = " ".join(option for option in options if option not in ("--json", "--threads"))
    yield row(f"`{path} {' '.join(arguments)}` | {f'`{own}`' if own else ''}", command.help)


def page() -> str:
    lines, listed = [INTRODUCTION], set()
    modules = {"lm": lm} | {f"lm.{name}": import_module(f"lineament.{name}") for name in MODULES}
    for title, module in modules.items():
        lines += [f"## `{title}`\n", "| Name | |", "|---|---|"]
        for name in sorted(module.__all__):
            thing = getattr(module, name)
            if callable(thing) and thing not in listed:
                listed.add(thing)
                lines += rows(name, thing)
        lines.append("")
    lines += [
        "## Commands\n",
        "Each also takes the [shared options](commands.md).\n",
    ]
    lines += ["| Command | Options | |", "|---|---|---|", *commands("lineament", command_line)]
    return "\n".join(lines)


if __name__ == "__main__":
    print(page())
