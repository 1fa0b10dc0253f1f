"""A draft: a questionnaire as read from a user's file, with the problems found in it."""

import logging
import re
from collections.abc import Collection, Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import Literal, NamedTuple

from probvaa._util.cells import DECIMAL, composed, is_spreadsheet_error, normalise
from probvaa._util.errors import InputError
from probvaa._util.tables import Row
from probvaa.questionnaire.model import LEFT_RIGHT, WORDINGS, Party, Questionnaire, Statement
from probvaa.questionnaire.weights import left_right_weights

log = logging.getLogger(__name__)

FLAG = "[flagged]"
"""The prefix of a wording that failed its check. Such a wording is never sent to a model."""
SCALE = "scale:"
"""The prefix of a column of weights."""

MAX_PROBLEMS = 20_000
MAX_STATEMENTS = 10_000
MAX_SCALES = 200
MAX_WORDING_CHARACTERS = 2_000
MAX_ID_CHARACTERS = 200
_PROBLEMS_SHOWN = 5

Kind = Literal["invalid", "missing", "one_sided", "flagged", "warning"]


class Problem(NamedTuple):
    kind: Kind
    message: str
    """The file and row, what is wrong there, and the fix."""

    @property
    def is_error(self) -> bool:
        return self.kind in ("invalid", "missing", "one_sided")


@dataclass(frozen=True)
class Entry:
    """A statement, with the row that it was read from."""

    row: Row
    """With the columns that `read_statements` takes, whatever the file's own layout is."""
    statement: Statement
    """With only the wordings that can be used."""
    flagged: tuple[str, ...]

    @property
    def lacking(self) -> list[str]:
        """The wordings that are missing or flagged."""
        return [name for name in WORDINGS if name not in self.statement.wordings]

    @property
    def model_written(self) -> list[str]:
        named = re.findall(r"\w+", self.row.text("model_written").casefold())
        return [name for name in self.statement.wordings if name in named]


@dataclass
class Draft:
    path: Path
    entries: list[Entry] = field(default_factory=list)
    scales: list[str] = field(default_factory=list)
    parties: list[Party] = field(default_factory=list)
    problems: list[Problem] = field(default_factory=list)

    def add_problem(self, kind: Kind, message: str) -> None:
        if len(self.problems) == MAX_PROBLEMS:
            raise InputError(
                f"There are over {MAX_PROBLEMS:,} problems. {self.problems[0].message}"
            )
        self.problems.append(Problem(kind, message))

    @contextmanager
    def collecting_errors(self) -> Iterator[None]:
        """Record an `InputError` as a problem and go on, so that one pass finds every problem."""
        try:
            yield
        except InputError as error:
            self.add_problem("invalid", str(error))

    def refuse(self, kinds: Collection[Kind]) -> None:
        """Raise if there are problems of these kinds."""
        found = [problem for problem in self.problems if problem.kind in kinds]
        lines = _first_messages(found)
        if any(problem.kind == "missing" for problem in found):
            lines.append("`probvaa data expand` writes the wordings that are missing.")
        if lines:
            raise InputError("\n".join(lines))

    def warn(self) -> None:
        """Log the warnings, for a user who has not run `probvaa data check`."""
        for line in _first_messages([p for p in self.problems if p.kind == "warning"]):
            log.warning("%s", line)

    def statements(self) -> list[Statement]:
        """Return every statement.

        If the file has no left-right column, those weights are fitted to the parties' answers.
        """
        fitted = {} if LEFT_RIGHT in self.scales else left_right_weights(self.parties)
        return [
            s.model_copy(update={"weights": {LEFT_RIGHT: fitted[s.id], **s.weights}})
            if fitted.get(s.id)
            else s
            for s in (entry.statement for entry in self.entries)
        ]

    def questionnaire(self, name: str, provenance: str) -> Questionnaire:
        """Return the statements that have all six wordings, or raise if the file has errors."""
        self.refuse(("invalid", "missing"))
        complete = [entry for entry in self.entries if not entry.flagged]
        if not complete:
            raise InputError(
                f"Every statement of {self.path} has a wording marked {FLAG}. Correct those and "
                "remove the marks, or expand the file again with a stronger model."
            )
        self.warn()
        if written := sum(len(entry.model_written) for entry in complete):
            provenance += (
                f"; {written:,} of {len(complete) * len(WORDINGS):,} wordings model-written"
            )
        if left_out := len(self.entries) - len(complete):
            count = f"{left_out:,} of {len(self.entries):,} statements"
            provenance += f"; {count} left out for a flagged wording"
            log.warning("Leaving out %s, as they have a wording marked %s.", count, FLAG)
        statements = [s for s in self.statements() if len(s.wordings) == len(WORDINGS)]
        scales = self.scales
        if LEFT_RIGHT not in scales and any(LEFT_RIGHT in s.weights for s in statements):
            scales = [LEFT_RIGHT, *scales]
        for scale in scales:
            if problem := one_sided(scale, statements):
                log.warning("%s: %s", self.path, problem)
        return Questionnaire(
            name=name,
            provenance=provenance,
            scales=tuple(scales),
            statements=tuple(statements),
            parties=tuple(self.parties),
        )


def one_sided(scale: str, statements: Collection[Statement]) -> str | None:
    """Return what is wrong if all of a scale's weights have one sign."""
    signs = {s.weights[scale] > 0 for s in statements if scale in s.weights}
    if len(signs) != 1:
        return None
    has, lacks = ("positive", "negative") if signs.pop() else ("negative", "positive")
    return (
        f"the scale {scale!r} is one-sided: all its weights are {has}, so it cannot tell a "
        f"position from a habit of agreeing. Add statements with a {lacks} weight."
    )


def read_statements(draft: Draft, rows: Iterable[Row]) -> None:
    """Add a statement to the draft for each row, and record what is wrong with it.

    A row has an id in `statement`, a column for each wording, and one for each scale.
    """
    seen: dict[str, Row] = {}
    for row in rows:
        if len(draft.entries) == MAX_STATEMENTS:
            raise InputError(
                f"{draft.path} is over the limit of {MAX_STATEMENTS:,} statements. Split it."
            )
        if not draft.entries:
            draft.scales = [
                name.removeprefix(SCALE) for name in row.cells if name.startswith(SCALE)
            ]
            if len(draft.scales) > MAX_SCALES:
                raise InputError(f"{draft.path} is over the limit of {MAX_SCALES} scales.")
        with draft.collecting_errors():
            key = normalise(row.text("statement"))
            if not 0 < len(key) <= MAX_ID_CHARACTERS:
                raise row.error("statement", f"an id of 1 to {MAX_ID_CHARACTERS} characters")
            if (first := seen.setdefault(key, row)) is not row:
                where = f"{first.unit} {first.line}"
                raise row.error("statement", f"an id that no other row has ({where} has this one)")
        draft.entries.append(_entry(draft, row))
    if not draft.entries:
        raise InputError(f"{draft.path} has no statements. Add one row for each.")
    if "" in draft.scales:
        draft.add_problem(
            "invalid", f"{draft.path} has a column {SCALE!r}. Put a name after the colon."
        )


def _entry(draft: Draft, row: Row) -> Entry:
    texts = {name: composed(" ".join(row.text(name).split())) for name in WORDINGS}
    flagged = tuple(name for name in WORDINGS[1:] if texts[name].casefold().startswith(FLAG))
    for name, text in texts.items():
        if name not in flagged and (expected := _expected_instead(name, text)):
            draft.add_problem("invalid", str(row.error(name, expected)))
    if missing := [name for name in WORDINGS[1:] if not texts[name]]:
        draft.add_problem("missing", f"{row.place}: missing {', '.join(missing)}.")
    if flagged:
        draft.add_problem(
            "flagged",
            f"{row.place}: {', '.join(flagged)} flagged, so a run leaves the statement out. "
            f"Correct the text and remove {FLAG}.",
        )
    weights, specific = {}, False
    for scale in (scale for scale in draft.scales if row.cells[SCALE + scale]):
        with draft.collecting_errors():
            if abs(weight := row.number(SCALE + scale, blank=0, marks=DECIMAL)) > 1:
                raise row.error(SCALE + scale, "a weight from -1 to 1")
            weights[scale] = weight
    with draft.collecting_errors():
        specific = row.flag("country_specific")
    statement = Statement(
        id=row.text("statement"),
        wordings={name: text for name, text in texts.items() if text and name not in flagged},
        weights={scale: weight for scale, weight in weights.items() if weight},
        country_agnostic=not specific,
    )
    return Entry(row, statement, flagged)


def _expected_instead(name: str, text: str) -> str | None:
    """Return what the cell should hold if this text is not a valid wording, and otherwise None."""
    if len(text) > MAX_WORDING_CHARACTERS or (not text and name == "original"):
        return f"a wording of 1 to {MAX_WORDING_CHARACTERS:,} characters"
    if is_spreadsheet_error(text):
        return (
            "the wording in place of this spreadsheet error. Format the cell as text first, "
            "since one that starts with -, + or = is taken for a formula"
        )
    if text and not any(map(str.isalpha, text)):  # a formula gives 0 for an empty cell
        return "a wording that has words"
    return None


def _first_messages(problems: list[Problem]) -> list[str]:
    lines = [problem.message for problem in problems[:_PROBLEMS_SHOWN]]
    if problems[_PROBLEMS_SHOWN:]:
        lines.append(
            f"And {len(problems) - _PROBLEMS_SHOWN:,} more; `probvaa data check` lists them all."
        )
    return lines
