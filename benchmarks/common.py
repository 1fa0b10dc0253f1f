"""What the benchmarks share: arguments, reference data, timing, and printing figures.

It imports only the standard library, so a script decides when numpy or torch loads.
"""

import argparse
import multiprocessing
import os
import resource
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterable
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path
from typing import Any, NamedTuple, TypeVar

T = TypeVar("T")

ROOT = Path(__file__).parents[1]
REFERENCE_DATA = "PROBVAA_REFERENCE_DATA"
_EXIT_CODE_OF_DRIFT = 4
_MAXRSS_PER_MEGABYTE = 2**20 if sys.platform == "darwin" else 2**10
_TIME_A_CALL = """
import gc, sys, time, probvaa
call = compile(sys.argv[1], "call", "exec")
names = {name: getattr(probvaa, name) for name in call.co_names if hasattr(probvaa, name)}
exec(sys.argv[2], names)
wall, cpu = time.perf_counter(), time.process_time()
exec(call, names)
print(time.perf_counter() - wall, cpu)
gc.freeze()  # or the collection at exit would count towards the call's CPU time
"""


def argument_parser(description: str) -> argparse.ArgumentParser:
    """Return a parser whose --help shows the script's docstring as it is written."""
    return argparse.ArgumentParser(
        description=description, formatter_class=argparse.RawDescriptionHelpFormatter
    )


def has_reference_data() -> bool:
    return bool(os.environ.get(REFERENCE_DATA))


def reference_data() -> Path:
    """Return the folder of the data that is not part of this repository, or exit."""
    if not has_reference_data():
        sys.exit(f"Set {REFERENCE_DATA} to the folder of the reference data.")
    return Path(os.environ[REFERENCE_DATA]).resolve()


class Cost(NamedTuple):
    """Seconds on the clock, CPU seconds, and the process's peak memory."""

    wall: float
    cpu: float
    megabytes: float


def median(costs: Iterable[Cost]) -> Cost:
    return Cost(*map(statistics.median, zip(*costs, strict=True)))


def peak_megabytes(who: int = resource.RUSAGE_SELF) -> float:
    return resource.getrusage(who).ru_maxrss / _MAXRSS_PER_MEGABYTE


def timed(function: Callable[..., T], /, *arguments: Any, **options: Any) -> tuple[T, Cost]:
    """Call a function in this process, and return its result and its cost."""
    wall, cpu = time.perf_counter(), time.process_time()
    result = function(*arguments, **options)
    return result, Cost(time.perf_counter() - wall, time.process_time() - cpu, peak_megabytes())


def new_process() -> ProcessPoolExecutor:
    """Return one worker that shares no imports or caches with this process."""
    return ProcessPoolExecutor(1, multiprocessing.get_context("spawn"))


def in_new_process(function: Callable[..., T], *arguments: Any) -> T:
    with new_process() as process:
        return process.submit(function, *arguments).result()


def time_command(*words: str | Path, **popen_options: Any) -> Cost:
    """Return the cost of a whole `probvaa` command, start-up included."""
    return _run_python(["-m", "probvaa", *words], popen_options)[0]


def time_call(call: str, setup: str = "", **popen_options: Any) -> Cost:
    """Return the cost of a line of Python in a new process. It can use probvaa's public names.

    Loading those names and running `setup` count towards the memory, but not the time.
    """
    whole, printed = _run_python(["-c", _TIME_A_CALL, call, setup], popen_options)
    wall, cpu_before = map(float, printed.split()[-2:])
    return Cost(wall, whole.cpu - cpu_before, whole.megabytes)


def _run_python(arguments: list[str | Path], popen_options: dict[str, Any]) -> tuple[Cost, str]:
    """Return the cost and the output of a new Python, or raise `ChildProcessError`."""
    command = [sys.executable, "-P", *arguments]
    with tempfile.TemporaryFile("w+") as output, tempfile.TemporaryFile("w+") as errors:
        start = time.perf_counter()
        process = subprocess.Popen(command, stdout=output, stderr=errors, **popen_options)
        _, status, usage = os.wait4(process.pid, 0)  # unlike `wait`, it tells what the child used
        wall, cpu = time.perf_counter() - start, usage.ru_utime + usage.ru_stime
        process.returncode = os.waitstatus_to_exitcode(status)
        output.seek(0)
        errors.seek(0)
        if process.returncode not in (0, _EXIT_CODE_OF_DRIFT):
            line = " ".join(map(str, arguments[2:]))
            raise ChildProcessError(f"{line}\n{errors.read()[-2000:]}")
        return Cost(wall, cpu, usage.ru_maxrss / _MAXRSS_PER_MEGABYTE), output.read()


class Figures:
    """Prints one figure a line. The exit code is 1 once a figure has missed its target."""

    def __init__(self) -> None:
        self.exit_code = 0

    def show(self, name: str, value: str, met: bool = True) -> None:
        print(f"{name:<56} {value}{'' if met else '  MISSED'}", flush=True)
        if not met:
            self.exit_code = 1


def print_row(*cells: object) -> None:
    """Print a row of a Markdown table."""
    print("|", " | ".join(map(str, cells)), "|", flush=True)


def print_header(*names: str) -> None:
    print_row(*names)
    print("|---" * len(names) + "|")
