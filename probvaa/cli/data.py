"""The `probvaa data` commands, which work on questionnaires."""

import click

import probvaa
from probvaa.cli.own_questionnaire import check, expand


@click.group(commands=[check, expand])
def data() -> None:
    """Get, check and expand questionnaires."""


@data.command()
@click.argument("name", type=click.Choice(["probvaa"]))
@click.option(
    "--from", "origin", metavar="DIR", help="Use a local copy of the authors' repository."
)
def fetch(name: str, origin: str | None) -> None:
    """Download the paper's questionnaire and templates, and check their SHA-256."""
    click.echo(f"{name} is in {probvaa.fetch_probvaa(origin)}")
