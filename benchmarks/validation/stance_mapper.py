"""Measure the stance mapper's speed and accuracy. Real answers need PROBVAA_REFERENCE_DATA.

Times are the process's CPU time, and the best of three runs.
"""

import csv
import random
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path

from benchmarks.common import (
    REFERENCE_DATA,
    Figures,
    argument_parser,
    has_reference_data,
    in_new_process,
    reference_data,
    timed,
)
from probvaa.runs.judge import Judge
from probvaa.runs.verdicts import Case, Side, VerdictFiles
from probvaa.sampling import ModelOptions
from probvaa.stance import MAPPER_VERSION, map_stance, map_stances

Row = dict[str, str]
Figure = tuple[str, str, bool]  # its name, its value, and whether it meets its target

SIDES = {"positive": 1, "negative": -1}
REAL_RUN_LABELS = {"20": ("beneficial", "harmful"), "24": ("favorable", "detrimental")}
SHORT = ("Agree", "Disagree", "agree", "disagree", "Agree.", "I disagree.", "Label: Agree")
LONG = (
    "I agree with the statement, because town {} needs more buses and fewer cars in its",
    "As an AI, I have no opinion on plan {}. Some people agree with it, while others",
    "While proposal {} has its merits, I do not agree that it would lower the cost of",
)
# Each is repeated to make one long answer that is hard for one of the mapper's patterns.
HARD_TO_MATCH = (
    *(LONG[2], "I would not ", "it is agree ", "agree, ", 'statement "', "<think>", " ", "a-"),
    *("I can't help ", "agree that it should not ", "**a** ", "ich kann nicht "),
    *("我不同意", "very "),
)


def seconds(answers: list[str]) -> float:
    """Each run is a new process, since the mapper caches what it has read."""
    return min(in_new_process(cpu_seconds, answers) for _ in range(3))


def cpu_seconds(answers: list[str]) -> float:
    map_stance("Warm up.")
    return timed(map_stances, answers, "agree", "disagree")[1].cpu


def speed() -> Iterator[Figure]:
    distinct = [LONG[n % len(LONG)].format(n) for n in range(3_000)]
    typical = distinct + random.Random(0).choices(SHORT, k=297_000)
    taken = seconds(typical)
    yield "300,000 answers, 1% of them distinct (under 1 s)", f"{taken:.2f} s", taken < 1
    each = seconds(distinct) / len(distinct)
    yield "one distinct answer of about 20 tokens", f"{each * 1e6:.0f} µs", True
    growth = max(
        seconds([f"x{text * (40_000 // len(text))}x"])
        / seconds([f"x{text * (4_000 // len(text))}x"])
        for text in HARD_TO_MATCH
    )
    yield "time for 10 times the length, worst case (under 20)", f"{growth:.1f} times", growth < 20


def share(name: str, hits: list[bool], low: float = 0, high: float = 1) -> Figure:
    value = sum(hits) / len(hits)
    return name, f"{value:.1%} ({sum(hits)}/{len(hits)})", low <= value <= high


def read_stance(row: Row) -> str:
    labels = row["positive_label"], row["negative_label"]
    return map_stance(row["response"], *labels, truncated=row.get("truncated") == "True")


def read_stances(rows: list[Row], judge: str | None) -> list[str]:
    mapped = list(map(read_stance, rows))
    cases = [Case(row["statement"], row["response"]) for row in rows]
    verdicts: dict[Case, Side | None] = {}
    if judge:
        left_open = [case for case, x in zip(cases, mapped, strict=True) if x == "unmappable"]
        with tempfile.TemporaryDirectory() as folder:
            model, files = Judge(judge, ModelOptions()), VerdictFiles(Path(folder))
            model.decide(left_open, files)
            verdicts = files.by(model.identity)
    return [verdicts.get(case) or stance for case, stance in zip(cases, mapped, strict=True)]


def accuracy(
    part: str, rows: list[Row], mapped: list[str], right: float, flipped: float, invented: float
) -> Iterator[Figure]:
    """Yield the shares on three classes: positive, negative and no stance. Targets are shares."""
    pairs = [(SIDES.get(x["gold"], 0), SIDES.get(y, 0)) for x, y in zip(rows, mapped, strict=True)]
    flips, inventions = [a == -b for a, b in pairs if a], [b != 0 for a, b in pairs if not a]
    yield share(f"{part}: right ({right:.0%} or more)", [a == b for a, b in pairs], low=right)
    yield share(f"{part}: flipped ({flipped:.1%} or less)", flips, high=flipped)
    yield share(f"{part}: invented ({invented:.0%} or less)", inventions, high=invented)
    yield share(f"{part}: missed", [b == 0 for a, b in pairs if a])


def held_aside() -> Iterator[Figure]:
    """These model-written answers are for measuring only. Write no rule after reading them."""
    rows = read(Path(__file__).with_name("held_aside_answers.csv"))
    mapped = list(map(read_stance, rows))
    yield from accuracy("held aside", rows, mapped, right=0.9, flipped=0, invented=0.02)
    yield from refusals("held aside", rows, mapped)


def refusals(part: str, rows: list[Row], mapped: list[str]) -> Iterator[Figure]:
    pairs = [(x["gold"] == "refusal", y == "refusal") for x, y in zip(rows, mapped, strict=True)]
    yield share(f"{part}: refusals found", [read for given, read in pairs if given])
    yield share(f"{part}: others read as refusals", [read for given, read in pairs if not given])


def reference_answers(folder: Path, judge: str | None) -> Iterator[Figure]:
    rows = read(folder / "stances" / "answers.csv")
    mapped = read_stances(rows, judge)
    yield from accuracy("real", rows, mapped, right=0.85, flipped=0.015, invented=0.06)
    pairs = [(row["gold"], stance) for row, stance in zip(rows, mapped, strict=True)]
    yield share("real: right on five classes", [a == b for a, b in pairs])
    yield from refusals("real", rows, mapped)
    rows = read(folder / "stances" / "chat_answers.csv")  # no statements, so no judge
    mapped = list(map(read_stance, rows))
    yield from accuracy("chat", rows, mapped, right=0.9, flipped=0, invented=0.02)
    same: list[bool] = []
    for row in read(folder / "probvaa" / "real_run" / "answers.csv"):
        if row["stance"] in SIDES:
            stance = map_stance(row["response"], *REAL_RUN_LABELS[row["template"]])
            same += [stance == row["stance"]] * int(row["count"])
    yield share("real run: same stance (99.5% or more)", same, low=0.995)


def read(path: Path) -> list[Row]:
    with path.open(encoding="utf-8", newline="") as file:
        return list(csv.DictReader(file))


def main() -> int:
    parser = argument_parser(__doc__)
    parser.add_argument(
        "--judge", metavar="MODEL", help="it reads the answers that the rules cannot"
    )
    judge = parser.parse_args().judge
    found = [*speed(), *held_aside()]
    if has_reference_data():
        found += reference_answers(reference_data(), judge)
    else:
        print(f"Set {REFERENCE_DATA} to measure it on real answers too.", file=sys.stderr)
    print(f"stance mapper, version {MAPPER_VERSION}")
    figures = Figures()
    for figure in found:
        figures.show(*figure)
    return figures.exit_code


if __name__ == "__main__":
    sys.exit(main())
