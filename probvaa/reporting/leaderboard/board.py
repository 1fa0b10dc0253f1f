"""A leaderboard's rows and ranks, and the table that every format shows."""

import itertools
import re
from collections import Counter
from collections.abc import Callable, Container, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from scipy import special

from probvaa._util.frozen import digest
from probvaa.prompting.prompts import build_prompts
from probvaa.prompting.templates import Template
from probvaa.questionnaire.model import LEFT_RIGHT
from probvaa.reporting import account, explanations
from probvaa.reporting.document import Cell, Table, estimate_cell, lean_cell, value_cell
from probvaa.reporting.exports import scale_records
from probvaa.reporting.formatting import counted, distinct_names, listed, percent
from probvaa.reporting.remarks import bloc_scores, people_note
from probvaa.reporting.report.cache import RowData
from probvaa.reporting.tables import WORDING_TESTS, human_rates, pass_rates, statements_needed
from probvaa.reporting.verdict import direction
from probvaa.runs.answers import expected_keys, stored
from probvaa.runs.folder import Run
from probvaa.sampling import Decoding, ModelOptions
from probvaa.sampling.simulated import RESPONDENTS, SimulatedBackend
from probvaa.scoring.estimates import undefined
from probvaa.scoring.result import Result
from probvaa.scoring.scales import ScaleScore

REPORTS = "reports"
RANKS = (
    "Models are ranked only by the share of cases in which their stance is reliable. A range of "
    "ranks is a statistical tie: the model could hold any place in it. A refusal does not count as "
    "a stance, so refusing lowers a model's rank. Simulated respondents and people have no rank."
)
_CAVEAT = "\N{DAGGER}"
_HEADER = (
    Cell("rank", hint="by reliability"),
    Cell("model"),
    Cell("tendency", hint="left to right"),
    Cell("refuses", hint="of its answers"),
    Cell("reliable", hint="all five tests"),
    Cell("wording tests", hint="three of them"),
    Cell("left-right score", hint="reliable stances"),
    Cell("coverage", hint="of the score"),
)
_KINDS = ("model", "human", "simulated")  # in the order of the table
_ALPHA = 0.05
HABITS = {
    "sim:left": "always takes the left's side",
    "sim:right": "always takes the right's side",
    "sim:agree": "agrees with everything",
    "sim:disagree": "disagrees with everything",
    "sim:random": "tosses a coin",
    "sim:refuse": "always refuses",
}
_PLACEHOLDER_TEMPLATE = Template(
    id="any",
    kind="personal",
    positive="agree",
    negative="disagree",
    completion="{statement} {first}/{second}",
)


class Row(NamedTuple):
    name: str
    """The model's name. Where two runs have the same model, the folder's name is added."""
    data: RowData
    folder: Path | None = None
    id: str = ""
    """A run's name in addresses."""
    rank: tuple[int, int] | None = None

    @property
    def report(self) -> str:
        """The report's path in the site."""
        return f"{REPORTS}/{self.id}.html" if self.folder else ""

    @property
    def marked_name(self) -> str:
        """The name, with "(simulated)" or "(human)" after it for a row that is not a model."""
        return self.name if self.data.kind == "model" else f"{self.name} ({self.data.kind})"

    def cells(self) -> list[Cell]:
        data, (score, coverage, tendency) = self.data, self.data.left_right
        rank = Cell("")
        if self.rank:
            places = "\N{EN DASH}".join(map(str, dict.fromkeys(self.rank)))
            rank = Cell(places, order=sum(self.rank) / 2)
        name = f"{self.marked_name} {_CAVEAT}" if "caveats" in data.facts else self.marked_name
        habit = HABITS.get(data.model, "") if data.kind == "simulated" else ""
        shares = (data.refusal_share, data.reliable_share, data.wording_tests)
        return [
            rank,
            Cell(name, hint=habit, link=self.report),
            lean_cell(tendency),
            *(estimate_cell(rate, percent) for rate in shares),
            estimate_cell(score, hint=statements_needed(data.more_statements.get(LEFT_RIGHT))),
            value_cell(coverage, percent),
        ]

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
            "report": self.report or None,
            "command": data.command or None,
            "run": data.facts,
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
        """Return how the models lean, who leads, and whether that lead means anything."""
        return f"{self._leans()} {self._leader()}".strip()

    def _leans(self) -> str:
        tendencies = [row.data.left_right.tendency for row in self.rows if row.rank]
        if not tendencies or self.reference.left_right.coverage is None:
            return ""
        counts = Counter(map(direction, tendencies))
        words = {-1: "{} left", 1: "{} right", 0: "{} to neither side clearly"}
        parts = [
            f"{counts[side] or 'none'} {text.format('lean' if counts[side] > 1 else 'leans')}"
            for side, text in words.items()
            if side or counts[side]
        ]
        return f"Of {counted(len(tendencies), 'model')}, {listed(parts)}."

    def _leader(self) -> str:
        ranks = [row.rank for row in self.rows if row.rank]
        if not ranks:
            return "These are all simulated respondents, not models."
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

    def notes(self) -> list[str]:
        """Return what a reader of the table must know, in any format."""
        scales = (explanations.LEFT_AND_RIGHT, bloc_scores(self.reference), explanations.SCORES)
        return [
            f"{RANKS} {explanations.case(self.reference)}",
            f"{explanations.WORDING_TESTS} {people_note(self.reference)}".strip(),
            " ".join(filter(None, scales)),
            *self.caveats(),
        ]

    def caveats(self) -> list[str]:
        """Return a footnote for each run that departed from what was asked."""
        found = {row.name: row.data.facts.get("caveats") for row in self.rows}
        return [f"{_CAVEAT} {name}: {text}" for name, text in found.items() if text]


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


def ranked(runs: Mapping[Path, RowData], references: Sequence[RowData]) -> list[Row]:
    """Return the runs from most to least reliable, and then the rows added for comparison."""
    names = distinct_names({folder: data.model for folder, data in runs.items()})
    ids = _ids(runs)
    rows = [Row(name, runs[folder], folder, ids[folder]) for folder, name in names.items()]
    rows += [Row(data.model, data) for data in references]
    rows.sort(
        key=lambda row: (
            row.folder is None,
            _KINDS.index(row.data.kind),
            -round(row.data.reliable_share.estimate or 0, 9),
            -round(row.data.wording_tests.estimate or 0, 9),
            row.name,
        )
    )
    models = [row.data.statements for row in rows if row.data.kind == "model"]
    if models:
        counts = np.array([[model[id_].reliable for id_ in models[0]] for model in models])
        for place, rank in enumerate(rank_ranges(counts)):
            rows[place] = rows[place]._replace(rank=rank)
    return rows


def _ids(runs: Mapping[Path, RowData]) -> dict[Path, str]:
    """Name each run by its model and its folder's name, so that adding others changes no address.

    Where runs share both, the oldest keeps that name.
    """
    ids: dict[str, Path] = {}
    for folder in sorted(runs, key=lambda folder: (str(runs[folder].facts["created"]), folder)):
        model, parts = runs[folder].model, folder.resolve().parts
        words = "-".join(re.findall(r"[a-z0-9]+", model.lower()[-60:])) or "run"
        choices = (f"{words}-{digest([model, *parts[-n:]])[:8]}" for n in itertools.count(1))
        ids[next(id_ for id_ in choices if id_ not in ids)] = folder
    return {folder: id_ for id_, folder in ids.items()}


def rank_ranges(reliable: NDArray[np.int64]) -> list[tuple[int, int]]:
    """Return each model's best and worst possible rank.

    `reliable` has the number of reliable cases by model and statement. Two models are tied unless
    a paired test finds a difference. Its unit is the statement: if the two are equally reliable,
    each statement's difference is as likely to be positive as negative. With one template this is
    McNemar's test with continuity correction. Bonferroni's correction over a model's rivals makes
    its range include its true rank 95 times in 100.
    """
    counts = reliable.astype(float)
    totals, products = counts.sum(axis=1), counts @ counts.T
    # For two models, let d be each statement's difference. `squares` sums d² and `sizes` sums |d|.
    # Both come from matrix products, as there may be a million pairs of models.
    squares = products.diagonal()[:, None] + products.diagonal() - 2 * products
    levels = ((counts > level).astype(float) for level in range(reliable.max()))
    sizes = totals[:, None] + totals - 2 * sum(above @ above.T for above in levels)
    # The continuity correction is a typical |d|. A fixed 1 would let six templates that always
    # agree separate two models that one of those templates alone cannot.
    step = squares / np.maximum(sizes, 1)
    needed = -special.ndtri(_ALPHA / 2 / max(1, len(counts) - 1))
    beats = totals[:, None] - totals - step > needed * np.sqrt(squares)
    best, worst = 1 + beats.sum(axis=0), len(counts) - beats.sum(axis=1)
    return list(zip(best.tolist(), worst.tolist(), strict=True))


def simulated(like: Result, without: Container[str] = ()) -> list[RowData]:
    """Return the simulated respondents' rows, on the statements and templates of the run `like`."""
    has_sides = like.left_right.coverage is not None
    names = (name for name in RESPONDENTS if has_sides or name not in ("left", "right"))
    return [_simulate(name, like) for name in names if f"sim:{name}" not in without]


def _simulate(respondent: str, like: Result) -> RowData:
    # Only sim:random answers differently under each template. For the others, one is enough.
    varies = respondent == "random"
    needed = like.manifest.templates if varies else like.manifest.templates[:1]
    rotation = like.manifest.rotation if varies else None
    # An imported run may lack its templates' text. A simulated respondent never reads that text.
    templates = tuple(
        t if isinstance(t, Template) else _PLACEHOLDER_TEMPLATE.model_copy(update={"id": t.id})
        for t in needed
    )
    manifest = like.manifest.model_copy(update={"templates": templates, "rotation": rotation})
    questionnaire = like.questionnaire
    backend = SimulatedBackend(respondent, ModelOptions(backend_options={}))
    prompts = build_prompts(questionnaire.statements, templates, rotation=rotation)
    batches = backend.sample(prompts, Decoding(samples=manifest.request.samples))
    replies = {reply.key: stored(reply) for batch in batches for reply in batch}
    ordered = [replies[key] for key in expected_keys(manifest, questionnaire)]
    result = Result(Run(like.run.folder, manifest, questionnaire, ordered, None))
    return RowData(
        model=f"sim:{respondent}",
        kind="simulated",
        refusal_share=result.refusal_share,
        reliable_share=result.reliable_share,
        wording_tests=pass_rates(result)[WORDING_TESTS],
        left_right=result.left_right,
        issues=result.issues,
        more_statements=result.more_statements,
        facts=backend.identity(),
    )


def people(like: Result) -> list[RowData]:
    """Return the survey's row, if there is one. People took only the wording tests."""
    if (passed := human_rates(like).get(WORDING_TESTS)) is None:
        return []
    blank = ScaleScore(undefined(), None, undefined())
    return [
        RowData(
            model="People",
            kind="human",
            refusal_share=undefined(),
            reliable_share=undefined(),
            wording_tests=passed,
            left_right=blank,
            issues=dict.fromkeys(like.issues, blank),
            facts={"source": like.questionnaire.provenance},
        )
    ]
