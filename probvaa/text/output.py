"""What each `probvaa text` command prints and writes."""

from typing import TYPE_CHECKING

from probvaa.positions.output import Findings, positions_text, sorted_by_position, square_text
from probvaa.positions.result import Positions
from probvaa.reporting.formatting import paragraph, table

if TYPE_CHECKING:
    from probvaa.text.training import Validation

_WORDS_PER_END = 8


def text_findings(result: Positions) -> Findings:
    heading = f"{result.method}: {result.axis_names()[0]}."
    if result.mirror is not None:
        heading += " The direction of the axis is arbitrary. Set it with --left and --right."
    text = [paragraph(heading), *positions_text(sorted_by_position(result.positions))]
    tables = {"positions": result.table()}
    if result.words is not None:
        # Rare words have the most extreme and least reliable scores.
        frequent = result.words.nlargest(max(40, len(result.words) // 10), "count")["score"]
        for end, words in (("low", frequent.nsmallest), ("high", frequent.nlargest)):
            listed = ", ".join(map(str, words(_WORDS_PER_END).index))
            text.append(paragraph(f"Frequent words at the {end} end: {listed}"))
        tables["words"] = result.words
    if result.distances is not None:
        text += square_text(result.distances, "distances", "{:z.4f}".format)
        tables["distances"] = result.distances.rename_axis("actor")
    for name, topic in result.topics.items():
        text.append(
            "\n".join([paragraph(name), *positions_text(sorted_by_position(topic.positions))])
        )
    return Findings(text, tables, {"positions": result.chart})


def validation_findings(found: "Validation") -> Findings:
    rows = [["", "macro-F1"], *([name, f"{f1:.4f}"] for name, f1 in found.f1_scores().items())]
    text = [found.summary(), table(rows, "<>")]
    return Findings(text, {"predictions": found.predictions}, {"validation": found.chart})
