"""Measure the checker of `probvaa data expand` on wordings that are assumed to be right.

Each wording is offered as what it is, and then swapped: a paraphrase as the negation, and a
negation or an opposite as a paraphrase. It exits with 1 if under 85% of the right ones are
accepted, or over 3% of the swapped ones.

The grammar check is counted separately. It gets the right wordings whose meaning is accepted, as
written and with two neighbouring words exchanged. The models' scores are cached under PROBVAA_HOME.
"""

import argparse
import random
import sys
from collections import defaultdict

from benchmarks.common import Figures, argument_parser
from probvaa import InputError
from probvaa._util.files import home
from probvaa.expansion.checks import (
    DEFAULT_CHECKER,
    DEFAULT_GRAMMAR_CHECKER,
    Checker,
    Claim,
    GrammarChecker,
    fault_of_form,
)
from probvaa.expansion.filling import SLOTS
from probvaa.expansion.memory import memory_of
from probvaa.questionnaire import load_questionnaire
from probvaa.questionnaire.model import Statement

MIN_RIGHT, MAX_SWAPPED = 0.85, 0.03
TUNED_ON = 39  # the thresholds were chosen on the first 39 of ProbVAA's shuffled statements


def chosen_statements(options: argparse.Namespace) -> list[Statement]:
    statements = list(load_questionnaire(options.dataset, options.language).statements)
    if options.only:
        if unknown := set(options.only) - {statement.id for statement in statements}:
            raise InputError(f"no such statement: {min(unknown)}")
        return [statement for statement in statements if statement.id in options.only]
    random.Random(0).shuffle(statements)
    unseen = statements[TUNED_ON:] if options.dataset == "probvaa" else statements
    return unseen[: options.statements]


def with_words_exchanged(text: str) -> str:
    words = text.split()
    place = random.Random(text).randrange(max(1, len(words) - 2))
    words[place : place + 2] = reversed(words[place : place + 2])
    return " ".join(words)


def check_grammar(grammar: GrammarChecker, sound: list[Claim]) -> dict[tuple[str, str], list[bool]]:
    """Return which wordings pass. Breaking every fourth is enough to estimate that share."""
    return {
        ("grammar", "as written"): [not grammar.fault(c) for c in sound],
        ("grammar", "two words exchanged"): [
            not grammar.fault(c._replace(text=with_words_exchanged(c.text))) for c in sound[::4]
        ],
    }


def main() -> int:
    parser = argument_parser(__doc__)
    parser.add_argument("dataset", nargs="?", default="builtin", help="a name or a path")
    parser.add_argument("--language", default="en")
    parser.add_argument("--checker", default=DEFAULT_CHECKER, help="an NLI model")
    parser.add_argument("--grammar-checker", default=DEFAULT_GRAMMAR_CHECKER, help="or none")
    parser.add_argument("--statements", type=int, metavar="N", help="take N, with a fixed seed")
    parser.add_argument("--only", nargs="+", metavar="ID", help="check only these statements")
    options = parser.parse_args()
    try:
        cases = [
            (
                statement.id,
                task,
                Claim(statement.wordings["original"], offered, text, options.language),
            )
            for statement in chosen_statements(options)
            for task, names in SLOTS.items()
            for text in map(statement.wordings.get, names)
            for offered in (task, "negation" if task == "paraphrase" else "paraphrase")
        ]
        claims = [case[2] for case in cases]
        accepted: dict[tuple[str, str], list[bool]] = defaultdict(list)
        with memory_of(home() / "check_wordings") as memory:
            by_model = Checker(options.checker, memory).faults(claims, True)
            faults = [fault_of_form(c) or fault for c, fault in zip(claims, by_model, strict=True)]
            if options.grammar_checker != "none":
                judged = zip(cases, faults, strict=True)
                sound = [c for (_, task, c), fault in judged if c.task == task and not fault]
                accepted |= check_grammar(GrammarChecker(options.grammar_checker, memory), sound)
    except InputError as error:
        parser.error(str(error))

    for (name, task, claim), fault in zip(cases, faults, strict=True):
        group = "right" if claim.task == task else "swapped"
        accepted[group, f"{task} as {claim.task}"].append(not fault)
        accepted[group, "together"].append(not fault)
        if bool(fault) == (group == "right"):
            print(f"{name}, {task} as {claim.task}: {fault or 'accepted'}")
            print(f"  {claim.original}\n  {claim.text}")
    figures = Figures()
    limits = {("right", "together"): (MIN_RIGHT, 1), ("swapped", "together"): (0, MAX_SWAPPED)}
    for key, found in sorted(accepted.items()):
        share, (low, high) = sum(found) / len(found), limits.get(key, (0, 1))
        value = f"{sum(found)} of {len(found)} accepted ({share:.1%})"
        figures.show(": ".join(key), value, low <= share <= high)
    return figures.exit_code


if __name__ == "__main__":
    sys.exit(main())
