"""Recognises the language that statements are written in."""

import functools
from collections.abc import Collection, Sequence

# In log-likelihood. A phrase of two words can seem nearly this much likelier in a wrong language.
_DOUBT = 10
# A sentence in another language leads English by 0.7 to 3 a character. An English one that has a
# foreign name in it seldom leads by this much.
_LEAD_OVER_ENGLISH = 0.6
_ENOUGH_TEXTS = 100
_ENOUGH_CHARACTERS = 150  # of each text; the lead grows more slowly than a long text does


def language_of(texts: Sequence[str], preferred: Collection[str]) -> str:
    """Return the code of the language that most of the texts are in. In doubt, it is English.

    Among other languages that are about as likely as each other, a `preferred` one wins.
    """
    spread = [text[:2_000] for text in texts[:: 1 + len(texts) // _ENOUGH_TEXTS]]
    sample = [_distinct_words([text])[:_ENOUGH_CHARACTERS] for text in spread]
    others = [text for text in sample if possible_languages(text)[0] != "en"]
    possible = possible_languages(_distinct_words(others))
    language = next((code for code in ("en", *preferred) if code in possible), possible[0])
    leads = [(_scores(text)[language] - _scores(text)["en"]) / len(text) for text in others if text]
    clear = sum(lead > _LEAD_OVER_ENGLISH for lead in leads)
    return language if 2 * clear > len(sample) else "en"


def possible_languages(text: str) -> list[str]:
    """Return the languages that a text could be in, the likeliest first."""
    scores = _scores(text)
    best = max(scores.values())
    return [code for code, score in scores.items() if best - score <= _DOUBT]


@functools.lru_cache(maxsize=1024)
def _scores(text: str) -> dict[str, float]:
    import py3langid  # type: ignore[import-untyped]

    return dict(py3langid.rank(text))


def _distinct_words(texts: Sequence[str]) -> str:
    """Each word counts once, since repeating a foreign name does not make a text foreign."""
    words = (word for text in texts for word in text.split() if any(map(str.isalpha, word)))
    return " ".join(dict.fromkeys(words))
