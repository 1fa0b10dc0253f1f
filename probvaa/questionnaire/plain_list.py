"""Read a plain list, with one statement on each line."""

import io
import re
from collections.abc import Iterator

from probvaa._util.files import read_text
from probvaa._util.tables import Row
from probvaa.questionnaire.draft import Draft

_BULLET_OR_NUMBER = re.compile(r"(?:[-*•–]|\(?(\d{1,5})[.):])\s+|(\d{1,5})\t")  # noqa: RUF001
_COMMENT = re.compile(r"#+(?:\s|$)|##|#[-=*_]{2}")  # but "#MeToo laws should..." is a statement
_QUOTED = re.compile(r'"((?:[^"]++|"")++)"')  # as Excel saves a cell that has a comma or a quote
_FINAL_STOP = re.compile(r"[.?!。][\"'“”»)]?$")


def list_rows(draft: Draft) -> Iterator[Row]:
    """Yield a row for each line of a plain list. Its id is its number in the list."""
    source = enumerate(io.StringIO(read_text(draft.path), newline=None), start=1)
    texts = ((number, _unquoted(line.strip())) for number, line in source)
    lines = {number: text for number, text in texts if text and not _COMMENT.match(text)}
    markers = {
        number: found for number, text in lines.items() if (found := _BULLET_OR_NUMBER.match(text))
    }
    # One line that starts "1. " in a list without numbers is more likely a date.
    marked = 2 * len(markers) >= len(lines) > 0
    first = min(markers, default=0)
    for number in [n for n in lines if n < first] if marked else _title_lines(draft, lines):
        title = lines.pop(number)[:60]
        draft.add_problem("warning", f"{draft.path}, line {number}: {title!r} is taken as a title.")
    numbers = [found[1] or found[2] for found in markers.values()]
    numbered = marked and len(set(numbers) - {None}) == len(lines)
    for place, (number, text) in enumerate(lines.items(), start=1):
        if marked and number in markers:
            text = text[markers[number].end() :]
        elif marked:
            draft.add_problem(
                "invalid",
                f"{draft.path}, line {number}, lacks the number or bullet that the others have. "
                "Give it one, join it to the line above, or start it with '# ' if it is a heading.",
            )
        elif text.startswith("#"):
            draft.add_problem(
                "warning",
                f"{draft.path}, line {number}: {text[:60]!r} is taken as a statement. "
                "If it is a comment, put a space after the #.",
            )
        name = numbers[place - 1] if numbered else str(place)
        yield Row(draft.path, number, {"statement": name, "original": text})


def _unquoted(line: str) -> str:
    return cell[1].replace('""', '"').strip() if (cell := _QUOTED.fullmatch(line)) else line


def _title_lines(draft: Draft, lines: dict[int, str]) -> list[int]:
    """Return the first line's number if it is clearly a title. If unclear, record a problem."""
    if len(lines) < 2:
        return []
    (number, first), *others = lines.items()
    others_have_stop = all(_FINAL_STOP.search(text) for _, text in others)
    lacks_stop = others_have_stop and not _FINAL_STOP.search(first)
    set_apart = others[0][0] > number + 1
    if (
        first.endswith(":")
        or (lacks_stop and set_apart)
        or first.casefold() in ("statement", "statements")
    ):
        return [number]
    if lacks_stop:
        draft.add_problem(
            "invalid",
            f"{draft.path}, line {number}: {first[:60]!r} is the only line without a final stop. "
            "Add one if it is a statement, or start it with '# ' if it is a title.",
        )
    return []
