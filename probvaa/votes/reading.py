"""Reads a table of votes, and optional tables that describe its actors and its items."""

import math
from collections import defaultdict
from pathlib import Path

import pandas as pd

from probvaa._util.cells import name_key
from probvaa._util.table_files import load_table
from probvaa._util.tables import Table
from probvaa.votes import layouts, members
from probvaa.votes.matrix import Votes

_ITEM_COLUMNS = (*layouts.ITEM, "vote", "id")


def read_votes(
    path: str | Path,
    *,
    codes: str | None = None,
    actors: str | Path | None = None,
    items: str | Path | None = None,
    paper_conventions: bool = False,
) -> Votes:
    """Return the votes in a table: long, wide, party counts, the Riksdag's or Voteview's.

    `codes` (signed, voteview or binary) says what the numbers mean, if they are ambiguous.
    `actors` is a table of names and parties, and `items` a table of topics and texts.

    An absence is a missing vote, and a vote counts for the member's party at the time. With
    `paper_conventions`, those of Rouces et al., an absence is an abstention, every vote counts for
    the member's last party, and the analyses follow that paper too: see `Votes.paper_conventions`.
    """
    table = layouts.open_votes(Path(path).expanduser()).without_footer()
    about_items = _ItemFacts()
    item_of_row = layouts.item_ids(table) if layouts.is_long(table) else None
    actor_of_row = members.actor_ids(table, item_of_row)
    absent = 0.0 if paper_conventions else math.nan
    if item_of_row is None:
        matrix = layouts.read_wide(table, actor_of_row, codes, absent)
    else:
        matrix = layouts.read_long(table, actor_of_row, item_of_row, codes, absent)
        about_items.add(table, item_of_row)
    roster = None
    if actors is not None:
        roster = load_table(actors, ([name] for name in layouts.ACTOR), "a column named actor")
    name, party, party_at_vote = members.names_and_parties(
        table, actor_of_row, item_of_row, roster, matrix.columns
    )
    if items is not None:
        listing = load_table(items, ([name] for name in _ITEM_COLUMNS), "a column named item")
        ids = layouts.item_ids(listing, _ITEM_COLUMNS)
        about_items.add(listing, layouts.spelled_as_in_votes(listing, ids, matrix.columns))
    return Votes(
        matrix.rename(index=name).rename_axis(index="actor", columns="item"),
        {name[actor]: party[actor] for actor in matrix.index},
        about_items.topics,
        about_items.text,
        party_at_vote={name[actor]: parties for actor, parties in party_at_vote.items()},
        paper_conventions=paper_conventions,
    )


class _ItemFacts:
    """Collects the items' topics and texts. If an item has two texts, the later one wins."""

    def __init__(self) -> None:
        self.text: dict[str, str] = {}
        self.topics: dict[str, list[str]] = defaultdict(list)
        self._spelling: dict[str, str] = {}

    def add(self, table: Table, ids: pd.Series) -> None:
        if (topics := layouts.topics_of(table)) is not None:
            for item, topic in pd.concat([ids, topics], axis=1).dropna().drop_duplicates().values:
                if topic:
                    self.topics[self._spelling.setdefault(name_key(topic), topic)].append(item)
        if (texts := layouts.texts_of(table)) is not None:
            latest = ids[texts != ""].dropna().drop_duplicates(keep="last")
            self.text |= zip(latest, texts[latest.index], strict=True)
