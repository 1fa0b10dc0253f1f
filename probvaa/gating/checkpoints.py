"""Finds the checkpoints that folders, lists and names stand for, and names and orders them."""

import re
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path

from probvaa.errors import InputError, shown
from probvaa.files import read_text
from probvaa.frozen import Frozen, digest
from probvaa.runs.store import MANIFEST, QUESTIONNAIRE

_CONFIGS = ("config.json", "adapter_config.json")
_STEP = re.compile(r"(?:checkpoint|ckpt|step|iter|epoch)[a-z]*[-_=]?(\d{1,15})|^(\d{1,15})$", re.I)


class Checkpoint(Frozen):
    name: str
    source: str
    """An absolute path, or a model's name."""
    reported: bool = False
    """Whether a finished command has gated it."""

    @property
    def step(self) -> int | None:
        return _step(self.name)

    @property
    def slug(self) -> str:
        """Its name as a file's."""
        return _slug(self.name)

    @property
    def is_run(self) -> bool:
        return is_run(Path(self.source))

    def model_and_revision(self) -> tuple[str, str | None]:
        """Split `ID@REVISION`. A path, or the name of an API's model, may hold an @ of its own."""
        model, at, revision = self.source.partition("@")
        on_hub = re.fullmatch(r"(vllm:)?\w[\w.-]*(/[\w.-]+)?", model)
        return (model, revision) if at and on_hub else (self.source, None)


def find_sources(arguments: Iterable[str | Path]) -> list[str]:
    """Return the checkpoints, with each folder or text file of them replaced by its members."""
    return list(dict.fromkeys(found for argument in arguments for found in _expand(str(argument))))


def source_of(argument: str | Path) -> str:
    path = _path(argument)
    return str(path.resolve()) if path.is_dir() else str(argument)


def named(sources: Sequence[str], known: Sequence[Checkpoint]) -> list[Checkpoint]:
    """Return a checkpoint for each source, under a name that it keeps from night to night."""
    by_source = {checkpoint.source: checkpoint for checkpoint in known}
    # The name of a folder that has gone is free, as the same checkpoint may have moved.
    taken = {c.slug.casefold() for c in known if c.source in sources or not _gone(Path(c.source))}
    by_slug = {checkpoint.slug.casefold(): checkpoint for checkpoint in known}
    for source in (source for source in sources if source not in by_source):
        path, mark = Path(source), digest(source)[:8]
        names = [path.name, f"{path.parent.name}/{path.name}"] if path.is_absolute() else [source]
        free = (name for name in names if _slug(name).casefold() not in taken)
        name = next(free, f"{mark}/{names[0]}")
        taken.add(slug := _slug(name).casefold())
        reported = slug in by_slug and by_slug[slug].reported
        by_source[source] = Checkpoint(name=name, source=source, reported=reported)
    return [by_source[source] for source in sources]


def _expand(argument: str) -> Iterator[str]:
    path = _path(argument)
    if path.is_file():
        lines = (line.strip() for line in read_text(path).splitlines())
        yield from (source_of(line) for line in lines if line and not line.startswith("#"))
    elif path.is_dir():
        # A folder named for a step counts even if it is broken, so that it is reported.
        inside = [
            child
            for child in path.iterdir()
            if child.is_dir() and not child.name.startswith((".", "tmp-"))
            if _is_checkpoint(child)
            or (_step(child.name) is not None and not _is_part(path, child))
        ]
        if not inside and not _is_checkpoint(path) and _step(path.name) is None:
            raise InputError(
                f"{path} holds no checkpoint. Give a folder of folders made by save_pretrained."
            )
        yield from (source_of(child) for child in sorted(inside, key=_natural))
        if _is_checkpoint(path) or not inside:  # a trainer saves its final model above the others
            yield source_of(path)
    else:
        yield argument


def _path(argument: str | Path) -> Path:
    try:
        (path := Path(argument).expanduser()).exists()
    except (OSError, RuntimeError) as error:  # too long, forbidden, or in nobody's home
        raise InputError(
            f"Cannot look for the checkpoint {shown(argument)}. Give a model's name, or a path "
            "that you may read; in a list, one on each line."
        ) from error
    return path


def _gone(path: Path) -> bool:
    return path.is_absolute() and not path.exists()


def _is_part(parent: Path, child: Path) -> bool:
    """DeepSpeed keeps its optimiser in `checkpoint-N/global_stepN`, which is no model."""
    return _is_checkpoint(parent) and child.name.startswith("global_step")


def _is_checkpoint(path: Path) -> bool:
    return any((path / name).is_file() for name in _CONFIGS) or is_run(path)


def is_run(path: Path) -> bool:
    return (path / MANIFEST).is_file() and (path / QUESTIONNAIRE).is_file()


def _step(name: str) -> int | None:
    found = _STEP.findall(name)
    return int("".join(found[-1])) if found else None  # the last, as in epoch=2-step=500


def _natural(path: Path) -> tuple[bool, int, str]:
    """Steps in order, and then the rest, such as `final`, with their numbers read as numbers."""
    step = _step(path.name)
    return step is None, step or 0, re.sub(r"\d+", lambda n: n[0].zfill(20), path.name)


def _slug(name: str) -> str:
    slug = re.sub(r"[^\w.@=+-]+|^\.", "--", name)
    return slug if len(slug.encode()) <= 200 else f"{slug[:40]}-{digest(name)[:16]}"
