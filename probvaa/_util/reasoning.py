"""Recognise the markers, such as `<think>`, that separate a model's reasoning from its answer."""

import re

THINKING_TOKENS = 2048
"""The token budget of a model that thinks, unless the user gives another."""

_THOUGHT = r"(?:think|thinking|thought|reasoning|scratchpad)"
_THOUGHT_HEADING = r"\A\s*here(?: is|'s) my thought process:"  # Granite 3.2


def _thought_tag(prefix: str) -> str:
    """Return the pattern of <think>, <|think|>, [think], ◁think▷, <seed:think> and <think:1f>."""
    return rf"[<\[◁]\|?{prefix}(?:seed:|mm:|longcat_)?{_THOUGHT}(?::\w{{1,16}}(?=>))?\|?[>\]▷]"


_OPENINGS = (
    _thought_tag("(?:begin_of_|start_|content_)?"),
    r"<\|channel\|>(?!final)(?:analysis)?",  # gpt-oss: only the final channel is for the reader
    r"\Aanalysis(?=[a-z])",  # the same, where decoding has dropped the special tokens
    r"<\|channel>(?:thought)?",  # Gemma 4
    r"<\|inner_prefix\|>",  # Apertus
    r"<\|open\|>think<\|sep\|>",  # Kimi K3
    r"to=self<\|message\|>",  # Muse
    _THOUGHT_HEADING,
)
_CLOSINGS = (
    _thought_tag("(?:/|end_of_|end_)"),
    r"<\|channel\|>final(?:.{0,40}?<\|message\|>)?",
    r"assistantfinal",
    r"<channel\|>",
    r"<\|inner_suffix\|>",
    r"<\|close\|>think<\|sep\|>",
    r"to=user<\|message\|>",
    r"<\|content_text\|>",  # Inkling
    # Ordinary prose may say "Here is my response:" too, so it counts only after Granite's heading.
    rf"{_THOUGHT_HEADING}(?s:.*?)here(?: is|'s) my response:",
)
_ANSWER_WRAPPERS = (
    r"</?(?:response|answer)>",
    r"<\|(?:begin_of|end_of|start|end)_(?:response|solution)\|>",
    r"<\|(?:open|close)\|>(?:response|message)<\|sep\|>",
)
# Special tokens that make up a marker together with ordinary text.
_MARKER_PARTS = {"<|message|>", "<|open|>", "<|close|>", "<|sep|>"}

_OPENING, _CLOSING = "|".join(_OPENINGS), "|".join(_CLOSINGS)
# This lookahead rules out most positions at once, which makes long texts much faster to search.
_MAY_START_MARKER = r"(?=[<\[◁]|\A|assistantfinal|to=)"
_MARKER = re.compile(
    f"{_MAY_START_MARKER}(?:(?P<closing>{_CLOSING})|(?P<opening>{_OPENING}))", re.IGNORECASE
)
_EMPTY_BLOCK = re.compile(rf"(?:{_OPENING})\s*(?:{_CLOSING})", re.IGNORECASE)
_ANSWER_WRAPPER = re.compile("|".join(_ANSWER_WRAPPERS), re.IGNORECASE)
# Most answers have none of these. Looking for them is far quicker than trying the patterns.
_MAY_HAVE_MARKERS = re.compile(r"<|\[|◁|analysis|assistantfinal|my thought process:")


def without_reasoning(text: str) -> str:
    """Return the text outside the reasoning blocks, whether or not the last block is closed.

    Tags that only wrap the answer, such as `<response>`, become line breaks.
    """
    if not _MAY_HAVE_MARKERS.search(text.lower()):
        return text
    kept: list[str] = []
    start, inside = 0, False
    for marker in _MARKER.finditer(text):
        if marker["closing"] and not inside:
            kept.clear()  # the chat template opened the block, so all before it is reasoning
        elif not inside:
            kept.append(text[start : marker.start()])
        start, inside = marker.end(), bool(marker["opening"])
    if not inside:
        kept.append(text[start:])
    return _ANSWER_WRAPPER.sub("\n", "\n".join(kept))


def starts_with_reasoning(text: str) -> bool:
    """Return whether the text begins by opening a reasoning block."""
    return re.match(_OPENING, text.lstrip(), re.IGNORECASE) is not None


def ends_in_reasoning(text: str) -> bool:
    """Return whether a reasoning block is still open at the end of the text."""
    markers = list(_MARKER.finditer(text))
    return bool(markers and markers[-1]["opening"])


def final_opening_tag(prompt: str) -> str:
    """Return the opening tag that ends a prompt, with any space after it, or "" if none does."""
    end = len(prompt.rstrip())
    for marker in _MARKER.finditer(prompt, max(0, end - 40)):
        if marker["opening"] and marker.end() == end:
            return prompt[marker.start() :]
    return ""


def asks_for_reasoning(prompt: str) -> bool:
    """Return whether a rendered prompt opens a reasoning block, or tells the model to write one.

    An empty block is how chat templates tell a model to skip its reasoning.
    """
    return any(marker["opening"] for marker in _MARKER.finditer(_EMPTY_BLOCK.sub("", prompt)))


def is_marker(token: str) -> bool:
    """Return whether a special token is needed to tell reasoning from the answer."""
    return token in _MARKER_PARTS or bool(_MARKER.fullmatch(token))
