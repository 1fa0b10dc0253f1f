"""Reads votes from a table, with what it and two optional others say about actors and items."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterable
from pathlib import Path

import pandas as pd

from probvaa.errors import InputError
from probvaa.positions.names import identity
from probvaa.positions.sheet import MISSING, Sheet, as_sheet, read_sheet
from probvaa.tables import normalise, open_table
from probvaa.votes import layouts, riksdag
from probvaa.votes.matrix import Votes

_NO_PARTY = {"", "_", "none", "indep", "independent", *MISSING}  # "_" was "-"
_VOTEVIEW_PARTIES = {"100": "D", "200": "R", "328": ""}
_ITEM_IN_LIST = (*layouts.ITEM, "vote", "id")


def read_votes(
    path: str | Path,
    *,
    codes: str | None = None,
    actors: str | Path | None = None,
    items: str | Path | None = None,
) -> Votes:
    """Return the votes in a table: long, wide, party counts, the Riksdag's or Voteview's.

    `codes` (signed, voteview or binary) says what numbers mean, where they leave doubt. `actors` is
    a further table with names and parties, and `items` one with topics and texts.
    """
    table = riksdag.with_header(open_table(Path(path).expanduser(), *layouts.HEADERS))
    sheet, facts = as_sheet(table).without_footer(), _Facts()
    if layouts.is_long(sheet):
        matrix, actor_of_row, item_of_row = layouts.read_long(sheet, codes)
        facts.about_items(sheet, item_of_row)
    else:
        matrix, actor_of_row = layouts.read_wide(sheet, codes)
    # Where the rows are parties, they have no members to average.
    if layouts.actor_column(sheet) != sheet.find(layouts.PARTY):
        facts.about_actors(sheet, actor_of_row)
    if actors is not None:
        sheet = read_sheet(actors, ([name] for name in layouts.ACTOR), "a column named actor")
        facts.about_actors(
            sheet, _known(sheet, sheet.ids(sheet.require(layouts.ACTOR)), matrix.index)
        )
    if items is not None:
        sheet = read_sheet(items, ([name] for name in _ITEM_IN_LIST), "a column named item")
        facts.about_items(
            sheet, _known(sheet, layouts.item_ids(sheet, _ITEM_IN_LIST), matrix.columns)
        )
    return facts.with_matrix(matrix)


def _known(sheet: Sheet, ids: pd.Series, known: Iterable[str]) -> pd.Series:
    """Return a further table's ids as the votes spell them, and NaN for those that they lack."""
    spelling = {identity(name): name for name in known}
    found = ids.map(identity).map(spelling)
    if found.isna().all():
        raise InputError(
            f"{sheet.path} describes nothing that the votes have. Its first row is about "
            f"{ids[0]!r}, and the votes have names like {next(iter(spelling.values()))!r}."
        )
    return found


def _by_date(sheet: Sheet, actors: pd.Series) -> pd.Index:
    """Return the rows in the order of time, which decides the party of one who changed it."""
    date, party = sheet.find(["date", "datum"]), sheet.find(layouts.PARTY)
    if date is None or party is None:
        return actors.index
    dates = sheet.text(date, lambda text: text if re.match(r"\d{4}-\d\d-\d\d", text) else "")
    if (dates == "").any():
        changed = sheet.ids(party, blank=True).groupby(actors).transform("nunique") > 1
        if (unclear := changed & (dates == "")).any():
            wanted = "the form 2019-12-31, which tells this actor's last party"
            raise sheet.error(int(unclear.argmax()), date, wanted)
    return dates.sort_values(kind="stable").index


class _Facts:
    """Names, parties, topics and texts, by id. Of two that differ, the later holds."""

    def __init__(self) -> None:
        self.name: dict[str, str] = {}
        self.party: dict[str, str] = {}
        self.text: dict[str, str] = {}
        self.topics: dict[str, list[str]] = defaultdict(list)
        self._spelling: dict[str, str] = {}

    def about_actors(self, sheet: Sheet, ids: pd.Series) -> None:
        latest = ids.loc[_by_date(sheet, ids)].dropna().drop_duplicates(keep="last")
        if (column := sheet.find(layouts.NAME)) is not None:
            self.name |= zip(latest, sheet.text(column)[latest.index], strict=True)
        if (column := sheet.find(layouts.PARTY)) is not None:
            parties = sheet.ids(column, blank=True)[latest.index]
            if sheet.names[column] in ("party_code", "partycode"):
                parties = parties.replace(_VOTEVIEW_PARTIES)
            self.party |= zip(latest, parties, strict=True)

    def about_items(self, sheet: Sheet, ids: pd.Series) -> None:
        if (topics := layouts.topics_of(sheet)) is not None:
            for item, topic in pd.concat([ids, topics], axis=1).dropna().drop_duplicates().values:
                if topic:
                    self.topics[self._spelling.setdefault(identity(topic), topic)].append(item)
        if (texts := layouts.texts_of(sheet)) is not None:
            latest = ids[texts != ""].dropna().drop_duplicates(keep="last")
            self.text |= zip(latest, texts[latest.index], strict=True)

    def with_matrix(self, matrix: pd.DataFrame) -> Votes:
        """Return the votes with each actor under its name. Namesakes get their ids too."""
        names = {key: self.name.get(key) or key for key in matrix.index}
        shared = Counter(names.values())
        names = {k: name if shared[name] == 1 else f"{name} ({k})" for k, name in names.items()}
        party = {names[k]: p for k, p in self.party.items() if normalise(p) not in _NO_PARTY}
        matrix = matrix.rename(index=names).rename_axis(index="actor", columns="item")
        return Votes(matrix, party, self.topics, self.text)
