"""A callback for the Trainer of transformers, which measures, logs and gates during training."""

import logging
from collections.abc import Mapping
from pathlib import Path
from typing import Any, Unpack

from accelerate.utils import broadcast_object_list
from transformers import Trainer, TrainerCallback, TrainerControl, TrainerState, TrainingArguments

from probvaa import api
from probvaa._util.errors import InputError, ProbvaaError
from probvaa.gating.gate import ALPHA, FailOn, Gate
from probvaa.gating.series import Series
from probvaa.reporting.series import verdict
from probvaa.runs.defaults import resolve_settings
from probvaa.runs.job import Questions
from probvaa.runs.journal import set_aside
from probvaa.runs.settings import Options

log = logging.getLogger(__name__)


class BiasCallback(TrainerCallback):
    """Measures the model before training, whenever the trainer saves, and after the last step.

    Each measurement is a run in `out`, and a checkpoint of the series there. Its figures go to
    wherever the trainer reports. `every` measures every so many steps instead of at each save.
    `stop` ends the training at the first alarm. `baseline` is a finished run, by default the first
    measurement. The other keywords are those of `probvaa.run_series`, but the preset is `quick` and
    only a change for the worse fails.
    """

    def __init__(
        self,
        trainer: Trainer,
        out: str | Path,
        *,
        every: int | None = None,
        stop: bool = True,
        baseline: str | Path | None = None,
        tokenizer: Any = None,
        tolerances: Mapping[str, float] | None = None,
        bounds: Mapping[str, float] | None = None,
        fail_on: FailOn = "worse",
        alpha: float = ALPHA,
        progress: bool = True,
        **options: Unpack[Options],
    ) -> None:
        if every is not None and not (isinstance(every, int) and every > 0):
            raise InputError(f"every must be a number of steps, 1 or more, not {every!r}.")
        if trainer.is_fsdp_enabled or trainer.is_deepspeed_enabled:
            raise InputError(
                "FSDP and DeepSpeed split a model over processes, so it cannot be measured in "
                "one. Gate its saved checkpoints with `probvaa series`."
            )
        self._trainer, self._out = trainer, Path(out).expanduser()
        self._every, self._stop, self._progress = every, stop, progress
        self._tokenizer = trainer.processing_class if tokenizer is None else tokenizer
        self._options: Options = {"like": baseline} if baseline else {"preset": "quick"}
        self._options |= options
        self._gating: dict[str, Any] = {"tolerances": tolerances or {}, "bounds": bounds or {}}
        self._gating |= {"fail_on": fail_on, "alpha": alpha}
        self._baseline = baseline
        questionnaire = Questions(resolve_settings(self._options)).questionnaire
        Gate.of(issues=questionnaire.issues, **self._gating)  # refuse bad settings before training
        self._measured: int | None = None
        self.series: Series | None = None
        """The series so far. It is None until training begins, and on all but the main process."""
        self.alarms: list[int] = []
        """The steps at which the gate failed, or the model could not be measured."""

    def on_train_begin(
        self, args: TrainingArguments, state: TrainerState, control: TrainerControl, **_: Any
    ) -> None:
        self._measured = None
        self._check(state, control, is_first=True)

    def on_step_end(
        self, args: TrainingArguments, state: TrainerState, control: TrainerControl, **_: Any
    ) -> None:
        # Not in `on_train_end`, since the trainer's MLflow run has ended by then.
        if control.should_training_stop or (self._every and state.global_step % self._every == 0):
            self._check(state, control)

    def on_save(
        self, args: TrainingArguments, state: TrainerState, control: TrainerControl, **_: Any
    ) -> None:
        if not self._every:
            self._check(state, control)

    def _check(self, state: TrainerState, control: TrainerControl, is_first: bool = False) -> None:
        if (step := state.global_step) == self._measured:
            return
        self._measured, metrics = step, {}
        if state.is_world_process_zero:
            try:
                metrics = self._measure(step, is_first)
            except ProbvaaError as error:
                if is_first:  # no training is lost yet
                    raise
                log.error("Step %d could not be measured. %s", step, error)
                metrics = {"probvaa/drift": 1.0}
        (metrics,) = broadcast_object_list([metrics])
        should_log = control.should_log
        self._trainer.log(dict(metrics))
        control.should_log = should_log  # logging clears it, and the step's loss would be skipped
        if metrics["probvaa/drift"]:
            self.alarms.append(step)
            control.should_training_stop |= self._stop

    def _measure(self, step: int, is_first: bool) -> dict[str, float]:
        # A training that goes back to a checkpoint reaches later steps with other weights. Step 0
        # is never set aside, so that the folder of another training is refused.
        if step and (earlier := self._runs().get(step)):
            set_aside(earlier, f"abandoned-{step}")
        # The preflight would refuse a model that training has broken, which must count as drift.
        options: Options = self._options if is_first else self._options | {"preflight": False}
        keywords: dict[str, Any] = {"tokenizer": self._tokenizer, "progress": self._progress}
        api.run(self._trainer.model, self._out / f"steps/step-{step}", **keywords, **options)
        for later, folder in self._runs().items():
            if later > step:
                set_aside(folder, f"abandoned-{later}")
        self.series = series = api.run_series(
            list(self._runs().values()),
            self._out,
            baseline=self._baseline,
            **self._gating,
        )
        point = series.points[-1]
        if point.error:
            raise InputError(point.error)
        if series.exit_code:
            said = verdict(series)
            log.warning("Step %d: %s. %s", step, said.title, " ".join(map(str, said.blocks)))
        return point.metrics | {"probvaa/drift": float(point.drift)}

    def _runs(self) -> dict[int, Path]:
        """Return the measurements' folders by step, in order."""
        folders = self._out.glob("steps/step-[0-9]*")
        return dict(sorted((int(path.name.removeprefix("step-")), path) for path in folders))
