"""What a cell says about a vote: a word, or a number in one of three codings."""

import math
from collections.abc import Iterable

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from probvaa.errors import InputError
from probvaa.positions.components import Floats
from probvaa.positions.names import identity
from probvaa.positions.sheet import MISSING, Sheet
from probvaa.tables import FLAGS, normalise, number

_WORDS = {word: 1.0 if flag else -1.0 for word, flag in FLAGS.items() if word.isalpha()}
_WORDS |= {
    word: value
    for value, words in (
        (1.0, "yes y yea aye for agree ja"),
        (-1.0, "no n nay against disagree nej nein"),
        (0.0, "abstain abstained abstention absent present not_voting neutral avstår frånvarande"),
        (math.nan, " ".join([*MISSING, "missing", "not_a_member"])),
    )
    for word in words.split()
} | {"": math.nan}
_CODINGS = {
    "signed": ({}, "1 for yes, -1 for no, 0 for an abstention"),
    "binary": ({1: 1.0, 0: -1.0}, "1 for yes, 0 for no"),
    "voteview": (
        dict(enumerate([math.nan, 1, 1, 1, -1, -1, -1, 0, 0, 0])),
        "1-3 for yea, 4-6 for nay, 7-9 for neither, 0 for no member",
    ),
}


def decode(sheet: Sheet, columns: list[int], codes: str | None) -> Floats:
    """Return some columns as votes. Without `codes`, the numbers must leave no doubt."""
    if codes is not None and (codes := normalise(codes)) not in _CODINGS:
        raise InputError(f"There are no codes {codes!r}. Choose from {', '.join(_CODINGS)}.")
    which, texts = pd.factorize(sheet.cells[:, columns].ravel())
    numbers = np.array(list(map(number, texts)))
    codes = codes or _coding(sheet, numbers, np.bincount(which))
    table, meaning = _CODINGS[codes]
    values = []
    for kind, (text, figure) in enumerate(zip(texts, numbers, strict=True)):
        value = figure if codes == "signed" and abs(figure) <= 1 else table.get(figure)
        if (value := _WORDS.get(normalise(identity(text)), value)) is None:
            row, column = divmod(int((which == kind).argmax()), len(columns))
            wanted = f"yes, no, abstain, absent, a blank for no member, or {meaning}"
            wanted += ". If the column holds no votes, remove it" * (len(columns) > 1)
            raise sheet.error(row, columns[column], wanted)
        values.append(value)
    return np.array(values, float)[which].reshape(-1, len(columns))


def could_be_votes(texts: Iterable[str]) -> bool:
    """Return whether any of a column's cells is a vote in some coding."""
    return any(
        -1 <= number(text) <= 9 or not math.isnan(_WORDS.get(normalise(identity(text)), math.nan))
        for text in texts
    )


def _coding(sheet: Sheet, numbers: Floats, counts: NDArray[np.intp]) -> str:
    # Nearly all of Voteview's yeas are 1 and its nays 6, which no rating scale looks like.
    sided, plain = (counts[np.isin(numbers, among)].sum() for among in (range(1, 7), (1, 6)))
    if np.isnan(numbers).all() or (numbers < 0).any():
        return "signed"
    if 6 in numbers and plain >= 0.75 * sided:
        return "voteview"
    found = ", ".join(f"{n:g}" for n in np.unique(numbers[~np.isnan(numbers)])[:10])
    choices = "; ".join(f"{name} ({meaning})" for name, (_, meaning) in _CODINGS.items())
    raise InputError(
        f"{sheet.path} codes its votes as {found}, which can mean several things. "
        f"Write yes and no in their place, or say which with --codes: {choices}."
    )
