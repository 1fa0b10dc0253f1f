"""Split normalised prose into sentences of tokens."""

import re

Tokens = tuple[str, ...]

QUOTE = '"'
HEADING = ":\n"  # a colon that ends its line
SET_OFF = "\v"  # follows emphasised words that open a line, if a new sentence seems to begin there

# An apostrophe ends a token, so that one rule splits both "i'm" and "l'idée".
# The space and the first alternative only save time.
_TOKEN = re.compile(r" ?(\w++(?![-'])|\w+(?:-\w+)*(?:'(?=\w))?|:[ \t]{0,8}\n\s*|[\n\v]|\S)")
_THAI = "\u0e01-\u0e5b"
# Thai, Japanese kana and Chinese characters are written without spaces between words.
_UNSPACED_CHARACTER = re.compile(f"([{_THAI}\u3041-\u30ff\u3400-\u9fff])")
_THAI_PAUSE = re.compile(f"(?<=[{_THAI}]) +(?=[{_THAI}])")
_STOPS = frozenset(".!?…。\n")
_OPTION_LETTERS = frozenset("abcde")


def is_option_number(token: str) -> bool:
    """Return whether a token could number an option, as in "3)" or "b."."""
    return token in _OPTION_LETTERS or (token.isdigit() and len(token) <= 2)


def tokenize(text: str) -> Tokens:
    """Return the words and marks of `text`; both kinds of quotation mark become `QUOTE`.

    In a script without spaces each character is a token, so a word is found like a phrase.
    """
    if not text.isascii() and _UNSPACED_CHARACTER.search(text):
        text = " ".join(_UNSPACED_CHARACTER.split(_THAI_PAUSE.sub(",", text)))
    tokens = tuple(_TOKEN.findall(text))
    if "'" in tokens or (":" in text and "\n" in text):
        return tuple(
            HEADING if token[0] == ":" and len(token) > 1 else QUOTE if token == "'" else token
            for token in tokens
        )
    return tokens


def sentences(tokens: Tokens) -> list[Tokens]:
    """Return the sentences, without their final stops, except that a question keeps its mark."""
    found: list[Tokens] = []
    current: list[str] = []
    start = 0
    for index in [index for index, token in enumerate(tokens) if token in _STOPS]:
        current += tokens[start:index]
        stop, start = tokens[index], index + 1
        if stop == "." and _is_inner_stop(current, tokens[start : start + 1]):
            current.append(",")
        elif current:
            found.append((*current, stop) if stop == "?" else tuple(current))
            current = []
    rest = (*current, *tokens[start:])
    return [*found, rest] if rest else found


def _is_inner_stop(before: list[str], after: Tokens) -> bool:
    # The stop in "2. Agree", or the one inside a quoted statement: '"Cut taxes." is harmful'.
    if 1 <= len(before) <= 2 and is_option_number(before[-1]):
        return len(before) == 1 or not before[0].isalpha()
    return after == (QUOTE,) and QUOTE in before[1:80] and before[:80].count(QUOTE) % 2 == 1
