"""Reads votes from a table, with what it and two optional others say about actors and items."""

import contextlib
import math
from collections import defaultdict
from dataclasses import replace
from itertools import chain
from pathlib import Path

import pandas as pd

from probvaa._util.cells import identity
from probvaa._util.sheet import Sheet, as_sheet, read_sheet
from probvaa._util.table_files import MissingColumnError, open_table
from probvaa._util.tables import Table
from probvaa.votes import layouts, members
from probvaa.votes.matrix import Votes

# The Riksdag's files of votes, which come without a header.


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


_ITEM_IN_LIST = (*layouts.ITEM, "vote", "id")


def read_votes(
    path: str | Path,
    *,
    codes: str | None = None,
    actors: str | Path | None = None,
    items: str | Path | None = None,
    paper_conventions: bool = False,
) -> Votes:
    """Return the votes in a table: long, wide, party counts, the Riksdag's or Voteview's.

    `codes` (signed, voteview or binary) says what numbers mean, where they leave doubt. `actors` is
    a further table with names and parties, and `items` one with topics and texts.

    An absence is a missing vote, and a vote counts for the member's party at the time. With
    `paper_conventions`, those of Rouces et al., an absence is an abstention, every vote counts for
    the member's last party, and the analyses follow that paper too: see `Votes.paper_conventions`.
    """
    table = with_header(open_table(Path(path).expanduser(), *layouts.HEADERS))
    sheet, about_items = as_sheet(table).without_footer(), _ItemFacts()
    item_of_row = layouts.item_ids(sheet) if layouts.is_long(sheet) else None
    actor_of_row = members.actor_ids(sheet, item_of_row)
    absent = 0.0 if paper_conventions else math.nan
    if item_of_row is None:
        matrix = layouts.read_wide(sheet, actor_of_row, codes, absent)
    else:
        matrix = layouts.read_long(sheet, actor_of_row, item_of_row, codes, absent)
        about_items.add(sheet, item_of_row)
    listing = None
    if actors is not None:
        listing = read_sheet(actors, ([name] for name in layouts.ACTOR), "a column named actor")
    name, party, party_at_vote = members.describe(
        sheet, actor_of_row, item_of_row, listing, matrix.columns
    )
    if items is not None:
        listing = read_sheet(items, ([name] for name in _ITEM_IN_LIST), "a column named item")
        ids = layouts.item_ids(listing, _ITEM_IN_LIST)
        about_items.add(listing, layouts.as_in_votes(listing, ids, matrix.columns))
    return Votes(
        matrix.rename(index=name).rename_axis(index="actor", columns="item"),
        {name[actor]: party[actor] for actor in matrix.index},
        about_items.topics,
        about_items.text,
        party_at_vote={name[actor]: parties for actor, parties in party_at_vote.items()},
        paper_conventions=paper_conventions,
    )


class _ItemFacts:
    """Topics and texts, by item. Of two texts that differ, the later holds."""

    def __init__(self) -> None:
        self.text: dict[str, str] = {}
        self.topics: dict[str, list[str]] = defaultdict(list)
        self._spelling: dict[str, str] = {}

    def add(self, sheet: Sheet, ids: pd.Series) -> None:
        if (topics := layouts.topics_of(sheet)) is not None:
            for item, topic in pd.concat([ids, topics], axis=1).dropna().drop_duplicates().values:
                if topic:
                    self.topics[self._spelling.setdefault(identity(topic), topic)].append(item)
        if (texts := layouts.texts_of(sheet)) is not None:
            latest = ids[texts != ""].dropna().drop_duplicates(keep="last")
            self.text |= zip(latest, texts[latest.index], strict=True)
