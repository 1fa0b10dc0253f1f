"""Reads and saves corpora, and the tables that go with them."""

import logging
import re
from collections import Counter
from collections.abc import Iterable, Mapping
from pathlib import Path

import numpy as np
import pandas as pd
from scipy import sparse

from probvaa._util.cells import listed, normalise, number
from probvaa._util.errors import InputError
from probvaa._util.files import read_text, write_file
from probvaa._util.sheet import ACTOR_COLUMNS, count, given, read_sheet
from probvaa._util.table_files import (
    WORKBOOKS,
    MissingColumnError,
    name_parts,
    write_frame,
    write_table,
)
from probvaa.text.corpus import ANNOTATIONS, RILE_FIGURES, Corpus, parse
from probvaa.text.counts import Sparse, WordCounts

log = logging.getLogger(__name__)

# A corpus from users' files: text files, tables, or folders of either.


_ROLES = ("actor", "text", *ANNOTATIONS)
_USUAL_NAMES = {
    "actor": ACTOR_COLUMNS,
    "text": ("text", "content"),
    "topic": ("topic", "issue"),
    "code": ("code", "cmp_code"),
}
_TEXTS = (".txt", ".md")
_PLAIN = (*_TEXTS, ".csv", ".tsv")
_UNREADABLE = (".pdf", ".doc", ".docx", ".odt", ".rtf", ".html")
_LANGUAGES = "BG|CS|DA|DE|EL|EN|ES|ET|FI|FR|GA|HR|HU|IT|LT|LV|MT|NL|PL|PT|RO|RU|SK|SL|SV|TR"
_LANGUAGE_LINE = re.compile(rf"({_LANGUAGES})[ \t]*\n")  # as SemScale's files begin

_Columns = dict[str, list[str]]


def read_corpus(*paths: str | Path, **columns: str | None) -> Corpus:
    """Return the documents of text files, tables, and folders that hold either.

    A text file is its actor's, by its name, and a subfolder gives its files' topic. A table has a
    document a row. A keyword names the column that plays a role: `actor="party"`,
    `text="text_en"`, `label="power"`, or for several columns together `actor="party,year"`. With
    `actor="folder"`, a subfolder gives its text files' actor.
    """
    if unknown := columns.keys() - set(_ROLES):
        raise InputError(f"A corpus has no {min(unknown)!r}. Name actor, text, topic or label.")
    named = {role: name for role, name in columns.items() if name}
    table: _Columns = {role: [] for role in _ROLES}
    sources: Counter[str] = Counter()
    for path in paths:
        before = len(table["actor"])
        for file, topic in corpus_files(Path(path).expanduser(), warn=True):
            read = _text_file if _suffix(file) in _TEXTS else _table
            try:
                found, usual = read(file, topic, named), {"actor": _stem(file), "topic": topic}
            except MissingColumnError:
                if file.name.lower().endswith(_PLAIN) or not Path(path).expanduser().is_dir():
                    raise
                log.warning("Left out %s, whose columns are not those of documents.", file)
                continue
            for role, cells in table.items():
                cells += found.get(role) or [usual.get(role, "")] * len(found["text"])
        sources.update(set(table["actor"][before:]))
    if pooled := sorted(actor for actor, count in sources.items() if count > 1):
        log.info("Pooled, as they stand in several of the sources: %s", listed(pooled))
    return Corpus(pd.DataFrame(table, dtype=object))


def corpus_files(path: Path, warn: bool = False) -> list[tuple[Path, str]]:
    """Return the files that a path stands for, each with the subfolder that it is in."""
    if not path.is_dir():
        return [(path, "")]
    files = [
        file
        for file in sorted(path.rglob("*"))
        if file.is_file()
        and file.stem.lower() not in ("readme", "source", "license", "licence")
        and not any(part.startswith((".", "~$")) for part in file.relative_to(path).parts)
    ]
    # A workbook or a PDF beside a plain file of the same name is that file's original.
    plain = {_stem(file) for file in files if _suffix(file) in _PLAIN}
    files = [file for file in files if _suffix(file) in _PLAIN or _stem(file) not in plain]
    if warn and (lost := [file.name for file in files if _suffix(file) in _UNREADABLE]):
        log.warning("Left out, as they are not saved as text or as a table: %s", listed(lost))
    if not (found := [file for file in files if _suffix(file) in (*_PLAIN, *WORKBOOKS, ".jsonl")]):
        raise InputError(f"{path} has no .txt, .md, .csv or .xlsx file. Save the documents so.")
    return [(file, "/".join(file.relative_to(path).parts[:-1])) for file in found]


def _stem(path: Path) -> str:
    return name_parts(path)[0]


def _suffix(path: Path) -> str:
    return name_parts(path)[1]


def _text_file(path: Path, folder: str, named: Mapping[str, str]) -> _Columns:
    text = "\n".join(read_text(path).splitlines())
    first = _LANGUAGE_LINE.match(text)
    language, text = (first[1], text[first.end() :]) if first else ("", text)
    if not text.strip():
        raise InputError(f"{path} is empty. Fill it, or remove it.")
    found = {"text": [text], "language": [language]}
    if named.get("actor") == "folder":
        actor = folder or path.resolve().parent.name
        return found | {"actor": [actor], "topic": [""], "id": [_stem(path)]}
    if named:
        role, name = min(named.items())
        raise InputError(f"{path} is plain text, with no column {name!r}. Leave out --{role}.")
    return found


def _table(path: Path, _folder: str, named: Mapping[str, str]) -> _Columns:
    wanted = {role: list(map(normalise, name.split(","))) for role, name in named.items()}
    others = [name for role, names in wanted.items() if role != "text" for name in names]
    texts = [wanted["text"]] if "text" in wanted else [[name] for name in _USUAL_NAMES["text"]]
    expected = f"a column named {' and one named '.join([*texts[0], *others])}"
    sheet = read_sheet(path, [[*names, *others] for names in texts], expected)
    roles = {role: [sheet.require([name]) for name in names] for role, names in wanted.items()}
    for role in set(_ROLES) - roles.keys():
        if (column := sheet.find(_USUAL_NAMES.get(role, (role,)))) is not None:
            roles[role] = [column]
    if roles.get("actor") == [0]:
        sheet = sheet.without_footer()
    sheet = sheet.with_any([c for role in roles.keys() - {"actor", "id"} for c in roles[role]])
    found = {}
    for role, columns in roles.items():
        parts = [sheet.text(c, given if role in ANNOTATIONS else str).tolist() for c in columns]
        found[role] = [" ".join(cells).strip() for cells in zip(*parts, strict=True)]
    if "" in found.get("actor", ()):
        row = found["actor"].index("")
        raise sheet.error(row, roles["actor"][0], "the name of a party or speaker")
    return found


# The tables that can go with a corpus, or stand for it: issues and word counts.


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
        if not (code := parse(cell)):
            if issue:  # otherwise it is a note
                raise sheet.error(row, key, "a MARPOR code such as 504 or 605.1")
        elif issues.setdefault(code, issue) != issue:
            raise sheet.error(row, key, "each code once")
    return issues


# Corpora, issues and predictions, as files.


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
