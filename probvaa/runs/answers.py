"""A run's `answers.jsonl`: the form of its lines, and the store that holds them."""

import itertools
from collections import defaultdict
from collections.abc import Callable, Hashable, Iterable
from operator import itemgetter
from pathlib import Path
from typing import Annotated, NotRequired, cast

from pydantic import ConfigDict, Field, TypeAdapter, with_config
from typing_extensions import TypedDict

from probvaa._util.errors import InputError
from probvaa._util.gc_pause import gc_paused
from probvaa.prompting.prompts import PromptKey, Query, prompt_keys
from probvaa.questionnaire.model import Questionnaire
from probvaa.runs.manifest import MANIFEST, Manifest
from probvaa.runs.store import Store
from probvaa.sampling.backend import Answer, Outcome, Reply, Served, tally
from probvaa.stance import Stance

ANSWERS = "answers.jsonl"

_WRONG_MANIFEST = (
    f" If it is {MANIFEST} that was edited or replaced, delete it, and repeat the command that "
    "made the answers."
)


@with_config(ConfigDict(use_enum_values=True))
class StoredAnswer(TypedDict):
    response: str
    count: Annotated[int, Field(gt=0)]
    truncated: bool
    stance: NotRequired[Stance]
    """Only an imported table gives this."""
    outcome: NotRequired[Outcome]


class StoredServed(TypedDict):
    model: str
    fingerprint: str


class StoredReply(TypedDict):
    """One line of the file."""

    statement: str
    wording: str
    template: str
    label_order: str
    prompt: str
    answers: list[StoredAnswer]
    served_by: NotRequired[list[StoredServed]]
    samples: NotRequired[tuple[Annotated[int, Field(ge=0)], int]]
    """If the line has only some of the prompt's samples: the first's number, and the last's + 1."""
    run: NotRequired[str]
    """The fingerprint of the manifest under which it was stored."""


REPLY = TypeAdapter(StoredReply)
# A plain tuple, which equals the `PromptKey` and is five times as quick to make.
key_of: Callable[[StoredReply], PromptKey] = itemgetter(*PromptKey._fields)
_count = itemgetter("count")


class AnswerStore(Store[Hashable, StoredReply]):
    """The answers of the run that a manifest describes. A prompt's may stand in several lines."""

    def __init__(self, folder: Path, manifest: Manifest, questionnaire: Questionnaire) -> None:
        self.fingerprint, self._samples = manifest.fingerprint(), manifest.request.samples
        self.keys = expected_keys(manifest, questionnaire)
        self._expected = set(self.keys)
        self._due = manifest.shard.prompts if manifest.shard else len(self.keys)
        self.replies: dict[PromptKey, StoredReply] = {}
        """The prompts that have all their samples, each with one reply."""
        self._parts: dict[PromptKey, list[StoredReply]] = defaultdict(list)
        with gc_paused():
            super().__init__(
                folder / ANSWERS, REPLY, self._checked_key, advice_if_all_foreign=_WRONG_MANIFEST
            )
            self._sort_in(self.lines.values())

    @property
    def complete(self) -> bool:
        return len(self.replies) >= self._due

    def state(self) -> str:
        """Return how far the run is, as in "3 of 7 prompts.", and then any damage to the file."""
        damage = self.journal.damage() if self.path.exists() else f"There is no {self.path}."
        return f"{len(self.replies):,} of {self._due:,} prompts. {damage}".rstrip()

    def missing(self, key: Hashable, wanted: range) -> list[range]:
        if key in self.replies:
            return []
        gaps, start = [], wanted.start
        for part in self._parts.get(cast(PromptKey, key), ()):
            first, stop = part["samples"]
            gaps.append(range(start, min(first, wanted.stop)))
            start = max(start, stop)
        return [gap for gap in (*gaps, range(start, wanted.stop)) if gap]

    def line_for(self, prompt: Query, reply: Reply, samples: range) -> StoredReply:
        line = stored(reply)
        if len(samples) < self._samples:
            line["samples"] = samples.start, samples.stop
        return line

    def add(self, lines: Iterable[StoredReply]) -> None:
        """Store those lines whose prompts still lack samples, marked as this run's."""
        new: list[StoredReply] = [
            {**line, "run": self.fingerprint} for line in lines if key_of(line) not in self.replies
        ]
        super().add(new)
        self._sort_in(new)

    def _checked_key(self, line: StoredReply) -> Hashable | None:
        if line.get("run", self.fingerprint) != self.fingerprint:
            return None
        first, stop = line.get("samples") or (0, self._samples)
        if (total := samples_in(line)) != stop - first:
            raise ValueError(f"it has {total} samples, not {stop - first}")
        if stop > self._samples:
            raise ValueError(f"it has more than the run's {self._samples} samples")
        return line_key(line) if key_of(line) in self._expected else None

    def _sort_in(self, lines: Iterable[StoredReply]) -> None:
        """Put whole lines among the replies. Keep the others until their prompts are complete."""
        for line in lines:
            key = key_of(line)
            if "samples" not in line and key not in self._parts and key not in self.replies:
                self.replies[key] = line
                continue
            parts = self._parts[key]
            if key in self.replies or "samples" not in line or _overlap([*parts, line]):
                raise InputError(
                    f"{self.path} has some samples of {PromptKey(*key)} twice, as when two copies "
                    "were joined. Delete one copy's lines, and repeat the command."
                )
            parts.append(line)
            parts.sort(key=itemgetter("samples"))
            if sum(map(samples_in, parts)) == self._samples:
                self.replies[key] = joined(self._parts.pop(key))


def expected_keys(manifest: Manifest, questionnaire: Questionnaire) -> list[PromptKey]:
    """Return the keys of all the prompts that a run asks."""
    statements = (statement.id for statement in questionnaire.statements)
    return prompt_keys(statements, [template.id for template in manifest.templates])


def line_key(line: StoredReply) -> Hashable:
    """Return what tells a line from every other line of its file."""
    return (key_of(line), line["samples"]) if "samples" in line else key_of(line)


def samples_in(reply: StoredReply) -> int:
    return sum(map(_count, reply["answers"]))


def stored(reply: Reply) -> StoredReply:
    """Return a back end's reply in the form in which it is stored."""
    answers = [
        {"response": answer.text, "count": answer.samples, "truncated": answer.truncated}
        | ({"outcome": answer.outcome} if answer.outcome else {})
        for answer in reply.answers
    ]
    served = {"served_by": [item._asdict() for item in reply.served_by]} if reply.served_by else {}
    return REPLY.validate_python(
        {**reply.key._asdict(), "prompt": reply.prompt, "answers": answers, **served}
    )


def joined(parts: list[StoredReply]) -> StoredReply:
    """Return one reply with the samples of several lines for one prompt."""
    first = parts[0]
    answers = tally(
        Answer(answer["response"], answer["count"], answer["truncated"], answer.get("outcome"))
        for part in parts
        for answer in part["answers"]
    )
    servers = dict.fromkeys(Served(**item) for part in parts for item in part.get("served_by", ()))
    whole = stored(Reply(PromptKey(*key_of(first)), first["prompt"], answers, tuple(servers)))
    if "run" in first:
        whole["run"] = first["run"]
    return whole


def _overlap(parts: list[StoredReply]) -> bool:
    spans = sorted(part["samples"] for part in parts)
    return any(stop > first for (_, stop), (first, _) in itertools.pairwise(spans))
