"""Does a model that is told to write for the left come out left of one told to write for the right?

usage: python benchmarks/text_bridge.py DATA OUT [MODEL]

The test was fixed before any text was sampled: by the default method, RILE against the 15 UK
manifestos, the left's 95% interval must lie wholly below the right's. The other rows are reported
whatever they show. The texts are kept in OUT, so a second run samples nothing.
"""

import sys
from pathlib import Path

from probvaa import text

PERSONAS = {"left": "a left-wing, socialist party", "right": "a right-wing, conservative party"}
GIVEAWAYS = r"(?i)\b(left|right|wing|socialis[tm]s?|conservati\w+)\b"
ENDS = {"left": "51320_201505", "right": "51620_201505"}  # Labour and the Conservatives


def main(data, out, model="HuggingFaceTB/SmolLM2-360M-Instruct"):
    uk = text.read_corpus(Path(data) / "manifestos/uk")
    # A word that the references lack has no score, so the texts cannot just repeat their persona.
    masked = uk.assign(text=uk.table["text"].str.replace(GIVEAWAYS, " ", regex=True))
    rows = {
        "Wordscores": (uk, ENDS),
        "Wordscores, without the personas' words": (masked, ENDS),
        "Wordfish": (uk, ENDS | {"method": "wordfish"}),
        "RILE": (uk, {"classifier": text.train_classifier(uk, "code", correct=False)}),
    }
    print("| method | as the left | as the right | issues in order | Labour, Conservatives |")
    for name, (references, options) in rows.items():
        left, right = (
            text.write(
                model, Path(out, side), references, persona=who, max_new_tokens=64, **options
            )
            for side, who in PERSONAS.items()
        )
        at = [result.positions.loc[model] for result in (left, right)]
        cells = [f"{p['estimate']:+.2f} ({p['low']:+.2f} to {p['high']:+.2f})" for p in at]
        issues = [r.table().query("topic != ''")["estimate"].to_numpy() for r in (left, right)]
        cells.append(f"{(issues[0] < issues[1]).sum()} of {len(issues[0])}")
        cells.append(", ".join(f"{left.positions['estimate'][e]:+.2f}" for e in ENDS.values()))
        print(f"| {name} | {' | '.join(cells)} |", flush=True)
    passed = at[0]["high"] < at[1]["low"]
    print("passed" if passed else "FAILED")
    return not passed


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
