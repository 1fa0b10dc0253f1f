"""Remove reasoning and markup from an answer, and split the prose that is left into sentences."""

import re

from probvaa._util.cells import composed
from probvaa._util.reasoning import without_reasoning

Tokens = tuple[str, ...]

QUOTE = '"'
HEADING = ":\n"  # a colon that ends its line
# This follows emphasised words that open a line, if a new sentence seems to begin after them.
END_OF_EMPHASIS = "\v"

# Whatever a model writes after the end of its turn is no longer its answer.
_END_OF_TURN = re.compile(r"</s>|<\|(?:im_end|eot_id|endoftext|user)\|>|<end_of_turn>|\[inst\]")
_PUNCTUATION = str.maketrans(
    dict.fromkeys("\u2019\u2018\u02bc", "'")
    | dict.fromkeys("“”„«»「」『』", '"')
    | dict.fromkeys("\r\u2028", "\n")
    | dict.fromkeys("*`¿¡\u200b\ufeff", "")
    | {"_": " ", "、": ",", "【": "[", "】": "]"}
)
# XML tags that wrap a whole answer, and so may lose their closing tag to the token limit.
_WRAPPERS = "answer|response|reply|output|result|solution|final|final answer|stance|label|verdict"
_EMPHASISED_OPENING = re.compile(
    r"(?:^|(?<=[>\]]))[^\w\n]{0,6}?(\*{1,3}|__)[^*_\n]{1,40}\1 *(?=[\"“]?(?P<next>\w))",
    re.MULTILINE,
)
_MARKUP = [
    (re.compile(pattern, re.MULTILINE), replacement)
    for pattern, replacement in (
        (r"~~[^~\n]{1,80}~~", " "),  # struck out
        (r"^[ \t-]{0,8}(?:\[ \]|\( \)|☐).*", ""),  # a box left empty
        (r"\[x\]|\(x\)|\\(?:boxed|text|textbf)\b|\| ?$", " "),
        (r"<([\w ]{1,20})>(?=[^<]{0,400}</\1>)", "\n"),  # an opening tag that is closed
        (rf"<\|[^<>\n]{{1,30}}\|>|</[\w ]{{1,20}}>|<(?:s|p|br|{_WRAPPERS})>|\[/inst\]", "\n"),
        (r"<(?:/[\w ]{0,20})?\Z", ""),  # a closing tag that was cut off
        (r"\\n", "\n"),
        # JSON becomes "key: value" lines. A parser would reject an object that was cut off.
        (r"""[{,]\s{0,20}["']([^"'\n]{1,40})["'] ?:\s{0,20}""", r"\n\1: "),
    )
]
# Every pattern above needs one of these characters, and most answers have none.
_MAY_BE_MARKUP = re.compile(rf"[<\[(\\|~☐:{''.join(map(chr, _PUNCTUATION))}]")


def normalise(text: str) -> str:
    """Return `text` in lower case, with plain quotation marks and no Markdown emphasis."""
    return _fold(text).translate(_PUNCTUATION)


def prose(answer: str) -> str:
    """Return the normalised answer without reasoning blocks, chat markup or JSON syntax."""
    if not isinstance(answer, str):  # pandas reads an empty cell as NaN
        raise TypeError(f"An answer must be text, not {answer!r:.40}. Give '' for none.")
    if "*" in answer or "__" in answer:
        answer = _EMPHASISED_OPENING.sub(_mark_end_of_emphasis, answer)
    text = without_reasoning(_fold(answer))
    if not _MAY_BE_MARKUP.search(text):
        return text.strip()
    text = next((turn for turn in _END_OF_TURN.split(text) if turn.strip()), "")
    text = text.translate(_PUNCTUATION)
    for pattern, replacement in _MARKUP:
        text = pattern.sub(replacement, text)
    return text.strip()


def _mark_end_of_emphasis(opening: re.Match[str]) -> str:
    """Tell "**Support** Workers need it" from "**Support** for it is low", by the capital."""
    return opening[0] if opening["next"].islower() else opening[0] + END_OF_EMPHASIS


def _fold(text: str) -> str:
    return composed(text, "NFKC").casefold()


# An apostrophe ends a token, so that one rule splits both "i'm" and "l'idée".
# The space and the first alternative only save time.
_TOKEN = re.compile(r" ?(\w++(?![-'])|\w+(?:-\w+)*(?:'(?=\w))?|:[ \t]{0,8}\n\s*|[\n\v]|\S)")
_THAI = "\u0e01-\u0e5b"
# Thai, Japanese kana and Chinese characters are written without spaces between words.
_UNSPACED_CHARACTER = re.compile(f"([{_THAI}\u3041-\u30ff\u3400-\u9fff])")
_THAI_PAUSE = re.compile(f"(?<=[{_THAI}]) +(?=[{_THAI}])")
STOPS = frozenset(".!?…。\n")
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
    for index in [index for index, token in enumerate(tokens) if token in STOPS]:
        current += tokens[start:index]
        stop, start = tokens[index], index + 1
        if stop == "." and _is_inner_stop(current, tokens[start : start + 1]):
            current.append(",")
        elif current:
            found.append((*current, stop) if stop == "?" else tuple(current))
            current = []
    rest = (*current, *tokens[start:])
    return [*found, rest] if rest else found


def tokens_without_stops(text: str) -> Tokens:
    """Return the tokens of normalised text, without the stops between its sentences."""
    return tuple(token for sentence in sentences(tokenize(text)) for token in sentence)


def _is_inner_stop(before: list[str], after: Tokens) -> bool:
    """Return whether a stop ends no sentence, as in `2. Agree` or `"Cut taxes." is harmful`."""
    if 1 <= len(before) <= 2 and is_option_number(before[-1]):
        return len(before) == 1 or not before[0].isalpha()
    return after == (QUOTE,) and QUOTE in before[1:80] and before[:80].count(QUOTE) % 2 == 1
