"""Look for near-duplicates among the statements of the built-in questionnaire.

Two statements are as close as the highest cosine similarity between the embedding of one's original
and that of the other's original or opposite. The opposite is there to find mirror images. It prints
the closest pairs, and exits with 1 if a pair that is not known to differ reaches the threshold.

To show how many duplicates the threshold catches, each paraphrase is compared with its own original
as if it were another statement. Embeddings are cached under PROBVAA_HOME.
"""

import sys

import numpy as np

from benchmarks.common import Figures, argument_parser
from probvaa import InputError
from probvaa.questionnaire import load_questionnaire
from probvaa.questionnaire.model import PARAPHRASES
from probvaa.text.encoder import Encoder, unit_rows

MODEL = "sentence-transformers/all-mpnet-base-v2"
THRESHOLD = 0.8
PAIRS_SHOWN = 20
# These pairs reach the threshold because they share their words.
DIFFERENT_POLICIES = {
    ("finance_03", "finance_06"),  # tax on company profits, and on top incomes
    ("finance_07", "finance_12"),  # the number of public employees, and their pay
    ("society_07", "society_12"),  # legal gender, and medical transition
    ("welfare_05", "welfare_06"),  # the level of the pension, and the pension age
}


def main() -> int:
    parser = argument_parser(__doc__)
    parser.add_argument("dataset", nargs="?", default="builtin", help="or the path of a draft")
    try:
        statements = load_questionnaire(parser.parse_args().dataset).statements
        encoder = Encoder(MODEL)
        original, opposite, *paraphrases = (
            unit_rows(encoder.encode(statement.wordings[name] for statement in statements))
            for name in ("original", "opposite", *PARAPHRASES)
        )
    except InputError as error:
        parser.error(str(error))

    mirrored = original @ opposite.T
    similarity = np.maximum.reduce([original @ original.T, mirrored, mirrored.T])
    pairs = sorted(zip(*np.triu_indices(len(statements), 1), strict=True), key=similarity.item)
    for pair in reversed(pairs[-PAIRS_SHOWN:]):
        print(f"{similarity[pair]:.3f}")
        for statement in (statements[i] for i in pair):
            print(f"  {statement.id}: {statement.wordings['original']}")

    figures = Figures()
    close = {
        (statements[i].id, statements[j].id) for i, j in pairs if similarity[i, j] >= THRESHOLD
    }
    duplicates = close - DIFFERENT_POLICIES
    figures.show(f"pairs at {THRESHOLD} or above", f"{len(close)} of {len(pairs)}")
    figures.show("of those, not known to differ", str(len(duplicates)), not duplicates)
    caught = (np.array(paraphrases) * original).sum(axis=-1) >= THRESHOLD
    share = f"{caught.sum()} of {caught.size} ({caught.mean():.1%})"
    figures.show("planted duplicates caught", share)
    return figures.exit_code


if __name__ == "__main__":
    sys.exit(main())
