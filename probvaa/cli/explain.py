"""The command that shows why an answer was read as it was."""

import sys

import click


@click.command()
@click.argument("answer")
@click.option(
    "--labels",
    type=(str, str),
    default=("agree", "disagree"),
    show_default=True,
    metavar="POSITIVE NEGATIVE",
    help="The two labels that the prompt offered.",
)
@click.option("--truncated", is_flag=True, help="The token limit cut the answer off.")
def explain(answer: str, labels: tuple[str, str], truncated: bool) -> None:
    """Show which stance an answer is read as, and why.

    ANSWER is the model's text, or - to read it from standard input. Put -- before an answer that
    begins with a dash.
    """
    from probvaa.stance import explain_stance

    if answer == "-":
        answer = sys.stdin.buffer.read().decode("utf-8", errors="replace")
    try:
        explanation = explain_stance(answer, *labels, truncated=truncated)
    except ValueError as error:
        raise click.BadParameter(str(error), param_hint="--labels") from error
    click.echo(str(explanation))
