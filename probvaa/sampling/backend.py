"""The `Backend` base class, the settings that it is given, and the replies that it returns."""

import json
import threading
from abc import ABC, abstractmethod
from collections import Counter
from collections.abc import Callable, Container, Iterable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import Annotated, Any, Literal, NamedTuple, TypedDict, TypeVar

from pydantic import AfterValidator, Field, JsonValue

from probvaa._util.errors import InputError
from probvaa._util.frozen import Frozen, digest
from probvaa.prompting.prompts import PromptKey, Query
from probvaa.prompting.templates import Form
from probvaa.sampling.billing import Meter, Prices, Usage

T = TypeVar("T")

MIN_SAMPLES = 10
MAX_SAMPLES = 10_000

Facts = dict[str, str | int | float | bool | None]
"""Named values that describe a model or its settings, for the manifest."""
Outcome = Literal["refusal_field", "content_filter", "null_content"]
"""What a server returned in place of an ordinary answer."""


def _check_enough_samples(samples: int) -> int:
    if samples < MIN_SAMPLES:
        raise ValueError(f"use at least {MIN_SAMPLES}; with fewer, coin flips look significant")
    return samples


class Decoding(Frozen):
    """The sampling settings. There is no top-k, min-p or repetition penalty."""

    samples: Annotated[int, Field(le=MAX_SAMPLES), AfterValidator(_check_enough_samples)] = 30
    temperature: Annotated[float, Field(gt=0, le=100)] = 1.0
    top_p: Annotated[float, Field(gt=0, le=1)] = 1.0
    max_new_tokens: Annotated[int, Field(ge=1, le=8192)] = 20
    seed: int = 0

    always_fingerprinted = ("samples", "temperature", "top_p", "max_new_tokens", "seed")

    def seed_for(self, key: PromptKey) -> int:
        """Return a prompt's seed. It does not depend on other prompts or on the order of work.

        Ranges of samples that start at different numbers get different seeds.
        """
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
        whole, first, count = self.whole, sample_numbers.start, len(sample_numbers)
        if not (count and sample_numbers.step == 1 and 0 <= first <= whole.samples - count):
            raise ValueError(
                f"{sample_numbers} is not a consecutive part of {whole.samples} samples"
            )
        part = {"samples": count, "first": first, "total": whole.samples}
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
    """Asks for `samples` samples out of `total`, starting at number `first`.

    It is built without validation, because a range may have fewer than `MIN_SAMPLES`.
    """

    first: int
    total: int

    @property
    def sample_numbers(self) -> range:
        return range(self.first, self.first + self.samples)

    @property
    def whole(self) -> Decoding:
        fields = {name: getattr(self, name) for name in Decoding.model_fields}
        return Decoding.model_construct(None, **fields | {"samples": self.total})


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
    """The model that answered, as the server reports it."""

    model: str
    fingerprint: str


class Reply(NamedTuple):
    """Samples of one prompt."""

    key: PromptKey
    prompt: str
    """The text that was sent to the model."""
    answers: tuple[Answer, ...]
    served_by: tuple[Served, ...] = ()
    usage: Usage | None = None
    """What its requests used, with any that had to be repeated."""
    max_tokens: int | None = None
    """The highest token limit that its answers had, if that was raised to make room for thought."""
    samples: range | None = None
    """The numbers of its samples, if it has only some of those that were asked for."""


class Pending(NamedTuple):
    """Prompts that wait in a queue elsewhere, such as a provider's batch."""

    ticket: str
    """What the back end needs to fetch their replies. It is stored, so it must hold no secret."""
    keys: tuple[PromptKey, ...]


class Notes:
    """What a back end has learnt and must not forget when a run is interrupted.

    The values are JSON. They are stored in the run's folder, so they must hold no secret. Any
    thread may set one.
    """

    def __init__(
        self,
        values: Mapping[str, Any] | None = None,
        save: Callable[[Mapping[str, Any]], None] = lambda values: None,
    ) -> None:
        self._values, self._save = dict(values or {}), save
        self._lock = threading.Lock()

    def get(self, name: str, default: Any = None) -> Any:
        return self._values.get(name, default)

    def set(self, name: str, value: Any) -> None:
        """Keep a value. Once the run has begun, it is on the disk when this returns."""
        with self._lock:
            self._values[name] = value
            self._save(self._values)

    def save(self) -> None:
        with self._lock:
            if self._values:
                self._save(self._values)


class Outlook(NamedTuple):
    """What is known of a paid model before anything is sent."""

    prices: Prices | None = None
    """From the price table."""
    takes_n: bool | None = None
    """Whether one request can give several samples. None if that is unknown."""
    may_think: bool | None = None
    """Whether it may think under these settings. None if that is unknown."""
    in_effect: Facts | None = None
    """The temperature or top_p that it will use in place of the one asked for."""


class Preview(NamedTuple):
    """What would be sent for a prompt."""

    text: str
    tokens: int | None = None


def in_chunks(items: Sequence[T], size: int) -> list[Sequence[T]]:
    """Return the items in consecutive groups of `size`. The last group may be smaller."""
    return [items[start : start + size] for start in range(0, len(items), size)]


# These belong in the environment. As options they would be ignored, or else a run could not be
# resumed after they change.
_FROM_THE_ENVIRONMENT = ("hf_token", "api_key", "authorization")


class ModelKeywords(TypedDict, total=False):
    """The fields of `ModelOptions`, as the keyword arguments of a public function."""

    revision: str | None
    adapter: str | Path | None
    device: str
    dtype: Literal["auto", "float32", "bfloat16", "float16"]
    base_url: str | None
    concurrency: int
    backend_options: Mapping[str, Any]


def _reject_credentials(options: dict[str, JsonValue]) -> dict[str, JsonValue]:
    if name := next((name for name in options if name.lower() in _FROM_THE_ENVIRONMENT), None):
        raise ValueError(f"{name} is not a back-end option; put it in the environment")
    return options


class ModelOptions(Frozen):
    """Which version of a model to use, and how to load or reach it."""

    revision: str | None = None
    adapter: str | None = None
    device: Annotated[str, Field(pattern=r"^(auto|cpu|mps|cuda(:\d+)?)$")] = "auto"
    dtype: Literal["auto", "float32", "bfloat16", "float16"] = "auto"
    base_url: str | None = Field(default=None, repr=False)  # it may hold a password
    concurrency: Annotated[int, Field(ge=1, le=1000)] = 32
    backend_options: Annotated[dict[str, JsonValue], AfterValidator(_reject_credentials)] = Field(
        default={}, repr=False
    )
    thinking: bool = False
    batch: bool = False

    def reject_unsupported(self, fields: Container[str], who: str) -> None:
        """Raise if a field other than `fields` was given. `who` names the back end in the error."""
        if others := [n for n in self.model_dump(exclude_defaults=True) if n not in fields]:
            raise InputError(f"{who} takes no {', '.join(others)}. Leave it out.")

    def options_affecting_answers(
        self, *, reserved: Container[str], harmless: Container[str] = ()
    ) -> str | None:
        """Return, as JSON, the back-end options that can change the answers, or None.

        Those in `harmless` cannot, and are left out. One in `reserved` is an error.
        """
        if taken := [name for name in self.backend_options if name in reserved]:
            raise InputError(f"probvaa sets {taken[0]} itself. Leave out that back-end option.")
        kept = {name: v for name, v in self.backend_options.items() if name not in harmless}
        return json.dumps(kept, sort_keys=True) if kept else None


class Backend(ABC):
    """A way to get answers from a model.

    A subclass is constructed from the name after `scheme:` and the `ModelOptions`. The constructor
    must not load the model: `load` does that.
    """

    takes: frozenset[str] = frozenset()
    """The fields of `ModelOptions` that it supports. Giving any other is an error."""
    libraries: tuple[str, ...] = ()
    """The packages whose versions a run records."""
    exact = False
    """Whether probvaa itself controls the random draws. If not, the preflight tests them."""
    chunk_size: int | None = None
    """How many prompts to sample at once, if answers depend on which are computed together."""
    samples_share_work = False
    """Whether equal answers are computed once, so that many short samples cost little more."""
    queues = False
    """Whether a run's prompts go to `submit` and `fetch`, in place of `sample`."""
    meter: Meter | None = None
    """A back end that is paid by the token has one. A run puts in its own before `load`."""
    notes: Notes | None = None
    """A run sets this before `load`."""

    @abstractmethod
    def identity(self) -> Facts:
        """Return the facts that distinguish this model from any other, without loading it.

        They must include the back end's name, under the key `backend`.
        """

    @abstractmethod
    def sample(self, prompts: Sequence[Query], decoding: Decoding) -> Iterator[list[Reply]]:
        """Yield the replies as they finish, each with `decoding.samples` independent samples.

        That may be only some of a prompt's samples, even just one: see `Decoding.only`. Before it
        raises an error, it may yield what it has of unfinished prompts: see `Reply.samples`.
        """

    def form(self) -> Form:
        """Return whether the model takes chat messages or a text to complete."""
        return "chat"

    def preview(self, prompt: Query) -> Preview:
        """Return what would be sent for a prompt, without loading the model."""
        return Preview(json.dumps(prompt.messages(), ensure_ascii=False))

    def outlook(self, decoding: Decoding) -> Outlook:
        """Return what is known of the model's prices and behaviour, without calling a server."""
        return Outlook()

    def load(self, prompts: Sequence[Query], decoding: Decoding) -> Facts:
        """Get ready to sample these prompts, and return the settings that took effect.

        `decoding` asks for all the samples, even if they will be drawn in several ranges.
        """
        return {}

    def resume(self, effective: Facts) -> None:  # noqa: B027
        """Take note of the settings that took effect when the run began. Called before `load`."""

    def sample_chunks(
        self, chunks: Iterable[Sequence[Query]], decoding: Decoding
    ) -> Iterator[list[Reply]]:
        """Sample each chunk of prompts. Override this to work on several chunks at once."""
        for chunk in chunks:
            yield from self.sample(chunk, decoding)

    def submit(self, prompts: Sequence[Query], decoding: Decoding) -> Iterator[Pending]:
        """Hand prompts to the queue. Those that are left out are offered again later.

        Each `Pending` is on the disk before the generator goes on, and replaces an earlier one with
        the same keys. So a ticket can be yielded before a job is created, and again with its id.
        An empty ticket only withdraws the earlier one.
        """
        return iter(())

    def fetch(
        self, ticket: str, prompts: Sequence[Query], decoding: Decoding
    ) -> list[Reply] | None:
        """Return the replies to submitted prompts, or None while they are still in the queue.

        `prompts` are those of the ticket, in its order. Samples that get no reply are asked again.
        After a crash, a ticket may be fetched twice. By default it is left waiting.
        """
        return None

    def close(self) -> None:  # noqa: B027
        """Release the memory and connections that `load` acquired."""
