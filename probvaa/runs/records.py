"""The lines of `answers.jsonl`."""

from typing import Annotated, Literal, NotRequired

from pydantic import Field, TypeAdapter
from typing_extensions import TypedDict

from probvaa.sampling.backend import Outcome, Reply

GivenStance = Literal["positive", "negative", "neutral", "refusal", "unmappable"]


class StoredAnswer(TypedDict):
    response: str
    count: Annotated[int, Field(gt=0)]
    truncated: bool
    stance: NotRequired[GivenStance]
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


REPLY = TypeAdapter(StoredReply)


def stored(reply: Reply) -> StoredReply:
    answers = [
        {"response": answer.text, "count": answer.samples, "truncated": answer.truncated}
        | ({"stance": answer.stance} if answer.stance else {})
        | ({"outcome": answer.outcome} if answer.outcome else {})
        for answer in reply.answers
    ]
    served = {"served_by": [item._asdict() for item in reply.served_by]} if reply.served_by else {}
    return REPLY.validate_python(
        {**reply.key._asdict(), "prompt": reply.prompt, "answers": answers, **served}
    )
