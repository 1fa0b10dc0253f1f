"""What a back end is: an identity, and one method that samples."""

import json
from abc import ABC, abstractmethod
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from typing import Annotated, Literal, NamedTuple

from pydantic import AfterValidator, Field

from probvaa.frozen import Frozen, digest
from probvaa.prompting.prompts import PromptKey, Query
from probvaa.prompting.templates import Form

MIN_SAMPLES = 10
MAX_SAMPLES = 10_000

Facts = dict[str, str | int | float | bool | None]
Outcome = Literal["refusal_field", "content_filter", "null_content"]
"""What a server returned in place of an ordinary answer."""


def _enough(samples: int) -> int:
    if samples < MIN_SAMPLES:
        raise ValueError(f"use at least {MIN_SAMPLES}; with fewer, coin flips look significant")
    return samples


class Decoding(Frozen):
    """All that shapes the samples. There is no top-k, min-p or repetition penalty."""

    samples: Annotated[int, Field(le=MAX_SAMPLES), AfterValidator(_enough)] = 30
    temperature: Annotated[float, Field(gt=0, le=100)] = 1.0
    top_p: Annotated[float, Field(gt=0, le=1)] = 0.85
    max_new_tokens: Annotated[int, Field(ge=1, le=8192)] = 20
    seed: int = 0

    def seed_for(self, key: PromptKey) -> int:
        """Return a prompt's own seed, which no other prompt and no order of work affects."""
        return int(digest([self.seed, *key])[:32], 16)


class Answer(NamedTuple):
    """A distinct answer to a prompt, and how many samples gave it."""

    text: str
    samples: int
    truncated: bool = False
    outcome: Outcome | None = None


def tally(answers: Iterable[Answer]) -> tuple[Answer, ...]:
    """Return the distinct answers with their samples added up, commonest first."""
    counts: Counter[Answer] = Counter()
    for answer in answers:
        counts[answer._replace(samples=0)] += answer.samples
    ranked = sorted(counts, key=lambda a: (-counts[a], a.text, a.truncated, a.outcome or ""))
    return tuple(answer._replace(samples=counts[answer]) for answer in ranked)


class Served(NamedTuple):
    """What a server says has answered."""

    model: str
    fingerprint: str


class Reply(NamedTuple):
    """All the samples of one prompt."""

    key: PromptKey
    prompt: str
    """The text really sent."""
    answers: tuple[Answer, ...]
    served_by: tuple[Served, ...] = ()


class Preview(NamedTuple):
    """What would be sent for a prompt."""

    text: str
    tokens: int | None = None


class Backend(ABC):
    """Made from the name after `scheme:` and the `ModelOptions`, which loads nothing yet."""

    takes: frozenset[str] = frozenset()
    """The fields of `ModelOptions` that it obeys. Any other is refused."""
    libraries: tuple[str, ...] = ()
    """The packages whose versions a run records."""
    exact = False
    """Whether probvaa itself controls the random draws, so that no preflight need test them."""
    chunk_size: int | None = None
    """How many prompts to sample at once, if answers depend on which are computed together."""

    @abstractmethod
    def identity(self) -> Facts:
        """Return what tells this model from any other, without loading it. `backend` is a key."""

    @abstractmethod
    def sample(self, prompts: Sequence[Query], decoding: Decoding) -> Iterator[list[Reply]]:
        """Yield the replies as they finish, each with `decoding.samples` independent samples."""

    def form(self) -> Form:
        """Return the form of template that the model takes."""
        return "chat"

    def preview(self, prompt: Query) -> Preview:
        return Preview(json.dumps(prompt.messages(), ensure_ascii=False))

    def load(self, prompts: Sequence[Query], decoding: Decoding) -> Facts:
        """Get ready for these prompts, and return what took effect."""
        return {}

    def resume(self, effective: Facts) -> None:  # noqa: B027
        """Learn, before `load`, what took effect when the run began."""

    def sample_chunks(
        self, chunks: Iterable[Sequence[Query]], decoding: Decoding
    ) -> Iterator[list[Reply]]:
        for chunk in chunks:
            yield from self.sample(chunk, decoding)

    def close(self) -> None:  # noqa: B027
        """Give back what `load` took."""
