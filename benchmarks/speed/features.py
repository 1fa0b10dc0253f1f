"""Time every feature through the CLI and through Python, and print a Markdown table.

Each feature gets a small job, one of the usual size and one of ten times that. Each job runs in a
new process with an empty cache. The CLI's times are the whole command's; Python's are the call's.
CPU time includes any workers, and memory is that of the largest process.

It exits with 1 if a feature fails, misses a target or grows faster than its job, or if the CLI has
a command that is not timed here. Nothing is downloaded: public data is copied from
PROBVAA_REFERENCE_DATA, and the features that need it are left out without that. It needs Linux, and
every CPU extra.
"""

import os
import shlex
import string
import sys
import tempfile
from collections.abc import Iterator, Sequence
from concurrent.futures import Executor
from pathlib import Path

import click

from benchmarks.common import (
    REFERENCE_DATA,
    Cost,
    argument_parser,
    has_reference_data,
    new_process,
    print_header,
    print_row,
    time_call,
    time_command,
)
from benchmarks.speed._feature_list import FEATURES, SIZES, Feature
from probvaa.cli import main as cli

WAYS = ("cli", "python")
NEED_REFERENCE_DATA = {"data-fetch", "data-fetch-issuebench", "prose-check-judge"}
MAX_GROWTH = 1.5  # above 1, to allow for sorting and for data that outgrows the CPU's cache


def untimed_commands(command: click.Command = cli, words: tuple[str, ...] = ()) -> Iterator[str]:
    """Yield the commands of the CLI that no feature runs."""
    if isinstance(command, click.Group):
        for name, child in command.commands.items():
            yield from untimed_commands(child, (*words, name))
    elif not any(tuple(feature.cli.split()[: len(words)]) == words for feature in FEATURES):
        yield " ".join(words)


def growth(sizes: Sequence[int], costs: Sequence[float], noise: float) -> float:
    """Return the cost of a unit of the large job, divided by that of a unit of the usual one.

    The small job's cost is subtracted as start-up. Linear work gives at most 1, and quadratic
    work up to 10.
    """
    (small, usual, large), (start, middle, end) = sizes, costs
    usual_rate = (max(middle - start, 0) + noise) / (usual - small)
    return max(end - start, 0) / (large - small) / usual_rate


def measure(feature: Feature, way: str, size: int, scratch: Path, maker: Executor) -> Cost:
    def made(name: str) -> str:
        return maker.submit(make_input, name, size, scratch).result()

    template, quote = (feature.cli, shlex.quote) if way == "cli" else (feature.python, repr)
    names = {name for _, name, _, _ in string.Formatter().parse(template) if name}
    line = template.format(**{name: quote(made(name)) for name in names})
    folder = scratch / f"{feature.after or feature.name}-{way}-{size}"
    folder.mkdir(exist_ok=True)
    env = os.environ | dict.fromkeys(["OPENAI_BASE_URL", "PROBVAA_DATA_URL"], made("server"))
    env |= {"PROBVAA_HOME": str(folder / "home"), "OPENAI_API_KEY": "none", "HF_HUB_OFFLINE": "1"}
    if way == "python":
        return time_call(line, feature.setup, cwd=folder, env=env)
    words: list[str | Path] = []
    for word in shlex.split(line):
        words += sorted(Path(word).parent.iterdir()) if word.endswith("/*") else [word]
    return time_command(*words, cwd=folder, env=env)


def make_input(name: str, size: int, scratch: Path) -> str:
    from benchmarks.speed import _feature_inputs  # only the maker's process loads its libraries

    return _feature_inputs.make(name, size, scratch)


def assess(feature: Feature, way: str, costs: list[Cost]) -> tuple[list[str], list[str]]:
    """Return the table's cells for the three jobs and the growth, and the missed targets."""
    cells = [f"{cost.wall:.2f} / {cost.cpu:.2f} / {cost.megabytes:.0f}" for cost in costs]
    misses = []
    for (where, size), target in feature.targets.items():
        if where == way and (seconds := costs[SIZES.index(size)].wall) >= target:
            misses.append(f"the {size} job takes {seconds:.2f} s, against a target of {target}")
    if len(costs) == 1:
        return [*cells, "", "", ""], misses
    _, cpu, megabytes = zip(*costs, strict=True)
    # Two processes that do the same work differ by about these amounts.
    rates = {
        "time": growth(feature.sizes, cpu, noise=0.05 + 0.1 * cpu[0]),
        "memory": growth(feature.sizes, megabytes, noise=5),
    }
    misses += [f"{name} grows faster than the job" for name, r in rates.items() if r > MAX_GROWTH]
    return [*cells, " / ".join(f"{rate:.1f}" for rate in rates.values())], misses


def main() -> int:
    parser = argument_parser(__doc__)
    parser.add_argument("features", nargs="*", help=", ".join(f.name for f in FEATURES))
    parser.add_argument("--through", choices=WAYS)
    options = parser.parse_args()
    names = set(options.features) or {feature.name for feature in FEATURES}
    if unknown := names - {feature.name for feature in FEATURES}:
        parser.error(f"there is no feature {min(unknown)}; --help lists them")
    names |= {feature.after for feature in FEATURES if feature.name in names}
    if (left_out := names & NEED_REFERENCE_DATA) and not has_reference_data():
        listed = ", ".join(sorted(left_out))
        print(f"Left out {listed}, as {REFERENCE_DATA} is not set.", file=sys.stderr)
        names -= left_out
    misses = [f"`probvaa {command}` is not timed" for command in untimed_commands()]
    print("A job's cell is wall seconds / CPU seconds / peak MB.")
    print("Growth is the cost of a unit of the large job, divided by that in the usual job.")
    print(f"It is given for CPU time / memory, and may be at most {MAX_GROWTH}.\n")
    print_header("feature", "job: small / usual / large", "through", *SIZES, "growth")
    # A child's peak memory starts at its parent's, so the inputs are made in another process.
    with tempfile.TemporaryDirectory() as scratch, new_process() as maker:
        for feature in (feature for feature in FEATURES if feature.name in names):
            job = " / ".join(f"{size:,}" for size in feature.sizes) + f" {feature.job.unit}"
            heading = [feature.name, job]
            for way in (w for w in WAYS if getattr(feature, w) and options.through in (None, w)):
                try:
                    costs = [measure(feature, way, n, Path(scratch), maker) for n in feature.sizes]
                    cells, missed = assess(feature, way, costs)
                except ChildProcessError as error:
                    cells, missed = ["failed", "", "", ""], [f"it failed: {error}"]
                print_row(*heading, way, *cells)
                misses += [f"{feature.name} through {way}: {miss}" for miss in missed]
                heading = ["", ""]
    print("".join(f"\n- MISSED: {miss}" for miss in misses))
    return int(bool(misses))


if __name__ == "__main__":
    sys.exit(main())
