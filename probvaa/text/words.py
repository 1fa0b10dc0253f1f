"""Split text into words and into sentences, also in scripts without spaces between words."""

import itertools
import re
from collections.abc import Iterator

from icu4py.breakers import WordBreaker

from probvaa._util.cells import composed

# Ranges of characters, for use between the brackets of a regular expression.
_CHINESE_AND_JAPANESE = (
    "\u3005-\u3007\u3041-\u30ff\u31f0-\u31ff\u3400-\u4dbf\u4e00-\u9fff\uf900-\ufaff\uff66-\uff9f"
    "\U00020000-\U0003ffff"
)
_THAI_AND_LAO = "\u0e00-\u0eff"
_BURMESE_AND_KHMER = "\u1000-\u109f\u1780-\u17ff"
# Vowel marks are parts of words in Hebrew, Arabic and the scripts of India, but \w leaves them out.
_VOWEL_MARKS = "\u0591-\u05c7\u064b-\u065f\u0900-\u0963\u0966-\u0dff"

_UNSPACED_RUN = re.compile(f"([{_CHINESE_AND_JAPANESE}{_THAI_AND_LAO}{_BURMESE_AND_KHMER}]+)")
_LETTER = rf"[\w\u0300-\u036f{_VOWEL_MARKS}]"
_WORD = re.compile(rf"{_LETTER}+(?:(?:['-]|(?<=\d)[.,](?=\d)){_LETTER}+)*")
_TERM = re.compile(rf"[\w{_VOWEL_MARKS}]{{2,}}")

# Encoders read about 128 tokens and drop the rest, so a longer sentence is cut into pieces.
MAX_CHARACTERS = 400
_MAX_CHINESE_CHARACTERS = 150

_PARAGRAPH_BREAK = re.compile(r"\n\s*\n|\n[ \t]*(?:[-*•]|\d{1,2}[.)])\s|<p>")
_LATIN_END = re.compile(r"[.!?…][\"'”’»“)\]]*+ (?=(\S))")  # noqa: RUF001
# An initial, an ordinal, "z.B." or a title: its full stop does not end a sentence.
_ABBREVIATION = re.compile(
    r"\W*(\w|\d\d|(\w\.)+\w|mrs?|ms|dr|prof|hon|rt|st|no|nr|art|abs|vs|bzw|ca|mio|mrd|sra?|mme)\.",
    re.IGNORECASE,
)

_WIDE_STOPS = "。！？"  # noqa: RUF001
# The stops of half-width Japanese, Khmer, Burmese, Hindi, Arabic, Urdu and Amharic.
_OTHER_STOPS = "\uff61\u17d4\u17d5\u104b\u0964\u0965\u061f\u06d4\u1362"
# These end a sentence with no space after them. So does a Latin stop after a Chinese character.
_OTHER_END = re.compile(
    rf"(?:[{_WIDE_STOPS}{_OTHER_STOPS}]|[.!?\uff0e](?<=[{_CHINESE_AND_JAPANESE}].))"
    rf"[{_WIDE_STOPS}.!?”’」』）》]*"  # noqa: RUF001
)
# Thai and Lao have no stop. A space ends a sentence, but also sets off a name or an item of a
# list, so it counts only after a stretch as long as a short sentence.
_THAI_SPACE = re.compile(f" (?<=[{_THAI_AND_LAO}] )(?=[{_THAI_AND_LAO}])")
_MIN_THAI_CHARACTERS = 25
_CHINESE = re.compile(f"[{_CHINESE_AND_JAPANESE}]")
_CHINESE_PAUSES = "，、；："  # noqa: RUF001


def words_of(text: str) -> list[str]:
    """Return a text's words in lower case. Apostrophes and hyphens inside a word stay."""
    plain = composed(text).lower().replace("<p>", " ")
    return _find_words(plain.replace("\N{RIGHT SINGLE QUOTATION MARK}", "'"), _WORD)


def terms_of(text: str) -> list[str]:
    """Return the words for TF-IDF. For Latin and similar alphabets, as in scikit-learn."""
    return _find_words(text, _TERM)


def split_sentences(text: str, *, all_scripts: bool = True) -> list[str]:
    """Return the sentences, headings and list items of a text, without their line breaks.

    With `all_scripts=False`, only Latin and full-width stops end a sentence. Classifiers of file
    format 1 were trained on such sentences.
    """
    if not all_scripts:
        text = re.sub(f"[{_WIDE_STOPS}]", r"\g<0><p>", text)
    paragraphs = (" ".join(paragraph.split()) for paragraph in _PARAGRAPH_BREAK.split(text))
    pieces: list[str] = []
    for sentence in (
        sentence for paragraph in paragraphs for sentence in _split_at_latin_stops(paragraph)
    ):
        if all_scripts and not sentence.isascii():
            pieces += _split_other_scripts(sentence)
        else:
            pieces += _cut_to_length(sentence, MAX_CHARACTERS, " ")
    return [piece for piece in pieces if any(map(str.isalnum, piece))]


def _find_words(text: str, spaced_word: re.Pattern[str]) -> list[str]:
    """Find words by the pattern, and in scripts without spaces by ICU's dictionaries."""
    if text.isascii():
        return spaced_word.findall(text)
    before, *parts = _UNSPACED_RUN.split(text)
    words = spaced_word.findall(before)
    for run, after in zip(parts[::2], parts[1::2], strict=True):
        words += [word for word in WordBreaker(run, "und") if word[0].isalnum()]
        words += spaced_word.findall(after)
    return words


def _split_at_latin_stops(paragraph: str) -> list[str]:
    ends = [
        match.end()
        for match in _LATIN_END.finditer(paragraph)
        if not match[1].islower()
        and not _ABBREVIATION.fullmatch(
            paragraph, paragraph.rfind(" ", 0, match.start()) + 1, match.start() + 1
        )
    ]
    return _split_at(paragraph, ends)


def _split_other_scripts(text: str) -> Iterator[str]:
    ends = [0]
    for space in _THAI_SPACE.finditer(text):
        if space.start() - ends[-1] >= _MIN_THAI_CHARACTERS:
            ends.append(space.end())
    ends += [stop.end() for stop in _OTHER_END.finditer(text)]
    for sentence in _split_at(text, sorted(ends[1:])):
        if len(sentence) > _MAX_CHINESE_CHARACTERS and _is_chinese(sentence):
            yield from _cut_to_length(sentence, _MAX_CHINESE_CHARACTERS, _CHINESE_PAUSES + " ")
        else:
            yield from _cut_to_length(sentence, MAX_CHARACTERS, " ")


def _is_chinese(sentence: str) -> bool:
    return 2 * len(_CHINESE.findall(sentence)) > len(sentence)


def _split_at(text: str, ends: list[int]) -> list[str]:
    return [text[start:end].strip() for start, end in itertools.pairwise([0, *ends, len(text)])]


def _cut_to_length(sentence: str, longest: int, pauses: str) -> list[str]:
    """Return pieces of about equal length, cut at one of the `pauses` where there is any."""
    pieces, start = [], 0
    while (left := len(sentence) - start) > longest:
        size = left // -(-left // longest)
        pause = max(sentence.rfind(mark, start + size // 2, start + size) for mark in pauses)
        # A comma stays with the piece before it.
        end = start + size if pause < 0 else pause + (sentence[pause] != " ")
        pieces.append(sentence[start:end].strip())
        start = end
    return [*pieces, sentence[start:].strip()]
