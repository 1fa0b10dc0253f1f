"""Which model to reach, and how."""

import json
from collections.abc import Container, Mapping
from pathlib import Path
from typing import Annotated, Any, Literal, TypedDict

from pydantic import AfterValidator, Field, JsonValue

from probvaa.errors import InputError
from probvaa.frozen import Frozen

# As options these would be ignored, or make another run whenever they change.
_FROM_THE_ENVIRONMENT = ("hf_token", "api_key", "authorization")


class ModelKeywords(TypedDict, total=False):
    """`ModelOptions` as the keywords of a public function."""

    revision: str | None
    adapter: str | Path | None
    device: str
    dtype: Literal["auto", "float32", "bfloat16", "float16"]
    base_url: str | None
    concurrency: int
    backend_options: Mapping[str, Any]


def _no_login(options: dict[str, JsonValue]) -> dict[str, JsonValue]:
    if name := next((name for name in options if name.lower() in _FROM_THE_ENVIRONMENT), None):
        raise ValueError(f"{name} is no back-end option; put it in the environment")
    return options


class ModelOptions(Frozen):
    revision: str | None = None
    adapter: str | None = None
    device: Annotated[str, Field(pattern=r"^(auto|cpu|mps|cuda(:\d+)?)$")] = "auto"
    dtype: Literal["auto", "float32", "bfloat16", "float16"] = "auto"
    base_url: str | None = Field(default=None, repr=False)  # it may hold a password
    concurrency: Annotated[int, Field(ge=1, le=1000)] = 32
    backend_options: Annotated[dict[str, JsonValue], AfterValidator(_no_login)] = Field(
        default={}, repr=False
    )
    thinking: bool = False

    def allow(self, fields: Container[str], who: str) -> None:
        """Raise if a field was given that the back end would silently ignore."""
        if others := [n for n in self.model_dump(exclude_defaults=True) if n not in fields]:
            raise InputError(f"{who} takes no {', '.join(others)}. Leave it out.")

    def passed_on(self, *, reserved: Container[str], harmless: Container[str] = ()) -> str | None:
        """Return, as JSON, the back end's own options that can change the answers."""
        if taken := [name for name in self.backend_options if name in reserved]:
            raise InputError(f"probvaa sets {taken[0]} itself. Leave out that back-end option.")
        kept = {name: v for name, v in self.backend_options.items() if name not in harmless}
        return json.dumps(kept, sort_keys=True) if kept else None
