"""Reads `hosts.toml`: what is known about a host and a model before anything is sent."""

import math
import re
import tomllib
from importlib.resources import files
from typing import Annotated, Any

from pydantic import BeforeValidator

from probvaa._util.frozen import Frozen


class BatchLimits(Frozen):
    purpose: str = "batch"
    """The `purpose` field of the uploaded file, on OpenAI's route."""
    max_requests: int
    max_bytes: int


class Known(Frozen):
    """What is known about one model on one host. None means unknown, or for `batch`, no batches."""

    provider: str | None = None
    """The host's id in the price table."""
    key_variables: tuple[str, ...] = ()
    """These are read before the format's own."""
    batch: Annotated[BatchLimits | None, BeforeValidator(lambda limits: limits or None)] = None
    takes_n: bool | None = None
    may_think: bool | None = None
    thinking_on: tuple[dict[str, Any], ...] = ()
    thinking_off: tuple[dict[str, Any], ...] = ()
    """The fields that switch thought in a chat request. They are tried before the usual ones."""
    fixed: dict[str, float] = {}  # noqa: RUF012
    """Settings that have this value whatever is asked for."""
    highest: dict[str, float] = {}  # noqa: RUF012
    """Settings that are capped at this value."""

    def in_effect(self, setting: str, sent: float) -> float:
        """Return the value that a setting really has when the server accepts `sent`."""
        return self.fixed.get(setting, min(sent, self.highest.get(setting, math.inf)))


def look_up(scheme: str, host: str, model: str, thinking: bool = False) -> Known:
    """Return what all the entries that match say together."""
    text = files("probvaa.sampling.api").joinpath("hosts.toml").read_text(encoding="utf-8")
    found: dict[str, Any] = {}
    for entry in tomllib.loads(text)["entry"]:
        if (
            entry.pop("scheme", scheme) == scheme
            and entry.pop("thinking", thinking) == thinking
            and re.fullmatch(entry.pop("host", ".*"), host)
            and re.search(entry.pop("model", ""), model, re.IGNORECASE)
        ):
            found |= entry
    return Known(**found)
