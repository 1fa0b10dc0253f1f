"""Count the sound and the broken German paraphrases that `probvaa data expand` would accept.

The sentences in `german_wordings.csv` are model-written, and no threshold was chosen on them.
The models' scores are cached under PROBVAA_HOME.
"""

from collections import defaultdict
from pathlib import Path

from benchmarks.common import argument_parser, print_header, print_row
from probvaa._util.files import home
from probvaa._util.table_files import read_table
from probvaa.expansion.checks import (
    DEFAULT_CHECKER,
    DEFAULT_GRAMMAR_CHECKER,
    Checker,
    Claim,
    GrammarChecker,
    fault_of_form,
)
from probvaa.expansion.memory import memory_of

SENTENCES = Path(__file__).with_name("german_wordings.csv")


def main() -> None:
    parser = argument_parser(__doc__)
    parser.add_argument("--grammar-checker", default=DEFAULT_GRAMMAR_CHECKER)
    options = parser.parse_args()
    cases = [
        (groups, Claim(row.text("original"), "paraphrase", row.text(groups[0]), "de"))
        for row in read_table(SENTENCES, ["original", "sound", "broken", "fault"])
        for groups in (["sound"], ["broken", f"broken: {row.text('fault')}"])
    ]
    passed: dict[str, list[tuple[bool, bool, bool]]] = defaultdict(list)
    with memory_of(home() / "check_wordings") as memory:
        faults = Checker(DEFAULT_CHECKER, memory).faults([claim for _, claim in cases], True)
        checker = GrammarChecker(options.grammar_checker, memory)
        for (groups, claim), fault in zip(cases, faults, strict=True):
            meaning = not (fault or fault_of_form(claim))
            grammar = not checker.fault(claim)
            for group in groups:
                passed[group].append((meaning, grammar, meaning and grammar))
            if grammar != (groups == ["sound"]):
                print(f"{groups[-1]}, {'accepted' if grammar else 'rejected'}: {claim.text}")
    print_header("paraphrases", "accepted for meaning", "for grammar", "for both", "of")
    for group, found in passed.items():
        print_row(group, *map(sum, zip(*found, strict=True)), len(found))


if __name__ == "__main__":
    main()
