"""Running text to sentences that fit an encoder."""

import itertools
import re

# Encoders read about 128 tokens and drop the rest, so a longer sentence is cut into pieces.
MAX_CHARACTERS = 400

_BLOCK = re.compile(r"\n\s*\n|\n[ \t]*(?:[-*•]|\d{1,2}[.)])\s|(?<=[。！？])|<p>")  # noqa: RUF001
_END = re.compile(r"[.!?…][\"'”’»“)\]]*+ (?=(\S))")  # noqa: RUF001
# An initial, an ordinal, "z.B." or a title: the full stop after it ends nothing.
_ABBREVIATION = re.compile(
    r"\W*(\w|\d\d|(\w\.)+\w|mrs?|ms|dr|prof|hon|rt|st|no|nr|art|abs|vs|bzw|ca|mio|mrd|sra?|mme)\.",
    re.IGNORECASE,
)


def split_sentences(text: str) -> list[str]:
    """Return the sentences, headings and list items of a text, without their line breaks."""
    blocks = (" ".join(block.split()) for block in _BLOCK.split(text))
    pieces = (piece for block in blocks for whole in _sentences(block) for piece in _cut(whole))
    return [piece for piece in pieces if any(map(str.isalnum, piece))]


def _sentences(block: str) -> list[str]:
    ends = [
        match.end()
        for match in _END.finditer(block)
        if not match[1].islower()
        and not _ABBREVIATION.fullmatch(
            block, block.rfind(" ", 0, match.start()) + 1, match.start() + 1
        )
    ]
    return [block[start:end].strip() for start, end in itertools.pairwise([0, *ends, len(block)])]


def _cut(sentence: str) -> list[str]:
    """Return pieces of about equal length, cut at spaces where there are any."""
    pieces, start = [], 0
    while (left := len(sentence) - start) > MAX_CHARACTERS:
        size = left // -(-left // MAX_CHARACTERS)
        space = sentence.rfind(" ", start + size // 2, start + size)
        end = space if space > 0 else start + size
        pieces.append(sentence[start:end].strip())
        start = end
    return [*pieces, sentence[start:].strip()]
