"""The `probvaa data` commands, which work on questionnaires."""

import dataclasses
import json

import click

import probvaa
from probvaa.cli.own_questionnaire import check, expand


@click.group(commands=[check, expand])
def data() -> None:
    """List, get, check and expand questionnaires."""


@data.command("list")
@click.option("--json", "as_json", is_flag=True, help="Print JSON.")
def list_(as_json: bool) -> None:
    """List the questionnaires that --dataset knows by name, with their makers and licences."""
    datasets = probvaa.list_datasets()
    if as_json:
        click.echo(json.dumps(list(map(dataclasses.asdict, datasets)), indent=2))
    else:
        click.echo("\n\n".join(map(_described, datasets)))


@data.command()
@click.argument("name")
@click.option(
    "--from", "origin", metavar="DIR", help="Copy the source's files from this folder instead."
)
def fetch(name: str, origin: str | None) -> None:
    """Download a questionnaire, and check its SHA-256. A run does this on first use.

    NAME is one that `probvaa data list` shows.
    """
    click.echo(f"{name} is in {probvaa.fetch_dataset(name, origin)}")


def _described(dataset: "probvaa.Dataset") -> str:
    if dataset.name.startswith("builtin"):
        files = "come with probvaa"
    else:
        files = "cached" if dataset.cached else "not cached"
        files += ", with checksums" if dataset.has_checksums else ", pinned by commit, no checksums"
    facts = {
        "Statements": dataset.statements or "depends on the election",
        "Languages": ", ".join(dataset.languages),
        "Compares with": dataset.compares_with or "nobody",
        "Made by": dataset.maker,
        "Licence": dataset.licence,
        "Files": files,
    }
    return "\n".join([dataset.name, *(f"  {label:<15}{fact}" for label, fact in facts.items())])
