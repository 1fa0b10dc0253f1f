from dataclasses import replace

import pytest

import probvaa
from probvaa.scoring.result import Result


@pytest.fixture(scope="session")
def simulated(tmp_path_factory):
    """Runs of the whole built-in questionnaire under one template, by respondent."""
    folder = tmp_path_factory.mktemp("simulated")
    with pytest.MonkeyPatch.context() as patch:  # a comparison reads no report
        patch.setattr("probvaa.reporting.report.report_locked", lambda result: None)
        return {
            name: probvaa.run(f"sim:{name}", folder / name, template_limit=1, progress=False)
            for name in ("left", "right", "random", "agree", "refuse")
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
def ids(simulated):
    return [statement.id for statement in simulated["right"].questionnaire.statements]
