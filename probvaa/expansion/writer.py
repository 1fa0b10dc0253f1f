"""Asks a language model for candidate wordings."""

import functools
import logging
import re
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

from probvaa._util.files import packaged, read_toml
from probvaa._util.frozen import Frozen, digest
from probvaa._util.reasoning import without_reasoning
from probvaa.expansion.memory import Memory
from probvaa.prompting.prompts import PromptKey
from probvaa.runs.collecting import sample_missing
from probvaa.sampling.backend import MIN_SAMPLES, Answer, Backend, Decoding, Reply

log = logging.getLogger(__name__)

# What expansion knows of each language, from `prompts/expansion.toml`.


Task = Literal["paraphrase", "negation", "opposite"]

# These scripts put no space between words, so each character counts as one.
_WORD = re.compile(r"[\u0e00-\u0e7f\u3040-\u30ff\u3400-\u9fff]|\w+")


class Language(Frozen):
    statement: str
    labels: dict[Task, str]
    tasks: dict[Task, str]
    examples: tuple[dict[str, str], ...]


@functools.cache
def languages() -> dict[str, Language]:
    tables = read_toml(packaged("prompts", "expansion.toml"))
    return {code: Language(**table) for code, table in tables.items()}


def words(text: str) -> list[str]:
    return _WORD.findall(text.casefold())


# Samples that agree are computed once, so a task with one right answer starts cold.
_FIRST_TEMPERATURE = {"paraphrase": 0.7, "negation": 0.3, "opposite": 0.4}
_WARMING = 0.3
_QUOTES = "\"'“”„«»"
_DECORATION = re.compile(r"^(?:[-*•]|\d[.)])\s+|\*\*")


@dataclass(frozen=True)
class Request:
    """A `Query` for one kind of wording. The statement comes last, so the rest is computed once."""

    statement_text: str
    task: Task
    language: Language

    @property
    def key(self) -> PromptKey:
        return PromptKey(digest(self.statement_text)[:16], self.task, "expand", "")

    def messages(self, system_role: bool = True) -> list[dict[str, str]]:
        turns = [
            {"role": role, "content": example[name]}
            for example in self.language.examples
            for role, name in (("user", "original"), ("assistant", self.task))
        ]
        turns.append({"role": "user", "content": self.statement_text})
        instruction = self.language.tasks[self.task]
        if system_role:
            return [{"role": "system", "content": instruction}, *turns]
        return [{"role": "user", "content": f"{instruction}\n\n{turns[0]['content']}"}, *turns[1:]]

    def completion(self) -> str:
        known = self.language
        pairs = [(example["original"], f" {example[self.task]}") for example in known.examples]
        blocks = (
            f"{known.statement}: {statement}\n{known.labels[self.task]}:{answer}"
            for statement, answer in [*pairs, (self.statement_text, "")]
        )
        return "\n\n".join([known.tasks[self.task], *blocks])

    def candidate(self, answer: Answer) -> str:
        """Return the sentence in an answer, or nothing if it has none or that was cut off."""
        lines = [line.strip() for line in without_reasoning(answer.text).splitlines()]
        lines = [line for line in lines if line and not line.endswith(":")]  # "Here it is:"
        if not lines or answer.outcome or (answer.truncated and len(lines) == 1):
            return ""
        text = " ".join(_DECORATION.sub("", lines[0]).split())
        text = text.removeprefix(f"{self.language.labels[self.task]}:").strip()
        if text and text[0] in _QUOTES and text[-1] in _QUOTES:
            text = text[1:-1].strip()
        return text if text.isprintable() else ""


class Writer:
    """Loads its model only when the memory lacks an answer."""

    def __init__(
        self, backend: Backend, requests: Sequence[Request], memory: Memory, decoding: Decoding
    ) -> None:
        self._backend, self._memory, self._decoding = backend, memory, decoding
        self._identity = backend.identity()
        self._to_load = requests

    def write(self, requests: Sequence[Request], attempt: int, progress: bool) -> list[list[str]]:
        """Return each request's distinct candidates, likeliest first. All are for one task."""
        temperature = min(1.0, _FIRST_TEMPERATURE[requests[0].task] + _WARMING * attempt)
        changes = {
            "temperature": round(temperature, 2),
            "seed": self._decoding.seed * 100 + attempt,
        }
        decoding = self._decoding.model_copy(update=changes)
        settings = [self._identity, decoding.model_dump()]
        by_key = {request.key: request for request in requests}
        names = {key: digest([settings, item.messages()]) for key, item in by_key.items()}
        done = {key for key, name in names.items() if name in self._memory.known}

        def save(replies: list[Reply]) -> None:
            found = {r.key: map(by_key[r.key].candidate, r.answers) for r in replies}
            self._memory.add({names[k]: [*dict.fromkeys(filter(None, found[k]))] for k in found})

        if len(done) < len(by_key):
            if self._to_load:
                self._backend.load(self._to_load, self._decoding)
                self._to_load = ()
            log.info(
                "Attempt %d. Statements that lack their %s: %d.",
                attempt + 1,
                requests[0].task,
                len(by_key),
            )
            queries = list(by_key.values())
            sample_missing(
                self._backend, queries, decoding, done=done, save=save, progress=progress
            )
        return [self._memory.known[names[request.key]] for request in requests]


def decoding_for(statements: Sequence[str], seed: int, max_new_tokens: int | None) -> Decoding:
    """Return the writer's settings, with room for the longest statement in any script."""
    room = 16 * (2 + max(len(text.encode()) for text in statements) // 40)
    budget = room if max_new_tokens is None else max_new_tokens
    settings = {"samples": MIN_SAMPLES, "top_p": 0.9, "max_new_tokens": budget, "seed": seed}
    return Decoding.from_settings(settings)
