"""The layouts of a table of votes: a row for each vote, party's count or actor."""

import logging
import re

import numpy as np
import pandas as pd

from probvaa.errors import InputError
from probvaa.positions.components import Floats
from probvaa.positions.names import identity, listed
from probvaa.positions.sheet import Sheet, count
from probvaa.votes.codes import could_be_votes, decode
from probvaa.votes.matrix import check_size

log = logging.getLogger(__name__)

NAME = ("name", "namn", "bioname", "legislator", "member", "actor")
PARTY = ("party", "parti", "party_code", "partycode")
ACTOR = ("actor", "intressent_id", "icpsr", "legislator", "member", *NAME, *PARTY, "id")
ITEM = ("item", "votering_id", "rollnumber", "vote_id", "roll_call", "rollcall", "statement")
VOTE = ("vote", "rost", "cast_code", "answer", "position")
TOPIC = ("topic", "committee", "issue", "beteckning")
TEXT = ("text", "description", "vote_desc")
COUNTS = ("yes", "no", "abstain", "abstained", "abstentions", "absent", "absences", "not_voting")
# These can be digits that pass for votes, so a wide table's are known by name.
_ABOUT_ACTORS = {*ACTOR, "state", "state_code", "state_icpsr", "icpsrstate", "icpsrlegis", "cd"}
_ABOUT_ACTORS |= {"district", "district_code", "congress", "chamber", "constituency", "country"}
_ABOUT_ACTORS |= {"expert_score", "age", "sex", "gender"}
_KNOWN = {*_ABOUT_ACTORS, *ITEM, *VOTE, *TOPIC, *TEXT, *COUNTS, "rm", "date"}
HEADERS = [
    *([item, vote] for item in ITEM for vote in (*VOTE, "yes")),
    *([actor] for actor in ACTOR),
    [],
]
"""What to look for in a header, the most telling first."""


def is_long(sheet: Sheet) -> bool:
    return sheet.find(ITEM) is not None and (sheet.find(VOTE) is not None or _has_counts(sheet))


def _has_counts(sheet: Sheet) -> bool:
    return {"yes", "no"} <= set(sheet.names)


def actor_column(sheet: Sheet) -> int:
    """Return the column that names the actors. Under an unknown header, names must come first."""
    named, first = sheet.find(ACTOR), sheet.names[0]
    if named not in (None, sheet.find(PARTY)) or first in _KNOWN:
        return sheet.require(ACTOR)
    if not could_be_votes(set(sheet.cells[:, 0])):
        return 0
    # R and pandas number the rows under a blank header, which will do if nothing else names them.
    return 0 if named is None and not first else sheet.require(ACTOR)


def read_long(sheet: Sheet, codes: str | None) -> tuple[pd.DataFrame, pd.Series, pd.Series]:
    """Return the matrix, and the actor and the item of each row of the table."""
    actors, items = sheet.ids(actor_column(sheet)), item_ids(sheet)
    if (column := sheet.find(VOTE)) is not None:
        usual = "voteview" if sheet.names[column] == "cast_code" else None
        values = decode(sheet, [column], codes or usual).ravel()
    else:
        values = _mean_votes(sheet)
    (row, actor_names), (place, item_names) = pd.factorize(actors), pd.factorize(items)
    check_size(len(actor_names), len(item_names))
    matrix = np.full((len(actor_names), len(item_names)), np.nan)
    matrix[row, place] = values
    if (differs := ~np.isclose(matrix[row, place], values, equal_nan=True)).any():
        first = int(differs.argmax())
        raise InputError(
            f"{sheet.row(first).place}: {actors[first]!r} has another vote on "
            f"{items[first]!r} further down. Remove one, or give each actor and item its own name."
        )
    return pd.DataFrame(matrix, actor_names, item_names), actors, items


def read_wide(sheet: Sheet, codes: str | None) -> tuple[pd.DataFrame, pd.Series]:
    """Return the matrix, and the actor of each row of the table."""
    key = actor_column(sheet)
    actors = sheet.ids(key)
    if actors.duplicated().any():
        wanted = "a name that no other row has, or the columns actor, item and vote"
        raise sheet.error(int(actors.duplicated().argmax()), key, wanted)
    about = {"", sheet.names[key], *_ABOUT_ACTORS}
    columns = [i for i, name in enumerate(sheet.names) if name not in about]
    sheet.require_once(sheet.names[i] for i in columns)
    items = [i for i in columns if could_be_votes(sheet.cells[:, i])]
    if not items:
        raise InputError(
            f"{sheet.path} has no votes. Give the columns actor, item and vote; "
            "or an actor column and one column for each item."
        )
    used = {key, *items, sheet.find(NAME), sheet.find(PARTY)}
    if others := [name for i, name in enumerate(sheet.header) if name and i not in used]:
        log.info("Not taken for votes: the columns %s", listed(others))
    names = [sheet.header[i] for i in items]
    return pd.DataFrame(decode(sheet, items, codes), pd.Index(actors), names), actors


def item_ids(sheet: Sheet, names: tuple[str, ...] = ITEM) -> pd.Series:
    """Return each row's item. Voteview and the Riksdag need more than one column to name it."""
    column = sheet.require(names)
    ids = sheet.ids(column)
    if sheet.names[column] == "rollnumber":
        for part in filter(sheet.names.__contains__, ("chamber", "congress")):
            ids = sheet.ids(sheet.names.index(part)) + "-" + ids
    elif (about := sheet.find(["avser"])) is not None:
        # A vote on the reasons has the same id as the vote on the matter itself.
        kind = sheet.text(about, identity)
        ids = ids.where(kind.isin(["sakfrågan", ""]), ids + " " + kind)
    return ids


def topics_of(sheet: Sheet) -> pd.Series | None:
    """Return each row's topic. In the Riksdag it is the committee, as in FiU for report FiU10."""
    if (column := sheet.find(TOPIC)) is None:
        return None
    if sheet.names[column] == "beteckning":
        return sheet.text(column, lambda report: re.split(r"\d", report)[0])
    return sheet.text(column)


def texts_of(sheet: Sheet) -> pd.Series | None:
    if (column := sheet.find(TEXT)) is not None:
        return sheet.text(column)
    if {"rm", "beteckning", "punkt"} <= set(sheet.names):
        year, report, point = (
            sheet.text(sheet.require([n])) for n in ("rm", "beteckning", "punkt")
        )
        return year + ":" + report + ", punkt " + point
    return None


def _mean_votes(sheet: Sheet) -> Floats:
    """Return (yes - no) / members, which is the mean of the members' votes."""
    counts = []
    for column in (sheet.require([name]) for name in COUNTS if name in sheet.names):
        counts.append(np.array(list(map(count, sheet.cells[:, column]))))
        if (bad := np.isnan(counts[-1])).any():
            raise sheet.error(int(bad.argmax()), column, "a number of members")
    members = np.sum(counts, axis=0)
    return np.asarray((counts[0] - counts[1]) / np.where(members, members, np.nan))
