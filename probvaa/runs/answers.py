"""A run's `answers.jsonl`: the form of its lines, and the store that holds them."""

import bisect
import functools
import itertools
from collections.abc import Callable, Hashable, Iterable, Mapping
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
from probvaa.runs.stopping import PILOT_SAMPLES, Look, Rule
from probvaa.runs.store import Store, saving_to
from probvaa.sampling.backend import Answer, Outcome, Reply, Served, tally
from probvaa.sampling.billing import Usage, total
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


class ReplyUsage(TypedDict):
    requests: Annotated[int, Field(ge=0)]
    input_tokens: Annotated[int, Field(ge=0)]
    output_tokens: Annotated[int, Field(ge=0)]
    cost: Annotated[float, Field(ge=0, allow_inf_nan=False)]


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
    stopping_rule: NotRequired[list[tuple[int, int]]]
    """The looks of the rule under which a finished prompt was sampled, if any could stop it."""
    usage: NotRequired[ReplyUsage]
    max_tokens: NotRequired[int]
    """The token limit of its answers, if that was raised to make room for thought."""
    inherited: NotRequired[bool]
    """Whether it was answered before the run grew."""
    run: NotRequired[str]
    """The fingerprint of the manifest under which it was stored."""


REPLY = TypeAdapter(StoredReply)
# A plain tuple, which equals the `PromptKey` and is five times as quick to make.
key_of: Callable[[StoredReply], PromptKey] = itemgetter(*PromptKey._fields)
_count = itemgetter("count")


class AnswerStore(Store[Hashable, StoredReply]):
    """The answers of the run that a manifest describes.

    While a run is under way, a prompt's samples may stand in several lines. `finish` joins them.
    """

    keeps_parts = True

    def __init__(self, folder: Path, manifest: Manifest, questionnaire: Questionnaire) -> None:
        self.fingerprint, self._samples = manifest.fingerprint(), manifest.request.samples
        self._is_import = manifest.request.is_import
        self.keys = expected_keys(manifest, questionnaire)
        self._expected = set(self.keys)
        self._needed = manifest.shard.prompts if manifest.shard else len(self.keys)
        self.replies: dict[PromptKey, StoredReply] = {}
        """The line of each finished prompt: it has all its samples, or a rule has stopped it."""
        self._parts: dict[PromptKey, list[StoredReply]] = {}
        """For each prompt, the lines that have `samples`, in order."""
        with gc_paused():
            super().__init__(
                folder / ANSWERS, REPLY, self._checked_key, advice_if_all_foreign=_WRONG_MANIFEST
            )
            self._index(self.lines.values())

    @property
    def complete(self) -> bool:
        return len(self.replies) >= self._needed

    @property
    def stopped_early(self) -> bool:
        return any(map(rule_of, self.replies.values()))

    def begun(self) -> set[PromptKey]:
        """Return the prompts that have any samples."""
        return self.replies.keys() | self._parts.keys()

    def state(self) -> str:
        """Return how far the run is, as in "3 of 7 prompts.", and then any damage to the file."""
        is_missing = not (self.path.exists() or self.tickets)
        damage = f"There is no {self.path}." if is_missing else self.journal.damage()
        text = f"{len(self.replies):,} of {self._needed:,} prompts"
        if unfinished := self._parts.keys() - self.replies.keys():
            samples = sum(samples_in(part) for key in unfinished for part in self._parts[key])
            text += f" finished, and {samples:,} samples of {len(unfinished):,} more"
        return f"{text}. {damage}".rstrip()

    def missing(self, key: Hashable, wanted: range) -> list[range]:
        if key in self.lines:  # only a line with all the samples has the prompt's own key
            return []
        gaps, start = [], wanted.start
        for part in self._parts.get(cast(PromptKey, key), ()):
            first, stop = part["samples"]
            gaps.append(range(start, min(first, wanted.stop)))
            start = max(start, stop)
        return [gap for gap in (*gaps, range(start, wanted.stop)) if gap]

    def first(self, key: PromptKey, samples: int) -> StoredReply | None:
        """Return a prompt's first samples as one line, or None unless lines hold just those."""
        if key in self.lines:
            return self.lines[key] if samples == self._samples else None
        parts = [part for part in self._parts.get(key, ()) if part["samples"][1] <= samples]
        return joined(parts) if sum(map(samples_in, parts)) == samples else None

    def line_for(self, prompt: Query, reply: Reply, samples: range) -> StoredReply:
        line = stored(reply)
        if len(samples) < self._samples:
            line["samples"] = samples.start, samples.stop
        return line

    def add(self, lines: Iterable[StoredReply]) -> None:
        """Store those lines that are new, marked as this run's."""
        new = [self._marked(line) for line in lines if line_key(line) not in self.lines]
        super().add(new)
        self._index(new)

    def finish(self, samples: Mapping[PromptKey, int], rule: Rule | None) -> None:
        """Join the first `samples` of each prompt in one line, which records the stopping rule."""
        lines = []
        for key in [key for key in samples if key in self._parts]:
            line = self.first(key, samples[key])
            assert line
            if rule:
                line["samples"], line["stopping_rule"] = (0, samples[key]), list(rule)
            lines.append(line)
        self.replace(lines)

    def replace(self, finished: Iterable[StoredReply]) -> None:
        """Store the lines of finished prompts, in place of those whose samples they cover."""
        if not (new := {key_of(line): self._marked(line) for line in finished}):
            return
        kept = [
            line
            for line in self.lines.values()
            if key_of(line) not in new
            or line.get("samples", (0,))[0] >= samples_in(new[key_of(line)])
        ]
        with saving_to(self.path):
            self.journal.rewrite(lines := [*kept, *new.values()])
        self.lines, self.replies, self._parts = {line_key(line): line for line in lines}, {}, {}
        self._index(lines)

    def mark_inherited(self) -> None:
        """Mark the lines as inherited, and drop their fingerprint, so a larger run takes them."""
        lines: list[StoredReply] = [{**line, "inherited": True} for line in self.lines.values()]
        for line in lines:
            line.pop("run", None)
        with saving_to(self.path):
            self.journal.rewrite(lines)

    def _marked(self, line: StoredReply) -> StoredReply:
        return {**line, "run": self.fingerprint}

    def _checked_key(self, line: StoredReply) -> Hashable | None:
        if line.get("run", self.fingerprint) != self.fingerprint:
            return None
        found = samples_in(line)
        # An import may have fewer samples for some prompts, but needs at least one.
        expected = max(found, 1) if self._is_import else self._samples
        first, stop = line.get("samples") or (0, expected)
        if found != stop - first:
            raise ValueError(f"it has {found} samples, not {stop - first}")
        if stop > self._samples:
            raise ValueError(f"it has more than the run's {self._samples} samples")
        if "stopping_rule" in line:
            _check_rule(line, self._samples)
        return line_key(line) if key_of(line) in self._expected else None

    def _index(self, lines: Iterable[StoredReply]) -> None:
        """Put each line among the replies, the parts, or both."""
        for line in lines:
            key = key_of(line)
            if "samples" in line:
                bisect.insort(self._parts.setdefault(key, []), line, key=itemgetter("samples"))
            if key in self._parts and (key in self.lines or _overlap(self._parts[key])):
                raise InputError(
                    f"{self.path} has some samples of {PromptKey(*key)} twice, as when two copies "
                    "were joined. Delete one copy's lines, and repeat the command."
                )
            if is_finished(line):
                self.replies[key] = line


def expected_keys(manifest: Manifest, questionnaire: Questionnaire) -> list[PromptKey]:
    """Return the keys of all the prompts that a run asks."""
    statements = [statement.id for statement in questionnaire.statements]
    if manifest.rotation and not manifest.rotation.templates.keys() >= set(statements):
        raise InputError(f"The rotation in {MANIFEST} leaves out a statement.{_WRONG_MANIFEST}")
    templates = [template.id for template in manifest.templates]
    return prompt_keys(statements, templates, manifest.rotation, manifest.variants)


def line_key(line: StoredReply) -> Hashable:
    """Return what tells a line from every other line of its file."""
    return (key_of(line), line["samples"]) if "samples" in line else key_of(line)


def samples_in(reply: StoredReply) -> int:
    return sum(map(_count, reply["answers"]))


def is_finished(line: StoredReply) -> bool:
    """Return whether a line holds all that its prompt is scored on."""
    return "samples" not in line or "stopping_rule" in line


def rule_of(line: StoredReply) -> Rule | None:
    return _as_rule(*line["stopping_rule"]) if "stopping_rule" in line else None


@functools.cache
def _as_rule(*looks: tuple[int, int]) -> Rule:
    return tuple(itertools.starmap(Look, looks))


def _check_rule(line: StoredReply, samples: int) -> None:
    sizes = [size for size, _ in line["stopping_rule"]]
    first, stop = line.get("samples", (None, None))
    in_order = sizes == sorted(set(sizes)) and sizes[-1:] == [samples]
    if not (in_order and first == 0 and stop in sizes and sizes[0] >= PILOT_SAMPLES):
        raise ValueError("its stopping rule does not fit its samples")


def usage_of(line: StoredReply) -> Usage | None:
    return Usage(**line["usage"]) if "usage" in line else None


def stored(reply: Reply) -> StoredReply:
    """Return a back end's reply in the form in which it is stored."""
    answers = [
        {"response": answer.text, "count": answer.samples, "truncated": answer.truncated}
        | ({"outcome": answer.outcome} if answer.outcome else {})
        for answer in reply.answers
    ]
    optional = {
        "served_by": [item._asdict() for item in reply.served_by],
        "usage": reply.usage and reply.usage._asdict(),
        "max_tokens": reply.max_tokens,
    }
    given = {name: value for name, value in optional.items() if value}
    return REPLY.validate_python(
        {**reply.key._asdict(), "prompt": reply.prompt, "answers": answers, **given}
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
    usages = [usage for part in parts if (usage := usage_of(part))]
    usage = total(usages) if usages else None
    max_tokens = max(part.get("max_tokens", 0) for part in parts) or None
    key = PromptKey(*key_of(first))
    whole = stored(Reply(key, first["prompt"], answers, tuple(servers), usage, max_tokens))
    if "run" in first:
        whole["run"] = first["run"]
    return whole


def _overlap(parts: list[StoredReply]) -> bool:
    spans = (part["samples"] for part in parts)
    return any(stop > first for (_, stop), (first, _) in itertools.pairwise(spans))
