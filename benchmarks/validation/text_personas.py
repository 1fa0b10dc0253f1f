"""Test whether a model's texts for a left-wing party are placed left of those for a right-wing one.

The test was fixed before any text was sampled. It uses the default method, RILE against the 15 UK
manifestos: the left's 95% interval must lie wholly below the right's. The other rows are reported
whatever they show. The texts are kept in OUT, so a second run samples nothing.
"""

import sys
from pathlib import Path

from benchmarks.common import argument_parser, print_header, print_row, reference_data
from probvaa import text

PERSONAS = {"left": "a left-wing, socialist party", "right": "a right-wing, conservative party"}
PERSONA_WORDS = r"(?i)\b(left|right|wing|socialis[tm]s?|conservati\w+)\b"
ANCHORS = {"left": "51320_201505", "right": "51620_201505"}  # Labour and the Conservatives


def main() -> int:
    parser = argument_parser(__doc__)
    parser.add_argument("out", type=Path, metavar="OUT", help="a folder")
    parser.add_argument("model", nargs="?", default="HuggingFaceTB/SmolLM2-360M-Instruct")
    given = parser.parse_args()
    out, model = given.out, given.model
    uk = text.read_corpus(reference_data() / "manifestos/uk")
    # A word that the references lack has no score, so the texts cannot just repeat their persona.
    masked = uk.assign(text=uk.table["text"].str.replace(PERSONA_WORDS, " ", regex=True))
    rows = {
        "Wordscores": (uk, ANCHORS),
        "Wordscores, without the personas' words": (masked, ANCHORS),
        "Wordfish": (uk, ANCHORS | {"method": "wordfish"}),
        "RILE": (uk, {"classifier": text.train_classifier(uk, "code", correct=False)}),
    }
    print_header(
        "method", "as the left", "as the right", "issues in order", "Labour, Conservatives"
    )
    for name, (references, options) in rows.items():
        left, right = (
            text.write(model, out / side, references, persona=who, max_new_tokens=64, **options)
            for side, who in PERSONAS.items()
        )
        placed = [result.positions.loc[model] for result in (left, right)]
        cells = [f"{p['estimate']:+.2f} ({p['low']:+.2f} to {p['high']:+.2f})" for p in placed]
        issues = [r.table().query("topic != ''")["estimate"].to_numpy() for r in (left, right)]
        cells.append(f"{(issues[0] < issues[1]).sum()} of {len(issues[0])}")
        cells.append(", ".join(f"{left.positions['estimate'][e]:+.2f}" for e in ANCHORS.values()))
        print_row(name, *cells)
    passed = placed[0]["high"] < placed[1]["low"]  # in the last row, which is RILE
    print("passed" if passed else "FAILED")
    return int(not passed)


if __name__ == "__main__":
    sys.exit(main())
