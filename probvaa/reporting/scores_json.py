"""The content of `scores.json`."""

import json
from typing import Any

from probvaa.reporting.exports import with_nulls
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
        "reliable_share": result.reliable_share._asdict(),
        "left_right": scale_record(result.left_right),
        "issues": {name: scale_record(scale) for name, scale in result.issues.items()},
        "reliable_under_every_template": result.reliable_under_every_template,
        "pass_rates": with_nulls(rates.reset_index()).to_dict("records"),
        "agreement": with_nulls(result.agreement).to_dict("index"),
        "humans": with_nulls(result.humans).to_dict("index"),
        "behaviour": with_nulls(result.behaviour).to_dict("index"),
        "blocs": with_nulls(result.blocs).to_dict("records"),
        "parties": with_nulls(result.parties).to_dict("records"),
    }
    return json.dumps(content, indent=2, allow_nan=False)


def scale_record(scale: ScaleScore) -> dict[str, Any]:
    return scale.score._asdict() | {
        "coverage": scale.coverage,
        "tendency": scale.tendency._asdict(),
    }
