"""Fuzz the stance mapper and every file reader, under limits on time and memory. It needs Linux.

Hypothesis edits each file of a valid input in turn. Fixed "bombs" are added: small files that ask
for much time or memory. A finding is any exception but a `ProbvaaError`, or an input that exceeds a
limit. Each is printed once and kept under --out, and the exit code is then 1.
"""

import argparse
import logging
import multiprocessing
import os
import resource
import shutil
import signal
import sys
import tempfile
import traceback
from collections import Counter
from collections.abc import Callable, Sequence
from pathlib import Path

# Nothing leaves this machine, and no pool of threads counts against the limits.
os.environ |= {"HF_HUB_OFFLINE": "1", "OMP_NUM_THREADS": "1", "OPENBLAS_NUM_THREADS": "1"}
os.environ |= dict.fromkeys(["PROBVAA_DATA_URL", "OPENAI_BASE_URL"], "http://127.0.0.1:9")

from benchmarks.common import argument_parser, peak_megabytes
from benchmarks.faults._fuzz_inputs import bombs, edits
from benchmarks.faults._fuzz_targets import Target, targets
from probvaa import ProbvaaError

CPU_SECONDS = 5
GIGABYTES = 2

Case = tuple[str, Callable[[], bytes]]
"""A file's name, and a maker of its content."""


def write_files(target: Target, case: Case | None, folder: Path) -> None:
    shutil.rmtree(folder, ignore_errors=True)
    for name, content in (target.files | ({case[0]: case[1]()} if case else {})).items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(content)


def read_cases(target: Target, cases: Sequence[Case], folder: Path, pipe) -> None:
    """Send each case's outcome and seconds. The timer kills, as no exception stops C code."""
    pages = int(Path("/proc/self/statm").read_text().split()[0])
    resource.setrlimit(resource.RLIMIT_AS, (pages * resource.getpagesize() + (GIGABYTES << 30), -1))
    resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
    for case in cases:
        write_files(target, case, folder)
        start, outcome = sum(os.times()[:4]), "read"
        signal.setitimer(signal.ITIMER_PROF, CPU_SECONDS)
        try:
            target.read(folder / target.entry)
        except ProbvaaError as error:
            outcome = "out of memory" if isinstance(error.__cause__, MemoryError) else "refused"
        except BaseException as error:
            frames = traceback.extract_tb(error.__traceback__)
            last = [frame for frame in frames if "probvaa" in Path(frame.filename).parts][-1]
            place = "/".join(Path(last.filename).parts[-2:])
            outcome = f"{type(error).__name__} at {place}:{last.lineno}"
        signal.setitimer(signal.ITIMER_PROF, 0)
        seconds = sum(os.times()[:4]) - start  # including any process that it started
        pipe.send((outcome if seconds < CPU_SECONDS else "too slow", seconds))


def outcomes(target: Target, cases: Sequence[Case], folder: Path) -> list[tuple[str, float]]:
    """Run the cases in a child process, and in a new one whenever the child dies."""
    found: list[tuple[str, float]] = []
    while len(found) < len(cases):
        ours, theirs = multiprocessing.Pipe(duplex=False)
        arguments = (target, cases[len(found) :], folder, theirs)
        child = multiprocessing.get_context("fork").Process(target=read_cases, args=arguments)
        child.start()
        theirs.close()
        try:
            while len(found) < len(cases) and ours.poll(60 * CPU_SECONDS):
                found.append(ours.recv())
        except EOFError:
            child.join()
        child.kill()
        child.join()
        if len(found) < len(cases):
            hung = -child.exitcode in (signal.SIGPROF, signal.SIGKILL)
            found.append(("too slow" if hung else f"died with {child.exitcode}", CPU_SECONDS))
    return found


def fuzz(name: str, target: Target, options: argparse.Namespace, folder: Path) -> Counter[str]:
    write_files(target, None, folder)
    target.read(folder / target.entry)  # the valid input must pass; this also does the imports
    cases = [
        (file, make)
        for file, content in target.files.items()
        for make in edits(content, target.words, options.inputs, f"{options.seed} {name} {file}")
    ]
    cases += [(target.entry, make) for make in bombs(target.entry, target.files.get(target.entry))]
    found, counts = outcomes(target, cases, folder), Counter[str]()
    for number, (case, (outcome, _)) in enumerate(zip(cases, found, strict=True)):
        counts[outcome] += 1
        if outcome not in ("read", "refused") and counts[outcome] == 1:
            write_files(target, case, kept := options.out / f"{name}-{number}")
            print(f"FINDING {name}: {outcome}: {kept / case[0]}")
    slowest = max(seconds for _, seconds in found)
    print(f"{name:26}{len(cases):7,}{counts['read']:7,}{counts['refused']:8,}{slowest:9.2f}")
    return counts


def main() -> int:
    parser = argument_parser(__doc__)
    parser.add_argument("names", nargs="*", metavar="TARGET", help="a name, or its beginning")
    parser.add_argument("--inputs", type=int, default=150, help="how many edits of each file")
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--out", type=Path, default=Path(tempfile.gettempdir(), "probvaa-fuzz"))
    options = parser.parse_args()
    logging.disable()
    sys.stdout.reconfigure(line_buffering=True)
    with tempfile.TemporaryDirectory() as scratch:
        os.environ["PROBVAA_HOME"] = f"{scratch}/home"
        every = targets(Path(scratch))
        if not (chosen := [n for n in every if n.startswith(tuple(options.names or [""]))]):
            parser.error(f"choose from {', '.join(every)}")
        print(f"{'target':26} inputs   read refused  slowest")
        total = sum((fuzz(n, every[n], options, Path(scratch, "input")) for n in chosen), Counter())
    failed = total.total() - total["read"] - total["refused"]
    peak = peak_megabytes(resource.RUSAGE_CHILDREN) / 1024
    print(
        f"{len(chosen)} targets, {total.total():,} inputs, {failed:,} findings. Limits for an "
        f"input: {CPU_SECONDS} s of CPU and {GIGABYTES} GB. Peak memory: {peak:.1f} GB."
    )
    return int(failed > 0)


if __name__ == "__main__":
    sys.exit(main())
