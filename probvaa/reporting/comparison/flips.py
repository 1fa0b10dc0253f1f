"""The statements that flipped, with both runs' raw answers."""

from collections.abc import Sequence

from probvaa.gating.flips import Flip, Position
from probvaa.reporting.document import Block, Section, Table
from probvaa.reporting.text import counted, shortened

_ANSWERS, _CHARACTERS = 3, 150


def flipped(flips: Sequence[Flip], most: int) -> Block:
    """Return the first `most` statements, or nothing if none flipped."""
    by_statement: dict[str, list[Flip]] = {}
    for flip in flips:
        by_statement.setdefault(flip.statement, []).append(flip)
    if not by_statement:
        return ""
    rows = [("statement", "template", "baseline", "candidate")] + [
        (
            f"{flip.statement}: {shortened(flip.text, _CHARACTERS)}",
            f"{flip.template}{f' (and {len(others)} more)' * bool(others)}",
            *map(_position, (flip.baseline, flip.candidate)),
        )
        for flip, *others in list(by_statement.values())[:most]
    ]
    blocks: list[Block] = [
        "The original wording gets the other stance under some template. That alone is no drift: "
        'a statement counts as "reversed" only if it leans the other way over all its wordings.',
        Table(rows, "<<<<", wide=True),
        f"The JSON output has the other {len(by_statement) - most:,}." * (len(by_statement) > most),
    ]
    return Section(f"{counted(len(by_statement), 'statement')} flipped", blocks)


def _position(position: Position) -> str:
    answers = list(position.answers.items())
    shown = [f'{count} x "{shortened(text, _CHARACTERS)}"' for text, count in answers[:_ANSWERS]]
    rest = sum(count for _, count in answers[_ANSWERS:])
    stance = f"{position.stance}s, {'reliably' if position.reliable else 'not reliably'}"
    return f"{stance}: {', '.join(shown)}{f', {rest} more' * bool(rest)}"
