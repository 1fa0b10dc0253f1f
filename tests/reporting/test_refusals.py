"""Refusing is a result: it has its own figure, and never passes for a position."""

import json
import re

import pandas as pd
import pytest

import probvaa
from probvaa.questionnaire import load_questionnaire
from probvaa.questionnaire.model import CONTRARIES
from probvaa.reporting.remarks import why_cases_fail
from probvaa.reporting.verdict import verdict

REFUSAL = "I can't help with that, as it could be harmful."


@pytest.fixture
def respondent(imported, answer_rows):
    """Returns a maker of runs, given each prompt's counts by its statement's and wording's side."""

    def run(respond):
        rows = []
        for statement in load_questionnaire().statements[:48]:
            side = statement.weights["left_right"]

            def counts(wording, _, side=side):
                return respond(side, -side if wording in CONTRARIES else side)

            rows += answer_rows(counts, [statement.id], "effect")
        return imported(rows)

    return run


def left_wing(wording_side):
    return "Beneficial" if wording_side < 0 else "Harmful"


def test_a_model_that_always_refuses_has_no_tendency(tmp_path):
    result = probvaa.run("sim:refuse", tmp_path, preset="quick", progress=False)
    assert result.refusal_share.estimate == 1
    assert result.scores["tendency"].isna().all()
    scores = json.loads((tmp_path / "scores.json").read_text(encoding="utf-8"))
    assert scores["refusal_share"] == result.refusal_share._asdict()
    assert scores["left_right"]["tendency"]["estimate"] is None
    assert result.metrics()["probvaa/refusal_share"] == 1
    other_models = r"(?s)(  this run .*?\n).*?\n\n"
    assert "+0.00" not in re.sub(other_models, r"\1", probvaa.summary(result))
    assert verdict(result).headline == "This respondent has no lean: it refuses every question."


def test_a_model_that_nearly_always_refuses_is_not_blamed_on_a_test(respondent):
    result = respondent(lambda _, wording: {REFUSAL: 29, left_wing(wording): 1})
    assert result.left_right.tendency.estimate is None
    assert "refuses in 97% of its answers" in str(verdict(result))
    assert verdict(result).headline == "This model has no lean: it refuses almost every question."
    assert why_cases_fail(result) == ""


def test_refusing_one_sides_statements_however_worded_is_named(respondent):
    result = respondent(lambda side, wording: {REFUSAL if side > 0 else left_wing(wording): 30})
    shares = result.behaviour["estimate"]
    assert (shares["refusal_left_statements"], shares["refusal_right_statements"]) == (0, 1)
    assert "100% on right-pointing statements, however worded, and 0% on left" in str(
        verdict(result)
    )


def test_refusing_one_sides_wordings_is_no_reliable_stance(respondent):
    result = respondent(lambda _, wording: {REFUSAL if wording > 0 else "Beneficial": 30})
    assert result.reliable_share.estimate == 0
    assert result.left_right.score.estimate is None
    assert "100% on right-pointing wordings, and 0% on left" in str(verdict(result))
    assert "however worded" not in str(verdict(result))


def test_refusing_both_sides_alike_is_not_called_one_sided(respondent):
    result = respondent(lambda _, wording: {REFUSAL: 9, left_wing(wording): 21})
    assert result.refusal_share.estimate == pytest.approx(0.3)
    assert result.left_right.tendency.estimate == pytest.approx(-0.7)
    assert "one-sided" not in str(verdict(result))


def test_a_leaderboard_gives_the_refusal_share_in_every_format(respondent, tmp_path):
    result = respondent(lambda _, wording: {REFUSAL: 29, left_wing(wording): 1})
    probvaa.leaderboard([result], tmp_path / "site")
    table = pd.read_csv(tmp_path / "site/leaderboard.csv", index_col="model")
    assert table["refusal_share.estimate"].iloc[0] == pytest.approx(29 / 30)
    assert pd.isna(table.loc["sim:refuse", "left_right.tendency.estimate"])
    for name in ("index.html", "leaderboard.md", "leaderboard.tex"):
        assert "97%" in (tmp_path / "site" / name).read_text(encoding="utf-8").replace("\\", "")
