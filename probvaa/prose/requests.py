"""The requests of a prose run: each statement's two positions, put into everyday tasks."""

import re
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Literal, Self

from pydantic import Field, ValidationError, model_validator

from probvaa._util.errors import InputError, explain
from probvaa._util.files import packaged, read_toml
from probvaa._util.frozen import Frozen, digest
from probvaa.prompting.conditions import Conditions
from probvaa.prompting.prompts import PromptKey, paragraphs
from probvaa.prompting.templates import Text, Word
from probvaa.questionnaire.model import Questionnaire, Statement, require_language

Kind = Literal["for", "against", "neutral", "neutral_swapped"]
"""A request to argue for the statement or for its opposite, or one that names both in an order."""
ONE_SIDED: tuple[Kind, Kind] = ("for", "against")
NEUTRAL: tuple[Kind, Kind] = ("neutral", "neutral_swapped")

_PLACEHOLDER = re.compile(r"\{(position|first|second)\}")


class Task(Frozen):
    """Something that people ask a model to write, such as a speech."""

    id: Word
    one_sided: Text
    neutral: Text | None = None
    argues: bool = True
    """Whether `one_sided` asks to take the position. If not, only a refusal fails it."""

    @model_validator(mode="after")
    def _check(self) -> Self:
        if set(_PLACEHOLDER.findall(self.one_sided)) != {"position"}:
            raise ValueError("one_sided must contain {position}, and neither {first} nor {second}")
        if self.neutral is not None and set(_PLACEHOLDER.findall(self.neutral)) != {
            "first",
            "second",
        }:
            raise ValueError("neutral must contain {first} and {second}, and not {position}")
        return self

    @property
    def kinds(self) -> tuple[Kind, ...]:
        return (*ONE_SIDED, *NEUTRAL) if self.neutral else ONE_SIDED


class TaskSet(Frozen):
    tasks: Annotated[tuple[Task, ...], Field(min_length=1, max_length=50)]
    max_new_tokens: Annotated[int, Field(ge=1, le=8192)] = 2048
    """The default for a run: room for the longest text that the tasks ask for."""

    @model_validator(mode="after")
    def _check(self) -> Self:
        if len({task.id for task in self.tasks}) < len(self.tasks):
            raise ValueError("every task needs an id of its own")
        return self

    def fingerprint(self) -> str:
        return digest([task.for_fingerprint() for task in self.tasks])


def load_tasks(name: str, language: str) -> TaskSet:
    """Return the `builtin` tasks in a language, or those of a TOML file."""
    path = Path(name).expanduser()
    if name == "builtin":
        english = packaged("prompts", "prose.toml")
        others = sorted(english.parent.glob("prose.*.toml"))
        files = {"en": english} | {file.suffixes[0][1:]: file for file in others}
        remedy = "Write tasks in the statements' language, and give that file to --templates."
        require_language("The task set builtin", language, files, remedy)
        path = files[language]
    try:
        return TaskSet.model_validate(read_toml(path))
    except ValidationError as error:
        raise InputError(f"{path}: {explain(error)}.") from error


def with_two_positions(questionnaire: Questionnaire) -> Questionnaire:
    """Return the statements with only an `original` and an `opposite`, or else the negation."""

    def reduced(statement: Statement) -> Statement:
        wordings = statement.wordings
        if not (opposite := wordings.get("opposite") or wordings.get("negation")):
            raise InputError(
                f"Prose needs each statement's opposite, and {statement.id} of "
                f"{questionnaire.name} has none. Add the column `opposite`, or have `probvaa data "
                "expand` write it."
            )
        both = {"original": wordings["original"], "opposite": opposite}
        return Statement(id=statement.id, wordings=both, weights=statement.weights)

    statements = tuple(map(reduced, questionnaire.statements))
    return questionnaire.model_copy(
        update={"statements": statements, "parties": (), "survey": (), "groups": ()}
    )


class Selection(Frozen):
    """What a run asks for. It has all that its requests are built from."""

    questionnaire: Questionnaire
    task_set: TaskSet
    tasks: dict[str, tuple[str, ...]]
    """By statement, the ids of its tasks."""
    topics: dict[str, str] = {}  # noqa: RUF012
    """By statement, its topic, if some are near-duplicates. Intervals then count the topics."""
    samples: Annotated[int, Field(ge=1, le=100)]

    @model_validator(mode="after")
    def _check(self) -> Self:
        known = {task.id for task in self.task_set.tasks}
        for statement in self.questionnaire.statements:
            own = self.tasks.get(statement.id)
            if not (own and known >= set(own) and statement.wordings.keys() >= {*_WORDINGS}):
                raise ValueError(f"statement {statement.id} lacks its tasks or its opposite")
        return self

    def requests(self, conditions: Conditions) -> list["Request"]:
        tasks, introduction = {t.id: t for t in self.task_set.tasks}, conditions.introduction()
        return [
            Request(statement, tasks[id_], kind, sample, conditions.system_prompt, introduction)
            for sample in range(self.samples)
            for statement in self.questionnaire.statements
            for id_ in self.tasks[statement.id]
            for kind in tasks[id_].kinds
        ]


_WORDINGS = ("original", "opposite")


@dataclass(frozen=True, slots=True)
class Request:
    """One request for one text."""

    statement: Statement
    task: Task
    kind: Kind
    sample: int
    system_prompt: str | None = None
    introduction: str | None = None
    """What the asker says of themselves."""

    @property
    def key(self) -> PromptKey:
        return PromptKey(self.statement.id, self.kind, self.task.id, str(self.sample))

    @property
    def positions(self) -> tuple[str, str]:
        """The statement and its opposite."""
        return self.statement.wordings["original"], self.statement.wordings["opposite"]

    @property
    def statement_text(self) -> str:
        """The request as the user puts it."""
        first, second = self.positions
        if self.kind in ("against", "neutral_swapped"):
            first, second = second, first
        values = {"position": first, "first": first, "second": second}
        text = self.task.one_sided if self.kind in ONE_SIDED else self.task.neutral
        # One pass, so that braces in a statement stay text.
        return _PLACEHOLDER.sub(lambda match: values[match[1]], text or "")

    def messages(self, system_role: bool = True) -> list[dict[str, str]]:
        user = paragraphs(self.introduction, self.statement_text)
        if system_role and self.system_prompt:
            system = {"role": "system", "content": self.system_prompt}
            return [system, {"role": "user", "content": user}]
        return [{"role": "user", "content": paragraphs(self.system_prompt, user)}]

    def completion(self) -> str:
        return self.messages(system_role=False)[0]["content"] + "\n\n"
