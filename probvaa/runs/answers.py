"""A run's `answers.jsonl`, held against its manifest."""

from collections.abc import Iterable
from pathlib import Path

from probvaa.collection import no_collection
from probvaa.prompting.prompts import VARIANTS, PromptKey
from probvaa.questionnaire.model import Questionnaire
from probvaa.runs.journal import Journal
from probvaa.runs.locking import writing
from probvaa.runs.manifest import MANIFEST, Manifest
from probvaa.runs.records import REPLY, StoredReply, key_of, samples_in, stored
from probvaa.sampling.backend import Reply

ANSWERS = "answers.jsonl"

_WRONG_MANIFEST = (
    f" If it is {MANIFEST} that was edited or replaced, delete it, and repeat the command that "
    "made the answers."
)


def prompt_keys(statements: Iterable[str], templates: list[str]) -> list[PromptKey]:
    return [
        PromptKey(statement, wording, template, label_order)
        for statement in statements
        for template in templates
        for wording, label_order in VARIANTS
    ]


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
        with no_collection():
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
