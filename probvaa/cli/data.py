"""The commands on questionnaires."""

import click

import probvaa


@click.group()
def data() -> None:
    """Get questionnaires."""


@data.command()
@click.argument("name", type=click.Choice(["probvaa"]))
@click.option("--from", "origin", metavar="DIR", help="A copy of the authors' repository.")
def fetch(name: str, origin: str | None) -> None:
    """Download the paper's questionnaire and templates, and check their SHA-256."""
    click.echo(f"{name} is in {probvaa.fetch_probvaa(origin)}")
