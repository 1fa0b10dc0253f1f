"""How far does RILE from predicted codes lie from the coders', with and without the correction?

usage: python benchmarks/text_rile.py DATA [ENCODER]

DATA is the reference data's folder. Each classifier is tested on manifestos that it has not seen.
The correction was designed on the first row: the German manifestos of 2021 after those of 2017.
"""

import sys
from pathlib import Path

import numpy as np

from probvaa import text

SETS = {"German 2017": "de_2017", "German 2021": "de_2021_sentences.csv", "British": "uk"}


def main(data, encoder="multilingual"):
    encoder = encoder if encoder == "tfidf" else text.Encoder(encoder)
    corpora = {name: text.read_corpus(Path(data, "manifestos", at)) for name, at in SETS.items()}
    print("| trained on | tested on | mean error | RMS error | Pearson | covered | median margin |")
    for source, coded in corpora.items():
        coder = text.train_classifier(coded, "code", encoder=encoder)
        for target in [name for name in corpora if name != source]:
            tested = corpora[target]
            tested = text.Corpus(tested.table[tested.codes() != ""])
            truth = text.rile(tested).positions["estimate"]
            labelled = text.label_sentences(tested.without_codes(), coder)
            plain, found = (text.rile(labelled, correct=on).positions for on in (False, True))
            errors = [positions["estimate"] - truth for positions in (plain, found)]
            cells = [
                " to ".join(f"{error.mean():+.1f}" for error in errors),
                " to ".join(f"{np.sqrt((error**2).mean()):.1f}" for error in errors),
                f"{found['estimate'].corr(truth):.2f}",
                f"{truth.between(found['low'], found['high']).sum()} of {len(truth)}",
                f"{(found['high'] - found['low']).median() / 2:.0f}",
            ]
            print(f"| {source} | {target} | {' | '.join(cells)} |", flush=True)


if __name__ == "__main__":
    main(*sys.argv[1:])
