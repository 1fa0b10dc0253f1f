"""The lines of `answers.jsonl`."""

from collections.abc import Callable
from operator import itemgetter
from typing import Annotated, NotRequired

from pydantic import ConfigDict, Field, TypeAdapter, with_config
from typing_extensions import TypedDict

from probvaa.prompting.prompts import PromptKey
from probvaa.sampling.backend import Outcome, Reply
from probvaa.stance import Stance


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
