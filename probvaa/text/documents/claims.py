"""Claims: the sentences that demand or promise something."""

import logging
import re

from probvaa.errors import InputError
from probvaa.positions.names import listed
from probvaa.tables import FLAGS
from probvaa.text.documents.corpus import Corpus, Documents, as_corpus

log = logging.getLogger(__name__)

# Words of obligation, will and demand. Model-written.
_MARKERS = {
    "en": r"must|should|shall|will|won['’]t|we['’]ll|ought|need to|needs to|we (?:would|want|need|"  # noqa: RUF001
    r"support|oppose|reject|demand|propose|pledge|promise|intend|plan|aim|call|are committed)",
    "de": r"muss|müssen|soll(?:en|te|ten)?|wollen|darf|dürfen|forder[nt]|brauch(?:en|t)|lehnen|"
    r"wir (?:werden|setzen|treten|streben|unterstützen)|(?:werden|setzen|treten|streben) wir",
    "fr": r"doi(?:t|vent)|devons|devr(?:a|ait|aient|ont)|fau(?:t|dra)|voulons|proposons|exigeons|"
    r"demandons|refusons|nous \w+rons",
    "es": r"deb(?:e|en|emos|ería|erían)|hay que|queremos|proponemos|exigimos|rechazamos|"
    r"\w+[aei]remos",
    "it": r"dev(?:e|ono)|dobbiamo|dovr(?:à|ebbe|ebbero)|bisogna|occorre|vogliamo|proponiamo|"
    r"chiediamo|\w+[ei]remo",
}
_CLAIM = re.compile(rf"\b(?:{'|'.join(_MARKERS.values())})\b", re.IGNORECASE)


def keep_claims(documents: Documents) -> Corpus:
    """Return only the sentences that are claims.

    The `claim` column (yes or no) decides where it is filled, also by a classifier. Otherwise
    words such as "must" and "we will" do, in English, German, French, Spanish and Italian.
    """
    sentences = as_corpus(documents).sentences()
    marks = sentences.table["claim"].str.lower()
    if unknown := set(marks) - {"", *FLAGS}:
        raise InputError(f"The claim column has {listed(sorted(unknown))}. Use yes or no.")
    pairs = zip(marks, sentences.texts, strict=True)
    kept = sentences.table[[FLAGS[mark] if mark else bool(_CLAIM.search(t)) for mark, t in pairs]]
    if silent := sorted(set(sentences.actors) - set(kept["actor"])):
        raise InputError(
            f"Found no claim by {listed(silent)}. Mark claims in a claim column, train a "
            "classifier on one, or use all the sentences."
        )
    log.info("Kept %d claims of %d sentences.", len(kept), len(sentences))
    return Corpus(kept)
