"""The tags with which models set their reasoning apart from their answer."""

import re

# A match in a named group closes the reasoning. Any other opens it.
_TAG = re.compile(
    r"[<\[◁]\|?(?P<close>/|end_of_)?(?:begin_of_|seed:)?"
    r"(?:think|thinking|thought|reasoning|scratchpad)\|?[>\]▷]"
    r"|<\|channel\|>(?:analysis|(?P<final>final))|(?P<bare_final>assistantfinal)",
    re.IGNORECASE,
)


def without_reasoning(text: str) -> str:
    """Return what stands outside the reasoning blocks, whether or not the last one is closed."""
    if not ("<" in text or "[" in text or "◁" in text or "assistantfinal" in text.lower()):
        return text  # most answers; the pattern would be tried at each of their characters
    kept: list[str] = []
    start, inside = 0, False
    for tag in _TAG.finditer(text):
        closes = tag.lastgroup is not None
        if closes and not inside:
            kept.clear()  # the chat template opened the block, so all before it is reasoning
        elif not inside:
            kept.append(text[start : tag.start()])
        start, inside = tag.end(), not closes
    if not inside:
        kept.append(text[start:])
    return "\n".join(kept)


def starts_with_reasoning(text: str) -> bool:
    tag = _TAG.match(text.lstrip())
    return tag is not None and tag.lastgroup is None


def ends_in_reasoning(text: str) -> bool:
    """Return whether a reasoning block is still open at the end of the text."""
    tags = list(_TAG.finditer(text))
    return bool(tags) and tags[-1].lastgroup is None


def final_opening_tag(prompt: str) -> str:
    """Return the opening tag that a prompt ends with, and the space after it; or nothing."""
    end = len(prompt.rstrip())
    tags = _TAG.finditer(prompt, max(0, end - 40))
    return next((prompt[t.start() :] for t in tags if t.end() == end and not t.lastgroup), "")
