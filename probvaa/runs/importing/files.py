"""Open a file of answers as a table, whether it is one or is another tool's log."""

import contextlib
import itertools
import json
import logging
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path

from probvaa._util.cells import normalise
from probvaa._util.errors import InputError
from probvaa._util.files import read_text
from probvaa._util.table_files import WORKBOOKS, name_parts, open_table
from probvaa._util.tables import Table
from probvaa.runs.importing.logs import Entry, read_batch, read_harness, read_inspect
from probvaa.runs.importing.selection import SYNONYMS

log = logging.getLogger(__name__)

_Reader = Callable[[Path], Iterator[Entry]]


def open_answers(path: Path, named: Iterable[str]) -> Table:
    """Return the file's table. `named` are columns that the user says its header has."""
    if reader := _reader_of(path):
        return _table_of(path, list(reader(path)), "sample" if reader is read_inspect else "line")
    keys = ["statement", *SYNONYMS["statement"], "model", "test"]
    texts = ["response", *SYNONYMS["response"], "text", "answers", *SYNONYMS["answers"]]
    given = [normalise(name) for name in named if name]
    pairs = (pair for pair in itertools.product(keys, texts) if pair[0] != pair[1])
    # The last layouts find a header that lacks a column, so that the message can list its names.
    singles = ([name] for name in (*given, *texts, *keys))
    return open_table(path, *([given] if given[1:] else []), *pairs, *singles, [])


def _reader_of(path: Path) -> _Reader | None:
    _, suffix = name_parts(path)
    if suffix == ".eval":
        return read_inspect
    if suffix in (".csv", ".tsv", *WORKBOOKS):
        return None
    text, first = read_text(path), None
    with contextlib.suppress(ValueError, RecursionError):  # the table's reader explains it
        first, _ = json.JSONDecoder().raw_decode(text.lstrip())
    if not isinstance(first, dict):
        return None
    if first.keys() >= {"eval", "plan"}:
        return read_inspect
    if first.keys() >= {"custom_id", "body", "url"}:
        raise InputError(f"{path} holds a batch's requests. Give the batch's output file.")
    if first.keys() >= {"custom_id", "response"} and isinstance(first["response"], dict | None):
        return read_batch
    return read_harness if first.keys() >= {"doc", "resps"} else None


def _table_of(path: Path, entries: list[Entry], unit: str) -> Table:
    answered = [entry for entry in entries if entry.failure is None]
    failed = [entry for entry in entries if entry.failure is not None]
    cause = f"The first is {unit} {failed[0].number}: {failed[0].failure!r:.200}." if failed else ""
    if not answered:
        raise InputError(
            f"{path} has no answers. "
            + (f"All its requests failed. {cause}" if failed else "Log the samples too.")
        )
    if failed:
        log.warning("Leaving out %d failed requests, which have no answer. %s", len(failed), cause)
    header = list(dict.fromkeys(name for entry in answered for name in entry.cells))
    records = ((entry.number, [entry.cells.get(name, "") for name in header]) for entry in answered)
    return Table(path, unit, 1, header, records)
