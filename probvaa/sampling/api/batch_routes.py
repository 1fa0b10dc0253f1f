"""How each provider takes a batch: creating it, finding it, its state and its results.

A route only translates and sends, through its wire's SDK. It raises `Failure`, and never retries.
"""

import contextlib
import json
from abc import ABC, abstractmethod
from collections.abc import Iterator
from typing import TYPE_CHECKING, Any, NamedTuple

from pydantic import AwareDatetime, BaseModel

from probvaa._util.errors import explain
from probvaa._util.frozen import Frozen
from probvaa.sampling.api.network import timeouts
from probvaa.sampling.api.wire import Failure, error_failure

if TYPE_CHECKING:
    from probvaa.sampling.api.anthropic import AnthropicWire
    from probvaa.sampling.api.chat import ChatWire
    from probvaa.sampling.api.gemini import GeminiWire

QUEUE_FULL = "token_limit_exceeded"
"""The error code of OpenAI and Azure for a batch that passes the cap on queued tokens."""

_TIMEOUT = 600  # seconds, for sending or receiving a whole batch
_SHORT_TIMEOUT = 60
_CLOCK_ERROR = 24 * 3600  # how far this machine's clock may be from the provider's, in seconds
_PAGE = 100
_NEVER_RAN = ("batch_expired", "batch_cancelled")


class Order(Frozen):
    """What is known of a batch before it is created. It is enough to find the batch."""

    tag: str
    """No other batch has it, and the id of each of its requests starts with it."""
    time: float
    requests: int
    clue: str
    """What `Route.prepare` returned for finding the batch later, such as a file's id."""


class Job(NamedTuple):
    """A batch as the provider reports it."""

    ended: bool
    error: str | None = None
    """Why it failed as a whole, if it did."""
    queue_full: bool = False
    """Whether it failed because the account has too much in the queue."""
    source: Any = None
    """What `Route.results` needs."""


Results = dict[str, object]
"""By each request's id, its reply's JSON for `Wire.read`, or a `Failure`.

A request that expired or was cancelled is absent.
"""


class Route(ABC):
    @abstractmethod
    def check(self) -> None:
        """Make a free call that fails on a server without batches."""

    @abstractmethod
    def line(self, request_id: str, body: dict[str, Any]) -> dict[str, Any]:
        """Return a request as an item of a batch."""

    def prepare(self, tag: str, lines: list[dict[str, Any]]) -> str:
        """Do what comes before `create`, which must be free and safe to repeat. Return a clue."""
        return ""

    @abstractmethod
    def create(self, order: Order, lines: list[dict[str, Any]]) -> str:
        """Create the batch, which costs money, and return its id."""

    @abstractmethod
    def find(self, order: Order) -> Job | None:
        """Return the batch whose id is unknown, or None if the provider has none."""

    @abstractmethod
    def state(self, job_id: str) -> Job:
        """Return the batch with this id."""

    @abstractmethod
    def results(self, job: Job) -> Results:
        """Return the results of a batch that has ended. They can be read any number of times."""

    def discard(self, order: Order) -> None:  # noqa: B027
        """Delete what `prepare` uploaded."""


def route_for(wire: Any, purpose: str) -> Route:
    """Return the route of a wire's provider. `purpose` is that of an uploaded file."""
    if wire.address.scheme == "anthropic":
        return AnthropicRoute(wire)
    return GeminiRoute(wire) if wire.address.scheme == "gemini" else OpenAIRoute(wire, purpose)


@contextlib.contextmanager
def _reading() -> Iterator[None]:
    """Raise a reply of the wrong shape as a `Failure`."""
    try:
        yield
    except (ValueError, LookupError, TypeError, AttributeError) as error:
        raise Failure(f"unreadable reply about a batch ({explain(error)})") from None


def _json_lines(content: bytes) -> Iterator[Any]:
    return (json.loads(line) for line in content.splitlines() if line.strip())


class OpenAIRoute(Route):
    """The requests are an uploaded file, whose id is the clue: not every host keeps metadata."""

    def __init__(self, wire: "ChatWire", purpose: str) -> None:
        from probvaa.sampling.api.chat import failures  # which imports the SDK

        self._client, self._failures, self._purpose = wire.client, failures, purpose
        self._endpoint = f"/v1{wire.path}"

    def check(self) -> None:
        self._get("/batches", limit=1)

    def line(self, request_id: str, body: dict[str, Any]) -> dict[str, Any]:
        return {"custom_id": request_id, "method": "POST", "url": self._endpoint, "body": body}

    @_reading()
    def prepare(self, tag: str, lines: list[dict[str, Any]]) -> str:
        content = "".join(f"{json.dumps(line)}\n" for line in lines).encode()
        name = f"{tag}.jsonl"
        path, form = "/files", {"purpose": self._purpose}
        if self._purpose == "batch-api":  # Together's, which has its own way to upload
            path, form = "/files/upload", form | {"file_name": name}
        with self._failures():
            reply = self._client.post(
                path,
                body=form,
                files=[("file", (name, content))],
                cast_to=bytes,
                options={
                    "timeout": timeouts(_TIMEOUT),
                    "headers": {"Content-Type": "multipart/form-data"},
                },
            )
        return str(json.loads(reply)["id"])

    @_reading()
    def create(self, order: Order, lines: list[dict[str, Any]]) -> str:
        body = {
            "input_file_id": order.clue,
            "endpoint": self._endpoint,
            "completion_window": "24h",
        }
        with self._failures():
            reply = self._client.post(
                "/batches", body=body, cast_to=bytes, options={"timeout": timeouts(_SHORT_TIMEOUT)}
            )
        batch = json.loads(reply)
        return str(batch.get("job", batch)["id"])  # Together wraps it

    @_reading()
    def find(self, order: Order) -> Job | None:
        cursor: dict[str, str] = {}
        while True:
            page = json.loads(self._get("/batches", _SHORT_TIMEOUT, limit=_PAGE, **cursor))
            page = {"data": page} if isinstance(page, list) else page  # Together's is one list
            for batch in page["data"]:
                if batch["input_file_id"] == order.clue:
                    return self.state(batch["id"])
            if not page.get("has_more"):
                return None
            if (oldest := page["data"][-1])["created_at"] < order.time - _CLOCK_ERROR:
                return None
            cursor = {"after": oldest["id"]}

    @_reading()
    def state(self, job_id: str) -> Job:
        batch = json.loads(self._get(f"/batches/{job_id}"))
        status = batch["status"].lower()
        files = [batch[name] for name in ("output_file_id", "error_file_id") if batch.get(name)]
        if status != "failed":
            return Job(status in ("completed", "expired", "cancelled"), source=files)
        errors = (batch.get("errors") or {}).get("data") or [{"message": batch.get("error")}]
        full = any(error.get("code") == QUEUE_FULL for error in errors)
        return Job(True, str(errors[0].get("message") or "no reason given"), full, files)

    @_reading()
    def results(self, job: Job) -> Results:
        results: Results = {}
        for file in job.source:
            for line in _json_lines(self._get(f"/files/{file}/content", _TIMEOUT)):
                response = line.get("response") or {}
                status, body = response.get("status_code"), response.get("body")
                if body and status in (200, None):
                    results[line["custom_id"]] = body
                elif (line.get("error") or {}).get("code") not in _NEVER_RAN:
                    results[line["custom_id"]] = error_failure(body or line, status or 500)
        return results

    def discard(self, order: Order) -> None:
        with self._failures():
            self._client.files.delete(order.clue, timeout=timeouts(_SHORT_TIMEOUT))

    def _get(self, path: str, timeout: float = _SHORT_TIMEOUT, **query: Any) -> bytes:
        with self._failures():
            return self._client.get(
                path, cast_to=bytes, options={"timeout": timeouts(timeout), "params": query}
            )


class _MessageBatch(BaseModel):
    id: str
    created_at: AwareDatetime
    processing_status: str
    request_counts: dict[str, int]
    archived_at: str | None = None

    def job(self) -> Job:
        return Job(self.processing_status == "ended", source=self.id)


class AnthropicRoute(Route):
    """A batch has no label, so only its results can show whose it is.

    The clue is the id of the newest batch from before it.
    """

    def __init__(self, wire: "AnthropicWire") -> None:
        self._wire = wire
        self._first_ids: dict[str, str] = {}  # so that another's batch is downloaded only once

    def check(self) -> None:
        self._wire.get("messages/batches", _SHORT_TIMEOUT, limit=1)

    def line(self, request_id: str, body: dict[str, Any]) -> dict[str, Any]:
        return {"custom_id": request_id, "params": body}

    @_reading()
    def prepare(self, tag: str, lines: list[dict[str, Any]]) -> str:
        return next((batch.id for batch in self._newest_first(page_size=1)), "")

    @_reading()
    def create(self, order: Order, lines: list[dict[str, Any]]) -> str:
        return str(self._wire.post("messages/batches", {"requests": lines}, _TIMEOUT)["id"])

    @_reading()
    def find(self, order: Order) -> Job | None:
        perhaps = None
        for batch in self._newest_first(_PAGE):
            later = batch.created_at.timestamp() - order.time
            if batch.id == order.clue or later < -_CLOCK_ERROR:
                break
            same_size = sum(batch.request_counts.values()) == order.requests
            if later > _CLOCK_ERROR or not same_size or batch.archived_at:
                continue
            if not batch.job().ended:
                perhaps = batch.job()
            elif self._first_request_id(batch.id).startswith(order.tag):
                return batch.job()
        return perhaps

    @_reading()
    def state(self, job_id: str) -> Job:
        content = self._wire.get(f"messages/batches/{job_id}", _SHORT_TIMEOUT)
        batch = _MessageBatch.model_validate_json(content)
        if batch.archived_at:
            raise Failure("its results are no longer kept", 404)
        return batch.job()

    @_reading()
    def results(self, job: Job) -> Results:
        results: Results = {}
        for line in self._result_lines(job.source):
            if reply := line["result"].get("message") or line["result"].get("error"):
                results[line["custom_id"]] = reply
        return results

    def _first_request_id(self, job_id: str) -> str:
        if job_id not in self._first_ids:
            ids = (line["custom_id"] for line in self._result_lines(job_id))
            self._first_ids[job_id] = next(ids, "")
        return self._first_ids[job_id]

    def _result_lines(self, job_id: str) -> Iterator[Any]:
        # Not from the batch's `results_url`, since the key goes only to the user's own address.
        return _json_lines(self._wire.get(f"messages/batches/{job_id}/results", _TIMEOUT))

    def _newest_first(self, page_size: int) -> Iterator[_MessageBatch]:
        cursor: dict[str, str] = {}
        while True:
            content = self._wire.get("messages/batches", _SHORT_TIMEOUT, limit=page_size, **cursor)
            page = json.loads(content)
            yield from map(_MessageBatch.model_validate, page["data"])
            if not page["has_more"]:
                return
            cursor = {"after_id": page["data"][-1]["id"]}


class GeminiRoute(Route):
    """The requests are in the body, so nothing is uploaded. The tag is the display name."""

    def __init__(self, wire: "GeminiWire") -> None:
        self._wire = wire

    def check(self) -> None:
        self._wire.call("get", "batches", {}, _SHORT_TIMEOUT, pageSize=1)

    def line(self, request_id: str, body: dict[str, Any]) -> dict[str, Any]:
        return {"request": body, "metadata": {"key": request_id}}

    @_reading()
    def create(self, order: Order, lines: list[dict[str, Any]]) -> str:
        batch = {"displayName": order.tag, "inputConfig": {"requests": {"requests": lines}}}
        path = f"{self._wire.resource}:batchGenerateContent"
        return str(self._wire.call("post", path, {"batch": batch}, _TIMEOUT)["name"])

    @_reading()
    def find(self, order: Order) -> Job | None:
        cursor: dict[str, str] = {}
        while True:
            page = self._wire.call("get", "batches", {}, _TIMEOUT, pageSize=_PAGE, **cursor)
            for batch in page.get("operations", ()):
                if batch["metadata"].get("displayName") == order.tag:
                    return self.state(batch["name"])
            if not page.get("nextPageToken"):
                return None
            cursor = {"pageToken": page["nextPageToken"]}

    @_reading()
    def state(self, job_id: str) -> Job:
        batch = self._wire.call("get", job_id, {}, _TIMEOUT)
        state = batch["metadata"].get("state", "").rpartition("STATE_")[2]
        output = batch["metadata"].get("output") or batch.get("response") or {}
        lines = output.get("inlinedResponses", {}).get("inlinedResponses", [])
        if state == "SUCCEEDED" and not lines:
            raise Failure("the finished batch came without its results")
        if state != "FAILED":
            return Job(state in ("SUCCEEDED", "CANCELLED", "EXPIRED"), source=lines)
        error = batch.get("error") or {}
        exhausted = error.get("code") == 8
        return Job(True, str(error.get("message") or "no reason given"), exhausted, lines)

    @_reading()
    def results(self, job: Job) -> Results:
        return {line["metadata"]["key"]: line.get("response", line) for line in job.source}
