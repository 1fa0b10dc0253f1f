"""The base of every setting and stored record."""

import hashlib
import json
from collections.abc import Mapping
from pathlib import Path
from typing import ClassVar, Self

from pydantic import BaseModel, ConfigDict, ValidationError

from probvaa._util.errors import InputError, explain


class Frozen(BaseModel):
    """Typed, immutable, and strict about unknown keys."""

    model_config = ConfigDict(
        frozen=True,
        extra="forbid",
        allow_inf_nan=False,
        coerce_numbers_to_str=True,
        defer_build=True,  # a command uses few of the models that it imports
    )

    always_fingerprinted: ClassVar[tuple[str, ...]] = ()
    """The fields that the class had in run format 3. Never add to them: see `for_fingerprint`."""

    def for_fingerprint(self) -> dict[str, object]:
        """Return the fields that identify these settings in stored work.

        A later field counts only where it differs from its default. So adding one leaves the
        fingerprints of stored runs as they are, and a run that uses it still gets its own.
        """
        listed = self.model_dump(include=set(self.always_fingerprinted))
        return listed | self.model_dump(exclude_defaults=True)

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
