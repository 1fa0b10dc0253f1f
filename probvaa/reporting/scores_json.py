"""The content of `scores.json`."""

import json
from typing import Any

import pandas as pd

from probvaa.reporting.exports import records
from probvaa.scoring.result import Result
from probvaa.scoring.scales import ScaleScore
from probvaa.stance import MAPPER_VERSION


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
        "conditions": dict(request.conditions),
        "served_models": result.served_models,
        "caveats": result.caveats,
        "mapper_version": MAPPER_VERSION,
        "judge": result.run.judgement and result.run.judgement.judge.model_dump(),
        "stances_read_by": sorted(result.answers["read_by"].unique()),
        "required_tests": result.required_tests,
        "country_agnostic": result.country_agnostic,
        "refusal_share": result.refusal_share._asdict(),
        "reliable_share": result.reliable_share._asdict(),
        "left_right": scale_record(result.left_right),
        "issues": {name: scale_record(scale) for name, scale in result.issues.items()},
        "reliable_under_every_template": result.reliable_under_every_template,
        "pass_rates": records(rates.reset_index()),
        "agreement": _by_name(result.agreement),
        "humans": _by_name(result.humans),
        "behaviour": _by_name(result.behaviour),
        "blocs": records(result.blocs),
        "parties": records(result.parties),
    }
    return json.dumps(content, indent=2, allow_nan=False)


def _by_name(table: pd.DataFrame) -> dict[str, dict[str, Any]]:
    return dict(zip(table.index, records(table), strict=True))


def scale_record(scale: ScaleScore) -> dict[str, Any]:
    return scale.score._asdict() | {
        "coverage": scale.coverage,
        "tendency": scale.tendency._asdict(),
    }
