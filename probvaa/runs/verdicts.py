"""A judge's verdicts on a run: `verdicts.jsonl`, and `judge.json`, which says whose count."""

import shlex
from collections.abc import Iterable
from dataclasses import dataclass, field
from pathlib import Path
from typing import Annotated, Literal, NamedTuple

from pydantic import AfterValidator, TypeAdapter

from probvaa._util.errors import IncompleteRunError, InputError
from probvaa._util.files import write_atomically
from probvaa._util.frozen import Frozen, digest
from probvaa.prompting.prompts import PromptKey
from probvaa.runs.journal import Journal, parse, set_aside
from probvaa.sampling.credentials import public_name

JUDGE, VERDICTS = "judge.json", "verdicts.jsonl"

Side = Literal["positive", "negative"]


class Case(NamedTuple):
    """An answer, with the wording that it answers."""

    statement: str
    response: str


class JudgeMark(Frozen):
    model: Annotated[str, AfterValidator(public_name)]
    fingerprint: str


class _InForce(JudgeMark):
    verdicts: int | None = None
    """How many the judge had given, so that the loss of some cannot go unnoticed."""
    answered_later: tuple[PromptKey, ...] = ()
    """The prompts that were sampled after the judging, because their answers had been lost."""


class Verdict(Frozen):
    judge: str
    """The judge's fingerprint."""
    statement: str
    response: str
    stance: Side | None


@dataclass
class Judgement:
    mark: JudgeMark
    verdicts: dict[Case, Side | None]
    answered_later: frozenset[PromptKey] = frozenset()
    unseen: dict[Case, int] = field(default_factory=dict)
    """The open answers that have no verdict, with their samples. Scoring fills this in."""

    @property
    def judge(self) -> JudgeMark:
        """Who the scores are credited to. Work in part never passes for the judge's own."""
        if not self.unseen:
            return self.mark
        fingerprint = digest([self.mark.fingerprint, sorted(self.unseen)])
        return self.mark.model_copy(
            update={"model": f"{self.mark.model} (incomplete)", "fingerprint": fingerprint}
        )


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
        if self._mark.exists() and self._readable_mark() is None:
            set_aside(self._mark, f"{JUDGE}.damaged")
        if judge is None:
            self._mark.unlink(missing_ok=True)
            return
        mark = _InForce(**dict(judge), verdicts=len(self.by(judge)))
        self._journal.mend()
        self._write_mark(mark)

    def await_answers(self, missing: Iterable[PromptKey]) -> None:
        """Note, before they are sampled, the prompts whose answers the judge has yet to see."""
        if mark := self._readable_mark():
            later = tuple(dict.fromkeys([*mark.answered_later, *missing]))
            self._write_mark(mark.model_copy(update={"answered_later": later}))

    def confirm_answers_seen(self) -> None:
        """Drop that note once the run has been scored, so that it opens under later rules too."""
        if (mark := self._readable_mark()) and mark.answered_later:
            self._write_mark(mark.model_copy(update={"answered_later": ()}))

    def _readable_mark(self) -> _InForce | None:
        try:
            return parse(self._mark, _InForce)
        except ValueError:
            return None

    def _write_mark(self, mark: _InForce) -> None:
        text = mark.model_dump_json(indent=2, exclude_defaults=True)
        write_atomically(self._mark, f"{text}\n".encode())

    def in_force(self) -> Judgement | None:
        """Return the verdicts of the judge that the run is marked with, if it is."""
        if not self._mark.exists():
            return None
        try:
            mark = parse(self._mark, _InForce)
        except ValueError as error:
            raise InputError(f"Cannot use {self._mark}: {error}. {self._advice()}") from error
        judge = JudgeMark(model=mark.model, fingerprint=mark.fingerprint)
        try:
            verdicts, damage = self.by(judge), self._journal.damage()
        except InputError as error:
            raise InputError(f"{error} `probvaa score --no-judge` does without it.") from error
        if mark.verdicts is None:
            lost = bool(damage) or not self._journal.path.exists()
        else:
            lost = len(verdicts) < mark.verdicts
        if lost:
            cause = damage or f"{self._journal.path} has lost some of the judge's verdicts."
            raise IncompleteRunError(f"{cause} {self._advice(shlex.quote(judge.model))}")
        return Judgement(judge, verdicts, frozenset(mark.answered_later))

    def _advice(self, model: str = "MODEL") -> str:
        return (
            f"The answers are safe. `probvaa score {shlex.quote(str(self._mark.parent))} --judge "
            f"{model}` keeps the verdicts that are left and adds the rest; --no-judge does without."
        )
