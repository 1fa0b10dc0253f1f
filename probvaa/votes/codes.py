"""Decodes a table's cells as votes: words in 18 languages, or numbers in one of three codings."""

import math
from typing import Literal

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from probvaa._util.cells import DECIMAL, FLAGS, MISSING_WORDS, name_key, normalise, parse_number
from probvaa._util.errors import InputError
from probvaa._util.tables import Table
from probvaa.positions.result import Floats

Meaning = Literal["yes", "no", "abstain", "absent", "missing"]

# The words of parliaments and questionnaires. Each language has four lists: yes, no, present but
# abstaining, and taking no part.
_LANGUAGES = {
    "English": (
        "yes, y, yea, aye, for, in favour, in favor, content, agree",
        "no, n, nay, against, not content, disagree",
        "abstain, abstained, abstention, abstentions, present, neutral",
        "absent, absences, not voting, did not vote, no vote recorded, excused",
    ),
    "German": (
        "ja, dafür, zustimmung, stimme zu",
        "nein, dagegen, ablehnung, stimme nicht zu",
        "enthaltung, enthaltungen, enthalten, stimmenthaltung",
        "abwesend, nicht abgegeben, nichtabgegeben, nicht abgestimmt, nicht beteiligt, "
        "nicht teilgenommen, hat nicht teilgenommen, entschuldigt, ungültig",
    ),
    "French": (
        "oui, pour",
        "non, contre",
        "abstention, abstenu, abstenue",
        "absent, absente, non votant, non votante, non votants, nonvotant, excusé, excusée",
    ),
    "Italian": (
        "sì, si, favorevole, favorevoli",
        "no, contrario, contraria, contrari",
        "astenuto, astenuta, astenuti, astensione",
        "assente, assenti, non ha votato, non votante, in missione, in congedo",
    ),
    "Spanish": (
        "sí, a favor",
        "no, en contra",
        "abstención, abstencion, abstenciones",
        "ausente, no vota, no votan",
    ),
    "Portuguese": ("sim, a favor, favor", "não, contra", "abstenção", "ausente, ausência"),
    "Dutch": (
        "ja, voor, eens",
        "nee, neen, tegen, oneens",
        "onthouding, onthouden, geen van beide",
        "afwezig, niet deelgenomen",
    ),
    "Swedish": ("ja", "nej", "avstår", "frånvarande"),
    "Danish": ("for", "imod", "hverken for eller imod", "fravær, fraværende"),
    "Norwegian": ("for", "mot, nei", "avholdende", "ikke til stede, ikke tilstede"),
    "Finnish": ("jaa", "ei", "tyhjää, tyhjä", "poissa"),
    "Polish": (
        "za, tak",
        "przeciw, nie",
        "wstrzymał się, wstrzymała się, wstrzymało się",
        "nieobecny, nieobecna, nie głosował, nie głosowała, nie głosowało",
    ),
    "Czech and Slovak": (
        "ano, áno, pro, za",
        "ne, proti",
        "zdržel se, zdržela se, zdržal sa, zdržala sa",
        "nepřihlášen, nepřihlášena, omluven, omluvena, nehlasoval, nehlasovala, neprítomný, "
        "neprítomná",
    ),
    "Hungarian": ("igen", "nem", "tartózkodás, tartózkodott", "távol, nem szavazott"),
    "Romanian": ("da, pentru", "nu, contra, împotrivă", "abținere, abţinere", "nu a votat"),
    "Greek": ("ναι", "όχι, οχι", "παρών, παρων", "απών, απων"),  # noqa: RUF001
    "Irish": ("tá", "níl", "staon", "as láthair"),
}
_LIST_MEANINGS: tuple[Meaning, ...] = ("yes", "no", "abstain", "absent")

_WORDS: dict[str, Meaning] = {
    word: "yes" if flag else "no" for word, flag in FLAGS.items() if word.isalpha()
}
_WORDS |= {
    normalise(word): meaning
    for language in _LANGUAGES.values()
    for meaning, words in zip(_LIST_MEANINGS, language, strict=True)
    for word in words.split(",")
}
_WORDS |= dict.fromkeys(["", *MISSING_WORDS, "none", "<na>", "missing", "not_a_member"], "missing")

_VOTEVIEW: list[Meaning] = ["missing", "yes", "yes", "yes", "no", "no", "no"]
_VOTEVIEW += ["abstain", "abstain", "absent"]
_CODINGS: dict[str, tuple[dict[float, Meaning], str]] = {
    "signed": ({}, "1 for yes, -1 for no, 0 for an abstention"),
    "binary": ({1: "yes", 0: "no"}, "1 for yes, 0 for no"),
    "voteview": (
        dict(enumerate(_VOTEVIEW)),
        "1-3 for yea, 4-6 for nay, 7-8 for present, 9 for absent, 0 for a non-member",
    ),
}
_SIGNS = {"+": "1", "-": "-1", "\N{MINUS SIGN}": "-1", "\N{EN DASH}": "-1"}


def meaning_of(text: str) -> Meaning | None:
    """Return what a word says about a vote, or None if it is not a known word."""
    return _WORDS.get(normalise(name_key(text)))


def decode(table: Table, columns: list[int], codes: str | None, absent: float) -> Floats:
    """Return some columns as votes, with the value `absent` for an absence.

    Without `codes`, the coding is inferred from the numbers, and refused if it is ambiguous.
    """
    if codes is not None and (codes := normalise(codes)) not in _CODINGS:
        raise InputError(f"There are no codes {codes!r}. Choose from {', '.join(_CODINGS)}.")
    which, distinct = pd.factorize(table.cells[:, columns].ravel())
    texts = [text.strip() for text in distinct]
    if "+" in texts:
        # The European Parliament writes + and -. In a table without a +, a dash may mean a blank.
        texts = [_SIGNS.get(text, text) for text in texts]
        codes = codes or "signed"
    numbers = np.array([parse_number(text, DECIMAL) for text in texts])
    codes = codes or _infer_coding(table, numbers, np.bincount(which))
    meanings, explanation = _CODINGS[codes]
    value_of = {"yes": 1.0, "no": -1.0, "abstain": 0.0, "absent": absent, "missing": math.nan}
    values = []
    for kind, (text, figure) in enumerate(zip(texts, numbers, strict=True)):
        if codes == "signed" and abs(figure) <= 1:
            values.append(figure)
        elif meaning := meaning_of(text) or meanings.get(figure):
            values.append(value_of[meaning])
        else:
            row, column = divmod(int((which == kind).argmax()), len(columns))
            wanted = f"yes, no, abstain, absent, a blank for a non-member, or {explanation}"
            if len(columns) > 1:
                wanted += ". If the column holds no votes, remove it"
            raise table.error(row, columns[column], wanted)
    return np.array(values, float)[which].reshape(-1, len(columns))


def could_be_vote(text: str) -> bool:
    """Return whether a cell is a vote in some coding."""
    return -1 <= parse_number(text, DECIMAL) <= 9 or meaning_of(text) not in (None, "missing")


def holds_votes(table: Table, column: int) -> bool:
    """Return whether any of a column's cells is a vote."""
    cells = table.cells[:, column]
    if any(map(could_be_vote, cells)):
        return True
    has_signs = any(cell.strip() in _SIGNS for cell in cells)
    return has_signs and any("+" in map(str.strip, row) for row in table.cells)


def _infer_coding(table: Table, numbers: Floats, counts: NDArray[np.intp]) -> str:
    # Nearly all of Voteview's yeas are 1 and its nays 6, which no rating scale looks like.
    yea_or_nay, one_or_six = (
        counts[np.isin(numbers, among)].sum() for among in (range(1, 7), (1, 6))
    )
    if np.isnan(numbers).all() or (numbers < 0).any():
        return "signed"
    if 6 in numbers and one_or_six >= 0.75 * yea_or_nay:
        return "voteview"
    found = ", ".join(f"{n:g}" for n in np.unique(numbers[~np.isnan(numbers)])[:10])
    choices = "; ".join(f"{name} ({meaning})" for name, (_, meaning) in _CODINGS.items())
    raise InputError(
        f"{table.path} codes its votes as {found}, which can mean several things. "
        f"Write yes and no in their place, or choose a coding with --codes: {choices}."
    )
