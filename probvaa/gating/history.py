"""What a series remembers between commands, since a trainer deletes its old checkpoints."""

from collections.abc import Sequence
from pathlib import Path
from typing import Self

from pydantic import JsonValue

from probvaa.errors import InputError, explain
from probvaa.files import write_file
from probvaa.frozen import Frozen
from probvaa.gating.checkpoints import Checkpoint
from probvaa.runs.manifest import differences
from probvaa.sampling.options import ModelOptions
from probvaa.settings import Settings

HISTORY = "history.json"
# These say which model is reached and how, so each checkpoint's own run is checked against them.
# A base URL may also hold a password.
_FREE = {*ModelOptions.model_fields.keys() - {"thinking"}, "preset", "preflight", "ray", "workers"}


class History(Frozen):
    settings: dict[str, JsonValue]
    baseline: Checkpoint | None = None
    checkpoints: tuple[Checkpoint, ...] = ()
    """Those that have a finished run, in order."""

    @classmethod
    def read(cls, folder: Path, settings: Settings) -> Self:
        """Return a folder's history, or a new one. Raises if it was made with other settings."""
        path, asked = folder / HISTORY, settings.model_dump(mode="json", exclude=_FREE)
        if not path.exists():
            return cls(settings=asked)
        try:
            history = cls.model_validate_json(path.read_bytes())
        except ValueError as error:
            raise InputError(
                f"{path} is damaged ({explain(error)}). Delete it; the runs beside it are kept."
            ) from error
        if changes := differences(history.settings, {k: asked.get(k) for k in history.settings}):
            raise InputError(
                f"{folder} holds a series with other settings.\n  "
                + "\n  ".join(changes)
                + "\nRepeat its settings, or choose another folder with --out."
            )
        return history

    def write(self, folder: Path) -> None:
        content = f"{self.model_dump_json(indent=2)}\n".encode()
        write_file(folder / HISTORY, content, "Fix that, and run the same command again.")


def in_order(known: Sequence[Checkpoint], given: Sequence[Checkpoint]) -> list[Checkpoint]:
    """Return the given checkpoints and the known ones: by step if that is clear, else as listed."""
    slugs = {checkpoint.slug.casefold() for checkpoint in given}
    every = [*(old for old in known if old.slug.casefold() not in slugs), *given]
    steps = [checkpoint.progress for checkpoint in every if checkpoint.progress is not None]
    if len(set(steps)) < len(steps):  # two trainings, one after the other
        return every
    stepped = (checkpoint for checkpoint in every if checkpoint.progress is not None)
    ordered = iter(sorted(stepped, key=lambda checkpoint: checkpoint.progress or 0))
    return [checkpoint if checkpoint.progress is None else next(ordered) for checkpoint in every]
