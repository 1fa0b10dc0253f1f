"""Recognise the language that statements are written in."""

import functools
from collections.abc import Collection, Sequence

# A language stays possible while its log-likelihood is within this margin of the best. A phrase
# of two words can score nearly this much higher in a wrong language.
_LANGUAGE_MARGIN = 10
# In log-likelihood per character. A foreign sentence scores 0.7 to 3 higher in its own language
# than in English. An English sentence with a foreign name seldom reaches this threshold.
_LEAD_OVER_ENGLISH = 0.6
_SAMPLE_TEXTS = 100
_SAMPLE_CHARACTERS = 150  # of each text, since the lead per character falls in a longer one


def language_of(texts: Sequence[str], preferred: Collection[str]) -> str:
    """Return the code of the language that most of the texts are in. In doubt, it is English.

    Among other languages that are about as likely as each other, a `preferred` one wins.
    """
    spread = [text[:2_000] for text in texts[:: 1 + len(texts) // _SAMPLE_TEXTS]]
    sample = [_distinct_words([text])[:_SAMPLE_CHARACTERS] for text in spread]
    others = [text for text in sample if possible_languages(text)[0] != "en"]
    possible = possible_languages(_distinct_words(others))
    language = next((code for code in ("en", *preferred) if code in possible), possible[0])
    leads = [
        (_log_likelihoods(text)[language] - _log_likelihoods(text)["en"]) / len(text)
        for text in others
        if text
    ]
    clear = sum(lead > _LEAD_OVER_ENGLISH for lead in leads)
    return language if 2 * clear > len(sample) else "en"


def possible_languages(text: str) -> list[str]:
    """Return the languages that a text could be in, the likeliest first."""
    scores = _log_likelihoods(text)
    best = max(scores.values())
    return [code for code, score in scores.items() if best - score <= _LANGUAGE_MARGIN]


@functools.lru_cache(maxsize=1024)
def _log_likelihoods(text: str) -> dict[str, float]:
    import py3langid  # type: ignore[import-untyped]

    return dict(py3langid.rank(text))


def _distinct_words(texts: Sequence[str]) -> str:
    """Return the words without repeats, so that a repeated foreign name counts only once."""
    words = (word for text in texts for word in text.split() if any(map(str.isalpha, word)))
    return " ".join(dict.fromkeys(words))
