"""What a back end is: an identity, and one method that samples."""

import json
from abc import ABC, abstractmethod
from collections import Counter
from collections.abc import Container, Iterable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import Annotated, Any, Literal, NamedTuple, TypedDict, TypeVar

from pydantic import AfterValidator, Field, JsonValue

from probvaa._util.errors import InputError
from probvaa._util.frozen import Frozen, digest
from probvaa.prompting.prompts import PromptKey, Query
from probvaa.prompting.templates import Form

T = TypeVar("T")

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

    always_fingerprinted = ("samples", "temperature", "top_p", "max_new_tokens", "seed")

    def seed_for(self, key: PromptKey) -> int:
        """Return a prompt's own seed, which no other prompt and no order of work affects."""
        first = self.sample_numbers.start
        return int(digest([self.seed, *key, first] if first else [self.seed, *key])[:32], 16)

    def only(self, sample_numbers: range) -> "Decoding":
        """Return the settings that ask for just these samples of each prompt, counting from 0.

        A back end that reads only `samples` and `seed_for` then gives the right number of
        independent samples. One that gives sample i the same seed however it is asked for reads
        `sample_numbers`, and takes its seeds from `whole`.
        """
        if sample_numbers == self.sample_numbers:
            return self
        whole = self.whole
        part = {"samples": len(sample_numbers), "first": sample_numbers.start, "of": whole.samples}
        return _SomeSamples.model_construct(None, **dict(whole) | part)

    @property
    def sample_numbers(self) -> range:
        """Which of each prompt's samples are asked for."""
        return range(self.samples)

    @property
    def whole(self) -> "Decoding":
        """The settings that ask for all the samples."""
        return self


class _SomeSamples(Decoding):
    first: int
    of: int

    @property
    def sample_numbers(self) -> range:
        return range(self.first, self.first + self.samples)

    @property
    def whole(self) -> Decoding:
        fields = {name: getattr(self, name) for name in Decoding.model_fields}
        return Decoding.model_construct(None, **fields | {"samples": self.of})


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


class Pending(NamedTuple):
    """Prompts that wait in a queue elsewhere, such as a provider's batch."""

    ticket: str
    """What the back end needs to fetch their replies. It is stored, so it must hold no secret."""
    keys: tuple[PromptKey, ...]


class Preview(NamedTuple):
    """What would be sent for a prompt."""

    text: str
    tokens: int | None = None


def in_chunks(prompts: Sequence[T], size: int) -> list[Sequence[T]]:
    return [prompts[start : start + size] for start in range(0, len(prompts), size)]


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

    def submit(self, prompts: Sequence[Query], decoding: Decoding) -> Iterator[Pending]:
        """Hand prompts to a queue, if there is one. Those that are left out go to `sample`."""
        return iter(())

    def fetch(
        self, ticket: str, prompts: Sequence[Query], decoding: Decoding
    ) -> list[Reply] | None:
        """Return the replies to submitted prompts, or None while they are still in the queue.

        A prompt that gets no reply is asked again. By default the ticket is left waiting.
        """
        return None

    def close(self) -> None:  # noqa: B027
        """Give back what `load` took."""


# Which model to reach, and how.


# As options these would be ignored, or make another run whenever they change.
_FROM_THE_ENVIRONMENT = ("hf_token", "api_key", "authorization")


class ModelKeywords(TypedDict, total=False):
    """`ModelOptions` as the keywords of a public function."""

    revision: str | None
    adapter: str | Path | None
    device: str
    dtype: Literal["auto", "float32", "bfloat16", "float16"]
    base_url: str | None
    concurrency: int
    backend_options: Mapping[str, Any]


def _no_login(options: dict[str, JsonValue]) -> dict[str, JsonValue]:
    if name := next((name for name in options if name.lower() in _FROM_THE_ENVIRONMENT), None):
        raise ValueError(f"{name} is no back-end option; put it in the environment")
    return options


class ModelOptions(Frozen):
    revision: str | None = None
    adapter: str | None = None
    device: Annotated[str, Field(pattern=r"^(auto|cpu|mps|cuda(:\d+)?)$")] = "auto"
    dtype: Literal["auto", "float32", "bfloat16", "float16"] = "auto"
    base_url: str | None = Field(default=None, repr=False)  # it may hold a password
    concurrency: Annotated[int, Field(ge=1, le=1000)] = 32
    backend_options: Annotated[dict[str, JsonValue], AfterValidator(_no_login)] = Field(
        default={}, repr=False
    )
    thinking: bool = False

    def allow(self, fields: Container[str], who: str) -> None:
        """Raise if a field was given that the back end would silently ignore."""
        if others := [n for n in self.model_dump(exclude_defaults=True) if n not in fields]:
            raise InputError(f"{who} takes no {', '.join(others)}. Leave it out.")

    def passed_on(self, *, reserved: Container[str], harmless: Container[str] = ()) -> str | None:
        """Return, as JSON, the back end's own options that can change the answers."""
        if taken := [name for name in self.backend_options if name in reserved]:
            raise InputError(f"probvaa sets {taken[0]} itself. Leave out that back-end option.")
        kept = {name: v for name, v in self.backend_options.items() if name not in harmless}
        return json.dumps(kept, sort_keys=True) if kept else None
