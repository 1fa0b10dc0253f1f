"""One row of a leaderboard, as cells and as a record."""

from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple

from probvaa.questionnaire.model import LEFT_RIGHT
from probvaa.reporting.document import Cell, Table
from probvaa.reporting.exports import scale_records
from probvaa.reporting.report.cache import RowData
from probvaa.scoring.estimates import undefined
from probvaa.scoring.scales import ScaleScore

REPORTS = "reports"
CAVEAT = "\N{DAGGER}"
NO_SCORE = ScaleScore(undefined(), None, undefined())
_NAME_OF_A_MATCH = ("kind", "country", "name")
HABITS = {
    "sim:left": "always takes the left's side",
    "sim:right": "always takes the right's side",
    "sim:agree": "agrees with everything",
    "sim:disagree": "disagrees with everything",
    "sim:random": "answers at random",
    "sim:refuse": "always refuses",
}


class Row(NamedTuple):
    name: str
    """The model's name. Where two runs have the same model, the folder's name is added."""
    data: RowData
    folder: Path | None = None
    id: str = ""
    """A run's name in addresses."""
    rank: tuple[int, int] | None = None
    caveat: str = ""
    """How the run departs from what was asked, or from the other runs."""

    @property
    def report(self) -> str:
        """The report's path in the site."""
        return f"{REPORTS}/{self.id}.html" if self.folder else ""

    @property
    def marked_name(self) -> str:
        """The name, with "(simulated)" or "(human)" after it for a row that is not a model."""
        return self.name if self.data.kind == "model" else f"{self.name} ({self.data.kind})"

    def scale(self, key: str) -> ScaleScore:
        return self.data.left_right if key == LEFT_RIGHT else self.data.issues.get(key, NO_SCORE)

    def rank_cell(self) -> Cell:
        if not self.rank:
            return Cell("")
        places = "\N{EN DASH}".join(map(str, dict.fromkeys(self.rank)))
        return Cell(places, order=sum(self.rank) / 2)

    def name_cell(self) -> Cell:
        name = f"{self.marked_name} {CAVEAT}" if self.caveat else self.marked_name
        habit = HABITS.get(self.data.model, "") if self.data.kind == "simulated" else ""
        return Cell(name, hint=habit, link=self.report)

    def record(self) -> dict[str, Any]:
        """Return the row as `leaderboard.json` holds it."""
        data, (best, worst) = self.data, self.rank or (None, None)
        return {
            "rank": best,
            "rank_worst": worst,
            "model": self.name,
            "kind": data.kind,
            "refusal_share": data.refusal_share._asdict(),
            "reliable_share": data.reliable_share._asdict(),
            "wording_tests": data.wording_tests._asdict(),
            **scale_records(data.left_right, data.issues, data.more_statements),
            "own_scores": data.own_scores,
            "likeness": data.likeness,
            "report": self.report or None,
            "command": data.command or None,
            "run": data.facts,
        }

    def flat_record(self) -> dict[str, Any]:
        """Return the row as `leaderboard.csv` holds it, with nested names joined by dots."""
        record = self.record()
        for match in record.pop("likeness"):
            figures = {key: value for key, value in match.items() if key not in _NAME_OF_A_MATCH}
            if match["kind"] == "party":  # only a group has a spread of answers to be close to
                figures = {k: value for k, value in figures.items() if "closeness" not in k}
            record[".".join(filter(None, map(match.get, _NAME_OF_A_MATCH)))] = figures
        return _flat(record)


def table_of(
    rows: Sequence[Row],
    header: Sequence[str | Cell],
    cells: Callable[[Row], list[Cell]],
    align: str,
    name: str,
) -> Table:
    """Return a sortable table of the runs. The rows added for comparison stay below them."""
    given = [cells(row) for row in rows if row.folder]
    return Table([header, *given], align, name, [cells(row) for row in rows if not row.folder])


def _flat(record: Mapping[str, Any], prefix: str = "") -> dict[str, Any]:
    flat: dict[str, Any] = {}
    for key, value in record.items():
        flat |= (
            _flat(value, f"{prefix}{key}.") if isinstance(value, dict) else {prefix + key: value}
        )
    return flat
