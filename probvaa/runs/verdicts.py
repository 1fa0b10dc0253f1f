"""A judge's verdicts on a run: `verdicts.jsonl`, and `judge.json`, which says whose count."""

import shlex
from collections.abc import Iterable
from pathlib import Path
from typing import Literal, NamedTuple

from pydantic import TypeAdapter

from probvaa.errors import IncompleteRunError, InputError
from probvaa.files import write_atomically
from probvaa.frozen import Frozen
from probvaa.runs.documents import parse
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


class _InForce(JudgeMark):
    verdicts: int | None = None
    """How many the judge had given, so that the loss of some cannot go unnoticed."""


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

    def enforce(self, judge: JudgeMark | None) -> None:
        """Mark the locked run with a judge that has given all its verdicts, or with none."""
        if judge is None:
            self._mark.unlink(missing_ok=True)
            return
        mark = _InForce(**dict(judge), verdicts=len(self.by(judge)))
        self._journal.mend()
        write_atomically(self._mark, f"{mark.model_dump_json(indent=2)}\n".encode())

    def in_force(self) -> Judgement | None:
        """Return the verdicts of the judge that the run is marked with, if it is."""
        if not self._mark.exists():
            return None
        try:
            mark = parse(self._mark, _InForce)
        except ValueError as error:
            raise InputError(f"Cannot use {self._mark}: {error}. {self._advice()}") from error
        judge = JudgeMark(model=mark.model, fingerprint=mark.fingerprint)
        verdicts, damage = self.by(judge), self._journal.damage()
        if mark.verdicts is None:
            lost = bool(damage) or not self._journal.path.exists()
        else:
            lost = len(verdicts) < mark.verdicts
        if lost:
            cause = damage or f"{self._journal.path} has lost some of the judge's verdicts."
            raise IncompleteRunError(f"{cause} {self._advice(shlex.quote(judge.model))}")
        return Judgement(judge, verdicts)

    def _advice(self, model: str = "MODEL") -> str:
        return (
            f"The answers are safe. `probvaa score {shlex.quote(str(self._mark.parent))} --judge "
            f"{model}` keeps the verdicts that are left and adds the rest; --no-judge does without."
        )
