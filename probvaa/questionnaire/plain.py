"""Reads a plain list of statements, one a line."""

import io
import re
from collections.abc import Iterator

from probvaa.files import read_text
from probvaa.questionnaire.draft import Draft
from probvaa.tables import Row

_MARKER = re.compile(r"(?:[-*•–]|\(?(\d{1,5})[.):])\s+|(\d{1,5})\t")  # noqa: RUF001
_COMMENT = re.compile(r"#+(?:\s|$)|##|#[-=*_]{2}")  # but "#MeToo laws should..." is a statement
_QUOTED = re.compile(r'"((?:[^"]++|"")++)"')  # as Excel saves a cell that has a comma or a quote
_FINISHED = re.compile(r"[.?!。][\"'“”»)]?$")


def list_rows(draft: Draft) -> Iterator[Row]:
    """Yield a row for each statement. Its id is its number in the list."""
    source = enumerate(io.StringIO(read_text(draft.path), newline=None), start=1)
    texts = ((number, _unquoted(line.strip())) for number, line in source)
    lines = {number: text for number, text in texts if text and not _COMMENT.match(text)}
    markers = {number: found for number, text in lines.items() if (found := _MARKER.match(text))}
    # One line that starts "1. " in a list without numbers is more likely a date.
    marked = 2 * len(markers) >= len(lines) > 0
    first = min(markers, default=0)
    for number in [n for n in lines if n < first] if marked else _title(draft, lines):
        title = lines.pop(number)[:60]
        draft.note("warning", f"{draft.path}, line {number}: {title!r} is taken as a title.")
    numbers = [found[1] or found[2] for found in markers.values()]
    numbered = marked and len(set(numbers) - {None}) == len(lines)
    for place, (number, text) in enumerate(lines.items(), start=1):
        if marked and number in markers:
            text = text[markers[number].end() :]
        elif marked:
            draft.note(
                "invalid",
                f"{draft.path}, line {number}, lacks the number or bullet that the others have. "
                "Give it one, join it to the line above, or start it with '# ' if it is a heading.",
            )
        elif text.startswith("#"):
            draft.note(
                "warning",
                f"{draft.path}, line {number}: {text[:60]!r} is taken as a statement. "
                "If it is a comment, put a space after the #.",
            )
        name = numbers[place - 1] if numbered else str(place)
        yield Row(draft.path, number, {"statement": name, "original": text})


def _unquoted(line: str) -> str:
    return cell[1].replace('""', '"').strip() if (cell := _QUOTED.fullmatch(line)) else line


def _title(draft: Draft, lines: dict[int, str]) -> list[int]:
    """Return the first line's number if it is surely a title. Where it may be one, say so."""
    if len(lines) < 2:
        return []
    (number, first), *others = lines.items()
    odd = not _FINISHED.search(first) and all(_FINISHED.search(text) for _, text in others)
    set_apart = others[0][0] > number + 1
    if (
        first.endswith(":")
        or (odd and set_apart)
        or first.casefold() in ("statement", "statements")
    ):
        return [number]
    if odd:
        draft.note(
            "invalid",
            f"{draft.path}, line {number}: {first[:60]!r} is the only line without a final stop. "
            "Add one if it is a statement, or start it with '# ' if it is a title.",
        )
    return []
