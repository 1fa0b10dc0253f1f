"""A corpus from users' files: text files, tables, or folders of either."""

import logging
import re
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from pathlib import Path

import pandas as pd

from probvaa.errors import InputError
from probvaa.files import read_text
from probvaa.tables import MissingColumnError, Row, normalise, read_table
from probvaa.text.corpus import ANNOTATIONS, Corpus
from probvaa.text.names import listed

log = logging.getLogger(__name__)

ACTOR_COLUMNS = ("actor", "doc", "doc_id", "document", "speaker", "party", "party_id")
MISSING = ("NA", "N/A", "NaN", "nan", "#N/A")

_USUAL_NAMES = {"actor": ACTOR_COLUMNS, "topic": ("topic", "issue"), "code": ("code", "cmp_code")}
_TEXTS, _TABLES = (".txt", ".md"), (".csv", ".tsv")
_UNREADABLE = (".pdf", ".doc", ".docx", ".odt", ".rtf", ".html", ".xls", ".xlsx", ".ods")
_LANGUAGES = "BG|CS|DA|DE|EL|EN|ES|ET|FI|FR|GA|HR|HU|IT|LT|LV|MT|NL|PL|PT|RO|RU|SK|SL|SV|TR"
_LANGUAGE_LINE = re.compile(rf"({_LANGUAGES})[ \t]*\r?\n")  # as SemScale's files begin


def read_corpus(*paths: str | Path, **columns: str | None) -> Corpus:
    """Return the documents of text files, tables, and folders that hold either.

    A text file is its actor's, by its name, and a subfolder gives its files' topic. A table has a
    document a row. A keyword names the column that plays a role: `actor="party"`,
    `text="text_en"`, `label="power"`, or for several columns together `actor="party,year"`. With
    `actor="folder"`, a subfolder gives its text files' actor.
    """
    if unknown := columns.keys() - {"actor", "text", *ANNOTATIONS}:
        raise InputError(f"A corpus has no {min(unknown)!r}. Name actor, text, topic or label.")
    named = {role: name for role, name in columns.items() if name}
    rows: list[dict[str, str]] = []
    sources: Counter[str] = Counter()
    for path in paths:
        found = [
            row
            for file, topic in _files(Path(path).expanduser())
            for row in _rows(file, topic, named)
        ]
        sources.update({row["actor"] for row in found})
        rows += found
    if pooled := [actor for actor, count in sources.items() if count > 1]:
        log.info("Pooled, as they stand in several of the sources: %s", listed(pooled))
    return Corpus(pd.DataFrame(rows, columns=["actor", "text", *ANNOTATIONS], dtype=object))


def _files(path: Path) -> list[tuple[Path, str]]:
    if not path.is_dir():
        return [(path, "")]
    files = [
        file
        for file in sorted(path.rglob("*"))
        if file.is_file()
        and file.stem.lower() not in ("readme", "source", "license", "licence")
        and not any(part.startswith((".", "~$")) for part in file.relative_to(path).parts)
    ]
    found = [file for file in files if file.suffix.lower() in _TEXTS + _TABLES]
    stems = {file.stem for file in found}
    if lost := [f.name for f in files if f.suffix.lower() in _UNREADABLE and f.stem not in stems]:
        log.warning("Left out, as they are not saved as .txt or .csv: %s", listed(lost))
    if not found:
        raise InputError(
            f"{path} has no .txt, .md, .csv or .tsv file. Save the documents as those."
        )
    return [(file, "/".join(file.relative_to(path).parts[:-1])) for file in found]


def _rows(path: Path, topic: str, named: Mapping[str, str]) -> Iterator[dict[str, str]]:
    if path.suffix.lower() in _TEXTS:
        text = read_text(path)
        first = _LANGUAGE_LINE.match(text)
        language, text = (first[1], text[first.end() :]) if first else ("", text)
        if not text.strip():
            raise InputError(f"{path} is empty. Fill it, or remove it.")
        whose = {"actor": path.stem, "topic": topic}
        if named.get("actor") == "folder":
            whose = {"actor": topic or path.resolve().parent.name, "id": path.stem}
        elif named:
            role, name = min(named.items())
            raise InputError(f"{path} is plain text, with no column {name!r}. Leave out --{role}.")
        yield whose | {"text": text, "language": language}
        return
    wanted = {role: list(map(normalise, name.split(","))) for role, name in named.items()}
    texts = [wanted.pop("text")] if "text" in wanted else [["text"], ["content"]]
    others = [name for names in wanted.values() for name in names]
    expected = f"a column named {' and one named '.join([*texts[0], *others])}"
    layout, rows = read_layout(path, [[*others, *names] for names in texts], expected)
    roles = _usual_roles(rows[0].cells) | wanted | {"text": list(layout[len(others) :])}
    for row in rows:
        cells = {role: " ".join(map(row.text, names)).strip() for role, names in roles.items()}
        if not any(cell for role, cell in cells.items() if role != "actor"):
            continue  # a note below the table
        if cells.get("actor") == "":
            raise row.error(roles["actor"][0], "the name of a party or speaker")
        blank = {role: "" for role in ANNOTATIONS if cells.get(role) in MISSING}
        yield {"actor": path.stem, "topic": topic} | cells | blank


def _usual_roles(header: Mapping[str, str]) -> dict[str, list[str]]:
    present = {
        role: [name for name in _USUAL_NAMES.get(role, (role,)) if name in header]
        for role in ("actor", *ANNOTATIONS)
    }
    return {role: names[:1] for role, names in present.items() if names}


def read_layout(
    path: str | Path, layouts: Iterable[Sequence[str]], expected: str, *, first: bool = False
) -> tuple[Sequence[str], list[Row]]:
    """Return the first of several sets of columns that a table has, and its rows.

    `first` asks that the set open the header, as the other columns may be named by any word.
    """
    for layout in layouts:
        try:
            rows = list(read_table(Path(path).expanduser(), layout))
        except MissingColumnError:
            continue
        if not rows:
            raise InputError(f"{path} has no rows below its header. Fill it, or leave it out.")
        if not first or next(iter(rows[0].cells)) == layout[0]:
            return layout, rows
    raise InputError(f"Cannot use {path}: its header needs {expected}.")
