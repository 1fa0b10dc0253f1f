"""The words in which parliaments and questionnaires record a vote."""

from typing import Literal

from probvaa.positions.names import identity
from probvaa.positions.sheet import MISSING
from probvaa.tables import FLAGS, normalise

Meaning = Literal["yes", "no", "abstain", "absent", "missing"]

# For each language: yes, no, present but abstaining, and taking no part.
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
_COLUMNS: tuple[Meaning, ...] = ("yes", "no", "abstain", "absent")

_WORDS: dict[str, Meaning] = {
    word: "yes" if flag else "no" for word, flag in FLAGS.items() if word.isalpha()
}
_WORDS |= {
    normalise(word): meaning
    for language in _LANGUAGES.values()
    for meaning, words in zip(_COLUMNS, language, strict=True)
    for word in words.split(",")
}
_WORDS |= dict.fromkeys(["", *MISSING, "none", "<na>", "missing", "not_a_member"], "missing")


def meaning_of(text: str) -> Meaning | None:
    """Return what a word says about a vote, or None if it is not a known word."""
    return _WORDS.get(normalise(identity(text)))
