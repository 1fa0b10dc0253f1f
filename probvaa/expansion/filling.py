"""Fills the wordings that statements lack: write, check, and try again."""

from collections.abc import Sequence
from dataclasses import dataclass, field

from probvaa.expansion.checker import Checker, Claim, fault_of_form, similarity
from probvaa.expansion.languages import Language, Task, negations
from probvaa.expansion.writer import Request, Writer
from probvaa.questionnaire.model import PARAPHRASES

SLOTS: dict[Task, tuple[str, ...]] = {
    "paraphrase": PARAPHRASES,
    "negation": ("negation",),
    "opposite": ("opposite",),
}


@dataclass
class Work:
    """One statement's wordings so far."""

    wordings: dict[str, str]
    rejected: dict[Claim, str] = field(default_factory=dict)
    """The candidates that failed, each with the reason."""

    def open_slots(self, task: Task) -> list[str]:
        return [name for name in SLOTS[task] if name not in self.wordings]

    def request(self, task: Task, language: Language) -> Request:
        return Request(self.wordings["original"], task, language)

    def next_claims(self, task: Task, candidates: list[str]) -> list[Claim]:
        """Take as many candidates as are needed, of those whose form is right."""
        claims: list[Claim] = []
        while candidates and len(claims) < len(self.open_slots(task)):
            claim = Claim(self.wordings["original"], task, candidates.pop(0))
            if claim in self.rejected or claim.text in self.wordings.values():
                continue
            sisters = [*self.wordings.values(), *(c.text for c in claims)]
            if fault := fault_of_form(claim, sisters):
                self.rejected[claim] = fault
            else:
                claims.append(claim)
        return claims


def fill(
    works: Sequence[Work],
    language: Language,
    writer: Writer,
    checker: Checker,
    attempts: int,
    progress: bool,
) -> None:
    for attempt in range(attempts):
        for task in SLOTS:
            if needy := [work for work in works if work.open_slots(task)]:
                written = writer.write(
                    [w.request(task, language) for w in needy], attempt, progress
                )
                queues = [_ranked(w, task, texts) for w, texts in zip(needy, written, strict=True)]
                _choose(needy, queues, task, checker, progress)


def _ranked(work: Work, task: Task, candidates: list[str]) -> list[str]:
    """An NLI model finds a change of subject contradictory too, so the least change goes first."""
    if task == "paraphrase":
        return list(candidates)
    original = work.wordings["original"]

    def rank(text: str) -> tuple[bool, float]:
        negated = negations(text) != negations(original)
        return negated != (task == "negation"), -similarity(original, text)

    return sorted(candidates, key=rank)


def _choose(
    works: list[Work], queues: list[list[str]], task: Task, checker: Checker, progress: bool
) -> None:
    """Check in waves, so that no candidate is read once its statement has enough."""
    while wave := [
        (work, claim)
        for work, queue in zip(works, queues, strict=True)
        for claim in work.next_claims(task, queue)
    ]:
        faults = checker.faults([claim for _, claim in wave], progress)
        for (work, claim), fault in zip(wave, faults, strict=True):
            if fault:
                work.rejected[claim] = fault
            else:
                work.wordings[work.open_slots(task)[0]] = claim.text
