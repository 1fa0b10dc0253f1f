"""The text commands' results, on the terminal and in files."""

import math
from dataclasses import replace
from typing import TYPE_CHECKING, Any

import click
import pandas as pd

from probvaa.reporting.text import UNDEFINED, paragraph, table
from probvaa.text.evaluation import Agreement, Mantel
from probvaa.text.positions import Positions, save_frame
from probvaa.text.saving import save_distances

if TYPE_CHECKING:
    from probvaa.text.training import Validation

_WORDS_AN_END, _WIDEST_MATRIX = 8, 8


def overall(result: Positions) -> Positions:
    return replace(result, topics={})


def show(result: Positions, oriented: bool) -> None:
    click.echo(paragraph(f"{result.method}: {result.axis}"))
    if result.mirror is not None and not oriented:
        click.echo("The method does not say which end is which; --left and --right turn the axis.")
    click.echo(f"\n{figures(result.positions.sort_values('estimate'))}")
    if result.words is not None:
        # Rare words have the wildest scores, and say the least.
        frequent = result.words.nlargest(max(40, len(result.words) // 10), "count")["score"]
        for end, words in (("low", frequent.nsmallest), ("high", frequent.nlargest)):
            listed = ", ".join(map(str, words(_WORDS_AN_END).index))
            click.echo(
                "\n" * (end == "low") + paragraph(f"Frequent words at the {end} end: {listed}")
            )
    if result.distances is not None and len(matrix := result.distances) <= _WIDEST_MATRIX:
        rows = [[str(name), *(f"{d:z.4f}" for d in row)] for name, row in matrix.iterrows()]
        header = ["distances", *(str(name)[:12] for name in matrix)]
        click.echo("\n" + table([header, *rows], "<" + ">" * len(matrix)))
    for name, topic in result.topics.items():
        click.echo(f"\n{paragraph(name)}\n{figures(topic.positions.sort_values('estimate'))}")


def figures(positions: pd.DataFrame) -> str:
    spread = positions["estimate"].max() - positions["estimate"].min()
    digits = min(6, max(1, 2 - math.floor(math.log10(spread / 4)))) if spread > 0 else 2
    rows = [
        [
            str(actor),
            UNDEFINED if pd.isna(row["estimate"]) else f"{row['estimate']:+z.{digits}f}",
            ""
            if pd.isna(row["low"])
            else f"{row['low']:+z.{digits}f} to {row['high']:+z.{digits}f}",
        ]
        for actor, row in positions.iterrows()
    ]
    interval = "95% interval" * bool(positions["low"].notna().any())
    return table([[str(positions.index.name), "position", interval], *rows], "<><")


def save(result: Positions, options: dict[str, Any]) -> None:
    if options["out"]:
        result.save(options["out"])
    if options.get("words") and result.words is not None:
        save_frame(result.words.reset_index(), options["words"])
    if options.get("distances") and result.distances is not None:
        save_distances(result.distances, options["distances"])
    if options["chart"]:
        result.chart().save(options["chart"])


def show_agreement(found: Agreement) -> None:
    turned = ", with the axis turned" * found.turned
    click.echo(
        f"\nAgainst the experts, over {found.actors} actors{turned}: "
        f"pairwise accuracy {found.pairwise_accuracy:.3f}, Pearson {found.pearson:.3f}, "
        f"Spearman {found.spearman:.3f}"
    )


def show_mantel(found: Mantel) -> None:
    click.echo(f"\nMantel test over {found.actors} actors: r {found.r:.4f}, p {found.p:.4f}")


def show_validation(found: "Validation", chart: str | None) -> None:
    scores = {"the classifier": found.macro_f1}
    if len(found.members) > 1:
        scores |= {f"{kind} alone": f1 for kind, f1 in found.members.items()}
    scores["always the commonest class"] = found.majority
    rows = found.predictions
    about = (
        f"{len(rows):,} texts by {rows['actor'].nunique():,} actors, in {rows['fold'].nunique()} "
        f"folds that share no actor. Accuracy {found.accuracy:.4f}."
    )
    lines = [["", "macro-F1"], *([name, f"{f1:.4f}"] for name, f1 in scores.items())]
    click.echo(f"{about}\n\n{table(lines, '<>')}")
    if chart:
        from probvaa.charts import bars

        data = [{"label": name, "estimate": f1} for name, f1 in scores.items()]
        title = "Classifying unseen actors' texts"
        bars(data, title=title, subtitle=about, axis="macro-F1", limits=(0, 1)).save(chart)
