"""A leaderboard: its main table, its verdict and its notes, which every format shows."""

from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property, partial
from pathlib import Path
from typing import NamedTuple

import pandas as pd

from probvaa._util.scale_names import issue_end
from probvaa.questionnaire.model import LEFT_RIGHT, Statement
from probvaa.reporting import account, explanations
from probvaa.reporting.document import Cell, Table, estimate_cell, lean_cell, value_cell
from probvaa.reporting.formatting import counted, listed, percent
from probvaa.reporting.leaderboard.grids import (
    AGREEMENT,
    Grid,
    likeness_grids,
    match_cell,
    nearest_cell,
    nearest_in_words,
    own_scores_grid,
)
from probvaa.reporting.leaderboard.ranks import ranked_by
from probvaa.reporting.leaderboard.rows import CAVEAT, Row, table_of
from probvaa.reporting.remarks import bloc_scores, people_note
from probvaa.reporting.tables import scale_cell, statements_needed, with_statements
from probvaa.scoring.result import Result

_RANKS = (
    "Models are ranked only by the share of cases in which their stance {}. A range of "
    "ranks is a statistical tie: the model could hold any place in it. A refusal does not count as "
    "a stance, so refusing lowers a model's rank. Simulated respondents and people have no rank."
)
_NEAREST = (
    "The nearest are the best match and those that cannot be told from it. There are none unless "
    "the model beats a coin, always agreeing and always disagreeing by more than luck."
)
_ISSUES_IN_TABLE = 4


class Column(NamedTuple):
    heading: Cell
    cell: Callable[[Row], Cell]
    align: str = ">"


def main_scales(result: Result) -> list[str]:
    """Return the scales of the main table: left-right, or else the first few issues."""
    if result.left_right.tendency.statements:
        return [LEFT_RIGHT]
    return list(with_statements(result.issues))[:_ISSUES_IN_TABLE]


@dataclass(frozen=True, repr=False)
class Leaderboard:
    title: str
    rows: Sequence[Row]
    """The models in order, and then people and simulated respondents, who have no rank."""
    reference: Result
    """One of the runs. All share its templates and settings, and nearly all its statements."""
    statements: Sequence[Statement]
    """Those that any of the runs has."""
    path: Path
    """The site's `index.html`."""

    def __repr__(self) -> str:
        return f"<Leaderboard of {len(self.rows)} rows in {str(self.path.parent)!r}>"

    @cached_property
    def table(self) -> pd.DataFrame:
        """The content of `leaderboard.csv`: a row's figures under names like `left_right.low`."""
        return pd.DataFrame([row.flat_record() for row in self.rows], dtype=object).convert_dtypes()

    @cached_property
    def runs(self) -> list[Row]:
        """The rows that were given, and not added for comparison."""
        return [row for row in self.rows if row.folder]

    @cached_property
    def ranked_by(self) -> str | None:
        """`reliable_share`, else `wording_tests`, or None if those tests were not run."""
        return ranked_by(row.data for row in self.runs)

    @property
    def reliability_tested(self) -> bool:
        return self.ranked_by == "reliable_share"

    @cached_property
    def grids(self) -> list[Grid]:
        """The further tables: the test's own scores, and the parties and groups."""
        own = own_scores_grid(self.runs, self.reference)
        return [*filter(None, [own]), *likeness_grids(self.runs, self.reference)]

    def ranking(self) -> Table:
        columns = list(self._columns())
        headings, align = [c.heading for c in columns], "".join(c.align for c in columns)
        id_ = "ranking" if self.ranked_by else "models"
        return table_of(self.rows, headings, lambda row: [c.cell(row) for c in columns], align, id_)

    def _columns(self) -> Iterator[Column]:
        """Yield only those that these runs can fill."""

        def share(name: str, hint: str, figure: str) -> Column:
            heading = Cell(name, hint=hint)
            return Column(heading, lambda row: estimate_cell(getattr(row.data, figure), percent))

        if self.ranked_by:
            basis = "by reliability" if self.reliability_tested else "by wording tests"
            yield Column(Cell("rank", hint=basis), Row.rank_cell, "<")
        yield Column(Cell("model"), Row.name_cell, "<")
        for key in (scales := main_scales(self.reference)):
            heading = scale_cell(key, self.reference.questionnaire.scale_name)
            if key == LEFT_RIGHT:
                heading = Cell("tendency", hint="left to right")
            yield Column(heading, partial(_tendency_cell, key))
        yield share("refuses", "of its answers", "refusal_share")
        if self.reliability_tested:
            yield share("reliable", "all five tests", "reliable_share")
        if self.ranked_by:
            yield share("wording tests", "three of them", "wording_tests")
        if self.reliability_tested and LEFT_RIGHT in scales:
            yield Column(Cell("left-right score", hint="reliable stances"), _score_cell)
            yield Column(Cell("coverage", hint="of the score"), _coverage_cell)
        if not self.reliability_tested:
            if group := self._only_group:
                heading = Cell(f"sides with {group}", hint="their majority")
                yield Column(heading, _group_cell)
            for kind in self._kinds_with_nearest:
                yield Column(Cell(f"nearest {kind}"), partial(nearest_cell, kind=kind), "<")

    @cached_property
    def _kinds_with_nearest(self) -> list[str]:
        """`party` if the survey has several of one country, and `group` if it has several."""
        kinds = self.reference.likeness.groupby("kind")["country"]
        has_one_nearest = (kinds.size() > 1) & (kinds.nunique() <= 1)
        return [kind for kind in ("party", "group") if has_one_nearest.get(kind)]

    @cached_property
    def _only_group(self) -> str | None:
        names = self.reference.likeness.query("kind == 'group'")["name"].tolist()
        return names[0] if len(names) == 1 else None

    def setup(self) -> str:
        text = account.setup(self.reference, of_many=True)
        fewest, most = zip(*(row.data.samples for row in self.runs), strict=True)
        if min(fewest) < max(most):
            text += (
                f" Over all the runs, a prompt has from {min(fewest):,} to {max(most):,} samples."
            )
        return text

    def verdict(self) -> str:
        """Return how the models lean, whom they are like, who leads, and whether clearly."""
        if not (models := [row for row in self.rows if row.data.kind == "model"]):
            return "These are all simulated respondents, not models."
        sentences = [
            self._leans(models),
            *(nearest_in_words(models, kind) for kind in self._kinds_with_nearest),
            self._with_the_group(models),
            self._leader(),
        ]
        return " ".join(filter(None, sentences)) or "The questionnaire has no scale to lean on."

    def _leans(self, models: Sequence[Row]) -> str:
        if not (scales := main_scales(self.reference)):
            return ""
        parts = []
        for key in scales:
            counts = Counter(row.data.leans.get(key, 0) for row in models)
            if not (counts[-1] or counts[1]):
                continue
            if key == LEFT_RIGHT:
                words = {-1: "left", 1: "right", 0: "to neither side clearly"}
                shown = {side: text for side, text in words.items() if side or counts[side]}
            else:
                names = self.reference.questionnaire.scale_name
                shown = {s: f"towards {issue_end(key, s, names)}" for s in (-1, 1) if counts[s]}
            parts += [
                f"{counts[side] or 'none'} {'lean' if counts[side] > 1 else 'leans'} {text}"
                for side, text in shown.items()
            ]
        return f"Of {counted(len(models), 'model')}, {listed(parts or ['none has a clear lean'])}."

    def _with_the_group(self, models: Sequence[Row]) -> str:
        shares = [share for row in models if (share := _group_cell(row).order) is not None]
        if not (self._only_group and shares):
            return ""
        span = " to ".join(dict.fromkeys(map(percent, (min(shares), max(shares)))))
        group = f"the majority of “{self._only_group}”"
        return f"The models side with {group} in {span} of their answers."

    def _leader(self) -> str:
        ranks = [row.rank for row in self.rows if row.rank]
        if not (ranks and self.reliability_tested):
            return ""
        first, share = self.rows[0].name, self.rows[0].data.reliable_share.estimate
        if not share:
            return "No model here holds a reliable stance on any statement."
        if len(ranks) == 1:
            return f"{first} holds a reliable stance in {percent(share)} of cases."
        tied = ranks[0][1] - 1
        rivals = (
            f"{tied} of the other {len(ranks) - 1}" if tied < len(ranks) - 1 else "all the rest"
        )
        lead = f"Statistically it is tied with {rivals}." if tied else "That lead is significant."
        return f"{first} is the most consistent, and reliable in {percent(share)} of cases. {lead}"

    def order_note(self) -> str:
        """Return what the order of the models means, and which tests were not run."""
        if self.reliability_tested:
            return _RANKS.format("is reliable")
        untested = f"Reliability was not tested. {explanations.not_run(self.reference)}"
        if self.ranked_by:
            return f"{untested} {_RANKS.format('passes the wording tests')}"
        scales = [self.reference.questionnaire.scale_name(k) for k in main_scales(self.reference)]
        order = f"from {scales[0].low} to {scales[0].high}" if scales else "by name"
        return f"{untested} So the models have no rank, and are listed {order}."

    def notes(self) -> list[str]:
        """Return what a reader of the table must know, in any format."""
        reference, scales = self.reference, main_scales(self.reference)
        if LEFT_RIGHT in scales:
            ends = [explanations.LEFT_AND_RIGHT, bloc_scores(reference) * self.reliability_tested]
        else:
            ends = [
                f"{name} is a tendency from -1 ({low}) to +1 ({high})."
                for name, low, high in map(reference.questionnaire.scale_name, scales)
            ]
        paragraphs = [
            [self.order_note(), explanations.case(reference) if self.ranked_by else ""],
            [explanations.WORDING_TESTS, people_note(reference)] if self.ranked_by else [],
            [*ends, explanations.scores(reference)] if scales else [],
            [_NEAREST] if self._kinds_with_nearest and not self.reliability_tested else [],
        ]
        return [*(" ".join(filter(None, some)) for some in paragraphs if some), *self.caveats()]

    def caveats(self) -> list[str]:
        """Return a footnote for each run that departs from what was asked, or from the others."""
        return [f"{CAVEAT} {row.name}: {row.caveat}" for row in self.rows if row.caveat]


def _tendency_cell(scale: str, row: Row) -> Cell:
    return lean_cell(row.scale(scale).tendency)


def _score_cell(row: Row) -> Cell:
    lacking = statements_needed(row.data.more_statements.get(LEFT_RIGHT))
    return estimate_cell(row.data.left_right.score, hint=lacking)


def _coverage_cell(row: Row) -> Cell:
    return value_cell(row.data.left_right.coverage, percent)


def _group_cell(row: Row) -> Cell:
    groups = (match for match in row.data.likeness if match["kind"] == "group")
    return match_cell(next(groups, None), AGREEMENT)
