"""Corpora, issues and predictions, as files."""

import re
from collections.abc import Iterable, Mapping
from pathlib import Path

from probvaa.errors import InputError
from probvaa.files import write_file
from probvaa.tables import number, write_frame, write_table
from probvaa.text.documents.corpus import RILE_FIGURES, Corpus


def save_corpus(corpus: Corpus, path: str | Path) -> None:
    """Write the columns that have content as a CSV file, which `read_corpus` reads back."""
    table = corpus.table.loc[:, corpus.table.ne("").any()]
    # As text, a negative figure would be marked so that no spreadsheet takes it for a formula.
    figures = {name: table[name].map(number) for name in RILE_FIGURES if name in table}
    write_frame(path, table.assign(**figures))


def save_issues(issues: Mapping[str, str], path: str | Path) -> None:
    write_table(Path(path).expanduser(), ["code", "issue"], issues.items())


def write_touche(ids: Iterable[str], labels: Iterable[str], path: str | Path) -> None:
    """Write a submission to the Touché task: an id and a class a line, with a tab and no header."""
    path, pairs = Path(path).expanduser(), list(zip(ids, labels, strict=True))
    lines = [f"{name}\t{label}\n" for name, label in pairs]
    if not all(re.fullmatch(r"\w[\w.:-]*\t\d+\n", line) for line in lines):
        raise InputError(
            "A Touché file needs an id column and classes that are whole numbers. "
            "For other data, write a .csv file."
        )
    if len({name for name, _ in pairs}) < len(pairs):
        raise InputError("An id stands twice. Give each speech its own.")
    write_file(path, "".join(lines).encode(), "Choose another file.")
