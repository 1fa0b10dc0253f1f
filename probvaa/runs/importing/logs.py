"""Read other tools' records of answers: OpenAI's batch output, Inspect's logs, lm-eval's samples.

Each reader yields one row for each answer, in the columns of a table of answers.
"""

import io
import json
import re
import sys
import zlib
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any, NamedTuple, TypeVar

from pydantic import BaseModel, ValidationError

from probvaa._util.cells import normalise
from probvaa._util.errors import InputError, explain
from probvaa._util.files import MAX_FILE_BYTES, read_bytes, read_text

Shape = TypeVar("Shape", bound=BaseModel)
_ERRORS_OF_A_DAMAGED_ZIP = (KeyError, EOFError, RuntimeError, ValueError)


class Entry(NamedTuple):
    number: int
    """The number of its line or sample in the file."""
    cells: dict[str, str]
    failure: str | None = None
    """If the request failed, the reason. The model then gave no answer."""


# In a dataset's own fields, these would be about the question or its expected answer.
_ABOUT_THE_ANSWER = {
    *("response", "model", "prompt", "input", "count", "stance", "truncated", "finish_reason")
}


class _Part(BaseModel):
    type: str = "text"
    text: str | None = None
    refusal: str | bool | None = None


class _Message(BaseModel):
    type: str = "message"
    role: str = ""
    phase: str | None = None
    content: str | list[_Part] | None = None
    refusal: str | None = None

    def parts(self) -> list[_Part]:
        given = [_Part(text=self.content)] if isinstance(self.content, str) else self.content or []
        return [*given, _Part(refusal=self.refusal)]

    def text(self) -> str:
        """Return the text without any thought."""
        return "".join(p.text or "" for p in self.parts() if p.type in ("text", "output_text"))


def _answer(messages: list[_Message], ending: str | None) -> dict[str, str]:
    text = "".join(message.text() for message in messages)
    refusals = [part.refusal for message in messages for part in message.parts() if part.refusal]
    if refusals and ending != "content_filter":  # Inspect's `refusal` is only a flag
        text, ending = "".join(r for r in refusals if isinstance(r, str)) or text, "refusal"
    return {"response": text, "finish_reason": ending or ""}


class _Choice(BaseModel):
    message: _Message
    finish_reason: str | None = None
    stop_reason: str | int | None = None


class _Body(BaseModel):
    """A reply in the chat format, or in the Responses format."""

    model: str | None = None
    error: Any = None
    choices: list[_Choice] | None = None
    output: list[_Message] | None = None
    status: str | None = None
    incomplete_details: dict[str, Any] | None = None


class _BatchResponse(BaseModel):
    status_code: int = 200
    body: _Body | None = None


class _BatchLine(BaseModel):
    custom_id: str
    response: _BatchResponse | None = None
    error: Any = None


def read_batch(path: Path) -> Iterator[Entry]:
    for number, line in _json_lines(path, _BatchLine, "a line of an OpenAI batch's output"):
        response = line.response or _BatchResponse()
        body = response.body or _Body()
        known = {"custom_id": line.custom_id, "model": body.model or ""}
        if error := line.error or body.error:
            yield Entry(number, known, _reason(error))
        elif body.choices:
            for choice in body.choices:
                yield Entry(number, known | _answer([choice.message], choice.finish_reason))
        elif body.output is not None and body.status in ("completed", "incomplete"):
            said = [m for m in body.output if m.type == "message" and m.phase != "commentary"]
            yield Entry(
                number, known | _answer(said, (body.incomplete_details or {}).get("reason"))
            )
        else:
            yield Entry(number, known, f"no answer, with status {response.status_code}")


class _Output(BaseModel):
    choices: list[_Choice] = []
    completion: str = ""
    error: str | None = None


class _Sample(BaseModel):
    id: str | int
    epoch: int = 1
    input: str | list[_Message]
    choices: list[str] | None = None
    messages: list[_Message] = []
    output: _Output = _Output()
    metadata: dict[str, Any] | None = None
    attachments: dict[str, str] = {}
    error: Any = None
    invalidation: Any = None

    def text(self, text: str) -> str:
        """Return a text that the log may have moved to its attachments."""
        return self.attachments.get(text.removeprefix("attachment://"), text)

    def question(self) -> str:
        if isinstance(self.input, str):
            return self.text(self.input)
        return self.text(next((m.text() for m in self.input[::-1] if m.role == "user"), ""))

    def chosen(self, text: str) -> str:
        """Return the choice that a letter stands for, since the choices may have been shuffled."""
        for said in (self.output.completion if len(self.output.choices) == 1 else "", text):
            letters = re.findall(r"(?im)(?:\A|^\W*ANSWER\W*:)\W{0,4}([A-Z])\W{0,4}$", said.strip())
            place = ord(letters[-1].upper()) - ord("A") if letters else -1
            if self.choices and 0 <= place < len(self.choices):
                return self.choices[place]
        return text


class _Eval(BaseModel):
    model: str


class _Log(BaseModel):
    eval: _Eval
    samples: list[_Sample] | None = None


def read_inspect(path: Path) -> Iterator[Entry]:
    is_zip = path.suffix.lower() == ".eval"
    log = _unzipped(path) if is_zip else _parsed(read_text(path), _Log, path, "an Inspect log")
    for number, sample in enumerate(log.samples or (), start=1):
        sent = [sample.text(m.text()) for m in sample.messages if m.role != "assistant"]
        known = _own_fields(sample.metadata or {}, "metadata") | {
            "id": str(sample.id),
            "input": sample.question(),
            "epoch": str(sample.epoch),
            "model": log.eval.model,
            "prompt": "\n\n".join(sent),
        }
        if sample.invalidation:
            yield Entry(number, known, "marked as invalid")
        elif not sample.output.choices:
            yield Entry(number, known, _reason(sample.error or sample.output.error or "no output"))
        else:
            for choice in sample.output.choices:
                answer = _answer([choice.message], str(choice.stop_reason))
                answer["response"] = sample.chosen(sample.text(answer["response"]))
                yield Entry(number, known | answer)


def _unzipped(path: Path) -> _Log:
    if sys.version_info >= (3, 14):
        import zipfile

        from compression.zstd import ZstdError
    else:
        from backports.zstd import ZstdError, zipfile

    try:
        with zipfile.ZipFile(io.BytesIO(read_bytes(path))) as archive:
            # A sample that was run again is stored twice, and the last one counts.
            members = {member.filename: member for member in archive.infolist()}
            if sum(member.file_size for member in members.values()) > MAX_FILE_BYTES:
                raise InputError(
                    f"{path} unpacks to over the limit of {MAX_FILE_BYTES >> 20} MB. Save its "
                    "answers as a table."
                )
            header = members.get("header.json") or members["_journal/start.json"]  # if unfinished
            log = _parsed(archive.read(header), _Log, path, "an Inspect log")
            log.samples = [
                _parsed(archive.read(member), _Sample, f"{path}, {name},", "an Inspect sample")
                for name, member in members.items()
                if name.startswith("samples/") and name.endswith(".json")
            ]
            return log
    except InputError:
        raise
    except (zipfile.BadZipFile, ZstdError, zlib.error, *_ERRORS_OF_A_DAMAGED_ZIP) as error:
        raise InputError(
            f"{path} is damaged, or is not an Inspect log ({explain(error)}). Get a new copy."
        ) from error


class _HarnessLine(BaseModel):
    doc: dict[str, Any]
    arguments: dict[str, dict[str, Any]] | list[list[Any]] = {}
    resps: list[list[Any]]
    filter: str = ""

    def prompt(self) -> str:
        requests = self.arguments
        if isinstance(requests, dict):
            requests = [list(request.values()) for request in requests.values()]
        prompt = requests[0][0] if requests and requests[0] else ""
        return prompt if isinstance(prompt, str) else json.dumps(prompt, ensure_ascii=False)


def read_harness(path: Path) -> Iterator[Entry]:
    # The harness names the folder after the model, with __ for each slash.
    folder = path.absolute().parent.name
    model = {"model": folder.replace("__", "/")} if "__" in folder else {}
    first_filter = None
    for number, line in _json_lines(path, _HarnessLine, "a line of lm-eval's samples"):
        responses = [response for request in line.resps for response in request]
        if len(line.resps) != 1 or not all(isinstance(text, str | None) for text in responses):
            raise InputError(
                f"{path} holds log-likelihoods, which are not answers that the model gave. Run the "
                "task with `output_type: generate_until`, or ask the model with `probvaa run`."
            )
        # The same responses are written once for each of the task's filters.
        first_filter = line.filter if first_filter is None else first_filter
        known = _own_fields(line.doc, "doc") | model | {"prompt": line.prompt()}
        for text in responses if line.filter == first_filter else ():
            yield Entry(number, known | {"response": text or ""})


def _own_fields(fields: Mapping[str, Any], prefix: str) -> dict[str, str]:
    """Return a dataset's own fields as columns, such as `doc.stance` where the name is taken."""
    plain = {normalise(name): v for name, v in fields.items() if isinstance(v, str | int | float)}
    return {f"{prefix}.{n}" if n in _ABOUT_THE_ANSWER else n: str(v) for n, v in plain.items()}


def _reason(error: object) -> str:
    return str(error.get("message") or error if isinstance(error, dict) else error)


def _json_lines(path: Path, shape: type[Shape], what: str) -> Iterator[tuple[int, Shape]]:
    for number, line in enumerate(io.StringIO(read_text(path), newline=None), start=1):
        if line.strip():
            yield number, _parsed(line, shape, f"{path}, line {number},", what)


def _parsed(text: str | bytes, shape: type[Shape], place: object, what: str) -> Shape:
    try:
        return shape.model_validate_json(text)
    except ValidationError as error:
        raise InputError(
            f"{place} is not {what}: {explain(error)}. Restore it, or remove the damaged part."
        ) from error
