"""Works out who cast each vote in a table, telling namesakes apart and following party changes.

The `roster` is the optional table of the actors' names and parties, from --actors.
"""

import logging
import re
from collections import Counter
from typing import Literal, NamedTuple

import numpy as np
import pandas as pd

from probvaa._util.cells import MISSING_WORDS, listed, name_key, normalise
from probvaa._util.errors import InputError
from probvaa._util.tables import Table
from probvaa.votes import layouts

log = logging.getLogger(__name__)

_NO_PARTY = {"", "_", "\N{EN DASH}", "#n/a", "indep", "independent"}  # `normalise` turns - into _
_NO_PARTY |= {"fraktionslos", "parteilos", "non_inscrit", "non_attached", "niezrz."}
_VOTEVIEW_PARTIES = {"100": "D", "200": "R", "328": ""}

_DateOrder = Literal["DMY", "MDY", "YMD"]
_YEAR_LAST = re.compile(r"(?<![\d:./-])(\d\d?)([./-]) ?(\d\d?)\2 ?(\d{4}|\d\d)\b")
_EXPECTED_DATE = "a date such as 2024-01-31, to find this member's latest party and name"


class Members(NamedTuple):
    """Each field is keyed by the ids that `actor_ids` returns."""

    name: dict[str, str]
    """A name that nobody else has."""
    party: dict[str, str]
    """The last party, or "" for none."""
    party_at_vote: dict[str, dict[str, str]]
    """As in `Votes`."""


def actor_ids(table: Table, items: pd.Series | None) -> pd.Series:
    """Return each row's actor. Namesakes become "Müller (SPD)" and "Müller (CDU)", or the like.

    `items` has each row's item, and is None for a wide table.
    """
    key = layouts.actor_column(table)
    actors = table.ids(key)
    if key == table.find(layouts.PARTY):
        return actors
    if _actors_are_names(table):
        for heading in filter(table.names.__contains__, layouts.PERSONAL):
            details = table.ids(table.require([heading]), blank=True)
            differs = _varies_within(details[details != ""], actors[details != ""])
            if differs.any() and _describes_people(details, actors, items):
                actors = _with_details(actors, details, actors[differs.index[differs]])
    # One member can change party or name over time. Two of them on the same item mean two people.
    twice = _repeated(actors, items)
    if twice.any():
        for details in (_parties(table).replace("", "no party"), _names(table)):
            differs = _varies_within(details[twice], _pair_numbers(actors, items)[twice])
            actors = _with_details(actors, details, actors[differs.index[differs]])
        if items is not None:
            _refuse_hidden_namesakes(table, actors, items)
    return actors


def names_and_parties(
    table: Table,
    actors: pd.Series,
    items: pd.Series | None,
    roster: Table | None,
    all_items: pd.Index,
) -> Members:
    """Return the actors' names and parties, from the table of votes and from the roster."""
    names, parties, undecided = _names(table), _parties(table), list[str]()
    if layouts.actor_column(table) == table.find(layouts.PARTY):
        parties[:] = ""  # the rows are parties, which have no members to average
    if roster is not None:
        from_roster = _look_up_in_roster(table, roster)
        names = from_roster["name"].mask(from_roster["name"] == "").fillna(names)
        if roster.find(layouts.PARTY) is not None:
            # Where the roster leaves a choice of parties, the votes' own party column decides.
            unclear = from_roster["several_parties"].eq(True)
            has_own = table.find(layouts.PARTY) is not None
            parties = _merge_parties(parties, from_roster["party"].mask(unclear & has_own), actors)
            undecided = [] if has_own else list(actors[unclear].unique())
    facts = pd.DataFrame({"actor": actors, "name": names, "party": parties}, copy=False)
    latest = _latest_facts(table, facts)
    last_party = dict(zip(latest.index, latest["party"], strict=True))
    found = Members(_distinct_names(latest["name"]), last_party, {})
    if items is not None:
        earlier = _varies_within(parties, actors)
        for actor, item, party in zip(
            actors[earlier], items[earlier], parties[earlier], strict=True
        ):
            if party != found.party[actor]:
                found.party_at_vote.setdefault(actor, {})[item] = party
    if changed := [found.name[actor] for actor in found.party_at_vote]:
        notice = f"These members changed party, and each counts as one person: {listed(changed)}."
        if _actors_are_names(table):
            notice += " If a name stands for two people, add a column member_id."
        log.info(notice)
    if undecided:
        log.warning(
            "The table of actors gives several parties for %s, and does not say which votes belong "
            "to which. To count them with a party, give the votes a party column.",
            listed(undecided),
        )
        found.party_at_vote.update({actor: dict.fromkeys(all_items, "") for actor in undecided})
    like_blanks = {*MISSING_WORDS, "none"}
    if odd := sorted({party for party in found.party.values() if party.casefold() in like_blanks}):
        log.info("Read as a party's name: %s. For no party, leave the cell blank.", listed(odd))
    return found


def _actors_are_names(table: Table) -> bool:
    """Return whether the column of actors holds names, which two can share, and not ids."""
    key = layouts.actor_column(table)
    return table.find(layouts.NAME) in (key, None) and table.names[key] not in layouts.MEMBER_ID


def _names(table: Table) -> pd.Series:
    column = table.find(layouts.NAME)
    return _blanks(table) if column is None else table.ids(column, blank=True)


def _parties(table: Table) -> pd.Series:
    """Return each row's party, or "" for none."""
    if (column := table.find(layouts.PARTY)) is None:
        return _blanks(table)
    parties = table.ids(column, blank=True)
    meant = {party: "" for party in table.distinct(column)[1] if normalise(party) in _NO_PARTY}
    if table.names[column] in ("party_code", "partycode"):
        meant |= _VOTEVIEW_PARTIES
    return parties.replace(meant) if meant else parties


def _blanks(table: Table) -> pd.Series:
    return pd.Series("", range(len(table)), dtype=object)


def _varies_within(values: pd.Series, groups: pd.Series) -> pd.Series:
    """Return for each row whether its group has more than one value."""
    # This takes a fraction of the time of groupby().transform("nunique").
    group, distinct = pd.factorize(groups.to_numpy())
    any_value, varies = np.empty(len(distinct), object), np.zeros(len(distinct), bool)
    any_value[group] = values.to_numpy()
    varies[group[any_value[group] != values.to_numpy()]] = True
    return pd.Series(varies[group], groups.index)


def _pair_numbers(actors: pd.Series, items: pd.Series | None) -> pd.Series:
    """Return a number for each row's pair of actor and item. One person has each pair only once."""
    pairs = pd.factorize(actors.to_numpy())[0]
    if items is not None:
        pairs = pairs * len(items) + pd.factorize(items.to_numpy())[0]
    return pd.Series(pairs, actors.index)


def _repeated(actors: pd.Series, items: pd.Series | None) -> pd.Series:
    """Return for each row whether another row has the same actor and item."""
    pairs = _pair_numbers(actors, items)
    if np.diff(np.sort(pairs)).all():  # the usual case, and far quicker to find than by hashing
        return pd.Series(False, actors.index)
    return pairs.duplicated(keep=False)


def _describes_people(details: pd.Series, actors: pd.Series, items: pd.Series | None) -> bool:
    """Return whether a column describes the members. An `id` could number rows or items instead."""
    if items is None or items.nunique() == 1:
        return True
    people = _pair_numbers(actors, details).nunique()
    few_namesakes = people < len(actors) and people <= 2 * actors.nunique()
    return few_namesakes and bool(_varies_within(details, items).any())


def _with_details(actors: pd.Series, details: pd.Series, namesakes: pd.Series) -> pd.Series:
    """Return the actors, with the detail in brackets after each of the `namesakes`."""
    rows = actors.isin(namesakes.unique()) & (details != "")
    return actors.mask(rows, actors[rows] + " (" + details[rows] + ")")


def _refuse_hidden_namesakes(table: Table, actors: pd.Series, items: pd.Series) -> None:
    """Refuse a name that votes twice on several items, since it is probably two people.

    A single repeated row, or an item whose rows are all repeated, is only a duplicate.
    """
    twice = _repeated(actors, items)
    suspect = twice & ~twice.groupby(items).transform("all")
    counts = items[suspect].groupby(actors[suspect]).nunique()
    if (rows := suspect & actors.isin(counts.index[counts > 1])).any():
        first = int(rows.argmax())
        raise InputError(
            f"{table.row(first).place}: {actors[first]!r} votes twice on {items[first]!r} and on "
            f"other items. {layouts.NAMESAKE_ADVICE}"
        )


def _look_up_in_roster(table: Table, roster: Table) -> pd.DataFrame:
    """Return the roster's `name`, `party` and `several_parties` for each row of votes."""
    key = layouts.actor_column(table)
    ours = table.ids(key)
    theirs = roster.ids(roster.require([table.names[key] or "actor", *layouts.ACTOR]))
    theirs = layouts.spelled_as_in_votes(roster, theirs, ours.unique()).dropna()
    facts = pd.DataFrame({"name": _names(roster), "party": _parties(roster)}).loc[theirs.index]
    # If the roster has several rows for a name, use the one with the same term, district and so on.
    for heading in ("congress", *layouts.PERSONAL):
        if heading in table.names and heading in roster.names:
            unclear = theirs[_varies_within(facts["party"], theirs)]
            ours = _with_details(ours, table.text(table.require([heading]), name_key), unclear)
            details = roster.text(roster.require([heading]), name_key)[theirs.index]
            theirs = _with_details(theirs, details, unclear)
    facts = facts.assign(actor=theirs, several_parties=_varies_within(facts["party"], theirs))
    return _latest_facts(roster, facts).reindex(ours).set_axis(ours.index)


def _merge_parties(own: pd.Series, from_roster: pd.Series, actors: pd.Series) -> pd.Series:
    """Return the roster's parties, but keep the changes of party that the votes themselves show."""
    changed = _varies_within(own, actors)
    others = ~changed & from_roster.notna()
    # The roster may spell a party differently. The other members show how.
    ambiguous = _varies_within(from_roster[others], own[others]).reindex(own.index, fill_value=True)
    renamed = others & ~ambiguous
    spelling = dict(zip(own[renamed], from_roster[renamed], strict=True))
    parties = own.mask(others, from_roster)
    parties[changed] = [spelling.get(party, party) for party in own[changed]]
    return parties


def _latest_facts(table: Table, facts: pd.DataFrame) -> pd.DataFrame:
    """Return each actor's latest row of facts: by date if there are dates, else by row order."""
    latest = facts.drop_duplicates("actor", keep="last").set_index("actor")
    if (column := table.find(layouts.DATE)) is None:
        return latest
    actors = facts["actor"]
    changed = _varies_within(facts["party"], actors) | _varies_within(facts["name"], actors)
    if not changed.any():
        return latest
    first, *others = (
        facts.loc[dates.sort_values(kind="stable").index].groupby("actor").last()
        for dates in _possible_dates(table, column, facts.index[changed])
    )
    for other in others:
        if len(unclear := first.index[(first != other).any(axis=1)]):
            row = facts.index[actors == unclear[0]][0]
            raise InputError(
                f"{table.row(row).place}: the dates, such as {table.cells[row, column]!r}, do not "
                f"show which number is the day and which the month. The last party or name of "
                f"{unclear[0]!r} depends on that. Write the dates as 2024-01-31 or 31.01.2024."
            )
    latest.loc[first.index] = first
    return latest


def _distinct_names(names: pd.Series) -> dict[str, str]:
    """Return a unique name for each id. A name that several ids share becomes "name (id)"."""
    named = {str(id_): name or str(id_) for id_, name in names.items()}
    count = Counter(named.values())
    for id_, name in named.items():
        if count[name] > 1:
            named[id_] = id_ if id_.startswith(f"{name} (") or id_ == name else f"{name} ({id_})"
    return named


def _possible_dates(table: Table, column: int, rows: pd.Index) -> list[pd.Series]:
    """Return these rows' dates, once for each order of day and month that fits the whole column."""
    texts = table.text(column)
    distinct = texts[rows].drop_duplicates()
    # pandas reads ISO dates, which most files have, in a fraction of dateparser's time.
    iso = pd.to_datetime(distinct, format="ISO8601", errors="coerce", utc=True).dt.tz_localize(None)
    # A spreadsheet that has lost a date's format shows it as a count of days.
    days = distinct[distinct.str.fullmatch(r"[0-9]{5}")].astype(int)
    iso[days.index] = pd.to_datetime(days, unit="D", origin="1899-12-30")
    readings = []
    for order in _possible_orders(table, column, texts.drop_duplicates()):
        dates: dict[str, object] = dict(zip(distinct, iso, strict=True))
        dates |= _written_dates(table, column, distinct[iso.isna()], order)
        readings.append(texts[rows].map(dates))
    return readings


def _written_dates(
    table: Table, column: int, texts: pd.Series, order: _DateOrder
) -> dict[str, object]:
    if texts.empty:
        return {}
    from dateparser.date import DateDataParser  # slow to load

    parser = DateDataParser(
        settings={"DATE_ORDER": order, "STRICT_PARSING": True, "PARSERS": ["absolute-time"]}
    )
    dates: dict[str, object] = {}
    for row, text in zip(texts.index, texts, strict=True):
        if (date := parser.get_date_data(text[:100]).date_obj) is None:
            raise table.error(row, column, _EXPECTED_DATE)
        dates[text] = date.replace(tzinfo=None)
    return dates


def _possible_orders(table: Table, column: int, texts: pd.Series) -> list[_DateOrder]:
    """Return the orders of day, month and year that fit every date written in numbers."""
    orders: set[_DateOrder] = {"DMY", "MDY", "YMD"}
    has_dots = has_numbers = False
    for row, text in zip(texts.index, texts, strict=True):
        if not (match := _YEAR_LAST.search(text)):
            continue
        first, separator, second, last = match.groups()
        has_dots, has_numbers = has_dots or separator == ".", True
        if int(first) > 12:
            orders -= {"MDY"}
        if int(second) > 12:
            orders -= {"DMY", "YMD"}
        if separator != "-" or len(first + second + last) != 6:  # Sweden writes 24-01-31
            orders -= {"YMD"}
        if not orders:
            raise table.error(row, column, "the same order of day and month as the rows above")
    # Those who write 05.01.2024 put the day first.
    return ["DMY"] if "DMY" in orders and (has_dots or not has_numbers) else sorted(orders)
