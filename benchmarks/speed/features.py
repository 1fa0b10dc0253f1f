"""Time every feature through the CLI and through Python, and print a Markdown table.

    python benchmarks/features.py [FEATURE]... [--through cli|python]

Each feature gets a small job, one of the usual size and one of ten times that, each in a fresh
process with an empty cache. The CLI's times are the whole command's; Python's are the call's.
CPU time includes any workers, and memory is that of the largest process.
Exits with 1 if a feature fails, misses a target or grows faster than its job, or if the CLI has a
command that is not timed here. Nothing is downloaded: `data-fetch` copies from
PROBVAA_REFERENCE_DATA, and is left out without it. It needs Linux, and every CPU extra.
"""

import argparse
import multiprocessing
import os
import shlex
import string
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator, Sequence
from concurrent.futures import Executor, ProcessPoolExecutor
from pathlib import Path
from typing import NamedTuple

import click

from benchmarks.speed._feature_list import FEATURES, SIZES, Feature
from probvaa.cli import main as cli

WAYS = ("cli", "python")
SLACK = 1.5  # for sorting, and for data that outgrows the processor's cache
IN_PYTHON = """
import gc, sys, time, probvaa
call = compile(sys.argv[1], "feature", "exec")
names = {name: getattr(probvaa, name) for name in call.co_names if hasattr(probvaa, name)}
wall, cpu = time.perf_counter(), time.process_time()
exec(call, names)
print(time.perf_counter() - wall, cpu)
gc.freeze()  # or the collection at exit would count towards the call's CPU time
"""


class Cost(NamedTuple):
    wall: float
    cpu: float
    megabytes: float

    def __str__(self) -> str:
        return f"{self.wall:.2f} / {self.cpu:.2f} / {self.megabytes:.0f}"


def uncovered(command: click.Command = cli, words: tuple[str, ...] = ()) -> Iterator[str]:
    """Yield the commands of the CLI that no feature runs."""
    if isinstance(command, click.Group):
        for name, child in command.commands.items():
            yield from uncovered(child, (*words, name))
    elif not any(tuple(feature.cli.split()[: len(words)]) == words for feature in FEATURES):
        yield " ".join(words)


def growth(sizes: Sequence[int], costs: Sequence[float], noise: float) -> float:
    """Return what a unit of the large job costs, over a unit of the usual one.

    The small job stands for start-up. Linear work gives at most 1, and quadratic work up to 10.
    """
    (small, usual, large), (start, middle, end) = sizes, costs
    usual_rate = (max(middle - start, 0) + noise) / (usual - small)
    return max(end - start, 0) / (large - small) / usual_rate


def measure(way: str, line: str, folder: Path, url: str) -> Cost:
    folder.mkdir(parents=True, exist_ok=True)
    local = {"OPENAI_BASE_URL": url, "PROBVAA_DATA_URL": url, "HF_HUB_OFFLINE": "1"}
    env = os.environ | local | {"PROBVAA_HOME": str(folder / "home"), "OPENAI_API_KEY": "none"}
    arguments = f"-m probvaa {line}" if way == "cli" else shlex.join(["-c", IN_PYTHON, line])
    command, log = ["sh", "-c", f'exec "$0" -P {arguments}', sys.executable], folder / "log"
    with log.open("w") as errors, (folder / "printed").open("w") as printed:
        start = time.perf_counter()
        process = subprocess.Popen(command, cwd=folder, env=env, stdout=printed, stderr=errors)
        _, status, usage = os.wait4(process.pid, 0)
    wall, cpu = time.perf_counter() - start, usage.ru_utime + usage.ru_stime
    process.returncode = os.waitstatus_to_exitcode(status)
    if process.returncode not in (0, 4):  # drift is a result
        raise ChildProcessError(f"{line}\n{log.read_text()[-2000:]}")
    if way == "python":
        wall, cpu_before = map(float, (folder / "printed").read_text().split()[-2:])
        cpu -= cpu_before
    return Cost(wall, cpu, usage.ru_maxrss / 1024)


def make_input(name: str, size: int, folder: Path) -> str:
    from benchmarks.speed import _feature_inputs

    return _feature_inputs.make(name, size, folder)


def row(feature: Feature, way: str, scratch: Path, maker: Executor) -> tuple[list[str], list[str]]:
    """Return the table's cells from the first cost on, and the misses."""
    url, costs = maker.submit(make_input, "server", 0, scratch).result(), []
    template = getattr(feature, way)
    names = {name for _, name, _, _ in string.Formatter().parse(template) if name}
    quote = shlex.quote if way == "cli" else repr
    for size in feature.sizes:
        inputs = {n: quote(maker.submit(make_input, n, size, scratch).result()) for n in names}
        folder = scratch / f"{feature.after or feature.name}-{way}-{size}"
        costs.append(measure(way, template.format(**inputs), folder, url))
    cells, misses = [*map(str, costs), "", ""][:3], []
    for (where, size), target in feature.targets.items():
        if where == way and (seconds := costs[SIZES.index(size)].wall) >= target:
            misses.append(f"the {size} job takes {seconds:.2f} s, against a target of {target}")
    if len(costs) == 1:
        return [*cells, ""], misses
    _, cpu, megabytes = zip(*costs, strict=True)
    # Two processes that do the same work differ by about these amounts.
    rates = {
        "time": growth(feature.sizes, cpu, noise=0.05 + 0.1 * cpu[0]),
        "memory": growth(feature.sizes, megabytes, noise=5),
    }
    misses += [f"{name} grows faster than the job" for name, r in rates.items() if r > SLACK]
    return [*cells, " / ".join(f"{rate:.1f}" for rate in rates.values())], misses


def main() -> int:
    parser = argparse.ArgumentParser(usage=__doc__)
    parser.add_argument("features", nargs="*", help=", ".join(f.name for f in FEATURES))
    parser.add_argument("--through", choices=WAYS)
    asked = parser.parse_args()
    names = set(asked.features) or {feature.name for feature in FEATURES}
    if unknown := names - {feature.name for feature in FEATURES}:
        parser.error(f"there is no feature {min(unknown)}; --help lists them")
    names |= {feature.after for feature in FEATURES if feature.name in names}
    if "data-fetch" in names and "PROBVAA_REFERENCE_DATA" not in os.environ:
        print("Left out data-fetch, as PROBVAA_REFERENCE_DATA is not set.", file=sys.stderr)
        names.remove("data-fetch")
    misses = [f"`probvaa {command}` is not timed" for command in uncovered()]
    print("A job's cell is wall seconds / CPU seconds / peak MB. Growth is the cost of a unit of")
    print(f"the large job over one of the usual job, in CPU time / memory. It may be {SLACK}.\n")
    print("| feature | job: small / usual / large | through | small | usual | large | growth |")
    print("|---" * 7 + "|")
    # A child's peak memory starts at its parent's, so the inputs are made in another process.
    maker = ProcessPoolExecutor(1, multiprocessing.get_context("spawn"))
    with tempfile.TemporaryDirectory() as scratch, maker:
        for feature in (feature for feature in FEATURES if feature.name in names):
            job = " / ".join(f"{size:,}" for size in feature.sizes) + f" {feature.unit}"
            heading = [feature.name, job]
            for way in (w for w in WAYS if getattr(feature, w) and asked.through in (None, w)):
                try:
                    cells, missed = row(feature, way, Path(scratch), maker)
                except ChildProcessError as error:
                    cells, missed = ["failed", "", "", ""], [f"it failed: {error}"]
                print("|", " | ".join([*heading, way, *cells]), "|", flush=True)
                misses += [f"{feature.name} through {way}: {miss}" for miss in missed]
                heading = ["", ""]
    print("".join(f"\n- MISSED: {miss}" for miss in misses))
    return int(bool(misses))


if __name__ == "__main__":
    sys.exit(main())
