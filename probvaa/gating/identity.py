"""Whether a checkpoint's name still stands for the model and the run that a series measured."""

from pathlib import Path

from probvaa.errors import InputError
from probvaa.execution.job import Job
from probvaa.frozen import digest
from probvaa.gating.checkpoints import Checkpoint
from probvaa.sampling.public import HEADERS_OPTION
from probvaa.scoring.result import Result
from probvaa.settings import Settings


def id_of_run(result: Result) -> str:
    """Return a hash that differs even between two runs of one API model."""
    return digest([result.manifest.mark(), result.manifest.created.isoformat()])[:16]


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
