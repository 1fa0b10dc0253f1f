"""What each `probvaa text` command prints and writes."""

from functools import partial
from typing import TYPE_CHECKING

from probvaa.positions.output import Findings, by_position, positions_text, square_text
from probvaa.positions.result import Positions
from probvaa.reporting.text import paragraph, table

if TYPE_CHECKING:
    from probvaa.charts import Chart
    from probvaa.text.training import Validation

_WORDS_AN_END = 8


def text_findings(result: Positions) -> Findings:
    heading = f"{result.method}: {result.axis_names()[0]}."
    if result.mirror is not None:
        heading += " The method does not say which end is which; --left and --right turn the axis."
    text = [paragraph(heading), *positions_text(by_position(result.positions))]
    tables = {"positions": result.table()}
    if result.words is not None:
        # Rare words have the wildest scores, and say the least.
        frequent = result.words.nlargest(max(40, len(result.words) // 10), "count")["score"]
        for end, words in (("low", frequent.nsmallest), ("high", frequent.nlargest)):
            listed = ", ".join(map(str, words(_WORDS_AN_END).index))
            text.append(paragraph(f"Frequent words at the {end} end: {listed}"))
        tables["words"] = result.words
    if result.distances is not None:
        text += square_text(result.distances, "distances", "{:z.4f}".format)
        tables["distances"] = result.distances.rename_axis("actor")
    for name, topic in result.topics.items():
        text.append("\n".join([paragraph(name), *positions_text(by_position(topic.positions))]))
    return Findings(text, tables, {"positions": result.chart})


def validation_findings(found: "Validation") -> Findings:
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
    charts = {"validation": partial(_validation_chart, scores, about)}
    return Findings([about, table(lines, "<>")], {"predictions": rows}, dict(charts))


def _validation_chart(scores: dict[str, float], about: str) -> "Chart":
    from probvaa.charts import bars

    data = [{"label": name, "estimate": f1} for name, f1 in scores.items()]
    title = "Classifying unseen actors' texts"
    return bars(data, title=title, subtitle=about, axis="macro-F1", limits=(0, 1))
