"""Compare RILE from predicted codes with the coders' RILE, with and without the correction.

Each classifier is tested on manifestos that it has not seen. The correction was designed on the
first row: trained on the German manifestos of 2017, and tested on those of 2021.
"""

import numpy as np

from benchmarks.common import argument_parser, print_header, print_row, reference_data
from probvaa import text

SETS = {"German 2017": "de_2017", "German 2021": "de_2021_sentences.csv", "British": "uk"}


def main():
    parser = argument_parser(__doc__)
    parser.add_argument("encoder", nargs="?", default="multilingual")
    encoder, folder = parser.parse_args().encoder, reference_data() / "manifestos"
    encoder = encoder if encoder == "tfidf" else text.Encoder(encoder)
    corpora = {name: text.read_corpus(folder / path) for name, path in SETS.items()}
    print_header(
        "trained on", "tested on", "mean error", "RMS error", "Pearson", "covered", "median margin"
    )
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
            print_row(source, target, *cells)


if __name__ == "__main__":
    main()
