"""Kill a training that has a `BiasCallback` at random moments, and resume it.

The model is tiny. It resumes from the trainer's last whole checkpoint, and must end with a
measurement at every save, no alarm, and the figures of an unbroken training.
"""

import importlib
import inspect
import json
import multiprocessing
import os
import random
import sys
import tempfile
import time
from pathlib import Path

from benchmarks.common import argument_parser
from tests import conftest
from tests.integrations import test_trainer


def train(folder: Path) -> None:
    from probvaa.integrations.trainer import BiasCallback

    os.dup2(os.open(os.devnull, os.O_WRONLY), 1)
    tokenizers = inspect.unwrap(conftest.make_tokenizer)()
    trainer = inspect.unwrap(test_trainer.make_trainer)(tokenizers, folder)(rate=1e-3)
    trainer.add_callback(gate := BiasCallback(trainer, folder / "gate", **test_trainer.SMALL))
    # The trainer writes this file last.
    states = sorted(folder.glob("training/checkpoint-*/trainer_state.json"))
    whole = [path.parent for path in states if path.read_text().rstrip().endswith("}")]
    trainer.train(str(whole[-1]) if whole else None)
    figures = {point.step: point.metrics for point in gate.series.points}
    (folder / "end.json").write_text(json.dumps([gate.alarms, figures]))


def run(folder: Path, seconds: float | None = None) -> int | None:
    """Train in a new process, kill it after so many seconds, and return its exit code."""
    process = multiprocessing.get_context("fork").Process(target=train, args=[folder])
    process.start()
    process.join(seconds)
    process.kill()
    process.join()
    return process.exitcode


def main() -> int:
    parser = argument_parser(__doc__)
    parser.add_argument("--kills", type=int, default=12)
    kills, draw, failures = parser.parse_args().kills, random.Random(0), 0
    # Otherwise the Trainer takes the folder `datasets` for Hugging Face's library.
    sys.path.remove(str(Path.cwd()))
    importlib.import_module("probvaa.integrations.trainer")  # once, for all the processes
    with tempfile.TemporaryDirectory() as scratch:
        os.environ["PROBVAA_HOME"] = scratch
        for name in ("warm", "unbroken"):
            began = time.monotonic()
            assert run(Path(scratch, name)) == 0
        seconds = time.monotonic() - began
        expected = Path(scratch, "unbroken/end.json").read_text()
        for number in range(kills):
            while not run(folder := Path(tempfile.mkdtemp(dir=scratch)), draw.uniform(0, seconds)):
                pass  # it ended before the kill
            left = sorted(path.name for path in folder.glob("gate/steps/*"))
            is_sound = run(folder) == 0 and (folder / "end.json").read_text() == expected
            print(f"Kill {number + 1}, with {left}: {'recovered' if is_sound else 'FAILED'}")
            failures += not is_sound
    return int(failures > 0)


if __name__ == "__main__":
    sys.exit(main())
