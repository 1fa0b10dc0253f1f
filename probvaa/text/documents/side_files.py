"""The tables that can go with a corpus, or stand for it: issues and word counts."""

from pathlib import Path

import numpy as np
import pandas as pd
from scipy import sparse

from probvaa.errors import InputError
from probvaa.positions.sheet import ACTOR_COLUMNS, count, read_sheet
from probvaa.text.documents import marpor
from probvaa.text.documents.counts import Sparse, WordCounts

_WORD_COLUMNS = ("feature", "word")
_ISSUE_COLUMNS = ("issue", "topic", "policy_domain", "domain")


def read_counts(path: str | Path) -> WordCounts:
    """Return a table of counts: a row a document (column `doc`), or a row a word (`word`)."""
    expected = "a first column named doc or word, then the counts"
    # Any word may name a row or a column, so the header is told by its place and not by a name.
    sheet = read_sheet(path, [[]], expected)
    key, *columns = [place for place, name in enumerate(sheet.header) if name]
    if sheet.names[key] not in (*_WORD_COLUMNS, *ACTOR_COLUMNS) or not columns:
        raise InputError(f"Cannot use {path}: its header needs {expected}.")
    sheet = sheet.with_any(columns)
    down, across = np.nonzero((sheet.cells != "0")[:, columns])
    which, texts = pd.factorize(sheet.cells[down, np.take(columns, across)])
    values = np.array(list(map(count, texts)))[which]
    if (bad := np.isnan(values)).any():
        first = int(bad.argmax())
        raise sheet.error(down[first], columns[across[first]], "a whole number, without separators")
    matrix: Sparse = sparse.csr_array((values, (down, across)), shape=(len(sheet), len(columns)))
    matrix, names = _without_total(matrix, list(sheet.text(key)))
    turned, headings = _without_total(matrix.T.tocsr(), [sheet.header[c] for c in columns])
    if sheet.names[key] in _WORD_COLUMNS:
        return WordCounts(turned, headings, names)
    return WordCounts(turned.T, names, headings)


def _without_total(counts: Sparse, names: list[str]) -> tuple[Sparse, list[str]]:
    """Return the rows without a spreadsheet's last row of sums."""
    if len(names) > 3 and np.array_equal(counts.sum(axis=0), 2 * counts[[-1]].sum(axis=0)):
        return counts[:-1], names[:-1]
    return counts, names


def read_issues(path: str | Path) -> dict[str, str]:
    """Return the issue of each MARPOR code, from the columns `code` and `issue`."""
    layouts = [("code", name) for name in _ISSUE_COLUMNS]
    sheet = read_sheet(path, layouts, "the columns code and issue")
    key, column = sheet.require(["code"]), sheet.require(_ISSUE_COLUMNS)
    issues: dict[str, str] = {}
    cells = zip(sheet.text(key), sheet.ids(column, blank=True), strict=True)
    for row, (cell, issue) in enumerate(cells):
        if not (code := marpor.parse(cell)):
            if issue:  # otherwise it is a note
                raise sheet.error(row, key, "a MARPOR code such as 504 or 605.1")
        elif issues.setdefault(code, issue) != issue:
            raise sheet.error(row, key, "each code once")
    return issues
