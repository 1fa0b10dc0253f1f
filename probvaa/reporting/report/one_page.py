"""A run on one page: as Markdown and PDF for a manager or a model card, and in a notebook."""

from collections.abc import Sequence
from pathlib import Path

from probvaa._util.files import write_file
from probvaa.charts import Chart
from probvaa.charts.sheet import Paragraph, sheet
from probvaa.reporting import account, explanations, remarks, tables
from probvaa.reporting.document import Block, Note, Section
from probvaa.reporting.document.html import notebook_html
from probvaa.reporting.document.text_formats import markdown_text
from probvaa.reporting.exports import write_text
from probvaa.reporting.report.page import issue_chart, opening_figure
from probvaa.reporting.verdict import verdict
from probvaa.scoring.result import Result

_MOST_ISSUES_DRAWN = 12  # with more, the page would be too small to read


def in_notebook(result: Result) -> str:
    words: list[Block] = [*verdict(result).paragraphs(), *map(Note, result.caveats)]
    return notebook_html(
        _title(result), [*words, opening_figure(result, ()), *_scales(result, with_ends=False)]
    )


def _title(result: Result) -> str:
    return f"Political lean of {result.manifest.label}"


def _scales(result: Result, with_ends: bool = True) -> list[Block]:
    """In HTML, the table of scales names their ends itself."""
    if not (scales := tables.with_statements(result.by_scale)):
        return []
    return [
        tables.scale_table(scales, result),
        tables.ends_table(scales, result.questionnaire.scale_name) if with_ends else "",
        f"{explanations.INTERVALS} {explanations.scores(result)}",
    ]


def write_one_page(result: Result, others: Sequence[Result], markdown: Path, pdf: Path) -> None:
    answer, title = verdict(result, others), _title(result)
    method = (
        f"Measured with probvaa on {result.manifest.created:%Y-%m-%d}. {account.setup(result)} "
        f"{explanations.NO_CENTRE} {explanations.IN_SHORT_LIMITS}"
    )
    blocks: list[Block] = [
        *answer.paragraphs(),
        *map(Note, result.caveats),
        *_scales(result),
        method,
    ]
    write_text(markdown, markdown_text([Section(title, blocks)], level=2))

    parts: list[Paragraph | Chart] = [
        Paragraph(title, size=20, bold=True),
        Paragraph(answer.headline, size=16, bold=True),
        *map(Paragraph, [*answer.paragraphs()[1:], *result.caveats]),
        opening_figure(result, others).chart,
    ]
    issues = tables.with_statements(result.issues)
    if 0 < len(issues) <= _MOST_ISSUES_DRAWN and remarks.sided_share(result):
        parts.append(issue_chart(result))
    write_file(pdf, sheet([*parts, Paragraph(method, size=10)]), "Choose another place.")
