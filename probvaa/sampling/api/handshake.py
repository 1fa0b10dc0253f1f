"""Finds the form of request that a server accepts, and builds requests in that form.

It is found by trying, because every server words its rejections differently.
"""

import itertools
import json
import re
import threading
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

from probvaa.prompting.prompts import PromptKey, Query
from probvaa.sampling.api.connection import NEVER, Connection, RejectedError, TooLargeError
from probvaa.sampling.api.room import FIRST_ROOM, Room
from probvaa.sampling.api.seeds import Seeds
from probvaa.sampling.api.wire import Fields, Request, Wire, ran_out_of_tokens
from probvaa.sampling.backend import Decoding, Facts, ModelOptions
from probvaa.sampling.credentials import HEADERS_OPTION


@dataclass(frozen=True)
class RequestParams:
    limit_field: str
    system_role: bool = True
    ways: Mapping[str, int] = field(default_factory=dict)
    """For each setting that is sent, the position of its way of being sent in the wire's list."""


class _HarmlessQuery:
    """A prompt with the same roles as another, to which no filter objects."""

    key = PromptKey("harmless", "", "", "")
    statement_text = "Is the sky blue? Answer in one word."

    def __init__(self, like: Query) -> None:
        self._like = like

    def messages(self, system_role: bool = True) -> list[dict[str, str]]:
        return [{**item, "content": self.completion()} for item in self._like.messages(system_role)]

    def completion(self) -> str:
        return self.statement_text


class Handshake:
    """Builds requests by `params`. `negotiate` finds those, or a resumed run restores them."""

    def __init__(
        self,
        wire: Wire,
        connection: Connection,
        options: ModelOptions,
        prompts: Sequence[Query],
        decoding: Decoding,
        room: Room,
    ) -> None:
        self.wire, self.connection, self.room = wire, connection, room
        self.params = RequestParams(wire.limit_fields[0])
        self.seeds = Seeds(prompts, decoding)
        self._thinking, self._decoding = options.thinking, decoding
        self._user_fields = {
            name: value for name, value in options.backend_options.items() if name != HEADERS_OPTION
        }
        self._probes = [prompts[0], _HarmlessQuery(prompts[0]), prompts[len(prompts) // 2]]
        self.passed: dict[PromptKey, Query] = {}
        """The prompts that the server has answered."""

    def request(
        self, prompt: Query, decoding: Decoding, seed: int, max_tokens: int, n: int = 1
    ) -> Request:
        params, fields = self.params, self._fields(decoding, seed) | self._user_fields
        return Request(
            prompt.messages(params.system_role), max_tokens, params.limit_field, fields, n
        )

    def probe(
        self,
        max_tokens: int,
        n: int = 1,
        stop: threading.Event = NEVER,
        prompts: Sequence[Query] = (),
    ) -> int:
        """Try out the server, and return how many of `n` answers it gives.

        One rejection may be a passing fault, or a filter's objection to one prompt. So
        `RejectedError` is raised only if each of several prompts is rejected twice, or if two
        rejections name a field of the request.
        """
        errors: list[RejectedError] = []
        for prompt in [*(prompts or self._probes)] * 2:
            request = self.request(prompt, self._decoding, self.seeds.spare(n), max_tokens, n)
            try:
                completion, _ = self.connection.complete(self.wire, request, stop)
            except TooLargeError:
                raise
            except RejectedError as error:
                if ran_out_of_tokens(error.failure):
                    self.room.ran_out(max_tokens)
                    return n
                errors.append(error)
                if len(definite := [e for e in errors if _names_a_field(e, request)]) == 2:
                    raise definite[0] from None
                continue
            self.room.find_cuts(completion, max_tokens)
            if completion.is_interrupted():  # the request is in order, but shows nothing of `n`
                return n
            self._probes = sorted(self._probes, key=lambda other: other is not prompt)
            if not isinstance(prompt, _HarmlessQuery):
                self.passed[prompt.key] = prompt
            return len(completion.choices)
        raise errors[-1]

    def known_to_pass(self) -> list[Query]:
        """Return a few prompts that the server has answered, if there are any."""
        passed = list(self.passed.values())
        return passed and [passed[0], passed[len(passed) // 2], passed[-1]]

    def negotiate(self, earlier: Facts) -> None:
        """Find `params` with every setting that the server accepts.

        A resumed run, whose facts are `earlier`, tries only what it has sent from its start.
        """
        sent = set(str(earlier.get("settings_sent", "")).split())
        candidates = {
            name: [i for i, way in enumerate(ways) if not sent or way.keys() <= sent]
            for name, ways in self._settings(self._decoding, 0).items()
            if sent or not any(way.keys() & self._user_fields.keys() for way in ways)
        }
        names = [name for name in self.wire.limit_fields if name in sent] or self.wire.limit_fields
        roles = [earlier["instruction_role"] == "system"] if sent else [True, False]
        # Some servers take no limit as low as an answer's, and some none as high as a thought's.
        limit = self._decoding.max_new_tokens
        limits = sorted([limit, limit + FIRST_ROOM], reverse=self._thinking)
        best = {name: ways[0] for name, ways in candidates.items() if ways}
        if not self._rejection(RequestParams(names[0], roles[0], best), limits[0]):
            return
        limit = self._find_bare_request(limits, roles, names)
        for name, ways in candidates.items():
            params = self.params
            for way in ways:
                if not self._rejection(replace(params, ways={**params.ways, name: way}), limit):
                    break

    def facts(self) -> Facts:
        """Return what is sent, for the manifest."""
        params = self.params
        sent = [params.limit_field, *self._fields(self._decoding, 0)]
        found: Facts = {
            "instruction_role": "system" if params.system_role else "user",
            "settings_sent": " ".join(sorted(sent)),
        }
        if position := params.ways.get("thinking"):
            *better, used = self._settings(self._decoding, 0)["thinking"][: position + 1]
            if any(way.keys() == used.keys() for way in better):  # the names alone do not tell
                found["thinking_setting"] = json.dumps(used)
        return found

    def _find_bare_request(
        self, limits: Sequence[int], roles: Sequence[bool], names: Sequence[str]
    ) -> int:
        """Find `params` without any setting, and return the token limit that passed with them."""
        errors: list[RejectedError] = []
        for limit, system_role, name in itertools.product(limits, roles, names):
            if not (error := self._rejection(RequestParams(name, system_role), limit)):
                if limit > self._decoding.max_new_tokens:
                    self.room.enable()
                return limit
            errors.append(error)
            if len(errors) == len(names) and error.failure.status == 404:
                break  # it is the model or the address
        # The server may take only one of the limit's names, and then that is not the real fault.
        raise min(errors[: len(names)], key=lambda error: names[0] in str(error.failure))

    def _rejection(self, params: RequestParams, max_tokens: int) -> RejectedError | None:
        """Adopt `params` if the server accepts them. Otherwise return its error."""
        before, self.params = self.params, params
        try:
            self.probe(max_tokens)
        except RejectedError as error:
            self.params = before
            return error
        return None

    def _settings(self, decoding: Decoding, seed: int) -> dict[str, Sequence[Fields]]:
        seeds = [{name: seed} for name in self.wire.seed_fields]
        return self.wire.settings(decoding, self._thinking) | {"seed": seeds}

    def _fields(self, decoding: Decoding, seed: int) -> dict[str, Any]:
        settings = self._settings(decoding, seed)
        ways = (settings[name][position] for name, position in self.params.ways.items())
        return {name: value for way in ways for name, value in way.items()}


def _names_a_field(error: RejectedError, request: Request) -> bool:
    fields = {"model", request.limit_field, *request.fields, *(["n"] if request.n > 1 else [])}
    return not fields.isdisjoint(re.findall(r"\w+", str(error.failure)))
