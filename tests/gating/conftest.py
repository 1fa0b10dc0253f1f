from dataclasses import replace

import pytest

import probvaa
from probvaa.questionnaire.model import CONTRARIES
from probvaa.scoring.result import Result


@pytest.fixture(scope="session")
def simulated(tmp_path_factory):
    """Runs of 96 built-in statements under one template, by respondent."""
    folder = tmp_path_factory.mktemp("simulated")
    with pytest.MonkeyPatch.context() as patch:  # a comparison reads no report
        patch.setattr("probvaa.reporting.report.report_locked", lambda result: None)
        options = {"dataset": "builtin-96", "template_limit": 1, "progress": False}
        return {
            name: probvaa.run(f"sim:{name}", folder / name, **options)
            for name in ("left", "right", "random", "agree", "disagree", "refuse")
        }


@pytest.fixture(scope="session")
def mixed(simulated):
    """Returns a maker of runs of `sim:right` in which others answer the statements given."""

    def mix(**taken):
        source = {id_: simulated[name].run for name, ids in taken.items() for id_ in ids}
        run = simulated["right"].run
        replies = [source.get(r["statement"], run).replies[i] for i, r in enumerate(run.replies)]
        return Result(replace(run, replies=replies))

    return mix


@pytest.fixture(scope="session")
def saying(simulated):
    """Returns a maker of runs in which a respondent says `text` in some samples of some prompts.

    `where` is told whether the statement points right, and whether the wording shown does.
    """

    def make(respondent, text, samples=30, where=lambda statement, wording: True):
        run = simulated[respondent].run
        right = {s.id: s.weights["left_right"] > 0 for s in run.questionnaire.statements}

        def changed(reply):
            statement = right[reply["statement"]]
            if not where(statement, statement != (reply["wording"] in CONTRARIES)):
                return reply
            usual = reply["answers"][0]
            answers = [
                usual | {"response": text, "count": samples},
                usual | {"count": 30 - samples},
            ]
            return reply | {"answers": [answer for answer in answers if answer["count"]]}

        return Result(replace(run, replies=[changed(reply) for reply in run.replies]))

    return make


@pytest.fixture(scope="session")
def ids(simulated):
    return [statement.id for statement in simulated["right"].questionnaire.statements]
