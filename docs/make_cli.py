"""Writes docs/cli.md from the commands' own help: python docs/make_cli.py"""

import inspect
import re
from collections.abc import Iterator
from pathlib import Path

import click

from probvaa.cli import main

PAGE = Path(__file__).with_name("cli.md")


def reference() -> str:
    root = click.Context(main, info_name="probvaa")
    commands = list(_commands(root))
    index = [
        (f"[`{c.command_path}`](#{_anchor(c)})", _text(c.command.get_short_help_str(200)))
        for c in commands
    ]
    opening = [
        "# Commands",
        "`python docs/make_cli.py` writes this page from what `--help` prints. Results go to "
        "standard output, and progress to standard error. `probvaa --version` prints the version.",
        _text(main.epilog or ""),
        _table("command", index),
    ]
    explained: dict[tuple[str, str], click.Context] = {}
    return "\n\n".join([*opening, *(p for c in commands for p in _section(c, explained))]) + "\n"


def _commands(parent: click.Context) -> Iterator[click.Context]:
    for name, command in getattr(parent.command, "commands", {}).items():
        context = click.Context(command, parent, info_name=name)
        yield from _commands(context) if isinstance(command, click.Group) else [context]


def _section(
    context: click.Context, explained: dict[tuple[str, str], click.Context]
) -> Iterator[str]:
    command = context.command
    yield f"## {context.command_path}"
    yield f"`{context.command_path} {' '.join(command.collect_usage_pieces(context))}`"
    yield from map(_text, inspect.cleandoc(command.help or "").split("\n\n"))
    options = (param for param in command.params if isinstance(param, click.Option))
    records = [record for option in options if (record := option.get_help_record(context))]
    for record in records:
        explained.setdefault(record, context)
    # Where many options are an earlier command's, a link to it is easier to read than a copy.
    owners = [explained[record] for record in records]
    lenders = [c for c in dict.fromkeys(owners) if c is not context and owners.count(c) > 4]
    if own := [(f"`{n}`", _text(h)) for n, h in records if explained[n, h] not in lenders]:
        yield _table("option", own)
    for lender in lenders:
        names = (
            f"`{name.split()[0]}`" for name, help_ in records if explained[name, help_] is lender
        )
        yield f"As for [`{lender.command_path}`](#{_anchor(lender)}): {', '.join(names)}."
    if command.epilog:
        yield _text(command.epilog)


def _anchor(context: click.Context) -> str:
    return context.command_path.replace(" ", "-")


def _text(help_: str) -> str:
    """Return help on one line, with nothing outside its backticks that Markdown would act on."""
    parts = " ".join(help_.split()).split("`")
    parts[::2] = (re.sub(r"([*<\\])", r"\\\1", part) for part in parts[::2])
    return "`".join(parts)


def _table(first: str, rows: list[tuple[str, str]]) -> str:
    cells = [(first, "meaning"), ("---", "---"), *rows]
    return "\n".join("| " + " | ".join(c.replace("|", r"\|") for c in row) + " |" for row in cells)


if __name__ == "__main__":
    PAGE.write_text(reference(), "utf-8")
