"""The base of every setting and stored record."""

import hashlib
import json
from collections.abc import Mapping
from pathlib import Path
from typing import Self

from pydantic import BaseModel, ConfigDict, ValidationError

from probvaa.errors import InputError, explain


class Frozen(BaseModel):
    """Typed, immutable, and strict about unknown keys."""

    model_config = ConfigDict(
        frozen=True,
        extra="forbid",
        allow_inf_nan=False,
        coerce_numbers_to_str=True,
        defer_build=True,  # a command uses few of the models that it imports
    )

    @classmethod
    def from_settings(cls, given: Mapping[str, object]) -> Self:
        """Return a user's settings, checked. A path counts as its text."""
        plain = {key: str(item) if isinstance(item, Path) else item for key, item in given.items()}
        try:
            return cls.model_validate(plain)
        except ValidationError as error:
            # Without its cause, which would show a base URL's password among the inputs.
            raise InputError(f"Bad setting: {explain(error)}.") from None


def digest(value: object) -> str:
    """Return the SHA-256, in hex, of anything that JSON can hold."""
    return hashlib.sha256(json.dumps(value, sort_keys=True).encode()).hexdigest()
