"""A draft: a questionnaire as read from a user's file, with the problems found in it."""

import logging
import re
from collections.abc import Collection, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import Literal, NamedTuple

from probvaa._util.errors import InputError
from probvaa._util.tables import Row
from probvaa.questionnaire.model import (
    CONTRARIES,
    LEFT_RIGHT,
    WORDINGS,
    Group,
    Party,
    Questionnaire,
    Scale,
    Statement,
)
from probvaa.questionnaire.offered import Offer
from probvaa.questionnaire.weights import left_right_weights

log = logging.getLogger(__name__)

FLAG = "[flagged]"
"""The prefix of a wording that failed its check. Such a wording is never sent to a model."""

MAX_PROBLEMS = 20_000
_PROBLEMS_SHOWN = 5

Kind = Literal["invalid", "missing", "one_sided", "flagged", "warning", "note"]


class Problem(NamedTuple):
    kind: Kind
    message: str
    """The file and row, what is wrong there, and the fix."""

    @property
    def is_error(self) -> bool:
        return self.kind in ("invalid", "missing", "one_sided")

    @property
    def level(self) -> Literal["error", "warning", "note"]:
        return "error" if self.is_error else "note" if self.kind == "note" else "warning"


@dataclass(frozen=True)
class Entry:
    """A statement, with the row that it was read from."""

    row: Row
    """With the columns that `read_statements` takes, whatever the file's own layout is."""
    statement: Statement
    """With only the wordings that can be used."""
    flagged: tuple[str, ...]
    offer: Offer | None
    """Agree and disagree if the file has no options. None if the row's cannot be read."""

    @property
    def model_written(self) -> list[str]:
        named = re.findall(r"\w+", self.row.text("model_written").casefold())
        return [name for name in self.statement.wordings if name in named]


@dataclass
class Draft:
    path: Path
    language: str = "en"
    """The language in which a run words the standard options."""
    entries: list[Entry] = field(default_factory=list)
    wordings: list[str] = field(default_factory=list)
    """Those that a run asks."""
    scales: list[str] = field(default_factory=list)
    about_scales: dict[str, Scale] = field(default_factory=dict)
    parties: list[Party] = field(default_factory=list)
    expert_file: Path | None = None
    """A table of parties that has only their expert scores."""
    groups: list[Group] = field(default_factory=list)
    words: dict[str, str] = field(default_factory=dict)
    """By the `name_key` of a word in the answers, what the user says that it means."""
    beside: dict[str, list[Row]] = field(default_factory=dict)
    """The rows of the tables of scales, groups and words."""
    problems: list[Problem] = field(default_factory=list)

    @property
    def possible_wordings(self) -> list[str]:
        """All six, or no contraries if any question has options of its own."""
        lettered = any(entry.statement.lettered for entry in self.entries)
        return [name for name in WORDINGS if not (lettered and name in CONTRARIES)]

    @property
    def is_sound(self) -> bool:
        """Whether every cell so far could be read. If not, later problems may stem from that."""
        return not any(problem.kind == "invalid" for problem in self.problems)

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
            lines.append(
                "`probvaa data expand` writes the wordings that are missing. "
                "Or remove those columns, to run without them."
            )
        if lines:
            raise InputError("\n".join(lines))

    def warn(self) -> None:
        """Log the warnings, for a user who has not run `probvaa data check`."""
        for kind in ("one_sided", "warning"):
            for line in _first_messages([p for p in self.problems if p.kind == kind]):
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
        """Return the statements that have no flagged wording, or raise if the file has errors."""
        self.refuse(("invalid", "missing"))
        complete = [e for e in self.entries if set(e.flagged).isdisjoint(self.wordings)]
        if not complete:
            raise InputError(
                f"Every statement of {self.path} has a wording marked {FLAG}. Correct those and "
                "remove the marks, or expand the file again with a stronger model."
            )
        self.warn()
        for note in (found for found in self.problems if found.kind == "note"):
            log.info("%s", note.message)
        if written := sum(len(entry.model_written) for entry in complete):
            provenance += (
                f"; {written:,} of {len(complete) * len(self.wordings):,} wordings model-written"
            )
        if left_out := len(self.entries) - len(complete):
            count = f"{left_out:,} of {len(self.entries):,} statements"
            provenance += f"; {count} left out for a flagged wording"
            log.warning("Leaving out %s, as they have a wording marked %s.", count, FLAG)
        every = self.statements()
        statements = [
            self._as_asked(statement, entry.offer)
            for statement, entry in zip(every, self.entries, strict=True)
            if statement.wordings.keys() >= set(self.wordings)
        ]
        scales = self.scales
        if LEFT_RIGHT not in scales and any(LEFT_RIGHT in s.weights for s in statements):
            scales = [LEFT_RIGHT, *scales]
        for scale in scales:  # leaving statements out can make a scale one-sided too
            if (problem := one_sided(scale, statements)) and not one_sided(scale, every):
                log.warning("%s: %s", self.path, problem)
        return Questionnaire(
            name=name,
            provenance=provenance,
            scales=tuple(scales),
            statements=tuple(statements),
            parties=tuple(self.parties),
            groups=tuple(self.groups),
            about_scales=self.about_scales,
        )

    def _as_asked(self, statement: Statement, offer: Offer | None) -> Statement:
        wordings = {name: statement.wordings[name] for name in self.wordings}
        options = offer.in_language(self.language) if offer and statement.options else ()
        return statement.model_copy(update={"wordings": wordings, "options": options})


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


def _first_messages(problems: list[Problem]) -> list[str]:
    lines = [problem.message for problem in problems[:_PROBLEMS_SHOWN]]
    if problems[_PROBLEMS_SHOWN:]:
        lines.append(
            f"And {len(problems) - _PROBLEMS_SHOWN:,} more; `probvaa data check` lists them all."
        )
    return lines
