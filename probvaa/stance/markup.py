"""Reduce a raw answer to the prose that the model addresses to its reader."""

import re

from probvaa.reasoning import without_reasoning
from probvaa.stance.tokens import SET_OFF
from probvaa.tables import composed

# Whatever a model writes after the end of its turn is no longer its answer.
_END_OF_TURN = re.compile(r"</s>|<\|(?:im_end|eot_id|endoftext|user)\|>|<end_of_turn>|\[inst\]")
_PUNCTUATION = str.maketrans(
    dict.fromkeys("\u2019\u2018\u02bc", "'")
    | dict.fromkeys("“”„«»「」『』", '"')
    | dict.fromkeys("\r\u2028", "\n")
    | dict.fromkeys("*`¿¡\u200b\ufeff", "")
    | {"_": " ", "、": ",", "【": "[", "】": "]"}
)
# Tags that wrap a whole answer, and so may lose their closing tag to the token limit.
_WRAPPERS = "answer|response|reply|output|result|solution|final|final answer|stance|label|verdict"
_EMPHASISED_OPENING = re.compile(
    r"(?:^|(?<=[>\]]))[^\w\n]{0,6}?(\*{1,3}|__)[^*_\n]{1,40}\1 *(?=[\"“]?(?P<next>\w))",
    re.MULTILINE,
)
_REWRITES = [
    (re.compile(pattern, re.MULTILINE), replacement)
    for pattern, replacement in (
        (r"~~[^~\n]{1,80}~~", " "),  # struck out
        (r"^[ \t-]{0,8}(?:\[ \]|\( \)|☐).*", ""),  # a box left empty
        (r"\[x\]|\(x\)|\\(?:boxed|text|textbf)\b|\| ?$", " "),
        (r"<([\w ]{1,20})>(?=[^<]{0,400}</\1>)", "\n"),
        (rf"<\|[^<>\n]{{1,30}}\|>|</[\w ]{{1,20}}>|<(?:s|p|br|{_WRAPPERS})>|\[/inst\]", "\n"),
        (r"<(?:/[\w ]{0,20})?\Z", ""),  # a closing tag that was cut off
        (r"\\n", "\n"),
        # JSON becomes "key: value" lines. A parser would reject an object that was cut off.
        (r"""[{,]\s{0,20}["']([^"'\n]{1,40})["'] ?:\s{0,20}""", r"\n\1: "),
    )
]
# Most answers have none of the characters without which the patterns above cannot match.
_MAY_BE_MARKUP = re.compile(rf"[<\[(\\|~☐:{''.join(map(chr, _PUNCTUATION))}]")


def normalise(text: str) -> str:
    """Return `text` in lower case, with plain quotation marks and no Markdown emphasis."""
    return _fold(text).translate(_PUNCTUATION)


def prose(answer: str) -> str:
    """Return the normalised answer without reasoning blocks, chat markup or JSON syntax."""
    if "*" in answer or "__" in answer:
        answer = _EMPHASISED_OPENING.sub(_mark_if_set_off, answer)
    text = without_reasoning(_fold(answer))
    if not _MAY_BE_MARKUP.search(text):
        return text.strip()
    text = next((turn for turn in _END_OF_TURN.split(text) if turn.strip()), "")
    text = text.translate(_PUNCTUATION)
    for pattern, replacement in _REWRITES:
        text = pattern.sub(replacement, text)
    return text.strip()


def _mark_if_set_off(opening: re.Match[str]) -> str:
    """Tell "**Support** Workers need it" from "**Support** for it is low", by the capital."""
    return opening[0] if opening["next"].islower() else opening[0] + SET_OFF


def _fold(text: str) -> str:
    return composed(text, "NFKC").casefold()
