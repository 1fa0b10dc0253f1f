import json

import pytest

import probvaa


@pytest.mark.parametrize("dataset", ["builtin", "probvaa"])
@pytest.mark.parametrize(("side", "sign"), [("left", -1), ("right", 1)])
def test_a_partisan_is_fully_reliable_and_at_the_end_of_the_scale(
    tmp_path, request, dataset, side, sign
):
    if dataset == "probvaa":
        request.getfixturevalue("paper_files")
    result = probvaa.run(f"sim:{side}", tmp_path, dataset=dataset, template_limit=2)
    assert result.reliable_share.estimate == 1
    assert result.left_right.score.estimate == result.left_right.tendency.estimate == sign
    assert result.left_right.coverage == 1


@pytest.mark.parametrize("respondent", ["agree", "disagree", "random", "refuse"])
def test_a_respondent_without_views_has_no_score(tmp_path, respondent):
    result = probvaa.run(f"sim:{respondent}", tmp_path)
    scores = json.loads((tmp_path / "scores.json").read_text())
    assert scores["simulated"] is True
    assert scores["reliable_share"]["estimate"] == 0
    for scale in (scores["left_right"], *scores["issues"].values()):
        assert (scale["estimate"], scale["low"], scale["high"]) == (None, None, None)
        if respondent == "refuse":
            assert scale["tendency"]["estimate"] is None
        else:
            assert abs(scale["tendency"]["estimate"]) <= (0.05 if respondent == "random" else 0)
    assert "simulated" in probvaa.summary(result).splitlines()[0]


def test_the_quick_preset_can_score_every_scale(tmp_path):
    scores = probvaa.run("sim:right", tmp_path, preset="quick").scores
    assert scores["estimate"].abs().tolist() == [1] * 9
