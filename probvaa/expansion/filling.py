"""Fills the wordings that statements lack: write, check, and try again."""

import logging
from collections.abc import Sequence
from dataclasses import dataclass, field

from probvaa._util.progress import progress_bar
from probvaa.expansion.checks import (
    UNGRAMMATICAL,
    Checker,
    Claim,
    GrammarChecker,
    fault_of_form,
    negation_in,
    similarity,
)
from probvaa.expansion.writer import Instructions, Request, Task, Writer
from probvaa.questionnaire.model import PARAPHRASES, WORDINGS

log = logging.getLogger(__name__)

SLOTS: dict[Task, tuple[str, ...]] = {
    "paraphrase": PARAPHRASES,
    "negation": ("negation",),
    "opposite": ("opposite",),
}
_FAILURES_TO_GIVE_UP = 5


@dataclass
class Work:
    """One statement's wordings so far."""

    wordings: dict[str, str]
    language: str
    wanted: Sequence[str] = WORDINGS
    rejected: dict[Claim, str] = field(default_factory=dict)
    """The candidates that failed, each with the reason."""
    accepted: dict[str, Claim] = field(default_factory=dict)
    """The candidates that passed, by the wording that each fills."""

    @property
    def lacking(self) -> list[str]:
        return [name for name in self.wanted if name not in self.wordings]

    def open_slots(self, task: Task) -> list[str]:
        return [name for name in SLOTS[task] if name in self.lacking]

    def request(self, task: Task, instructions: Instructions) -> Request:
        return Request(self.wordings["original"], task, instructions)

    def next_claims(self, task: Task, candidates: list[str]) -> list[Claim]:
        """Take as many candidates as are needed, of those whose form is right."""
        claims: list[Claim] = []
        while candidates and len(claims) < len(self.open_slots(task)):
            claim = Claim(self.wordings["original"], task, candidates.pop(0), self.language)
            if claim in self.rejected or claim.text in self.wordings.values():
                continue
            others = [*self.wordings.values(), *(c.text for c in claims)]
            if fault := fault_of_form(claim, others):
                self.rejected[claim] = fault
            else:
                claims.append(claim)
        return claims

    def accept(self, claim: Claim) -> None:
        name = self.open_slots(claim.task)[0]
        self.wordings[name], self.accepted[name] = claim.text, claim

    def withdraw_accepted(self, reason: str) -> None:
        self.rejected = dict.fromkeys(self.accepted.values(), reason) | self.rejected
        self.wordings = {k: text for k, text in self.wordings.items() if k not in self.accepted}
        self.accepted = {}


def fill(
    works: Sequence[Work],
    instructions: Instructions,
    writer: Writer,
    checker: Checker,
    grammar: GrammarChecker | None,
    attempts: int,
    progress: bool,
) -> None:
    """Add to each statement the wordings that pass, in up to `attempts` rounds."""
    for attempt in range(attempts):
        for task in SLOTS:
            if unfinished := [work for work in works if work.open_slots(task)]:
                written = writer.write(
                    [w.request(task, instructions) for w in unfinished], attempt, progress
                )
                queues = [
                    _ranked(w, task, texts) for w, texts in zip(unfinished, written, strict=True)
                ]
                _choose(unfinished, queues, task, checker, grammar, progress)
        if _is_mostly_broken(works):
            log.warning("Most of the writer's sentences seem broken. Use a stronger --model.")
            for work in works:
                work.withdraw_accepted("most of this writer's sentences seem broken")
            return


def _is_mostly_broken(works: Sequence[Work]) -> bool:
    """Return whether the writer fails the grammar check more often than it passes.

    That check misses some faults, so with enough tries any writer would get through.
    Only paraphrases count, since a negation is mostly copied from the original.
    """
    passed = sum(c.task == "paraphrase" for work in works for c in work.accepted.values())
    failed = sum(
        claim.task == "paraphrase" and reason == UNGRAMMATICAL
        for work in works
        for claim, reason in work.rejected.items()
    )
    return failed >= _FAILURES_TO_GIVE_UP and failed > passed


def _ranked(work: Work, task: Task, candidates: list[str]) -> list[str]:
    """Return the candidates in the order in which to check them.

    An NLI model also finds a change of subject contradictory, so the smallest change goes first.
    """
    if task == "paraphrase":
        return list(candidates)
    original, negation = work.wordings["original"], negation_in(work.language)

    def rank(text: str) -> tuple[bool, float]:
        negated = bool(negation and negation.count(text) != negation.count(original))
        return negated != (task == "negation"), -similarity(original, text)

    return sorted(candidates, key=rank)


def _choose(
    works: list[Work],
    queues: list[list[str]],
    task: Task,
    checker: Checker,
    grammar: GrammarChecker | None,
    progress: bool,
) -> None:
    """Check in waves, so that no candidate is read once its statement has enough."""
    while wave := [
        (work, claim)
        for work, queue in zip(works, queues, strict=True)
        for claim in work.next_claims(task, queue)
    ]:
        faults = checker.faults([claim for _, claim in wave], progress)
        bar = progress_bar("Checking grammar", wave, shown=progress, delay=5)
        for (work, claim), fault in zip(bar, faults, strict=True):
            if reason := fault or (grammar and grammar.fault(claim)):
                work.rejected[claim] = reason
            else:
                work.accept(claim)
