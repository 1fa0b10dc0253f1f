"""Who cast each vote in a table: tells namesakes apart, and follows changes of party."""

import logging
import re
from collections import Counter
from typing import Literal, NamedTuple

import numpy as np
import pandas as pd

from probvaa._util.cells import identity, listed, normalise
from probvaa._util.errors import InputError
from probvaa._util.sheet import MISSING, Sheet
from probvaa.votes import layouts

log = logging.getLogger(__name__)

# Reads a column of dates, in every order of day and month that the column allows.


_Order = Literal["DMY", "MDY", "YMD"]
_YEAR_LAST = re.compile(r"(?<![\d:./-])(\d\d?)([./-]) ?(\d\d?)\2 ?(\d{4}|\d\d)\b")
_EXPECTED = "a date such as 2024-01-31, which tells this member's last party and name"


def possible_dates(sheet: Sheet, column: int, rows: pd.Index) -> list[pd.Series]:
    """Return the dates of some rows, once for each way in which the whole column can be read."""
    texts = sheet.text(column)
    distinct = texts[rows].drop_duplicates()
    # pandas reads ISO dates, which most files have, in a fraction of dateparser's time.
    iso = pd.to_datetime(distinct, format="ISO8601", errors="coerce", utc=True).dt.tz_localize(None)
    # A spreadsheet that has lost a date's format shows its number of days.
    days = distinct[distinct.str.fullmatch(r"[0-9]{5}")].astype(int)
    iso[days.index] = pd.to_datetime(days, unit="D", origin="1899-12-30")
    readings = []
    for order in _possible_orders(sheet, column, texts.drop_duplicates()):
        dates: dict[str, object] = dict(zip(distinct, iso, strict=True))
        dates |= _written_dates(sheet, column, distinct[iso.isna()], order)
        readings.append(texts[rows].map(dates))
    return readings


def _written_dates(sheet: Sheet, column: int, texts: pd.Series, order: _Order) -> dict[str, object]:
    if texts.empty:
        return {}
    from dateparser.date import DateDataParser  # slow to load

    parser = DateDataParser(
        settings={"DATE_ORDER": order, "STRICT_PARSING": True, "PARSERS": ["absolute-time"]}
    )
    dates: dict[str, object] = {}
    for row, text in zip(texts.index, texts, strict=True):
        if (date := parser.get_date_data(text[:100]).date_obj) is None:
            raise sheet.error(row, column, _EXPECTED)
        dates[text] = date.replace(tzinfo=None)
    return dates


def _possible_orders(sheet: Sheet, column: int, texts: pd.Series) -> list[_Order]:
    """Return the orders of day, month and year that fit every date written in numbers."""
    orders: set[_Order] = {"DMY", "MDY", "YMD"}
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
            raise sheet.error(row, column, "the same order of day and month as the rows above")
    # Those who write 05.01.2024 put the day first.
    return ["DMY"] if "DMY" in orders and (has_dots or not has_numbers) else sorted(orders)


_NO_PARTY = {"", "_", "\N{EN DASH}", "#n/a", "indep", "independent"}  # `normalise` makes _ of -
_NO_PARTY |= {"fraktionslos", "parteilos", "non_inscrit", "non_attached", "niezrz."}
_VOTEVIEW_PARTIES = {"100": "D", "200": "R", "328": ""}


class Members(NamedTuple):
    """Each field is by the id that `actor_ids` gives."""

    name: dict[str, str]
    """A name that nobody else has."""
    party: dict[str, str]
    """The last party, or "" for none."""
    party_at_vote: dict[str, dict[str, str]]
    """As in `Votes`."""


def actor_ids(sheet: Sheet, items: pd.Series | None) -> pd.Series:
    """Return each row's actor. Namesakes become "Müller (SPD)" and "Müller (CDU)", or the like.

    `items` has each row's item, and is None for a wide table.
    """
    key = layouts.actor_column(sheet)
    actors = sheet.ids(key)
    if key == sheet.find(layouts.PARTY):
        return actors
    if _goes_by_name(sheet):
        for heading in filter(sheet.names.__contains__, layouts.PERSONAL):
            details = sheet.ids(sheet.require([heading]), blank=True)
            differs = _varies(details[details != ""], actors[details != ""])
            if differs.any() and _describes_people(details, actors, items):
                actors = _with_details(actors, details, actors[differs.index[differs]])
    # Another party or name can also mean that one member changed it, but not on the same item.
    twice = _repeated(actors, items)
    if twice.any():
        for details in (_parties(sheet).replace("", "no party"), _names(sheet)):
            differs = _varies(details[twice], _seats(actors, items)[twice])
            actors = _with_details(actors, details, actors[differs.index[differs]])
        if items is not None:
            _refuse_hidden_namesakes(sheet, actors, items)
    return actors


def describe(
    sheet: Sheet,
    actors: pd.Series,
    items: pd.Series | None,
    listing: Sheet | None,
    all_items: pd.Index,
) -> Members:
    """Return the actors' names and parties, from the votes and from a `listing` of members."""
    names, parties, undecided = _names(sheet), _parties(sheet), list[str]()
    if layouts.actor_column(sheet) == sheet.find(layouts.PARTY):
        parties[:] = ""  # the rows are parties, which have no members to average
    if listing is not None:
        from_listing = _look_up(sheet, listing)
        names = from_listing["name"].mask(from_listing["name"] == "").fillna(names)
        if listing.find(layouts.PARTY) is not None:
            # Where the listing leaves a choice of parties, the votes' own party column decides.
            unclear = from_listing["several_parties"].eq(True)
            has_own = sheet.find(layouts.PARTY) is not None
            parties = _overridden(parties, from_listing["party"].mask(unclear & has_own), actors)
            undecided = [] if has_own else list(actors[unclear].unique())
    facts = pd.DataFrame({"actor": actors, "name": names, "party": parties}, copy=False)
    latest = _latest(sheet, facts)
    last_party = dict(zip(latest.index, latest["party"], strict=True))
    found = Members(_distinct_names(latest["name"]), last_party, {})
    if items is not None:
        earlier = _varies(parties, actors)
        for actor, item, party in zip(
            actors[earlier], items[earlier], parties[earlier], strict=True
        ):
            if party != found.party[actor]:
                found.party_at_vote.setdefault(actor, {})[item] = party
    if changed := [found.name[actor] for actor in found.party_at_vote]:
        doubt = ". If a name stands for two people, add a column member_id." * _goes_by_name(sheet)
        log.info("Changed party, and counted as one member: %s%s", listed(changed), doubt)
    if undecided:
        log.warning(
            "The table of actors gives several parties for %s, and does not say which votes belong "
            "to which. To count them with a party, give the votes a party column.",
            listed(undecided),
        )
        found.party_at_vote.update({actor: dict.fromkeys(all_items, "") for actor in undecided})
    if odd := {party for party in found.party.values() if party.casefold() in (*MISSING, "none")}:
        log.info("Taken for a party's name: %s. A blank means no party.", listed(sorted(odd)))
    return found


def _goes_by_name(sheet: Sheet) -> bool:
    """Return whether the column of actors holds names, which two can share, and not ids."""
    key = layouts.actor_column(sheet)
    return sheet.find(layouts.NAME) in (key, None) and sheet.names[key] not in layouts.MEMBER_ID


def _names(sheet: Sheet) -> pd.Series:
    column = sheet.find(layouts.NAME)
    return _blanks(sheet) if column is None else sheet.ids(column, blank=True)


def _parties(sheet: Sheet) -> pd.Series:
    """Return each row's party, or "" for none."""
    if (column := sheet.find(layouts.PARTY)) is None:
        return _blanks(sheet)
    parties = sheet.ids(column, blank=True)
    meant = {party: "" for party in sheet.distinct(column)[1] if normalise(party) in _NO_PARTY}
    if sheet.names[column] in ("party_code", "partycode"):
        meant |= _VOTEVIEW_PARTIES
    return parties.replace(meant) if meant else parties


def _blanks(sheet: Sheet) -> pd.Series:
    return pd.Series("", range(len(sheet)), dtype=object)


def _varies(values: pd.Series, groups: pd.Series) -> pd.Series:
    """Return for each row whether its group has more than one value."""
    # This takes a fraction of the time of groupby().transform("nunique").
    group, distinct = pd.factorize(groups.to_numpy())
    any_value, varies = np.empty(len(distinct), object), np.zeros(len(distinct), bool)
    any_value[group] = values.to_numpy()
    varies[group[any_value[group] != values.to_numpy()]] = True
    return pd.Series(varies[group], groups.index)


def _seats(actors: pd.Series, items: pd.Series | None) -> pd.Series:
    """Return a number for each actor and item, which one person can have only once."""
    seats = pd.factorize(actors.to_numpy())[0]
    if items is not None:
        seats = seats * len(items) + pd.factorize(items.to_numpy())[0]
    return pd.Series(seats, actors.index)


def _repeated(actors: pd.Series, items: pd.Series | None) -> pd.Series:
    seats = _seats(actors, items)
    if np.diff(np.sort(seats)).all():  # the usual case, and far quicker to find than by hashing
        return pd.Series(False, actors.index)
    return seats.duplicated(keep=False)


def _describes_people(details: pd.Series, actors: pd.Series, items: pd.Series | None) -> bool:
    """Return whether a column is about the members: `id` may also number the rows or the items."""
    if items is None or items.nunique() == 1:
        return True
    people = _seats(actors, details).nunique()
    few_namesakes = people < len(actors) and people <= 2 * actors.nunique()
    return few_namesakes and bool(_varies(details, items).any())


def _with_details(actors: pd.Series, details: pd.Series, namesakes: pd.Series) -> pd.Series:
    rows = actors.isin(namesakes.unique()) & (details != "")
    return actors.mask(rows, actors[rows] + " (" + details[rows] + ")")


def _refuse_hidden_namesakes(sheet: Sheet, actors: pd.Series, items: pd.Series) -> None:
    """Refuse a name that keeps voting twice. One row or a whole item that is repeated is a copy."""
    twice = _repeated(actors, items)
    suspect = twice & ~twice.groupby(items).transform("all")
    counts = items[suspect].groupby(actors[suspect]).nunique()
    if (rows := suspect & actors.isin(counts.index[counts > 1])).any():
        first = int(rows.argmax())
        raise InputError(
            f"{sheet.row(first).place}: {actors[first]!r} votes twice on {items[first]!r} and on "
            f"other items. {layouts.NAMESAKE_ADVICE}"
        )


def _look_up(sheet: Sheet, listing: Sheet) -> pd.DataFrame:
    """Return the `name`, `party` and `several_parties` that a listing has for each row of votes."""
    key = layouts.actor_column(sheet)
    ours = sheet.ids(key)
    theirs = listing.ids(listing.require([sheet.names[key] or "actor", *layouts.ACTOR]))
    theirs = layouts.as_in_votes(listing, theirs, ours.unique()).dropna()
    facts = pd.DataFrame({"name": _names(listing), "party": _parties(listing)}).loc[theirs.index]
    # Of several rows for one name, that of the same term, constituency and so on applies.
    for heading in ("congress", *layouts.PERSONAL):
        if heading in sheet.names and heading in listing.names:
            unclear = theirs[_varies(facts["party"], theirs)]
            ours = _with_details(ours, sheet.text(sheet.require([heading]), identity), unclear)
            details = listing.text(listing.require([heading]), identity)[theirs.index]
            theirs = _with_details(theirs, details, unclear)
    facts = facts.assign(actor=theirs, several_parties=_varies(facts["party"], theirs))
    return _latest(listing, facts).reindex(ours).set_axis(ours.index)


def _overridden(own: pd.Series, from_listing: pd.Series, actors: pd.Series) -> pd.Series:
    """Return the listed parties, but keep the changes of party that the votes themselves show."""
    changed = _varies(own, actors)
    others = ~changed & from_listing.notna()
    # The listing may spell a party differently. The other members show how.
    renamed = others & ~_varies(from_listing[others], own[others]).reindex(
        own.index, fill_value=True
    )
    spelling = dict(zip(own[renamed], from_listing[renamed], strict=True))
    parties = own.mask(others, from_listing)
    parties[changed] = [spelling.get(party, party) for party in own[changed]]
    return parties


def _latest(sheet: Sheet, facts: pd.DataFrame) -> pd.DataFrame:
    """Return each actor's last row of facts: the last by date, or without dates the lowest."""
    latest = facts.drop_duplicates("actor", keep="last").set_index("actor")
    if (column := sheet.find(layouts.DATE)) is None:
        return latest
    changed = _varies(facts["party"], facts["actor"]) | _varies(facts["name"], facts["actor"])
    if not changed.any():
        return latest
    first, *others = (
        facts.loc[dates.sort_values(kind="stable").index].groupby("actor").last()
        for dates in possible_dates(sheet, column, facts.index[changed])
    )
    for other in others:
        if len(unclear := first.index[(first != other).any(axis=1)]):
            row = facts.index[facts["actor"] == unclear[0]][0]
            raise InputError(
                f"{sheet.row(row).place}: the dates, such as {sheet.cells[row, column]!r}, do not "
                f"show which number is the day and which the month. The last party or name of "
                f"{unclear[0]!r} depends on that. Write the dates as 2024-01-31 or 31.01.2024."
            )
    latest.loc[first.index] = first
    return latest


def _distinct_names(names: pd.Series) -> dict[str, str]:
    """Return each id's name. Namesakes get their ids too, unless the id is the longer name."""
    named = {str(id_): name or str(id_) for id_, name in names.items()}
    count = Counter(named.values())
    for id_, name in named.items():
        if count[name] > 1:
            named[id_] = id_ if id_.startswith(f"{name} (") or id_ == name else f"{name} ({id_})"
    return named
