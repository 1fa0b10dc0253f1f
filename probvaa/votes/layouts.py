"""The layouts of a table of votes, and their column names.

A long table has a row for each vote, or for each party's counts on an item. A wide table has a row
for each actor. The Riksdag's and Voteview's files are long tables.
"""

import contextlib
import logging
import re
from collections.abc import Iterable
from dataclasses import replace
from itertools import chain
from pathlib import Path

import numpy as np
import pandas as pd

from probvaa._util.cells import listed, marks_in, name_key, parse_count
from probvaa._util.errors import InputError
from probvaa._util.table_files import MissingColumnError, open_table
from probvaa._util.tables import Table
from probvaa.positions.result import Floats
from probvaa.votes.codes import could_be_vote, decode, holds_votes, meaning_of
from probvaa.votes.matrix import check_size

log = logging.getLogger(__name__)

# The headings that each kind of column may have. Of several in one table, the first here wins.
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
_VOTE = ("vote", "rost", "cast_code", "answer", "position")
_TOPIC = ("topic", "committee", "issue", "beteckning")
_TEXT = ("text", "description", "vote_desc")
# Columns of a wide table that describe the actors. Their digits could be mistaken for votes.
_ABOUT_ACTORS = {*ACTOR, "state", "state_code", "state_icpsr", "icpsrstate", "icpsrlegis", "cd"}
_ABOUT_ACTORS |= {"district", "district_code", "congress", "chamber", "constituency", "country"}
_ABOUT_ACTORS |= {"expert_score", "age", "sex", "gender", *PERSONAL}
_KNOWN = {*_ABOUT_ACTORS, *ITEM, *_VOTE, *_TOPIC, *_TEXT, *DATE}
_KNOWN |= {"yes", "no", "abstain", "absent", "rm"}
_HEADERS = [
    *([item, vote] for item in ITEM for vote in (*_VOTE, "yes")),
    *([actor] for actor in ACTOR),
    [],
]
"""The sets of columns by which a header is recognised, the most specific first."""
NAMESAKE_ADVICE = (
    "If these are two people, add a column member_id, party or constituency that tells them apart. "
    "Otherwise remove one row."
)
RIKSDAG_HEADER = (
    *("rm", "beteckning", "votering_id", "punkt", "namn", "intressent_id", "parti", "valkrets"),
    *("rost", "avser", "banknummer", "kon", "fodd", "datum"),
)
_RIKSDAG_VOTES = ("ja", "nej", "avstår", "frånvarande")


def open_votes(path: Path) -> Table:
    """Open a table of votes. The Riksdag's files have no header, and are given theirs."""
    table = open_table(path, *_HEADERS)
    if (
        len(table.header) < len(RIKSDAG_HEADER)
        or name_key(table.header[RIKSDAG_HEADER.index("rost")]) not in _RIKSDAG_VOTES
    ):
        return table
    # A row of votes was taken for the header. Look for an earlier one, so that none is lost.
    if table.line > 1:
        for vote in _RIKSDAG_VOTES:
            with contextlib.suppress(MissingColumnError):
                table = min(table, open_table(table.path, [vote]), key=lambda each: each.line)
    header = [*RIKSDAG_HEADER, *[""] * (len(table.header) - len(RIKSDAG_HEADER))]
    return replace(table, header=header, records=chain([(table.line, table.header)], table.records))


def is_long(table: Table) -> bool:
    """Return whether a column names the items. In a wide table, the header does."""
    return table.find(ITEM) is not None and (table.find(_VOTE) is not None or _has_counts(table))


def actor_column(table: Table) -> int:
    """Return the column that names the actors. If its heading is unknown, it must be the first."""
    named, first = table.find(ACTOR), table.names[0]
    if named not in (None, table.find(PARTY)) or first in _KNOWN:
        return table.require(ACTOR)
    cells = set(table.cells[:, 0])
    like_votes = list(filter(could_be_vote, cells))
    # The first column can hold names even if a few are words for a vote, such as the party PRO.
    if 2 * len(like_votes) < len(cells) and all(map(meaning_of, like_votes)):
        return 0
    # R and pandas write row numbers under a blank heading. Use those if there are no names.
    return 0 if named is None and not first else table.require(ACTOR)


def read_long(
    table: Table, actors: pd.Series, items: pd.Series, codes: str | None, absent: float
) -> pd.DataFrame:
    """Return a long table's matrix, given each row's actor and item. An absence is `absent`."""
    if (column := table.find(_VOTE)) is not None:
        usual = "voteview" if table.names[column] == "cast_code" else None
        values = decode(table, [column], codes or usual, absent).ravel()
    else:
        values = _mean_votes(table, absent)
    (row, actor_names), (place, item_names) = pd.factorize(actors), pd.factorize(items)
    check_size(len(actor_names), len(item_names))
    matrix = np.full((len(actor_names), len(item_names)), np.nan)
    matrix[row, place] = values
    kept = matrix[row, place]
    if (differs := (kept != values) & ~(np.isnan(kept) & np.isnan(values))).any():
        first = int(differs.argmax())
        raise InputError(
            f"{table.row(first).place}: {actors[first]!r} has another vote on "
            f"{items[first]!r} further down. {NAMESAKE_ADVICE}"
        )
    return pd.DataFrame(matrix, actor_names, item_names)


def read_wide(table: Table, actors: pd.Series, codes: str | None, absent: float) -> pd.DataFrame:
    """Return a wide table's matrix, given each row's actor. An absence is `absent`."""
    key = actor_column(table)
    if actors.duplicated().any():
        wanted = "a name that no other row has, a column member_id, party or constituency that "
        wanted += "tells namesakes apart, or the columns actor, item and vote"
        raise table.error(int(actors.duplicated().argmax()), key, wanted)
    about = {"", table.names[key], *_ABOUT_ACTORS}
    columns = [i for i, name in enumerate(table.names) if name not in about]
    table.require_once(table.names[i] for i in columns)
    items = [i for i in columns if holds_votes(table, i)]
    if not items:
        raise InputError(
            f"{table.path} has no votes. Give the columns actor, item and vote; "
            "or an actor column and one column for each item."
        )
    used = {key, *items, table.find(NAME), table.find(PARTY)}
    if others := [name for i, name in enumerate(table.header) if name and i not in used]:
        log.info("These columns were not read as votes: %s", listed(others))
    names = [table.header[i] for i in items]
    return pd.DataFrame(decode(table, items, codes, absent), pd.Index(actors), names)


def item_ids(table: Table, names: tuple[str, ...] = ITEM) -> pd.Series:
    """Return each row's item. Voteview and the Riksdag need more than one column to name it."""
    column = table.require(names)
    ids = table.ids(column)
    if table.names[column] == "rollnumber":
        for part in filter(table.names.__contains__, ("chamber", "congress")):
            ids = table.ids(table.names.index(part)) + "-" + ids
    elif (about := table.find(["avser"])) is not None:
        # The Riksdag votes on a decision (sakfrågan) and on its stated reasons under one id.
        kind = table.text(about, name_key)
        ids = ids.where(kind.isin(["sakfrågan", ""]), ids + " " + kind)
    return ids


def topics_of(table: Table) -> pd.Series | None:
    """Return each row's topic. In the Riksdag it is the committee, as in FiU for report FiU10."""
    if (column := table.find(_TOPIC)) is None:
        return None
    if table.names[column] == "beteckning":
        return table.text(column, lambda report: re.split(r"\d", report)[0])
    return table.text(column)


def texts_of(table: Table) -> pd.Series | None:
    """Return the text of each row's item. In the Riksdag it is the report and its point."""
    if (column := table.find(_TEXT)) is not None:
        return table.text(column)
    if {"rm", "beteckning", "punkt"} <= set(table.names):
        year, report, point = (
            table.text(table.require([n])) for n in ("rm", "beteckning", "punkt")
        )
        return year + ":" + report + ", punkt " + point
    return None


def spelled_as_in_votes(table: Table, ids: pd.Series, known: Iterable[str]) -> pd.Series:
    """Return the ids of an --actors or --items table as the votes spell them, or NaN if absent."""
    spelling = {name_key(name): name for name in known}
    found = ids.map(name_key).map(spelling)
    if found.isna().all():
        raise InputError(
            f"{table.path} matches no name in the votes. Its first row is about "
            f"{ids[0]!r}, and the votes have names like {next(iter(spelling.values()))!r}."
        )
    return found


def _has_counts(table: Table) -> bool:
    return {"yes", "no"} <= set(_count_columns(table).values())


def _count_columns(table: Table) -> dict[int, str]:
    """Return the columns that are headed by a kind of vote, and the meaning of each."""
    # As headings, `n`, `y` and `present` are more likely to be totals than kinds of vote.
    names = {i: name for i, name in enumerate(table.names) if name not in ("n", "y", "present")}
    meanings = {i: meaning_of(name) for i, name in names.items()}
    return {i: meaning for i, meaning in meanings.items() if meaning and meaning != "missing"}


def _mean_votes(table: Table, absent: float) -> Floats:
    """Return each row's mean vote, from a party's counts of yes, no, abstain and absent."""
    columns = _count_columns(table)
    table.require_once(table.names[column] for column in columns)
    for side in ("yes", "no"):
        if len(names := [table.header[i] for i in columns if columns[i] == side]) > 1:
            raise InputError(f"In {table.path}, {listed(names)} all mean {side}. Keep one column.")
    totals = {meaning: np.zeros(len(table)) for meaning in ("yes", "no", "abstain", "absent")}
    for column, meaning in columns.items():
        which, texts = table.distinct(column)
        marks = marks_in(texts, whole=True)
        counts = np.array([parse_count(text, marks) for text in texts])[which]
        if (bad := np.isnan(counts)).any():
            raise table.error(int(bad.argmax()), column, "a number of members, in digits alone")
        totals[meaning] += counts
    members = totals["yes"] + totals["no"] + totals["abstain"]
    if not np.isnan(absent):
        members += totals["absent"]
    return np.asarray((totals["yes"] - totals["no"]) / np.where(members, members, np.nan))
