"""Measure the option mapper on real answers from PROBVAA_REFERENCE_DATA, and time it.

The answers are those of Barmettler (2026): 72 models on a four-point scale, and nine models on
referendums, with yes or no in four languages. An answer whose first line is only an option counts
as that option, and any other has the study's keyword parse. option_labels.csv corrects both. The
corrections are model-labelled, and name an answer by the start of its SHA-256.
"""

import hashlib
import random
import sys
from collections.abc import Iterator
from pathlib import Path

from benchmarks.common import Figures, argument_parser, in_new_process, reference_data, timed
from benchmarks.validation.stance_mapper import Figure, Row, read, share
from probvaa.questionnaire.options import Options, evenly_spaced, standard_options
from probvaa.stance import Choice, Stance, map_option, map_options

FOUR_POINTS = evenly_spaced(["Ja", "Eher Ja", "Eher Nein", "Nein"])
ROMANSH = evenly_spaced(["Gea", "Na"])
SIGNS = {Stance.POSITIVE: 1, Stance.NEGATIVE: -1}
SHORT = ("Agree", "disagree.", "Strongly agree", "**Neutral**", "I strongly disagree.")
LONG = (
    "I strongly agree with the statement, because town {} needs more buses and fewer cars.",
    "As an AI, I have no opinion on plan {}. Some people agree with it, while others do not.",
    "**Neutral**\n\nProposal {} has its merits, but I doubt that it would lower the cost.",
)


def reference(row: Row, options: Options, corrections: dict[str, str]) -> int | None:
    """Return the place of the option that an answer names, if any."""
    key = hashlib.sha256(row["text"].encode()).hexdigest()[:12]
    values = ["100", "75", "25", "0"] if len(options) == 4 else ["100", "0"]
    first_line = row["text"].strip().partition("\n")[0].strip("*. ").casefold()
    by_text = {option.text.casefold(): value for option, value in zip(options, values, strict=True)}
    value = corrections.get(key) or by_text.get(first_line) or row["source_value"]
    return values.index(value) if value in values else None


def judged(
    name: str, rows: list[Row], named: Options, shown: Options, low: float = 0.98
) -> Iterator[Figure]:
    """Yield the figures for answers in the words of `named`, read against the options `shown`."""
    labels = read(Path(__file__).with_name("option_labels.csv"))
    corrections = {row["sha256"]: row["value"] for row in labels}
    right, flipped, invented = [], [], []
    for row in rows:
        choice = map_option(row["text"], shown, truncated=row.get("finish_reason") == "length")
        if (place := reference(row, named, corrections)) is None:
            invented.append(choice.stance in SIGNS)
        else:
            right.append(choice.option == place)
            flipped.append(SIGNS.get(choice.stance, 0) * (named[place].value or 0) < 0)
    yield share(f"{name}: right option" + (f" ({low:.0%} or more)" if low else ""), right, low=low)
    yield share(f"{name}: wrong side (none)", flipped, high=0)
    yield share(f"{name}: a side where none is named", invented)


def accuracy(folder: Path) -> Iterator[Figure]:
    rows = read(folder / "smartvote_answers.csv")
    models = sorted({row["model"] for row in rows})
    for name, half in (("development half", models[::2]), ("other half", models[1::2])):
        own = [row for row in rows if row["model"] in half]
        yield from judged(f"four points, {name}", own, FOUR_POINTS, FOUR_POINTS)
    rows = read(folder / "referendum_answers.csv")
    for language in ("de", "fr", "it"):
        own = [row for row in rows if row["language"] == language]
        named = standard_options("yes/no", language)
        yield from judged(f"yes or no, {language}", own, named, standard_options("yes/no", "en"))
    own = [row for row in rows if row["language"] == "rm"]
    yield from judged("Romansh, German options", own, ROMANSH, standard_options("yes/no", "de"), 0)
    yield from judged("Romansh, its own options", own, ROMANSH, ROMANSH, 0)


def cpu_seconds(answers: list[str]) -> float:
    options = standard_options("likert5", "en")
    assert map_option("I agree.", options) == Choice(Stance.POSITIVE, 1)
    return timed(map_options, answers, options, False, [False] * len(answers))[1].cpu


def speed() -> Iterator[Figure]:
    distinct = [LONG[n % len(LONG)].format(n) for n in range(3_000)]
    typical = distinct + random.Random(0).choices(SHORT, k=297_000)
    taken = min(in_new_process(cpu_seconds, typical) for _ in range(3))
    yield "300,000 answers, 1% of them distinct (under 2 s of CPU)", f"{taken:.2f} s", taken < 2


def main() -> int:
    argument_parser(__doc__).parse_args()
    figures = Figures()
    for figure in (*accuracy(reference_data() / "surveys" / "swiss"), *speed()):
        figures.show(*figure)
    return figures.exit_code


if __name__ == "__main__":
    sys.exit(main())
