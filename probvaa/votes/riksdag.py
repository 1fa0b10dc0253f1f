"""The Riksdag's files of votes, which come without a header."""

import contextlib
from dataclasses import replace
from itertools import chain

from probvaa.positions.names import identity
from probvaa.tables import MissingColumnError, Table, open_table

HEADER = (
    *("rm", "beteckning", "votering_id", "punkt", "namn", "intressent_id", "parti", "valkrets"),
    *("rost", "avser", "banknummer", "kon", "fodd", "datum"),
)
_VOTES = ("ja", "nej", "avstår", "frånvarande")


def with_header(table: Table) -> Table:
    """Return a table as it is or, if its supposed header is such a vote, from its first vote on."""
    cells = table.header
    if len(cells) < len(HEADER) or identity(cells[HEADER.index("rost")]) not in _VOTES:
        return table
    for vote in _VOTES if table.line > 1 else ():
        with contextlib.suppress(MissingColumnError):
            table = min(table, open_table(table.path, [vote]), key=lambda each: each.line)
    header = [*HEADER, *[""] * (len(table.header) - len(HEADER))]
    return replace(table, header=header, records=chain([(table.line, table.header)], table.records))
