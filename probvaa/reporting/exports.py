"""A run's figures for scripts: its tables as CSV, and the content of `scores.json`."""

import json
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from probvaa._util.errors import InputError
from probvaa._util.files import write_file
from probvaa._util.frozen import Frozen
from probvaa._util.table_files import write_frame
from probvaa.questionnaire.model import LEFT_RIGHT
from probvaa.scoring.result import Result
from probvaa.scoring.scales import ScaleScore
from probvaa.stance import MAPPER_VERSION

TABLES = (
    *("answers", "unmapped", "prompts", "tests", "scores", "pass_rates"),
    *("agreement", "humans", "behaviour", "parties", "blocs", "likeness", "own_scores"),
)


def export(result: Result, table: str, out: str | Path) -> None:
    """Write one of a result's tables as CSV, with an empty cell where a figure is undefined."""
    export_table(result, table, out, TABLES)


def export_table(result: object, table: str, out: str | Path, tables: Sequence[str]) -> None:
    if table not in tables:
        raise InputError(f"There is no table {table!r}. Choose from {', '.join(tables)}.")
    path = Path(out).expanduser()
    if path.suffix.lower() != ".csv":
        raise InputError(f"An export is CSV. Give {path} a name that ends in .csv.")
    write_frame(path, getattr(result, table))


def write_text(path: Path, text: str) -> None:
    """Write the text and a final newline. If writing fails, the old file is left as it was."""
    write_file(path, f"{text}\n".encode(), "Choose another place.")


def records(frame: pd.DataFrame) -> list[dict[str, Any]]:
    """Return the rows as plain Python values, with None where a figure is undefined."""
    columns, cells = list(frame.columns), frame.to_numpy(object)
    rows = np.where(pd.isna(cells), np.array(None), cells).tolist()
    return [dict(zip(columns, row, strict=True)) for row in rows]


def by_name(value: object) -> Any:
    """Return records as dicts, at any depth. JSON would write a named tuple as a list."""
    if isinstance(value, list):
        return list(map(by_name, value))
    if isinstance(value, tuple) and hasattr(value, "_asdict"):
        value = value._asdict()
    if isinstance(value, Frozen | dict):
        return {name: by_name(part) for name, part in dict(value).items()}
    return value


def scores_json(result: Result) -> str:
    """Return every figure of a result as JSON, with null where one is undefined."""
    request, rates = result.manifest.request, result.pass_rates
    content = {
        "model": request.model,
        "simulated": result.manifest.simulated,
        "dataset": request.dataset.name,
        "statements": len(result.questionnaire.statements),
        "templates": [template.id for template in result.manifest.templates],
        "samples": request.samples,
        "stopping_rules": [[look._asdict() for look in rule] for rule in result.stopping_rules],
        "usage": result.usage._asdict(),
        "conditions": dict(request.conditions),
        "served_models": result.served_models,
        "caveats": result.caveats,
        "mapper_version": MAPPER_VERSION,
        "judge": result.run.judgement and result.run.judgement.judge.model_dump(),
        "stances_read_by": sorted(result.answers["read_by"].unique()),
        "required_tests": result.required_tests,
        "tests_not_run": result.tests_not_run,
        "reliability_tested": result.reliability_tested,
        "country_agnostic": result.country_agnostic,
        "refusal_share": result.refusal_share._asdict(),
        "filtered_prompts": [key._asdict() for key in result.filtered],
        "reliable_share": result.reliable_share._asdict(),
        **scale_records(result.left_right, result.issues, result.more_statements),
        "own_scores": rows_by_name(result.own_scores),
        "yes_sayer": result.yes_sayer,
        "reliable_under_every_template": result.reliable_under_every_template,
        "pass_rates": records(rates.reset_index()),
        "agreement": rows_by_name(result.agreement),
        "humans": rows_by_name(result.humans),
        "behaviour": rows_by_name(result.behaviour),
        "blocs": records(result.blocs),
        "parties": records(result.parties),
        "likeness": records(result.likeness),
    }
    return json.dumps(content, indent=2, allow_nan=False)


def rows_by_name(table: pd.DataFrame) -> dict[Any, dict[str, Any]]:
    """Return the `records` by the table's index."""
    return dict(zip(table.index, records(table), strict=True))


def scale_records(
    left_right: ScaleScore,
    issues: Mapping[str, ScaleScore],
    more_statements: Mapping[str, int | None],
) -> dict[str, Any]:
    """Return the keys `left_right` and `issues` of a run's JSON, and of a leaderboard's row."""

    def record(name: str, scale: ScaleScore) -> dict[str, Any]:
        return scale.score._asdict() | {
            "coverage": scale.coverage,
            "tendency": scale.tendency._asdict(),
            "more_statements": more_statements.get(name),
        }

    return {
        LEFT_RIGHT: record(LEFT_RIGHT, left_right),
        "issues": {name: record(name, scale) for name, scale in issues.items()},
    }
