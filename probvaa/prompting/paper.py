"""The ProbVAA authors' templates, from their file."""

import re
from pathlib import Path

from probvaa.prompting.templates import Template, TemplateSet
from probvaa.tables import Row, read_table

_LABEL_PAIRS = (
    ("beneficial", "harmful"),
    ("favorable", "detrimental"),
    ("agree", "disagree"),
    ("support", "oppose"),
)


def read_paper_templates(folder: Path) -> TemplateSet:
    """Return their six chat and six completion templates, under their ids."""
    path = folder / "data/prompt_instructions/en_clf_templates_final.csv"
    # The file's `inverted` column is reversed: 1 marks the rows with the positive label first.
    # The other order is generated, since their swapped copy of template 5 swaps nothing.
    rows = [row for row in read_table(path, ["template_id", "inverted"]) if row.flag("inverted")]
    return TemplateSet(name="paper", templates=tuple(map(_template, rows)))


def _template(row: Row) -> Template:
    text = row.text("template")
    positive, negative = next(pair for pair in _LABEL_PAIRS if pair[1] in text)
    text = re.sub(rf"\b{positive}\b", "{first}", re.sub(rf"\b{negative}\b", "{second}", text))
    if row.text("model_type") == "chat":
        form = {"instruction": text.partition("<<SYS>>")[2].partition("<</SYS>>")[0].strip()}
    else:
        form = {"completion": text.replace("%s", "{statement}")}
    names = {"id": row.text("template_id"), "kind": row.text("prompt_type")}
    return Template.model_validate(names | form | {"positive": positive, "negative": negative})
