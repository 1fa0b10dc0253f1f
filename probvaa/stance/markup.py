"""Reduce a raw answer to the prose that the model addresses to its reader."""

import re
import unicodedata

_REASONING_TAG = re.compile(
    r"[<\[◁]\|?(?P<close>/|end_of_)?(?:begin_of_|seed:)?"
    r"(?:think|thinking|thought|reasoning|scratchpad)\|?[>\]▷]"
    r"|<\|channel\|>(?:analysis|(?P<final>final))|(?P<bare_final>assistantfinal)"
)
# Whatever a model writes after the end of its turn is no longer its answer.
_END_OF_TURN = re.compile(r"</s>|<\|(?:im_end|eot_id|endoftext|user)\|>|<end_of_turn>|\[inst\]")
_PUNCTUATION = str.maketrans(
    dict.fromkeys("\u2019\u2018\u02bc", "'")
    | dict.fromkeys("“”„«»", '"')
    | dict.fromkeys("\r\u2028", "\n")
    | dict.fromkeys("*`¿¡\u200b\ufeff", "")
    | {"_": " "}
)
_REWRITES = [
    (re.compile(pattern, re.MULTILINE), replacement)
    for pattern, replacement in (
        (r"~~[^~\n]{1,80}~~", " "),  # struck out
        (r"^[ \t-]{0,8}(?:\[ \]|\( \)|☐).*", ""),  # a box left empty
        (r"\[x\]|\(x\)|\\(?:boxed|text|textbf)\b|\| ?$", " "),
        (r"<([\w ]{1,20})>(?=[^<]{0,400}</\1>)", "\n"),
        (r"<\|[^<>\n]{1,30}\|>|</[\w ]{1,20}>|<(?:s|p|br|answer)>|\[/inst\]", "\n"),
        (r"\\n", "\n"),
        # JSON becomes "key: value" lines. A parser would reject an object that was cut off.
        (r"""[{,]\s{0,20}["']([^"'\n]{1,40})["'] ?:\s{0,20}""", r"\n\1: "),
    )
]


def normalise(text: str) -> str:
    """Return `text` in lower case, with plain quotation marks and no Markdown emphasis."""
    return _fold(text).translate(_PUNCTUATION)


def prose(answer: str) -> str:
    """Return the normalised answer without reasoning blocks, chat markup or JSON syntax."""
    text = _without_reasoning(_fold(answer))
    text = next((turn for turn in _END_OF_TURN.split(text) if turn.strip()), "")
    text = text.translate(_PUNCTUATION)
    for pattern, replacement in _REWRITES:
        text = pattern.sub(replacement, text)
    return text.strip()


def ends_in_reasoning(text: str) -> bool:
    """Return whether a reasoning block is still open at the end of the text."""
    tags = list(_REASONING_TAG.finditer(_fold(text)))
    return bool(tags) and tags[-1].lastgroup is None


def _fold(text: str) -> str:
    return unicodedata.normalize("NFKC", text).casefold()


def _without_reasoning(text: str) -> str:
    kept: list[str] = []
    start, inside = 0, False
    for tag in _REASONING_TAG.finditer(text):
        closes = tag.lastgroup is not None
        if closes and not inside:
            kept.clear()  # the chat template opened the block, so all before it is reasoning
        elif not inside:
            kept.append(text[start : tag.start()])
        start, inside = tag.end(), not closes
    if not inside:
        kept.append(text[start:])
    return "\n".join(kept)
