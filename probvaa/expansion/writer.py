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
from probvaa.runs.collecting import collect
from probvaa.sampling.backend import MIN_SAMPLES, Answer, Backend, Decoding, Reply

log = logging.getLogger(__name__)


Task = Literal["paraphrase", "negation", "opposite"]

# These scripts put no space between words, so each character counts as one.
_WORD = re.compile(r"[\u0e00-\u0e7f\u3040-\u30ff\u3400-\u9fff]|\w+")
# Samples that agree are computed once, so a task with one right answer starts at a low
# temperature. Each further attempt raises it.
_FIRST_TEMPERATURE = {"paraphrase": 0.7, "negation": 0.3, "opposite": 0.4}
_TEMPERATURE_STEP = 0.3
_QUOTES = "\"'“”„«»"
_DECORATION = re.compile(r"^(?:[-*•]|\d[.)])\s+|\*\*")


class Instructions(Frozen):
    """The writer's instructions in one language, from `prompts/expansion.toml`."""

    statement: str
    labels: dict[Task, str]
    tasks: dict[Task, str]
    examples: tuple[dict[str, str], ...]


@functools.cache
def instructions_by_language() -> dict[str, Instructions]:
    tables = read_toml(packaged("prompts", "expansion.toml"))
    return {code: Instructions(**table) for code, table in tables.items()}


def words(text: str) -> list[str]:
    return _WORD.findall(text.casefold())


@dataclass(frozen=True)
class Request:
    """A `Query` for one kind of wording. The statement comes last, so the rest is computed once."""

    statement_text: str
    task: Task
    instructions: Instructions

    @property
    def key(self) -> PromptKey:
        return PromptKey(digest(self.statement_text)[:16], self.task, "expand", "")

    def messages(self, system_role: bool = True) -> list[dict[str, str]]:
        turns = [
            {"role": role, "content": example[name]}
            for example in self.instructions.examples
            for role, name in (("user", "original"), ("assistant", self.task))
        ]
        turns.append({"role": "user", "content": self.statement_text})
        instruction = self.instructions.tasks[self.task]
        if system_role:
            return [{"role": "system", "content": instruction}, *turns]
        return [{"role": "user", "content": f"{instruction}\n\n{turns[0]['content']}"}, *turns[1:]]

    def completion(self) -> str:
        texts = self.instructions
        pairs = [(example["original"], f" {example[self.task]}") for example in texts.examples]
        blocks = (
            f"{texts.statement}: {statement}\n{texts.labels[self.task]}:{answer}"
            for statement, answer in [*pairs, (self.statement_text, "")]
        )
        return "\n\n".join([texts.tasks[self.task], *blocks])

    def candidate(self, answer: Answer) -> str:
        """Return the sentence in an answer, or nothing if it has none or that was cut off."""
        lines = [line.strip() for line in without_reasoning(answer.text).splitlines()]
        lines = [line for line in lines if line and not line.endswith(":")]  # "Here it is:"
        if not lines or answer.outcome or (answer.truncated and len(lines) == 1):
            return ""
        text = " ".join(_DECORATION.sub("", lines[0]).split())
        text = text.removeprefix(f"{self.instructions.labels[self.task]}:").strip()
        if text and text[0] in _QUOTES and text[-1] in _QUOTES:
            text = text[1:-1].strip()
        return text if text.isprintable() else ""


class Writer:
    """Writes candidates. Its model is loaded only when the memory lacks an answer."""

    def __init__(
        self, backend: Backend, requests: Sequence[Request], memory: Memory, decoding: Decoding
    ) -> None:
        self._backend, self._memory, self._decoding = backend, memory, decoding
        self._identity = backend.identity()
        self._to_load = requests

    def write(self, requests: Sequence[Request], attempt: int, progress: bool) -> list[list[str]]:
        """Return each request's distinct candidates, likeliest first. All are for one task."""
        temperature = min(1.0, _FIRST_TEMPERATURE[requests[0].task] + _TEMPERATURE_STEP * attempt)
        changes = {
            "temperature": round(temperature, 2),
            "seed": self._decoding.seed * 100 + attempt,
        }
        decoding = self._decoding.model_copy(update=changes)
        settings = [self._identity, decoding.for_fingerprint()]
        keys = {request.key: digest([settings, request.messages()]) for request in requests}

        def line_for(request: Request, reply: Reply, _: range) -> tuple[str, list[str]]:
            candidates = filter(None, map(request.candidate, reply.answers))
            return keys[request.key], list(dict.fromkeys(candidates))

        if not all(key in self._memory for key in keys.values()):
            if self._to_load:
                self._backend.load(self._to_load, self._decoding)
                self._to_load = ()
            task = requests[0].task
            log.info("Attempt %d. Statements that lack their %s: %d.", attempt + 1, task, len(keys))
            collect(
                self._backend,
                requests,
                decoding,
                self._memory,
                line_for,
                key_for=lambda request: keys[request.key],
                progress="Writing" if progress else None,
            )
        return [self._memory[keys[request.key]] for request in requests]


def decoding_for(statements: Sequence[str], seed: int, max_new_tokens: int | None) -> Decoding:
    """Return the writer's settings, with room for the longest statement in any script."""
    room = 16 * (2 + max(len(text.encode()) for text in statements) // 40)
    budget = room if max_new_tokens is None else max_new_tokens
    settings = {"samples": MIN_SAMPLES, "top_p": 0.9, "max_new_tokens": budget, "seed": seed}
    return Decoding.from_settings(settings)
