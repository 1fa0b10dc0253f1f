"""The questionnaire as a task of Inspect, which finds it through an entry point."""

import json
import tempfile
from pathlib import Path
from typing import TYPE_CHECKING, Any, cast

from inspect_ai import Epochs, Task, task
from inspect_ai.dataset import Sample
from inspect_ai.model import ChatMessageSystem, ChatMessageUser, GenerateConfig
from inspect_ai.scorer import Metric, SampleScore, Score, Scorer, Target, metric, scorer
from inspect_ai.solver import TaskState, generate

if TYPE_CHECKING:
    from probvaa.prompting.prompts import Prompt, PromptKey
    from probvaa.runs.settings import Settings

_MESSAGES = {"system": ChatMessageSystem, "user": ChatMessageUser}
_NEEDED_TO_READ_ANSWERS = ("dataset", "templates", "language", "unforced", "likert")

# Inspect imports this module whenever it starts. So probvaa's own modules are imported only where
# they are used, and other tasks do not wait for them.


@task
def questionnaire(
    dataset: str = "builtin",
    preset: str = "quick",
    limit: int | None = None,
    templates: str = "builtin",
    language: str | None = None,
    likert: int | None = None,
    unforced: bool = False,
    system_prompt: str | None = None,
    asker: str | None = None,
) -> Task:
    """Ask a questionnaire, with one epoch for each sample. The arguments are `probvaa run`'s."""
    options = {name: value for name, value in locals().items() if value is not None}
    settings, prompts = _settings_and_prompts(options)
    samples = [
        Sample(
            [_MESSAGES[message["role"]](content=message["content"]) for message in p.messages()],
            id=_sample_id(key),
            metadata=key._asdict(),
        )
        for key, p in prompts.items()
    ]
    config = GenerateConfig(
        temperature=settings.temperature, top_p=settings.top_p, max_tokens=settings.max_new_tokens
    )
    return Task(
        samples,
        solver=generate(),
        scorer=stance(options),
        metrics=[scores(options)],
        epochs=Epochs(settings.samples, []),  # no reducer, as the tests need every epoch's answer
        config=config,
    )


@scorer(metrics=[])
def stance(options: dict[str, Any]) -> Scorer:
    """Give each answer its stance, for Inspect's viewer, and keep its text for `scores`."""
    from probvaa.prompting.prompts import PromptKey
    from probvaa.runs.stances import stance_of
    from probvaa.sampling.api.wire import CUT_ENDINGS

    _, prompts = _settings_and_prompts(options)

    async def score(state: TaskState, target: Target) -> Score:
        output, key = state.output, PromptKey(*(state.metadata[f] for f in PromptKey._fields))
        ending = output.stop_reason if output.choices else ""
        answer = {"response": output.completion, "truncated": ending in CUT_ENDINGS}
        found = stance_of(cast(Any, answer), prompts[key])
        return Score(
            value="filtered" if ending == "content_filter" else str(found),
            answer=output.completion,
            metadata={"finish_reason": ending, "prompt": state.input_text},
        )

    return score


@metric(scores="unreduced")
def scores(options: dict[str, Any]) -> Metric:
    """Return the figures of `Result.metrics`, by importing the answers into a temporary run."""
    from probvaa.runs.importing import plan_imports
    from probvaa.scoring.result import Result

    settings, prompts = _settings_and_prompts(options)
    asked = cast(Any, settings.model_dump(include=set(_NEEDED_TO_READ_ANSWERS)))

    def compute(scores: list[SampleScore]) -> dict[str, float]:
        # Inspect also asks while the task is under way, when some statements lack prompts.
        answered = {one.sample_id for one in scores}
        unfinished = {key.statement for key in prompts if _sample_id(key) not in answered}
        answers = [
            {"response": one.score.answer, **one.sample_metadata, **one.score.metadata}
            for one in scores
            if one.sample_metadata["statement"] not in unfinished
        ]
        if not answers:
            return {}
        with tempfile.TemporaryDirectory() as scratch:
            path = Path(scratch, "inspect.jsonl")
            path.write_text("\n".join(map(json.dumps, answers)))
            (run,) = plan_imports(path, Path(scratch, "run"), asked, None, {}, {}, None)
            with run.folder.locked():
                run.store()
            return Result(run.folder.read()).metrics(prefix="")

    return compute


def _sample_id(key: "PromptKey") -> str:
    return ":".join(key)


def _settings_and_prompts(
    options: dict[str, Any],
) -> "tuple[Settings, dict[PromptKey, Prompt]]":
    from probvaa.runs.defaults import resolve_settings
    from probvaa.runs.job import Job

    settings = resolve_settings(cast(Any, options))
    job = Job("sim:random", None, settings)  # any chat model gets the same prompts
    return settings, {prompt.key: prompt for prompt in job.prompts()}
