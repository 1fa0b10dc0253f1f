"""Read and save corpora, tables of word counts, groupings of codes, and Touché submissions."""

import logging
import re
from collections import Counter
from collections.abc import Iterable, Mapping
from pathlib import Path

import numpy as np
import pandas as pd
from scipy import sparse

from probvaa._util.cells import (
    ACTOR_COLUMNS,
    blank_if_missing,
    listed,
    normalise,
    parse_count,
    parse_number,
)
from probvaa._util.errors import InputError
from probvaa._util.files import read_text, write_file
from probvaa._util.table_files import (
    WORKBOOKS,
    MissingColumnError,
    load_table,
    name_parts,
    write_frame,
    write_table,
)
from probvaa.text.corpus import ANNOTATIONS, RILE_COLUMNS, Corpus, parse_code
from probvaa.text.counts import Sparse, WordCounts

log = logging.getLogger(__name__)

_ROLES = ("actor", "text", *ANNOTATIONS)
_USUAL_NAMES = {
    "actor": ACTOR_COLUMNS,
    "text": ("text", "content"),
    "topic": ("topic", "issue"),
    "code": ("code", "cmp_code"),
}
_TEXT_SUFFIXES = (".txt", ".md")
_PLAIN_SUFFIXES = (*_TEXT_SUFFIXES, ".csv", ".tsv")
_READABLE_SUFFIXES = (*_PLAIN_SUFFIXES, *WORKBOOKS, ".jsonl")
_UNREADABLE_SUFFIXES = (".pdf", ".doc", ".docx", ".odt", ".rtf", ".html")
_LANGUAGES = "BG|CS|DA|DE|EL|EN|ES|ET|FI|FR|GA|HR|HU|IT|LT|LV|MT|NL|PL|PT|RO|RU|SK|SL|SV|TR"
_LANGUAGE_LINE = re.compile(rf"({_LANGUAGES})[ \t]*\n")  # as SemScale's files begin
_WORD_COLUMNS = ("feature", "word")
_ISSUE_COLUMNS = ("issue", "topic", "policy_domain", "domain")

_Columns = dict[str, list[str]]


def read_corpus(*paths: str | Path, **columns: str | None) -> Corpus:
    """Return the documents of text files, tables, and folders that hold either.

    A text file's name is its actor, and its subfolder is its topic. A table has one document in
    each row. A keyword names the column to use, as in `text="text_en"` or `label="power"`, and
    `actor="party,year"` joins two columns. With `actor="folder"`, a text file's subfolder is its
    actor.
    """
    if unknown := columns.keys() - set(_ROLES):
        raise InputError(f"Unknown keyword {min(unknown)!r}. Use actor, text, topic or label.")
    named = {role: name for role, name in columns.items() if name}
    table: _Columns = {role: [] for role in _ROLES}
    sources: Counter[str] = Counter()
    for path in (Path(name).expanduser() for name in paths):
        before = len(table["actor"])
        for file, topic in corpus_files(path, warn=True):
            try:
                is_text = _suffix(file) in _TEXT_SUFFIXES
                found = _read_text_file(file, topic, named) if is_text else _read_table(file, named)
            except MissingColumnError:
                if file.name.lower().endswith(_PLAIN_SUFFIXES) or not path.is_dir():
                    raise
                log.warning("Skipped %s, which lacks the columns of a table of documents.", file)
                continue
            defaults = {"actor": _stem(file), "topic": topic}
            for role, cells in table.items():
                cells += found.get(role) or [defaults.get(role, "")] * len(found["text"])
        sources.update(set(table["actor"][before:]))
    if pooled := sorted(actor for actor, count in sources.items() if count > 1):
        log.info(
            "These actors occur in several sources, so their texts are pooled: %s", listed(pooled)
        )
    return Corpus(pd.DataFrame(table, dtype=object))


def corpus_files(path: Path, warn: bool = False) -> list[tuple[Path, str]]:
    """Return the file itself or a folder's readable files, each with its subfolder."""
    if not path.is_dir():
        return [(path, "")]
    files = [
        file
        for file in sorted(path.rglob("*"))
        if file.is_file()
        and file.stem.lower() not in ("readme", "source", "license", "licence")
        and not any(part.startswith((".", "~$")) for part in file.relative_to(path).parts)
    ]
    # A workbook or a PDF beside a plain file of the same name is taken to be its source.
    plain = {(file.parent, _stem(file)) for file in files if _suffix(file) in _PLAIN_SUFFIXES}
    files = [
        file
        for file in files
        if _suffix(file) in _PLAIN_SUFFIXES or (file.parent, _stem(file)) not in plain
    ]
    if warn and (skipped := [file.name for file in files if _suffix(file) in _UNREADABLE_SUFFIXES]):
        log.warning("Skipped these files, which are not plain text or tables: %s", listed(skipped))
    if not (found := [file for file in files if _suffix(file) in _READABLE_SUFFIXES]):
        raise InputError(
            f"{path} has no .txt, .md, .csv or .xlsx file. Save the documents in such a format."
        )
    return [(file, "/".join(file.relative_to(path).parts[:-1])) for file in found]


def _stem(path: Path) -> str:
    return name_parts(path)[0]


def _suffix(path: Path) -> str:
    return name_parts(path)[1]


def _read_text_file(path: Path, folder: str, named: Mapping[str, str]) -> _Columns:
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


def _read_table(path: Path, named: Mapping[str, str]) -> _Columns:
    wanted = {role: list(map(normalise, name.split(","))) for role, name in named.items()}
    others = [name for role, names in wanted.items() if role != "text" for name in names]
    texts = [wanted["text"]] if "text" in wanted else [[name] for name in _USUAL_NAMES["text"]]
    expected = f"a column named {' and one named '.join([*texts[0], *others])}"
    table = load_table(path, [[*names, *others] for names in texts], expected)
    roles = {role: [table.require([name]) for name in names] for role, names in wanted.items()}
    for role in set(_ROLES) - roles.keys():
        if (column := table.find(_USUAL_NAMES.get(role, (role,)))) is not None:
            roles[role] = [column]
    if roles.get("actor") == [0]:
        table = table.without_footer()
    table = table.with_any([c for role in roles.keys() - {"actor", "id"} for c in roles[role]])
    found = {}
    for role, columns in roles.items():
        parts = [
            table.text(c, blank_if_missing if role in ANNOTATIONS else str).tolist()
            for c in columns
        ]
        found[role] = [" ".join(cells).strip() for cells in zip(*parts, strict=True)]
    if "" in found.get("actor", ()):
        row = found["actor"].index("")
        raise table.error(row, roles["actor"][0], "the name of a party or speaker")
    return found


def read_counts(path: str | Path) -> WordCounts:
    """Return word counts from a table whose rows are documents (`doc`) or words (`word`)."""
    expected = "a first column named doc or word, then the counts"
    # Any word may name a row or a column, so the header is found by position, not by name.
    table = load_table(path, [[]], expected)
    key, *columns = [place for place, name in enumerate(table.header) if name]
    if table.names[key] not in (*_WORD_COLUMNS, *ACTOR_COLUMNS) or not columns:
        raise InputError(f"Cannot use {path}: its header needs {expected}.")
    table = table.with_any(columns)
    down, across = np.nonzero((table.cells != "0")[:, columns])
    which, texts = pd.factorize(table.cells[down, np.take(columns, across)])
    values = np.array(list(map(parse_count, texts)))[which]
    if (bad := np.isnan(values)).any():
        first = int(bad.argmax())
        raise table.error(down[first], columns[across[first]], "a whole number, without separators")
    matrix: Sparse = sparse.csr_array((values, (down, across)), shape=(len(table), len(columns)))
    matrix, names = _without_total(matrix, list(table.text(key)))
    transposed, headings = _without_total(matrix.T.tocsr(), [table.header[c] for c in columns])
    if table.names[key] in _WORD_COLUMNS:
        return WordCounts(transposed, headings, names)
    return WordCounts(transposed.T, names, headings)


def _without_total(counts: Sparse, names: list[str]) -> tuple[Sparse, list[str]]:
    """Return the rows without a spreadsheet's last row of sums."""
    if len(names) > 3 and np.array_equal(counts.sum(axis=0), 2 * counts[[-1]].sum(axis=0)):
        return counts[:-1], names[:-1]
    return counts, names


def read_issues(path: str | Path) -> dict[str, str]:
    """Return the issue of each MARPOR code, from the columns `code` and `issue`."""
    layouts = [("code", name) for name in _ISSUE_COLUMNS]
    table = load_table(path, layouts, "the columns code and issue")
    key, column = table.require(["code"]), table.require(_ISSUE_COLUMNS)
    issues: dict[str, str] = {}
    cells = zip(table.text(key), table.ids(column, blank=True), strict=True)
    for row, (cell, issue) in enumerate(cells):
        if not (code := parse_code(cell)):
            if issue:  # otherwise it is a note
                raise table.error(row, key, "a MARPOR code such as 504 or 605.1")
        elif issues.setdefault(code, issue) != issue:
            raise table.error(row, key, "each code once")
    return issues


def save_corpus(corpus: Corpus, path: str | Path) -> None:
    """Write the columns that have content as a CSV file, which `read_corpus` reads back."""
    table = corpus.table.loc[:, corpus.table.ne("").any()]
    # Write numbers as numbers: text that starts with a minus is escaped as a possible formula.
    figures = {name: table[name].map(parse_number) for name in RILE_COLUMNS if name in table}
    write_frame(path, table.assign(**figures))


def save_issues(issues: Mapping[str, str], path: str | Path) -> None:
    write_table(Path(path).expanduser(), ["code", "issue"], issues.items())


def write_touche(ids: Iterable[str], labels: Iterable[str], path: str | Path) -> None:
    """Write a submission to the Touché task: lines of an id, a tab and a class, with no header."""
    path, pairs = Path(path).expanduser(), list(zip(ids, labels, strict=True))
    lines = [f"{name}\t{label}\n" for name, label in pairs]
    if not all(re.fullmatch(r"\w[\w.:-]*\t\d+\n", line) for line in lines):
        raise InputError(
            "A Touché file needs an id column and classes that are whole numbers. "
            "For other data, write a .csv file."
        )
    if len({name for name, _ in pairs}) < len(pairs):
        raise InputError("An id occurs twice. Give each speech its own id.")
    write_file(path, "".join(lines).encode(), "Choose another file.")
