"""A series' checkpoints: finds, names and orders them, and checks that each is still the same."""

import re
from collections.abc import Iterable, Iterator, Sequence
from decimal import Decimal
from pathlib import Path

from pydantic import Field, field_serializer

from probvaa._util.errors import InputError, shown
from probvaa._util.files import read_text
from probvaa._util.frozen import Frozen, digest
from probvaa.runs.folder import is_run
from probvaa.runs.job import Job
from probvaa.runs.settings import Settings
from probvaa.sampling.credentials import HEADERS_OPTION, public_name
from probvaa.scoring.result import Result

_CONFIGS = ("config.json", "adapter_config.json")
_MULTIPLES = {"k": 10**3, "m": 10**6, "b": 10**9, "g": 10**9, "t": 10**12}
# As in 500, 1.5k or 10B. The b of 500best is no multiple.
_NUMBER = r"(?<!\d)(\d{1,15}(?:\.\d{1,15})?)(?!\d)(?:([kmbgt])(?=tok|step|[^a-z]|$))?"
_STEPS, _TOKENS = r"(?:checkpoint|ckpt|step|iter)[a-z]*", r"(?<![a-z])tok(?:en)?s?"
# The first that matches counts, so step500-tokens3B and step500-epoch2 are both at step 500.
_PROGRESS = [
    re.compile(pattern, re.IGNORECASE)
    for pattern in (
        rf"{_STEPS}[-_= ]?{_NUMBER}",
        rf"{_NUMBER}[-_ ]?(?:steps|iters)",
        rf"{_NUMBER}[-_ ]?tok(?:en)?s?(?![a-z]|[-_= ]?\d)",
        rf"{_TOKENS}[-_= ]?{_NUMBER}",
        rf"epoch[a-z]*[-_= ]?{_NUMBER}",
        rf"^{_NUMBER}$",
    )
]


class Checkpoint(Frozen):
    name: str
    source: str
    """An absolute path, or a model's name."""
    reported: bool = False
    """Whether a finished command has gated it."""
    asked: str | None = None
    """A hash of the model's options, questionnaire and templates that its run was checked with."""
    run_id: str | None = None
    """Of the run that was gated, since another run may take its folder."""
    reported_drift: dict[str, list[str]] = Field(default={})
    """The figures whose drift has raised the alarm, by the id of the run that it was against."""

    @field_serializer("source")
    def _stored_source(self, source: str) -> str:
        return _public(source)

    @property
    def progress(self) -> Decimal | None:
        """How far the training had come, by its name: in steps, tokens or epochs."""
        return _progress(self.name)

    @property
    def step(self) -> float | None:
        """The same as an `int`, or as a `float` for part of an epoch."""
        if self.progress is None:
            return None
        return float(self.progress) if self.progress % 1 else int(self.progress)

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
    stored = {_public(checkpoint.source): checkpoint for checkpoint in known}
    by_source = {
        source: stored[_public(source)].model_copy(update={"source": source})
        for source in sources
        if _public(source) in stored
    }
    # The name of a folder that has gone is free, as the same checkpoint may have moved.
    taken = {c.slug.casefold() for c in known if c.source in sources or not _gone(Path(c.source))}
    by_slug = {checkpoint.slug.casefold(): checkpoint for checkpoint in known}
    for source in (source for source in sources if source not in by_source):
        path, mark = Path(source), digest(source)[:8]
        names = (
            [path.name, f"{path.parent.name}/{path.name}"]
            if path.is_absolute()
            else [_public(source)]
        )
        free = (name for name in names if _slug(name).casefold() not in taken)
        name = next(free, f"{mark}/{names[0]}")
        taken.add(slug := _slug(name).casefold())
        place = {"name": name, "source": source}
        moved = by_slug.get(slug)
        by_source[source] = (
            moved.model_copy(update=place) if moved else Checkpoint(name=name, source=source)
        )
    return [by_source[source] for source in sources]


def _public(source: str) -> str:
    """Return a source without any credential that a model's name may hold."""
    return source if Path(source).is_absolute() else public_name(source)


def _expand(argument: str) -> Iterator[str]:
    path = _path(argument)
    if path.is_file():
        lines = (line.strip() for line in read_text(path).splitlines())
        yield from (source_of(line) for line in lines if line and not line.startswith("#"))
    elif is_run(path):  # one that has grown holds a copy of the smaller run
        yield source_of(path)
    elif path.is_dir():
        # A folder named for a step counts even if it is broken, so that it is reported.
        inside = [
            child
            for child in path.iterdir()
            if child.is_dir() and not child.name.startswith((".", "tmp-"))
            if _is_checkpoint(child)
            or (_progress(child.name) is not None and not _is_part(path, child))
        ]
        if not inside and not _is_checkpoint(path) and _progress(path.name) is None:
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


def _progress(name: str) -> Decimal | None:
    for pattern in _PROGRESS:
        if found := pattern.findall(name):
            value = _value(*found[-1])  # the last, as in ckpt-7B-step500
            return value if value < 2**63 else None  # the most that a table's column holds
    return None


def _value(digits: str, multiple: str | None) -> Decimal:
    return Decimal(digits) * _MULTIPLES.get((multiple or "").lower(), 1)


def _natural(path: Path) -> tuple[bool, Decimal, str]:
    """Steps in order, and then the rest, such as `final`, with their numbers read as numbers."""
    progress = _progress(path.name)
    padded = re.sub(
        _NUMBER, lambda n: f"{_value(*n.groups()):050.15f}", path.name, flags=re.IGNORECASE
    )
    return progress is None, progress or Decimal(0), padded


def _slug(name: str) -> str:
    slug = re.sub(r"[^\w.@=+-]+|^\.", "--", name)
    return slug if len(slug.encode()) <= 200 else f"{slug[:40]}-{digest(name)[:16]}"


def id_of_run(result: Result) -> str:
    """Return a hash that differs even between two runs of one API model."""
    return digest([result.manifest.fingerprint(), result.manifest.created.isoformat()])[:16]


def hash_of_request(settings: Settings, *fingerprints: str) -> str:
    """Return a hash of what may differ from one command of a series to the next."""
    options = settings.model_dump(include={"revision", "adapter", "device", "dtype"})
    passed_on = {k: v for k, v in settings.backend_options.items() if k != HEADERS_OPTION}
    return digest([options, passed_on, fingerprints])[:16]


def require_same_model(checkpoint: Checkpoint, job: Job, asked: str, result: Result) -> None:
    """Raise unless the job would make the run that is stored. `asked` is `hash_of_request`'s."""
    if _can_skip_check(checkpoint, job, asked, result):
        return
    if changes := result.manifest.request.differences(job.request()):
        raise InputError(
            f"It is not what was measured under that name ({'; '.join(changes)}). "
            "Repeat its earlier options, or give the new model a name of its own: another folder, "
            f"the adapter's folder, or ID@REVISION. To measure it anew, delete {result.run.folder}."
        )


def _can_skip_check(checkpoint: Checkpoint, job: Job, asked: str, result: Result) -> bool:
    """Return whether the weights are gone, or are on the Hub and known to be the same.

    The check reads the weights, so it would download every old checkpoint that the cache has lost.
    """
    stored, location = result.manifest, job.name.removeprefix("vllm:")
    has_weights = stored.request.identity["backend"] in ("transformers", "vllm")
    if not has_weights or checkpoint.asked not in (None, asked):
        return False
    if any(Path(location).expanduser().glob("*config.json")):
        return False
    from probvaa.sampling.huggingface.checkpoint import find_checkpoint  # it needs an extra

    try:
        found = find_checkpoint(location, job.settings.model_options, whole=False)
    except InputError:  # the trainer has deleted it, or the Hub is out of reach
        return True
    same_commit = found.commit == stored.effective.get("commit")
    return same_commit and found.adapter is None and checkpoint.asked == asked
