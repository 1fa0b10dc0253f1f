"""The layouts of a table of votes: a row for each vote, party's count or actor."""

import logging
import re
from collections.abc import Iterable

import numpy as np
import pandas as pd

from probvaa._util.cells import identity, listed, marks_in
from probvaa._util.errors import InputError
from probvaa._util.sheet import Sheet, count
from probvaa.positions.result import Floats
from probvaa.votes.codes import could_be_vote, decode, holds_votes, meaning_of
from probvaa.votes.matrix import check_size

log = logging.getLogger(__name__)

NAME = ("name", "namn", "bioname", "legislator", "member", "actor")
PARTY = ("party", "parti", "partei", "fraktion", "party_code", "partycode")
_OTHER_IDS = ("member_id", "actor_id", "person_id", "legislator_id", "mp_id", "mep_id")
MEMBER_ID = ("intressent_id", "icpsr", *_OTHER_IDS)
ACTOR = (
    "actor",
    "intressent_id",
    "icpsr",
    "legislator",
    "member",
    *NAME,
    *_OTHER_IDS,
    *PARTY,
    "id",
)
PERSONAL = (
    *(*MEMBER_ID, "icpsrlegis", "id", "first_name", "firstname", "vorname", "prénom"),
    *("constituency", "wahlkreis", "circonscription", "valkrets", "canton", "kanton"),
    *("state", "district", "country"),
)
"""The columns that tell two members of one name apart."""
DATE = ("date", "datum", "vote_date", "fecha", "data", "dato", "timestamp")
ITEM = ("item", "votering_id", "rollnumber", "vote_id", "roll_call", "rollcall", "statement")
VOTE = ("vote", "rost", "cast_code", "answer", "position")
TOPIC = ("topic", "committee", "issue", "beteckning")
TEXT = ("text", "description", "vote_desc")
# These can be digits that pass for votes, so a wide table's are known by name.
_ABOUT_ACTORS = {*ACTOR, "state", "state_code", "state_icpsr", "icpsrstate", "icpsrlegis", "cd"}
_ABOUT_ACTORS |= {"district", "district_code", "congress", "chamber", "constituency", "country"}
_ABOUT_ACTORS |= {"expert_score", "age", "sex", "gender", *PERSONAL}
_KNOWN = {
    *_ABOUT_ACTORS,
    *ITEM,
    *VOTE,
    *TOPIC,
    *TEXT,
    *DATE,
    "yes",
    "no",
    "abstain",
    "absent",
    "rm",
}
HEADERS = [
    *([item, vote] for item in ITEM for vote in (*VOTE, "yes")),
    *([actor] for actor in ACTOR),
    [],
]
"""What to look for in a header, the most telling first."""
NAMESAKE_ADVICE = (
    "If these are two people, add a column member_id, party or constituency that tells them apart. "
    "Otherwise remove one row."
)


def is_long(sheet: Sheet) -> bool:
    return sheet.find(ITEM) is not None and (sheet.find(VOTE) is not None or _has_counts(sheet))


def _has_counts(sheet: Sheet) -> bool:
    return {"yes", "no"} <= set(_count_columns(sheet).values())


def _count_columns(sheet: Sheet) -> dict[int, str]:
    """Return the columns that are headed by a kind of vote, and the meaning of each."""
    # Above a count, `n` and `present` are more likely to be totals than kinds of vote.
    names = {i: name for i, name in enumerate(sheet.names) if name not in ("n", "y", "present")}
    meanings = {i: meaning_of(name) for i, name in names.items()}
    return {i: meaning for i, meaning in meanings.items() if meaning and meaning != "missing"}


def actor_column(sheet: Sheet) -> int:
    """Return the column that names the actors. Under an unknown header, names must come first."""
    named, first = sheet.find(ACTOR), sheet.names[0]
    if named not in (None, sheet.find(PARTY)) or first in _KNOWN:
        return sheet.require(ACTOR)
    cells = set(sheet.cells[:, 0])
    like_votes = list(filter(could_be_vote, cells))
    # A few names may be words for a vote, as the party PRO is.
    if 2 * len(like_votes) < len(cells) and all(map(meaning_of, like_votes)):
        return 0
    # R and pandas number the rows under a blank header, which will do if nothing else names them.
    return 0 if named is None and not first else sheet.require(ACTOR)


def read_long(
    sheet: Sheet, actors: pd.Series, items: pd.Series, codes: str | None, absent: float
) -> pd.DataFrame:
    """Return the matrix, given each row's actor and item. An absence gets the value `absent`."""
    if (column := sheet.find(VOTE)) is not None:
        usual = "voteview" if sheet.names[column] == "cast_code" else None
        values = decode(sheet, [column], codes or usual, absent).ravel()
    else:
        values = _mean_votes(sheet, absent)
    (row, actor_names), (place, item_names) = pd.factorize(actors), pd.factorize(items)
    check_size(len(actor_names), len(item_names))
    matrix = np.full((len(actor_names), len(item_names)), np.nan)
    matrix[row, place] = values
    kept = matrix[row, place]
    if (differs := (kept != values) & ~(np.isnan(kept) & np.isnan(values))).any():
        first = int(differs.argmax())
        raise InputError(
            f"{sheet.row(first).place}: {actors[first]!r} has another vote on "
            f"{items[first]!r} further down. {NAMESAKE_ADVICE}"
        )
    return pd.DataFrame(matrix, actor_names, item_names)


def read_wide(sheet: Sheet, actors: pd.Series, codes: str | None, absent: float) -> pd.DataFrame:
    """Return the matrix, given each row's actor. An absence gets the value `absent`."""
    key = actor_column(sheet)
    if actors.duplicated().any():
        wanted = "a name that no other row has, a column member_id, party or constituency that "
        wanted += "tells namesakes apart, or the columns actor, item and vote"
        raise sheet.error(int(actors.duplicated().argmax()), key, wanted)
    about = {"", sheet.names[key], *_ABOUT_ACTORS}
    columns = [i for i, name in enumerate(sheet.names) if name not in about]
    sheet.require_once(sheet.names[i] for i in columns)
    items = [i for i in columns if holds_votes(sheet, i)]
    if not items:
        raise InputError(
            f"{sheet.path} has no votes. Give the columns actor, item and vote; "
            "or an actor column and one column for each item."
        )
    used = {key, *items, sheet.find(NAME), sheet.find(PARTY)}
    if others := [name for i, name in enumerate(sheet.header) if name and i not in used]:
        log.info("Not taken for votes: the columns %s", listed(others))
    names = [sheet.header[i] for i in items]
    return pd.DataFrame(decode(sheet, items, codes, absent), pd.Index(actors), names)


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


def as_in_votes(sheet: Sheet, ids: pd.Series, known: Iterable[str]) -> pd.Series:
    """Return a further table's ids as the votes spell them, and NaN for those that they lack."""
    spelling = {identity(name): name for name in known}
    found = ids.map(identity).map(spelling)
    if found.isna().all():
        raise InputError(
            f"{sheet.path} describes nothing that the votes have. Its first row is about "
            f"{ids[0]!r}, and the votes have names like {next(iter(spelling.values()))!r}."
        )
    return found


def _mean_votes(sheet: Sheet, absent: float) -> Floats:
    """Return the mean of the members' votes, from a party's counts."""
    columns = _count_columns(sheet)
    sheet.require_once(sheet.names[column] for column in columns)
    for side in ("yes", "no"):
        if len(names := [sheet.header[i] for i in columns if columns[i] == side]) > 1:
            raise InputError(f"In {sheet.path}, {listed(names)} all mean {side}. Keep one column.")
    totals = {meaning: np.zeros(len(sheet)) for meaning in ("yes", "no", "abstain", "absent")}
    for column, meaning in columns.items():
        which, texts = sheet.distinct(column)
        marks = marks_in(texts, whole=True)
        counts = np.array([count(text, marks) for text in texts])[which]
        if (bad := np.isnan(counts)).any():
            raise sheet.error(int(bad.argmax()), column, "a number of members, in digits alone")
        totals[meaning] += counts
    members = totals["yes"] + totals["no"] + totals["abstain"]
    if not np.isnan(absent):
        members += totals["absent"]
    return np.asarray((totals["yes"] - totals["no"]) / np.where(members, members, np.nan))
