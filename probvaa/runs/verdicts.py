"""A judge's verdicts on a run: `verdicts.jsonl`, and `judge.json`, which says whose count."""

from collections.abc import Iterable
from pathlib import Path
from typing import Literal, NamedTuple

from pydantic import TypeAdapter

from probvaa.errors import InputError, explain
from probvaa.frozen import Frozen
from probvaa.runs.journal import Journal

JUDGE, VERDICTS = "judge.json", "verdicts.jsonl"

Side = Literal["positive", "negative"]


class Case(NamedTuple):
    """An answer, with the wording that it answers."""

    statement: str
    response: str


class JudgeMark(Frozen):
    model: str
    fingerprint: str


class Verdict(Frozen):
    judge: str
    """The judge's fingerprint."""
    statement: str
    response: str
    stance: Side | None


class Judgement(NamedTuple):
    judge: JudgeMark
    verdicts: dict[Case, Side | None]


class VerdictFile:
    def __init__(self, folder: Path) -> None:
        self._mark = folder / JUDGE
        self._journal = Journal(folder / VERDICTS, TypeAdapter(Verdict))

    def by(self, judge: JudgeMark) -> dict[Case, Side | None]:
        return {
            Case(verdict.statement, verdict.response): verdict.stance
            for _, verdict in self._journal.read()
            if verdict.judge == judge.fingerprint
        }

    def add(self, judge: JudgeMark, verdicts: Iterable[tuple[Case, Side | None]]) -> None:
        self._journal.append(
            Verdict(judge=judge.fingerprint, stance=side, **case._asdict())
            for case, side in verdicts
        )

    def in_force(self) -> Judgement | None:
        """Return the verdicts of the judge that the run is marked with, if it is."""
        if not self._mark.exists():
            return None
        try:
            judge = JudgeMark.model_validate_json(self._mark.read_bytes())
        except ValueError as error:
            raise InputError(
                f"{self._mark} is damaged ({explain(error)}). Delete it, and give --judge again."
            ) from error
        return Judgement(judge, self.by(judge))
