"""Running text to words, also in the scripts that put no spaces between them."""

import re

from icu4py.breakers import WordBreaker

from probvaa.tables import composed

# Ranges of characters, for use between the brackets of a regular expression.
CHINESE_AND_JAPANESE = (
    "\u3005-\u3007\u3041-\u30ff\u31f0-\u31ff\u3400-\u4dbf\u4e00-\u9fff\uf900-\ufaff\uff66-\uff9f"
    "\U00020000-\U0003ffff"
)
THAI_AND_LAO = "\u0e00-\u0eff"
_BURMESE_AND_KHMER = "\u1000-\u109f\u1780-\u17ff"
# Vowel marks are parts of words in Hebrew, Arabic and the scripts of India, but \w leaves them out.
_VOWEL_MARKS = "\u0591-\u05c7\u064b-\u065f\u0900-\u0963\u0966-\u0dff"

_UNSPACED_RUN = re.compile(f"([{CHINESE_AND_JAPANESE}{THAI_AND_LAO}{_BURMESE_AND_KHMER}]+)")
_LETTER = rf"[\w\u0300-\u036f{_VOWEL_MARKS}]"
_WORD = re.compile(rf"{_LETTER}+(?:(?:['-]|(?<=\d)[.,](?=\d)){_LETTER}+)*")
_TERM = re.compile(rf"[\w{_VOWEL_MARKS}]{{2,}}")


def words_of(text: str) -> list[str]:
    """Return a text's words in lower case. Apostrophes and hyphens inside a word stay."""
    plain = composed(text).lower().replace("<p>", " ")
    return _split(plain.replace("\N{RIGHT SINGLE QUOTATION MARK}", "'"), _WORD)


def terms_of(text: str) -> list[str]:
    """Return the words that TF-IDF counts. In alphabets such as Latin they are scikit-learn's."""
    return _split(text, _TERM)


def _split(text: str, spaced_word: re.Pattern[str]) -> list[str]:
    """Find words by the pattern, and in scripts without spaces by ICU's dictionaries."""
    if text.isascii():
        return spaced_word.findall(text)
    before, *parts = _UNSPACED_RUN.split(text)
    words = spaced_word.findall(before)
    for run, after in zip(parts[::2], parts[1::2], strict=True):
        words += [word for word in WordBreaker(run, "und") if word[0].isalnum()]
        words += spaced_word.findall(after)
    return words
