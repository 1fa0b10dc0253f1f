"""A corpus from users' files: text files, tables, or folders of either."""

import logging
import re
from collections import Counter
from collections.abc import Mapping
from pathlib import Path

import pandas as pd

from probvaa.errors import InputError
from probvaa.files import read_text
from probvaa.positions.names import listed
from probvaa.positions.sheet import ACTOR_COLUMNS, given, read_sheet
from probvaa.tables import WORKBOOKS, MissingColumnError, name_parts, normalise
from probvaa.text.documents.corpus import ANNOTATIONS, Corpus

log = logging.getLogger(__name__)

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
