"""A run's `answers.jsonl`."""

from collections.abc import Callable, Iterable
from operator import itemgetter
from pathlib import Path
from typing import Annotated, NotRequired

from pydantic import ConfigDict, Field, TypeAdapter, with_config
from typing_extensions import TypedDict

from probvaa._util.gc_pause import gc_paused
from probvaa.prompting.prompts import PromptKey, prompt_keys
from probvaa.questionnaire.model import Questionnaire
from probvaa.runs.journal import Journal
from probvaa.runs.manifest import MANIFEST, Manifest
from probvaa.runs.store import writing
from probvaa.sampling.backend import Outcome, Reply
from probvaa.stance import Stance

# The lines of `answers.jsonl`.


@with_config(ConfigDict(use_enum_values=True))
class StoredAnswer(TypedDict):
    response: str
    count: Annotated[int, Field(gt=0)]
    truncated: bool
    stance: NotRequired[Stance]
    outcome: NotRequired[Outcome]


class StoredServed(TypedDict):
    model: str
    fingerprint: str


class StoredReply(TypedDict):
    statement: str
    wording: str
    template: str
    label_order: str
    prompt: str
    answers: list[StoredAnswer]
    served_by: NotRequired[list[StoredServed]]
    run: NotRequired[str]
    """The mark of the manifest under which it was stored."""


REPLY = TypeAdapter(StoredReply)
# A plain tuple, which equals the `PromptKey` and is five times as quick to make.
key_of: Callable[[StoredReply], PromptKey] = itemgetter(*PromptKey._fields)
_count = itemgetter("count")


def samples_in(reply: StoredReply) -> int:
    return sum(map(_count, reply["answers"]))


def stored(reply: Reply) -> StoredReply:
    answers = [
        {"response": answer.text, "count": answer.samples, "truncated": answer.truncated}
        | ({"outcome": answer.outcome} if answer.outcome else {})
        for answer in reply.answers
    ]
    served = {"served_by": [item._asdict() for item in reply.served_by]} if reply.served_by else {}
    return REPLY.validate_python(
        {**reply.key._asdict(), "prompt": reply.prompt, "answers": answers, **served}
    )


# A run's `answers.jsonl`, held against its manifest.


ANSWERS = "answers.jsonl"

_WRONG_MANIFEST = (
    f" If it is {MANIFEST} that was edited or replaced, delete it, and repeat the command that "
    "made the answers."
)


def expected_keys(manifest: Manifest, questionnaire: Questionnaire) -> list[PromptKey]:
    statements = (statement.id for statement in questionnaire.statements)
    return prompt_keys(statements, [template.id for template in manifest.templates])


class AnswerFile:
    """The file is read once. From then on, `replies` keeps step with it."""

    def __init__(self, folder: Path, manifest: Manifest, questionnaire: Questionnaire) -> None:
        self.journal = Journal(folder / ANSWERS, REPLY)
        self.mark, self._samples = manifest.mark(), manifest.request.samples
        self.keys = expected_keys(manifest, questionnaire)
        self._due = manifest.shard.prompts if manifest.shard else len(self.keys)
        with gc_paused():
            self.replies = self.journal.by_key(self._checked_key, set(self.keys), _WRONG_MANIFEST)

    def _checked_key(self, reply: StoredReply) -> PromptKey | None:
        if reply.get("run", self.mark) != self.mark:
            return None
        if (total := samples_in(reply)) != self._samples:
            raise ValueError(f"it has {total} samples, not {self._samples}")
        return key_of(reply)

    @property
    def complete(self) -> bool:
        return len(self.replies) >= self._due

    def state(self) -> str:
        """Return how far the run is, as in "3 of 7 prompts.", and then any harm to the file."""
        path = self.journal.path
        harm = self.journal.damage() if path.exists() else f"There is no {path}."
        return f"{len(self.replies):,} of {self._due:,} prompts. {harm}".rstrip()

    def save(self, replies: Iterable[Reply]) -> None:
        self.add(map(stored, replies))

    def add(self, replies: Iterable[StoredReply]) -> None:
        """Store those replies whose prompts have none yet."""
        new: dict[PromptKey, StoredReply] = {
            key: {**reply, "run": self.mark}
            for reply in replies
            if (key := key_of(reply)) not in self.replies
        }
        with writing(self.journal.path):
            self.journal.append(new.values())
        self.replies |= new
