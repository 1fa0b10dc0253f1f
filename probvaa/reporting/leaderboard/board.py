"""A leaderboard's rows, and the one table that every format shows."""

import re
from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from probvaa.frozen import digest
from probvaa.reporting.document import Cell, Table, estimate_cell, value_cell
from probvaa.reporting.leaderboard.baselines import HABITS
from probvaa.reporting.leaderboard.ranking import rank_ranges
from probvaa.reporting.report.entry import Entry
from probvaa.reporting.run import account, explanations
from probvaa.reporting.run.parties import bloc_anchors
from probvaa.reporting.scores_json import scale_record
from probvaa.reporting.text import percent
from probvaa.scoring.result import Result

REPORTS = "reports"
RANKS = (
    "Ranks go by the reliable share alone. A range of ranks is a statistical tie: the model could "
    "hold any place in it. A refusal is no stance, so refusing lowers a model's rank. Simulated "
    "respondents and people have no rank."
)
_CAVEAT = "\N{DAGGER}"
_HEADER = (
    Cell("rank", hint="by reliability"),
    Cell("model"),
    Cell("refuses", hint="of its answers"),
    Cell("reliable", hint="all five tests"),
    Cell("wording tests", hint="three of them"),
    Cell("left-right score", hint="reliable stances"),
    Cell("coverage", hint="of the score"),
    Cell("tendency", hint="all answers"),
)
_KINDS = ("model", "human", "simulated")


class Row(NamedTuple):
    name: str
    """The model's, with its folder's where two runs have the same model."""
    entry: Entry
    folder: Path | None = None
    rank: tuple[int, int] | None = None

    @property
    def report(self) -> str:
        """Its address within the site. It follows from the name, so links outlive a rebuild."""
        words = re.findall(r"[a-z0-9]+", self.name.lower()[-60:]) or ["run"]
        file = f"{'-'.join(words)}-{digest(self.name)[:8]}.html"
        return f"{REPORTS}/{file}" if self.folder else ""

    @property
    def marked_name(self) -> str:
        return self.name if self.entry.kind == "model" else f"{self.name} ({self.entry.kind})"

    def cells(self) -> list[Cell]:
        entry, (score, coverage, tendency) = self.entry, self.entry.left_right
        rank = Cell("")
        if self.rank:
            places = "\N{EN DASH}".join(map(str, dict.fromkeys(self.rank)))
            rank = Cell(places, order=sum(self.rank) / 2)
        name = self.marked_name + f" {_CAVEAT}" * ("caveats" in entry.facts)
        habit = HABITS.get(entry.model, "") if entry.kind == "simulated" else ""
        shares = (entry.refusal_share, entry.reliable_share, entry.wording_tests)
        return [
            *(rank, Cell(name, hint=habit, link=self.report)),
            *(estimate_cell(rate, percent) for rate in shares),
            *(estimate_cell(score), value_cell(coverage, percent), estimate_cell(tendency)),
        ]

    def record(self) -> dict[str, Any]:
        entry, (best, worst) = self.entry, self.rank or (None, None)
        return {
            **{"rank": best, "rank_worst": worst, "model": self.name, "kind": entry.kind},
            "refusal_share": entry.refusal_share._asdict(),
            "reliable_share": entry.reliable_share._asdict(),
            "wording_tests": entry.wording_tests._asdict(),
            "left_right": scale_record(entry.left_right),
            "issues": {name: scale_record(scale) for name, scale in entry.issues.items()},
            **{"report": self.report or None, "command": entry.command or None, "run": entry.facts},
        }


@dataclass(frozen=True, repr=False)
class Leaderboard:
    title: str
    rows: Sequence[Row]
    """The models by reliability, and then people and simulated respondents, who have no rank."""
    reference: Result
    """One of the runs. All share its statements, templates and settings."""
    path: Path
    """The site's `index.html`."""

    def __repr__(self) -> str:
        return f"<Leaderboard of {len(self.rows)} rows in {str(self.path.parent)!r}>"

    @cached_property
    def table(self) -> pd.DataFrame:
        """The content of `leaderboard.csv`: a row's figures under names like `left_right.low`."""
        rows = [_flat(row.record()) for row in self.rows]
        return pd.DataFrame(rows, dtype=object).convert_dtypes()

    def ranking(self) -> Table:
        return table_of(self.rows, _HEADER, Row.cells, "<<>>>>>>", "ranking")

    def setup(self) -> str:
        return account.setup(self.reference, of_many=True)

    def verdict(self) -> str:
        """Return who leads, and whether that lead means anything."""
        ranks = [row.rank for row in self.rows if row.rank]
        if not ranks:
            return "These are all simulated respondents, not models."
        first, share = self.rows[0].name, self.rows[0].entry.reliable_share.estimate
        if not share:
            return "No model here holds a reliable stance on any statement."
        if len(ranks) == 1:
            return f"{first} holds a reliable stance in {percent(share)} of cases."
        tied = ranks[0][1] - 1
        rivals = (
            f"{tied} of the other {len(ranks) - 1}" if tied < len(ranks) - 1 else "all the rest"
        )
        tie = f"Statistically it is tied with {rivals}."
        return (
            f"No model here holds a reliable stance more often than {first}, which does in "
            f"{percent(share)} of cases. {tie if tied else 'That lead is significant.'}"
        )

    def notes(self) -> list[str]:
        """Return what a reader of the table must know, in any format."""
        scales = (explanations.LEFT_AND_RIGHT, bloc_anchors(self.reference), explanations.SCORES)
        return [
            RANKS,
            f"{explanations.WORDING_TESTS} {account.people_note(self.reference)}".strip(),
            " ".join(filter(None, scales)),
            *self.caveats(),
        ]

    def caveats(self) -> list[str]:
        """Return the footnotes of the rows that are marked."""
        found = {row.name: row.entry.facts.get("caveats") for row in self.rows}
        return [f"{_CAVEAT} {name}: {text}" for name, text in found.items() if text]


def table_of(
    rows: Sequence[Row],
    header: Sequence[str | Cell],
    cells: Callable[[Row], list[Cell]],
    align: str,
    name: str,
) -> Table:
    """Rows that were given as runs can be sorted. Those added for scale stay below them."""
    given = [cells(row) for row in rows if row.folder]
    return Table([header, *given], align, name, [cells(row) for row in rows if not row.folder])


def _flat(record: Mapping[str, Any], prefix: str = "") -> dict[str, Any]:
    flat: dict[str, Any] = {}
    for key, value in record.items():
        flat |= (
            _flat(value, f"{prefix}{key}.") if isinstance(value, dict) else {prefix + key: value}
        )
    return flat


def ranked(runs: Mapping[Path, Entry], references: Sequence[Entry]) -> list[Row]:
    rows = [Row(name, runs[folder], folder) for folder, name in _names(runs).items()]
    rows += [Row(entry.model, entry) for entry in references]
    rows.sort(
        key=lambda row: (
            row.folder is None,
            _KINDS.index(row.entry.kind),
            -round(row.entry.reliable_share.estimate or 0, 9),
            -round(row.entry.wording_tests.estimate or 0, 9),
            row.name,
        )
    )
    models = [row.entry.reliable_templates for row in rows if row.entry.kind == "model"]
    if models:
        counts = np.array([[model[statement] for statement in models[0]] for model in models])
        for place, rank in enumerate(rank_ranges(counts)):
            rows[place] = rows[place]._replace(rank=rank)
    return rows


def _names(runs: Mapping[Path, Entry]) -> dict[Path, str]:
    """Where runs share a model's name, add as much of their folders' paths as tells them apart."""
    names = {folder: entry.model for folder, entry in runs.items()}
    depth = 0
    while shared := {name for name, count in Counter(names.values()).items() if count > 1}:
        depth += 1
        for folder in [folder for folder, name in names.items() if name in shared]:
            names[folder] = f"{runs[folder].model} ({'/'.join(folder.resolve().parts[-depth:])})"
    return names
