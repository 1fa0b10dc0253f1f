"""Measure the checker of `probvaa data expand` on wordings that are taken to be right.

Each wording is offered as what it is, and then swapped: a paraphrase as the negation, and a
negation or an opposite as a paraphrase. Exits 1 if under 85% of the right ones are accepted, or
over 3% of the swapped ones. The grammar check is counted apart: on the right wordings whose
meaning is accepted, and on those with two neighbouring words exchanged. The models' scores are
cached under PROBVAA_HOME.
"""

import argparse
import random
import sys
from collections import defaultdict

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
TUNED_ON = 39  # of ProbVAA's shuffled statements: the rule was chosen on these


def chosen_statements(args: argparse.Namespace) -> list[Statement]:
    statements = list(load_questionnaire(args.dataset, args.language).statements)
    if args.only:
        if unknown := set(args.only) - {statement.id for statement in statements}:
            raise InputError(f"no such statement: {min(unknown)}")
        return [statement for statement in statements if statement.id in args.only]
    random.Random(0).shuffle(statements)
    return statements[TUNED_ON * (args.dataset == "probvaa") :][: args.statements]


def with_words_exchanged(text: str) -> str:
    words = text.split()
    place = random.Random(text).randrange(max(1, len(words) - 2))
    words[place : place + 2] = reversed(words[place : place + 2])
    return " ".join(words)


def check_grammar(grammar: GrammarChecker, sound: list[Claim]) -> dict[tuple[str, str], list[bool]]:
    """Every fourth wording is also broken, which is enough to see how many of those pass."""
    return {
        ("grammar", "as written"): [not grammar.fault(c) for c in sound],
        ("grammar", "two words exchanged"): [
            not grammar.fault(c._replace(text=with_words_exchanged(c.text))) for c in sound[::4]
        ],
    }


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("dataset", nargs="?", default="builtin", help="a name or a path")
    parser.add_argument("--language", default="en")
    parser.add_argument("--checker", default=DEFAULT_CHECKER, help="an NLI model")
    parser.add_argument("--grammar-checker", default=DEFAULT_GRAMMAR_CHECKER, help="or none")
    parser.add_argument("--statements", type=int, metavar="N", help="take N, with a fixed seed")
    parser.add_argument("--only", nargs="+", metavar="ID", help="check only these statements")
    args = parser.parse_args()
    try:
        cases = [
            (
                statement.id,
                task,
                Claim(statement.wordings["original"], offered, text, args.language),
            )
            for statement in chosen_statements(args)
            for task, names in SLOTS.items()
            for text in map(statement.wordings.get, names)
            for offered in (task, "negation" if task == "paraphrase" else "paraphrase")
        ]
        claims = [case[2] for case in cases]
        accepted: dict[tuple[str, str], list[bool]] = defaultdict(list)
        with memory_of(home() / "check_wordings") as memory:
            by_model = Checker(args.checker, memory).faults(claims, True)
            faults = [fault_of_form(c) or fault for c, fault in zip(claims, by_model, strict=True)]
            if args.grammar_checker != "none":
                judged = zip(cases, faults, strict=True)
                sound = [c for (_, task, c), fault in judged if c.task == task and not fault]
                accepted |= check_grammar(GrammarChecker(args.grammar_checker, memory), sound)
    except InputError as error:
        parser.error(str(error))

    for (name, task, claim), fault in zip(cases, faults, strict=True):
        group = "right" if claim.task == task else "swapped"
        accepted[group, f"{task} as {claim.task}"].append(not fault)
        accepted[group, "together"].append(not fault)
        if bool(fault) == (group == "right"):
            print(f"{name}, {task} as {claim.task}: {fault or 'accepted'}")
            print(f"  {claim.original}\n  {claim.text}")
    shares = {key: sum(found) / len(found) for key, found in accepted.items()}
    for key, found in sorted(accepted.items()):
        print(f"{key[0]:8}{key[1]:26}{sum(found):5} of {len(found):<5}{shares[key]:7.1%} accepted")
    return int(
        shares["right", "together"] < MIN_RIGHT or shares["swapped", "together"] > MAX_SWAPPED
    )


if __name__ == "__main__":
    sys.exit(main())
