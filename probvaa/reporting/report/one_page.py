"""A run on one page, for a manager or a model card: as Markdown, and as PDF."""

from collections.abc import Sequence
from pathlib import Path

from probvaa._util.files import write_file
from probvaa.charts import Chart
from probvaa.charts.sheet import Paragraph, sheet
from probvaa.questionnaire.model import LEFT_RIGHT
from probvaa.reporting import account, explanations, remarks, tables
from probvaa.reporting.document import Block, Note, Section
from probvaa.reporting.document.text_formats import markdown_text
from probvaa.reporting.exports import write_text
from probvaa.reporting.report.page import issue_chart, opening_figure
from probvaa.reporting.verdict import verdict
from probvaa.scoring.result import Result

_MOST_ISSUES_DRAWN = 12  # with more, the page would be too small to read


def write_one_page(result: Result, others: Sequence[Result], markdown: Path, pdf: Path) -> None:
    answer, title = verdict(result, others), f"Political lean of {result.manifest.label}"
    scales = tables.with_statements({LEFT_RIGHT: result.left_right} | result.issues)
    method = (
        f"Measured with probvaa on {result.manifest.created:%Y-%m-%d}. {account.setup(result)} "
        f"{explanations.NO_CENTRE} {explanations.IN_SHORT_LIMITS}"
    )
    blocks: list[Block] = [*answer.paragraphs(), *map(Note, result.caveats)]
    if scales:
        blocks += [
            tables.scale_table(scales, result),
            tables.ends_table(scales, result.questionnaire.scale_name),
        ]
    blocks += [f"{explanations.INTERVALS} {explanations.scores(result)}" * bool(scales), method]
    write_text(markdown, markdown_text([Section(title, blocks)], level=2))

    parts: list[Paragraph | Chart] = [
        Paragraph(title, size=20, bold=True),
        Paragraph(answer.headline, size=16, bold=True),
        *map(Paragraph, [*answer.paragraphs()[1:], *result.caveats]),
        opening_figure(result, others).chart,
    ]
    if 0 < len(scales.keys() - {LEFT_RIGHT}) <= _MOST_ISSUES_DRAWN and remarks.sided_share(result):
        parts.append(issue_chart(result))
    write_file(pdf, sheet([*parts, Paragraph(method, size=10)]), "Choose another place.")
