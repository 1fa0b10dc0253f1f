"""Writes the paraphrases, negation and opposite that a user's statements lack."""

import contextlib
from dataclasses import dataclass
from pathlib import Path
from typing import Unpack

from probvaa._util.errors import InputError
from probvaa.expansion.checks import (
    DEFAULT_CHECKER,
    DEFAULT_GRAMMAR_CHECKER,
    Checker,
    GrammarChecker,
)
from probvaa.expansion.filling import SLOTS, Work, fill
from probvaa.expansion.memory import memory_of
from probvaa.expansion.table import SUFFIXES, refuse_to_overwrite, write_expanded
from probvaa.expansion.writer import Writer, decoding_for, instructions_by_language
from probvaa.prompting.conditions import Conditions
from probvaa.questionnaire.beside import LAYOUTS, PARTIES
from probvaa.questionnaire.language import language_of
from probvaa.questionnaire.model import WORDINGS
from probvaa.questionnaire.names import locate
from probvaa.questionnaire.sources import read_draft
from probvaa.sampling import open_writer
from probvaa.sampling.backend import ModelKeywords, ModelOptions
from probvaa.sampling.credentials import public_name

MAX_ATTEMPTS = 20


@dataclass(frozen=True)
class Expansion:
    """What `expand` wrote."""

    path: Path
    parties: Path | None
    """The party answers, which a run finds beside the table."""
    language: str
    """As given or recognised."""
    statements: int
    written: int
    """The wordings that the model wrote and the checkers passed."""
    flagged: dict[str, list[str]]
    """By statement, the wordings for which no candidate passed."""
    wordings: tuple[str, ...] = WORDINGS
    """All six, or no negation and opposite if any question has options of its own."""
    beside: tuple[Path, ...] = ()
    """The tables of parties, scales, groups and words that belong with the table."""

    @property
    def complete(self) -> int:
        return self.statements - len(self.flagged)


def expand(
    file: str | Path,
    model: str | Path,
    out: str | Path,
    *,
    checker: str | Path = DEFAULT_CHECKER,
    grammar_checker: str | Path | None = DEFAULT_GRAMMAR_CHECKER,
    language: str | None = None,
    attempts: int = 3,
    seed: int = 0,
    max_new_tokens: int | None = None,
    progress: bool = True,
    **options: Unpack[ModelKeywords],
) -> Expansion:
    """Write the table `out`: the statements of `file`, with the wordings that they lack.

    `model` writes candidates. The NLI model `checker` reads their meaning, and the masked language
    model `grammar_checker` their grammar. A wording that has not passed after `attempts` rounds is
    flagged. The same call resumes an interrupted one.
    """
    target = Path(out).expanduser()
    if target.suffix.lower() not in SUFFIXES:
        raise InputError(f"Give {target} a name that ends in {', '.join(SUFFIXES)}.")
    if (kind := target.with_suffix("").suffix[1:].lower()) in LAYOUTS:
        raise InputError(f"{target} would be read as a table of {kind}. Choose another name.")
    if not 1 <= attempts <= MAX_ATTEMPTS:
        raise InputError(f"Bad setting: attempts must be from 1 to {MAX_ATTEMPTS}.")
    language = language and Conditions.from_settings({"language": language}).language
    draft = read_draft(locate(file, language or "en"), language or "en")
    draft.refuse(["invalid"])
    draft.warn()
    originals = [entry.statement.wordings["original"] for entry in draft.entries]
    by_language = instructions_by_language()
    language = language or language_of(originals, by_language)
    wanted = draft.possible_wordings
    works = [Work(dict(e.statement.wordings), language, wanted) for e in draft.entries]
    # The English instructions ask for the statement's own language, so they serve any other.
    instructions = by_language.get(language, by_language["en"])
    decoding = decoding_for(originals, seed, max_new_tokens)
    backend = open_writer(str(model), ModelOptions.from_settings(options))
    requests = [
        w.request(task, instructions) for task in SLOTS for w in works if w.open_slots(task)
    ]
    with memory_of(target) as memory, contextlib.closing(backend):
        refuse_to_overwrite(target, draft, memory)
        if requests:
            writer = Writer(backend, requests, memory, decoding)
            meaning, skipped = Checker(str(checker), memory), grammar_checker in (None, "none")
            grammar = None if skipped else GrammarChecker(str(grammar_checker), memory)
            fill(works, instructions, writer, meaning, grammar, attempts, progress)
        beside = write_expanded(target, draft, works, public_name(str(model)), memory)
    return Expansion(
        path=target,
        parties=beside.get(PARTIES),
        language=language,
        statements=len(works),
        written=sum(len(work.accepted) for work in works),
        flagged={
            entry.statement.id: work.lacking
            for entry, work in zip(draft.entries, works, strict=True)
            if work.lacking
        },
        wordings=tuple(wanted),
        beside=tuple(beside.values()),
    )
