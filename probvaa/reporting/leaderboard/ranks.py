"""The order of a leaderboard's rows, and their ranks."""

import itertools
import re
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path

import numpy as np
from numpy.typing import NDArray
from scipy import special

from probvaa._util.frozen import digest
from probvaa.reporting.formatting import distinct_names
from probvaa.reporting.leaderboard.rows import Row
from probvaa.reporting.report.cache import RowData
from probvaa.scoring.counts import Flags

_KINDS = ("model", "human", "simulated")  # in the order of the table
_ALPHA = 0.05
# What models can be ranked by, the first choice first: a row's figure, and its statements' field.
_COUNTED_IN = {"reliable_share": "reliable", "wording_tests": "wording_tests"}


def ranked_by(runs: Iterable[RowData]) -> str | None:
    """Return the figure that ranks these runs. Without the tests, no figure has a better end."""
    pairs = itertools.product(_COUNTED_IN, runs)
    return next((name for name, data in pairs if getattr(data, name).estimate is not None), None)


def ranked(
    runs: Mapping[Path, RowData], references: Sequence[RowData], first_scale: str | None
) -> list[Row]:
    """Return the runs from most to least reliable, and then the rows added for comparison.

    Runs that cannot be ranked go by their tendency on the `first_scale`, from its low end.
    """
    names = distinct_names({folder: data.model for folder, data in runs.items()})
    ids, figure = _ids(runs), ranked_by(runs.values())
    rows = [Row(name, runs[folder], folder, ids[folder]) for folder, name in names.items()]
    rows += [Row(data.model, data) for data in references]

    def order(row: Row) -> tuple[float, ...]:
        if figure:
            shares = (getattr(row.data, name).estimate for name in (figure, "wording_tests"))
            return tuple(1 if share is None else -round(share, 9) for share in shares)
        tendency = row.scale(first_scale).tendency.estimate if first_scale else None
        return (np.inf if tendency is None else round(tendency, 9),)

    rows.sort(key=lambda r: (r.folder is None, _KINDS.index(r.data.kind), order(r), r.name))
    if figure:
        models = [
            row.data.statements
            for row in rows
            if row.data.kind == "model" and getattr(row.data, figure).estimate is not None
        ]
        every = sorted({id_ for model in models for id_ in model})
        asked = np.array([[id_ in model for id_ in every] for model in models], bool)
        counts = np.zeros(asked.shape, np.int64)
        counts[asked] = [
            getattr(model[id_], _COUNTED_IN[figure]) for model in models for id_ in sorted(model)
        ]
        for place, rank in enumerate(rank_ranges(counts, asked) if models else []):
            rows[place] = rows[place]._replace(rank=rank)
    return rows


def _ids(runs: Mapping[Path, RowData]) -> dict[Path, str]:
    """Name each run by its model and its folder's name, so that adding others changes no address.

    Where runs share both, the oldest keeps that name.
    """
    ids: dict[str, Path] = {}
    for folder in sorted(runs, key=lambda folder: (str(runs[folder].facts["created"]), folder)):
        model, parts = runs[folder].model, folder.resolve().parts
        choices = (report_name(model, parts[-n:]) for n in itertools.count(1))
        ids[next(id_ for id_ in choices if id_ not in ids)] = folder
    return {folder: id_ for id_, folder in ids.items()}


def report_name(model: str, parts: Sequence[str]) -> str:
    """Return a name that is safe in an address: the model's words, and a hash with the `parts`."""
    words = "-".join(re.findall(r"[a-z0-9]+", model.lower()[-60:])) or "run"
    return f"{words}-{digest([model, *parts])[:8]}"


def rank_ranges(reliable: NDArray[np.int64], asked: Flags | None = None) -> list[tuple[int, int]]:
    """Return each model's best and worst possible rank.

    `reliable` has the number of reliable cases by model and statement. Two models are tied unless
    a paired test finds a difference. Its unit is the statement: if the two are equally reliable,
    each statement's difference is as likely to be positive as negative. With one template this is
    McNemar's test with continuity correction. Bonferroni's correction over a model's rivals makes
    its range include its true rank 95 times in 100.

    `asked` says which statements each model has, if not all. Two are tested on those in common.
    """
    counts = reliable.astype(float)
    has = np.ones(counts.shape) if asked is None else asked.astype(float)
    totals, own_squares = counts @ has.T, counts**2 @ has.T  # by model and rival
    # For two models, let d be each statement's difference. `squares` sums d² and `sizes` sums |d|.
    # Both come from matrix products, as there may be a million pairs of models.
    squares = own_squares + own_squares.T - 2 * counts @ counts.T
    levels = ((counts > level).astype(float) for level in range(reliable.max()))
    sizes = totals + totals.T - 2 * sum(above @ above.T for above in levels)
    # The continuity correction is a typical |d|. A fixed 1 would let six templates that always
    # agree separate two models that one of those templates alone cannot.
    step = squares / np.maximum(sizes, 1)
    needed = -special.ndtri(_ALPHA / 2 / max(1, len(counts) - 1))
    beats = totals - totals.T - step > needed * np.sqrt(squares)
    best, worst = 1 + beats.sum(axis=0), len(counts) - beats.sum(axis=1)
    return list(zip(best.tolist(), worst.tolist(), strict=True))
