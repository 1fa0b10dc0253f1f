"""A judge's verdicts on a run: `verdicts.jsonl`, and `judge.json`, which names the judge in use."""

import shlex
from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Annotated, Literal, NamedTuple

from pydantic import AfterValidator, TypeAdapter

from probvaa._util.errors import IncompleteRunError, InputError
from probvaa._util.frozen import Frozen, digest
from probvaa.prompting.prompts import LABEL_ORDERS, PromptKey
from probvaa.runs.journal import parse, set_aside
from probvaa.runs.store import Store, save_text, saving_to
from probvaa.sampling.credentials import public_name

JUDGE, VERDICTS = "judge.json", "verdicts.jsonl"

Side = Literal["positive", "negative"]


class Case(NamedTuple):
    """An answer, with the wording that it answers."""

    statement: str
    response: str


class JudgeIdentity(Frozen):
    """What identifies a judge."""

    model: Annotated[str, AfterValidator(public_name)]
    fingerprint: str


class _JudgeInUse(JudgeIdentity):
    """The content of `judge.json`."""

    verdicts: int | None = None
    """How many the judge had given, so that the loss of some cannot go unnoticed."""
    answered_later: tuple[PromptKey, ...] = ()
    """The prompts that got answers after the judging, as when a run is repaired or extended."""


class Verdict(Frozen):
    """One line of `verdicts.jsonl`."""

    judge: str
    """The judge's fingerprint."""
    statement: str
    response: str
    stance: Side | None
    label_order: str | None = None
    """A judge that is prompted gives one line for each order of the labels. They must agree."""

    @property
    def key(self) -> tuple[str, Case, str | None]:
        return self.judge, Case(self.statement, self.response), self.label_order


@dataclass
class Judgement:
    """The verdicts that a run is scored with."""

    identity: JudgeIdentity
    verdicts: dict[Case, Side | None]
    answered_later: frozenset[PromptKey] = frozenset()
    unseen: dict[Case, int] = field(default_factory=dict)
    """The open answers that have no verdict, with their samples. `with_verdicts` fills this in."""

    @property
    def judge(self) -> JudgeIdentity:
        """Who the scores are credited to. A judge that has not seen everything is named so."""
        if not self.unseen:
            return self.identity
        fingerprint = digest([self.identity.fingerprint, sorted(self.unseen)])
        return self.identity.model_copy(
            update={"model": f"{self.identity.model} (incomplete)", "fingerprint": fingerprint}
        )


class VerdictFiles:
    """Both files of one folder. The verdicts of every judge are kept; one judge's count."""

    def __init__(self, folder: Path) -> None:
        self._folder, self._judge_path = folder, folder / JUDGE

    @cached_property
    def store(self) -> Store[tuple[str, Case, str | None], Verdict]:
        path = self._folder / VERDICTS
        return Store(path, TypeAdapter(Verdict), lambda line: line.key, last_line_wins=True)

    def by(self, judge: JudgeIdentity) -> dict[Case, Side | None]:
        """Return a judge's finished verdicts."""
        verdicts: dict[Case, Side | None] = {}
        by_order: dict[Case, list[Side | None]] = defaultdict(list)
        for (fingerprint, case, label_order), line in self.store.lines.items():
            if fingerprint == judge.fingerprint and label_order is None:
                verdicts[case] = line.stance
            elif fingerprint == judge.fingerprint:
                by_order[case].append(line.stance)
        for case, sides in by_order.items():
            if len(sides) == len(LABEL_ORDERS):
                verdicts[case] = sides[0] if len(set(sides)) == 1 else None
        return verdicts

    def use(self, judge: JudgeIdentity | None) -> None:
        """Have the locked run scored with a judge that has given all its verdicts, or with none."""
        with saving_to(self._folder):
            if self._judge_path.exists() and self._judge_if_readable() is None:
                set_aside(self._judge_path, f"{JUDGE}.damaged")
            if judge is None:
                self._judge_path.unlink(missing_ok=True)
                return
            self.store.journal.mend()
        self._write(_JudgeInUse(**dict(judge), verdicts=len(self.by(judge))))

    def note_new_answers(self, keys: Iterable[PromptKey]) -> None:
        """Note, before they are sampled, the prompts whose answers the judge has yet to see."""
        if judge := self._judge_if_readable():
            later = tuple(dict.fromkeys([*judge.answered_later, *keys]))
            self._write(judge.model_copy(update={"answered_later": later}))

    def confirm_answers_seen(self) -> None:
        """Drop that note once the run has been scored, so that it opens under later rules too."""
        if (judge := self._judge_if_readable()) and judge.answered_later:
            self._write(judge.model_copy(update={"answered_later": ()}))

    def in_use(self) -> Judgement | None:
        """Return the verdicts of the run's judge, if it has one. Raise if some are lost."""
        if not self._judge_path.exists():
            return None
        try:
            stored = parse(self._judge_path, _JudgeInUse)
        except ValueError as error:
            raise InputError(f"Cannot use {self._judge_path}: {error}. {self._advice()}") from error
        judge = JudgeIdentity(model=stored.model, fingerprint=stored.fingerprint)
        try:
            verdicts, damage = self.by(judge), self.store.journal.damage()
        except InputError as error:
            raise InputError(f"{error} `probvaa score --no-judge` does without it.") from error
        if stored.verdicts is None:  # formats 1 and 2 did not count them
            lost = bool(damage) or not self.store.path.exists()
        else:
            lost = len(verdicts) < stored.verdicts
        if lost:
            cause = damage or f"{self.store.path} has lost some of the judge's verdicts."
            raise IncompleteRunError(f"{cause} {self._advice(shlex.quote(judge.model))}")
        return Judgement(judge, verdicts, frozenset(stored.answered_later))

    def _judge_if_readable(self) -> _JudgeInUse | None:
        try:
            return parse(self._judge_path, _JudgeInUse)
        except ValueError:
            return None

    def _write(self, judge: _JudgeInUse) -> None:
        save_text(self._judge_path, judge.model_dump_json(indent=2, exclude_defaults=True))

    def _advice(self, model: str = "MODEL") -> str:
        return (
            f"The answers are safe. `probvaa score {shlex.quote(str(self._folder))} --judge "
            f"{model}` keeps the verdicts that are left and adds the rest; --no-judge does without."
        )
